package server

import (
	"context"
	"errors"
	"math"
	"net/http"
	"time"

	"github.com/regretd/regretd/api"
	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/minimax"
	"github.com/regretd/regretd/server/cache"
	"github.com/regretd/regretd/server/middleware"
	"github.com/regretd/regretd/server/pool"
	"github.com/regretd/regretd/server/request"
	"github.com/regretd/regretd/server/wire"
)

// An analysis is a route that computes one reply from one request and has no
// side effects, so it can also run as a job.
type analysis struct {
	// name labels its metric, and is stored with its jobs.
	name string
	// prepare reads the request and makes every refusal that can be made at once.
	prepare func(ctx context.Context, in *request.Request, timeout time.Duration, options compute.Options) (computation, error)
	// cached says that its converged replies are kept.
	cached bool
}

// analyses lists them all, so that a stored job can find its own.
var analyses = []analysis{regretAnalysis, fitAnalysis, selectAnalysis, auditAnalysis, simulateAnalysis}

// A computation has its timeout as its context's deadline.
type computation func(ctx context.Context, options compute.Options) (answer, error)

type answer struct {
	reply any
	// method labels the metric.
	method    string
	converged bool
}

// timeoutOf reads the setting timeout.
func timeoutOf(seconds *api.Timeout) time.Duration {
	if seconds == nil {
		return minimax.DefaultTimeout
	}
	return time.Duration(math.Ceil(*seconds * float64(time.Second)))
}

// analyse is the handler of every analysis.
func (s *Server) analyse(w http.ResponseWriter, r *http.Request, a analysis, query any) {
	s.withRequest(w, r, query, func(in *request.Request) error {
		asked, err := request.Settings[api.RunSettings](in)
		if err != nil {
			return err
		}
		if middleware.Lists(r, "Prefer", "respond-async") {
			return s.submit(w, r, a, in, timeoutOf(asked.Timeout))
		}
		if timeoutOf(asked.Timeout) > maxTimeout {
			return compute.Syntaxf("timeout is at most %v seconds; for up to an hour, send Prefer: respond-async", maxTimeout.Seconds())
		}
		run := func(ctx context.Context) (cache.Reply, error) { return s.run(ctx, a, in, asked, in.Kind(), nil) }
		var reply cache.Reply
		if a.cached && !middleware.Lists(r, "Cache-Control", "no-cache") {
			reply, err = s.cache.Get(r.Context(), cache.KeyOf([]byte(a.name), []byte(in.MediaType), in.Settings, in.Body), run)
		} else {
			reply, err = run(r.Context())
		}
		if err != nil {
			return err
		}
		// A reply with a forecast for every row is large, and its client may read slowly.
		if err := in.Task.Memory.Resize(int64(len(reply.Body))); err != nil {
			return err
		}
		return writeAnalysis(w, r, a.name, reply.Body)
	})
}

// run puts an analysis through the pool.
func (s *Server) run(ctx context.Context, a analysis, in *request.Request, asked api.RunSettings, kind pool.Kind, progress func(float64)) (reply cache.Reply, err error) {
	timeout := timeoutOf(asked.Timeout)
	err = in.Task.Do(ctx, kind, within(timeout, remedyMoreTime, func(ctx context.Context, options compute.Options) error {
		defer in.Task.Memory.Release()
		began := time.Now()
		solve, err := a.prepare(ctx, in, timeout, options)
		if err != nil {
			return err
		}
		options.Seed, options.Progress = uint64(request.Value(asked.Seed)), progress
		found, err := solve(ctx, options)
		if err != nil {
			return err
		}
		s.metrics.computed(a.name, found.method, began)
		reply = cache.Reply{Body: wire.JSON(found.reply), Final: found.converged}
		return nil
	}))
	return reply, err
}

const remedyMoreTime = "raise timeout, which may be an hour with Prefer: respond-async"

// within gives work a timeout that starts once it is admitted.
func within(timeout time.Duration, remedy string, work pool.Work) pool.Work {
	return func(ctx context.Context, options compute.Options) error {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		err := work(ctx, options)
		if errors.Is(err, context.DeadlineExceeded) && ctx.Err() != nil {
			return compute.Limitf("this did not finish in %v: %s", timeout, remedy)
		}
		return err
	}
}
