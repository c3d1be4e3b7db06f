package server

import (
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/regretd/regretd/api"
)

type metrics struct {
	requests, computations *prometheus.HistogramVec
	forecasts              *prometheus.CounterVec
	page                   http.Handler
}

func newMetrics(registry *prometheus.Registry) metrics {
	factory := promauto.With(registry)
	buckets := []float64{0.0001, 0.0005, 0.001, 0.005, 0.02, 0.1, 0.25, 1, 2.5, 10, 30, 60, 120}
	m := metrics{
		requests: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "regretd_http_request_duration_seconds",
			Help:    "Time from a request's arrival to the end of its reply.",
			Buckets: buckets,
		}, []string{"route", "method", "code"}),
		computations: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "regretd_compute_duration_seconds",
			Help:    "Time that finished computations took once admitted, by their method or strategy.",
			Buckets: buckets,
		}, []string{"operation", "method"}),
		forecasts: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "regretd_forecasts_total",
			Help: "Forecasts given.",
		}, []string{"strategy"}),
		page: promhttp.HandlerFor(registry, promhttp.HandlerOpts{}),
	}
	// A series that starts at zero shows its first increase.
	for _, strategy := range []api.Strategy{api.StrategyAdaptive, api.StrategyBayes, api.StrategyDirichlet, api.StrategyMinimax} {
		m.forecasts.WithLabelValues(string(strategy))
	}
	m.computations.WithLabelValues("regret", string(api.MethodExact))
	return m
}

func (m metrics) computed(operation, method string, began time.Time) {
	m.computations.WithLabelValues(operation, method).Observe(time.Since(began).Seconds())
}

func (m metrics) forecast(played *batch, began time.Time) {
	m.computed("predict", string(played.strategy), began)
	m.forecasts.WithLabelValues(string(played.strategy)).Add(float64(played.Len()))
}

// Metrics implements GET /metrics.
func (s *Server) Metrics(w http.ResponseWriter, r *http.Request) { s.metrics.page.ServeHTTP(w, r) }
