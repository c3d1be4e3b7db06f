package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/go-chi/chi/v5"

	"github.com/regretd/regretd/api"
	"github.com/regretd/regretd/server/launch"
)

// bare decodes the same requests and encodes the same replies, and does nothing else.
type bare struct{}

func (bare) Run() error {
	router := chi.NewRouter()
	router.Post("/predict", echo[api.PredictRequest](api.Forecasts{
		Strategy: api.StrategyAdaptive, Classes: 2, Forecasts: [][]float64{{0.5, 0.5}}, Learned: 1, Loss: 0.6931471805599453,
	}))
	router.Post("/regret", echo[api.RegretRequest](api.Regret{
		Regret: 2.7013289274619836, Error: 3.5527136788005e-15, Method: api.MethodExact, Bounds: api.Bracket{Lower: 2.70132892746198, Upper: 2.70132892746199},
	}))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "%s\n", jsonOf(map[string]string{"url": "http://" + listener.Addr().String()}))
	return http.Serve(listener, router)
}

func echo[Request any](reply any) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := json.NewDecoder(r.Body).Decode(new(Request)); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", jsonType)
		_ = json.NewEncoder(w).Encode(reply)
	}
}

type overhead struct{}

// A rate is the best throughput of a service, and its CPU time a request then.
type rate struct{ perSecond, cpuMicroseconds float64 }

func (p *rate) improve(s service, c call) error {
	before, err := s.usage()
	if err != nil {
		return err
	}
	metrics := s.offer([]call{c}, 0, 16, 2*time.Second)
	if metrics.Success < 1 {
		return fmt.Errorf("%s: %v", c.path, metrics.StatusCodes)
	}
	after, err := s.usage()
	if metrics.Throughput > p.perSecond {
		*p = rate{metrics.Throughput, 1e6 * (after.cpuSeconds - before.cpuSeconds) / float64(metrics.Requests)}
	}
	return err
}

func (overhead) Run(w rig) error {
	process, err := launch.Start(launch.Command(os.Args[0], "bare"), io.Discard)
	if err != nil {
		return err
	}
	defer func() { _ = process.Stop(os.Kill) }()
	fmt.Println("| Request | regretd | Bare chi | Ratio | Server CPU a request |\n| --- | --- | --- | --- | --- |")
	return w.with(func(s service) error {
		for _, c := range []call{oneForecast, tinyRegret} {
			var whole, least rate
			for range 3 {
				if err := whole.improve(s, c); err != nil {
					return err
				}
				if err := least.improve(service{process}, c); err != nil {
					return err
				}
			}
			fmt.Printf("| %s | %.0f/s | %.0f/s | %.2f | %.0f µs against %.0f µs |\n",
				c.path, whole.perSecond, least.perSecond, whole.perSecond/least.perSecond, whole.cpuMicroseconds, least.cpuMicroseconds)
		}
		return nil
	})
}
