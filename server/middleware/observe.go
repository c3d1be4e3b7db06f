package middleware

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
	"github.com/prometheus/client_golang/prometheus"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/server/problem"
	"github.com/regretd/regretd/server/wire"
)

// Methods are those that some route takes.
var Methods = []string{http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete}

var (
	// quietRoutes are polled, and are logged only at the debug level.
	quietRoutes    = []string{"/healthz", "/readyz", "/metrics", "/metrics/streams"}
	plainRequestID = regexp.MustCompile(`^[\w.-]{1,64}$`)
)

// Observe gives each request an id, a log line and a latency, by route, method
// and status. It turns a panic into a 500.
func Observe(latencies *prometheus.HistogramVec, problems problem.Reporter) func(http.Handler) http.Handler {
	o := observer{latencies, problems}
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(bare http.ResponseWriter, r *http.Request) {
			began, id := time.Now(), r.Header.Get(problem.RequestIDHeader)
			if id == "" || !plainRequestID.MatchString(id) {
				id = strconv.FormatUint(rand.Uint64(), 36)
			}
			w := middleware.NewWrapResponseWriter(bare, r.ProtoMajor)
			w.Header().Set(problem.RequestIDHeader, id)
			w.Header().Set("X-Content-Type-Options", "nosniff")
			if r.Body != http.NoBody {
				_ = http.NewResponseController(w).SetReadDeadline(began.Add(wire.TransferTimeout))
			}
			defer func() { o.record(r, id, w.Status(), began) }()
			defer o.recoverPanic(w, r)
			next.ServeHTTP(w, r)
		})
	}
}

type observer struct {
	latencies *prometheus.HistogramVec
	problems  problem.Reporter
}

// recoverPanic must be deferred.
func (o observer) recoverPanic(w middleware.WrapResponseWriter, r *http.Request) {
	switch value := recover(); {
	case value == nil:
	case value == http.ErrAbortHandler: //nolint:errorlint // net/http compares it so too.
		panic(value)
	case w.Status() == 0:
		o.problems.Fail(w, r, compute.Recovered(value))
	default:
		o.problems.Abort(w, compute.Recovered(value))
	}
}

func (o observer) record(r *http.Request, id string, status int, began time.Time) {
	ended := time.Now()
	took := ended.Sub(began)
	// Neither label may hold text that a client chose.
	route, method := cmp.Or(chi.RouteContext(r.Context()).RoutePattern(), "unknown"), "other"
	if slices.Contains(Methods, r.Method) {
		method = r.Method
	}
	o.latencies.WithLabelValues(route, method, strconv.Itoa(status)).Observe(took.Seconds())

	level := slog.LevelInfo
	if status == http.StatusOK && slices.Contains(quietRoutes, route) {
		level = slog.LevelDebug
	}
	// Logger.LogAttrs would walk the stack for a source line that is never printed.
	if log := o.problems.Logger.Handler(); log.Enabled(r.Context(), level) {
		line := slog.NewRecord(ended, level, "request", 0)
		line.AddAttrs(slog.String("request_id", id), slog.String("method", method),
			slog.String("route", route), slog.Int("status", status), slog.Int64("microseconds", took.Microseconds()))
		_ = log.Handle(r.Context(), line)
	}
}
