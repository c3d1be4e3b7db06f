package pool

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

type metrics struct {
	wait     prometheus.Histogram
	rejected prometheus.Counter
}

func newMetrics(p *Pool, registry prometheus.Registerer) metrics {
	factory := promauto.With(registry)
	factory.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "regretd_pool_busy_workers",
		Help: "Workers that run a computation or are lent to one.",
	}, func() float64 { return float64(p.workers - max(p.idle(), 0)) })
	factory.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "regretd_pool_queue_length",
		Help: "Computations waiting for a worker.",
	}, func() float64 {
		p.mu.Lock()
		defer p.mu.Unlock()
		return float64(p.waiting.Len())
	})
	return metrics{
		wait: factory.NewHistogram(prometheus.HistogramOpts{
			Name:    "regretd_pool_wait_seconds",
			Help:    "Time that computations waited to be admitted.",
			Buckets: []float64{0.001, 0.01, 0.1, 0.5, 1, 5, 15, 60},
		}),
		rejected: factory.NewCounter(prometheus.CounterOpts{
			Name: "regretd_pool_rejected_total",
			Help: "Computations refused because too many were waiting.",
		}),
	}
}
