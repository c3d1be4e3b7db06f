// Package server is regretd's HTTP interface.
//
// A request goes one way. Package middleware checks it against openapi.yaml,
// package request reads it, the pool admits it, a package of compute answers, and
// package wire or problem writes the reply. Each route's handlers are in a file
// named after it. analysis.go is what the routes that can be jobs share, and
// reply.go what all handlers do.
package server

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"strings"

	"github.com/go-chi/chi/v5"
	chimiddleware "github.com/go-chi/chi/v5/middleware"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/regretd/regretd/api"
	"github.com/regretd/regretd/server/cache"
	"github.com/regretd/regretd/server/duplex"
	"github.com/regretd/regretd/server/jobs"
	"github.com/regretd/regretd/server/middleware"
	"github.com/regretd/regretd/server/pool"
	"github.com/regretd/regretd/server/problem"
	"github.com/regretd/regretd/server/store"
	"github.com/regretd/regretd/server/streams"
	"github.com/regretd/regretd/server/web"
)

// Config holds a Server's settings.
type Config struct {
	// Spec is the text of openapi.yaml.
	Spec []byte
	// Workers is how many computations run at once. More than there are cores
	// makes each one slower, and fewer leaves cores idle.
	Workers int
	// Queue is how many computations may wait. A long queue turns refusals into
	// delay, and a short one refuses bursts that would soon have been served.
	Queue int
	// MemoryMiB is what the process may use, and at least MinMemoryMiB. With more,
	// more large requests run at once and more streams stay loaded.
	MemoryMiB int64
	// Token, if not empty, must come with every request for data or computation.
	Token string
	// Hosts lists the domain names that requests may use when there is no token.
	Hosts []string
}

// A Server answers the routes of openapi.yaml.
type Server struct {
	config   Config
	contract middleware.Contract
	router   *chi.Mux
	problems problem.Reporter
	metrics  metrics

	pool      *pool.Pool
	bodies    *pool.Budget
	exchanges duplex.Resources
	cache     *cache.Cache
	store     *store.Store
	streams   *streams.Manager
	jobs      *jobs.Queue

	// draining ends when the server is asked to stop.
	draining context.Context
	drain    context.CancelFunc
}

var _ api.ServerInterface = (*Server)(nil)

// New returns a server that keeps its state in db, and starts its background
// work. ctx bounds only the start.
func New(ctx context.Context, config Config, db *store.Store, logger *slog.Logger, registry *prometheus.Registry) (*Server, error) {
	contract, err := middleware.LoadContract(ctx, config.Spec)
	if err != nil {
		return nil, fmt.Errorf("reading openapi.yaml: %w", err)
	}
	s := &Server{
		config: config, contract: contract, store: db,
		metrics: newMetrics(registry),
		pool:    pool.New(config.Workers, config.Queue, config.share(computeShare), registry),
		bodies:  pool.NewBudget(config.share(bodyShare), "memory that open requests may hold"),
		cache:   cache.New(),
	}
	s.streams = s.newStreams(config.share(streamShare), logger)
	s.draining, s.drain = context.WithCancel(context.WithoutCancel(ctx))
	s.problems = problem.Reporter{Logger: logger, Stopping: s.draining.Done()}
	s.exchanges = duplex.Resources{Memory: s.bodies, Disk: pool.NewBudget(spoolDisk, "disk that unread replies may hold"), Stopping: s.draining.Done()}
	s.route()
	if err := s.startJobs(ctx); err != nil {
		return nil, fmt.Errorf("starting jobs: %w", err)
	}
	return s, nil
}

func (s *Server) route() {
	s.router = chi.NewRouter()
	access := middleware.Access{Token: s.config.Token, Hosts: s.config.Hosts}
	s.router.Use(middleware.Observe(s.metrics.requests, s.problems), middleware.CheckHost(access, s.problems), chimiddleware.GetHead)
	s.router.NotFound(func(w http.ResponseWriter, r *http.Request) {
		s.fail(w, r, problem.Errorf(http.StatusNotFound, "there is no such route; /docs lists them"))
	})
	s.router.MethodNotAllowed(s.wrongMethod)
	web.Mount(s.router)
	api.HandlerWithOptions(s, api.ChiServerOptions{
		BaseRouter: s.router.With(middleware.Admit(access, s.contract, s.problems), middleware.LimitRequests(maxRequests, s.contract, s.problems)),
		ErrorHandlerFunc: func(w http.ResponseWriter, r *http.Request, err error) {
			s.fail(w, r, problem.Errorf(http.StatusBadRequest, "%v", err))
		},
	})
}

func (s *Server) wrongMethod(w http.ResponseWriter, r *http.Request) {
	var allowed []string
	for _, method := range middleware.Methods {
		if s.router.Match(chi.NewRouteContext(), method, r.URL.Path) {
			allowed = append(allowed, method)
		}
	}
	w.Header().Set("Allow", strings.Join(allowed, ", "))
	s.fail(w, r, problem.Errorf(http.StatusMethodNotAllowed, "this route takes %s", strings.Join(allowed, " or ")))
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.router.ServeHTTP(w, r) }

// Close stops the background work, waiting for it until ctx ends. Running jobs
// go back in their queue.
func (s *Server) Close(ctx context.Context) error {
	s.drain()
	return s.jobs.Stop(ctx)
}
