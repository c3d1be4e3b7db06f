package server

import (
	"cmp"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"

	"github.com/regretd/regretd/compute"
)

const requestIDHeader = "X-Request-Id"

var (
	methods = []string{http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodDelete}
	// quietRoutes are polled, and are logged only at the debug level.
	quietRoutes    = []string{"/healthz", "/readyz", "/metrics"}
	plainRequestID = regexp.MustCompile(`^[\w.-]{1,64}$`)
)

func requestID(w http.ResponseWriter) string { return w.Header().Get(requestIDHeader) }

// observe gives each request an id, a log line and a latency, and turns a panic into a 500.
func (s *Server) observe(next http.Handler) http.Handler {
	return http.HandlerFunc(func(bare http.ResponseWriter, r *http.Request) {
		began, id := time.Now(), r.Header.Get(requestIDHeader)
		if id == "" || !plainRequestID.MatchString(id) {
			id = strconv.FormatUint(rand.Uint64(), 36)
		}
		w := middleware.NewWrapResponseWriter(bare, r.ProtoMajor)
		w.Header().Set(requestIDHeader, id)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		if r.Body != http.NoBody {
			_ = http.NewResponseController(w).SetReadDeadline(began.Add(transferTimeout))
		}
		defer func() { s.record(r, id, w.Status(), time.Since(began)) }()
		defer s.survive(w, r)
		next.ServeHTTP(w, r)
	})
}

// survive must be deferred. A reply that has begun is cut off, so that the
// client cannot take it for a whole one.
func (s *Server) survive(w middleware.WrapResponseWriter, r *http.Request) {
	switch value := recover(); {
	case value == nil:
	case value == http.ErrAbortHandler: //nolint:errorlint // net/http compares it so too.
		panic(value)
	case w.Status() == 0:
		s.fail(w, r, compute.Recovered(value))
	default:
		s.abort(w, compute.Recovered(value))
	}
}

// abort cuts off a reply that cannot be finished.
func (s *Server) abort(w http.ResponseWriter, err error) {
	s.problem(requestID(w), err)
	panic(http.ErrAbortHandler)
}

func (s *Server) record(r *http.Request, id string, status int, took time.Duration) {
	// Neither label may hold text that a client chose.
	route, method := cmp.Or(chi.RouteContext(r.Context()).RoutePattern(), "unknown"), "other"
	if slices.Contains(methods, r.Method) {
		method = r.Method
	}
	s.metrics.requests.WithLabelValues(route, method, strconv.Itoa(status)).Observe(took.Seconds())

	level := slog.LevelInfo
	if status == http.StatusOK && slices.Contains(quietRoutes, route) {
		level = slog.LevelDebug
	}
	s.logger.LogAttrs(r.Context(), level, "request", slog.String("request_id", id), slog.String("method", method),
		slog.String("route", route), slog.Int("status", status), slog.Int64("microseconds", took.Microseconds()))
}
