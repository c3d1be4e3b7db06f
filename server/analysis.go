package server

import (
	"context"
	"errors"
	"math"
	"net/http"
	"time"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/minimax"
	"github.com/regretd/regretd/server/pool"
)

// An analysis is a route that computes one JSON reply from one request and has
// no side effects, so it can also run as a job.
type analysis struct {
	name string
	// prepare reads the request and makes every refusal that can be made at once.
	prepare func(ctx context.Context, exec compute.Executor, in *request, timeout time.Duration) (computation, error)
	cached  bool
}

// A computation has its timeout as its context's deadline.
type computation func(ctx context.Context, options compute.Options) (answer, error)

type answer struct {
	reply any
	// method labels the metric.
	method    string
	converged bool
}

// An outcome is an encoded answer.
type outcome struct {
	reply     []byte
	converged bool
}

// runSettings are the settings of every analysis.
type runSettings struct {
	Timeout float64 `json:"timeout"`
	Seed    uint64  `json:"seed"`
}

func (r runSettings) timeout() time.Duration {
	if r.Timeout == 0 {
		return minimax.DefaultTimeout
	}
	return time.Duration(math.Ceil(r.Timeout * float64(time.Second)))
}

// analyse is the handler of every analysis.
func (s *Server) analyse(w http.ResponseWriter, r *http.Request, a analysis, query any) {
	s.withRequest(w, r, query, func(in *request) error {
		var settings runSettings
		if err := in.decode(&settings); err != nil {
			return err
		}
		if prefersAsync(r) {
			return s.submit(w, r, a, in, settings)
		}
		if settings.timeout() > maxTimeout {
			return compute.Syntaxf("timeout is at most %v seconds; for up to an hour, send Prefer: respond-async", maxTimeout.Seconds())
		}
		run := func(ctx context.Context) (outcome, error) { return s.run(ctx, a, in, settings, in.class(), nil) }
		var result outcome
		var err error
		if a.cached && !asksAfresh(r) {
			result, err = s.regrets.get(r.Context(), keyOf(in), run)
		} else {
			result, err = run(r.Context())
		}
		if err == nil {
			write(w, http.StatusOK, jsonType, result.reply)
		}
		return err
	})
}

// run puts an analysis through the pool.
func (s *Server) run(ctx context.Context, a analysis, in *request, settings runSettings, class pool.Class, progress func(float64)) (result outcome, err error) {
	err = s.within(ctx, class, settings.timeout(), remedyMoreTime, func(ctx context.Context, _ compute.Executor) error {
		defer in.working.Release()
		exec, began := s.pool.Holding(&in.working), time.Now()
		solve, err := a.prepare(ctx, exec, in, settings.timeout())
		if err != nil {
			return err
		}
		found, err := solve(ctx, compute.Options{Executor: exec, Seed: settings.Seed, Progress: progress})
		if err != nil {
			return err
		}
		s.metrics.computed(a.name, found.method, began)
		result = outcome{mustJSON(found.reply), found.converged}
		return nil
	})
	return result, err
}

const remedyMoreTime = "raise timeout, which may be an hour with Prefer: respond-async"

// within runs work in the pool with a timeout that starts once it is admitted.
func (s *Server) within(ctx context.Context, class pool.Class, timeout time.Duration, remedy string, work pool.Work) error {
	return s.pool.Do(ctx, class, func(ctx context.Context, exec compute.Executor) error {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		err := work(ctx, exec)
		if errors.Is(err, context.DeadlineExceeded) && ctx.Err() != nil {
			return compute.Limitf("this did not finish in %v: %s", timeout, remedy)
		}
		return err
	})
}
