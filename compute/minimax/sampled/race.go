package sampled

import (
	"context"
	"errors"
	"iter"
	"math"
	"math/rand/v2"

	"github.com/regretd/regretd/compute"
)

const (
	// overshoot is how far above the truth the log of an unbiased estimate can be.
	// By Markov's inequality the chance is e^−overshoot, which allows for ten tries.
	overshoot = 6
	// maxWorkerMemory bounds the memory of an estimator's workers, by using fewer of them.
	maxWorkerMemory = 128 << 20
	// The leader of a race does this many times the work of an estimator that is less
	// efficient, and of one whose estimate is far too low.
	leadOverWorse, leadOverWrong = 12, 40
)

// errRaceOver stops an estimator once another has converged.
var errRaceOver = errors.New("another estimator has converged")

// An estimator is the state that both ways of sampling keep: their best estimate
// so far, and their share of the Executor.
type estimator struct {
	options   compute.Options
	tolerance float64
	// width is the number of workers, and streamsUsed counts the random streams given out.
	width       int
	streamsUsed uint64
	// memory is the most bytes that it holds.
	memory int64
	// best is the estimate that has had the most work, and work how much.
	best compute.Estimate
	work float64
	// inefficiency is the work that a scatter of 1 would take, or +Inf while that is unknown.
	// Until then the leader of a race does handicap times its work.
	inefficiency, handicap float64
	// lower is a bound that holds however uneven the weights are.
	lower float64
	// spent is all the work done, and next that of the step that it waits to take.
	spent, next float64
	// wait, if not nil, returns when the step may be taken, or false if it never will.
	wait func(cost float64) bool
}

// newEstimator takes the bytes that its workers share, and those of each.
func newEstimator(tolerance float64, options compute.Options, sharedMemory, workerMemory int64) *estimator {
	width := max(1, min(int64(options.Exec().Width()), maxWorkerMemory/workerMemory))
	return &estimator{
		options: options, tolerance: tolerance, width: int(width), memory: sharedMemory + width*workerMemory,
		best: compute.Estimate{Error: math.Inf(1)}, inefficiency: math.Inf(1), handicap: 3, lower: math.Inf(-1),
	}
}

// parallel runs n jobs of the given cost each.
func (e *estimator) parallel(ctx context.Context, n int, cost float64, job func(ctx context.Context, worker, i int)) error {
	if e.wait != nil && !e.wait(float64(n)*cost) {
		return errRaceOver
	}
	e.spent += float64(n) * cost
	return runSliced(ctx, e.options.Exec(), e.width, n, job)
}

// streams sets aside n random streams.
func (e *estimator) streams(n int) func(i int) *rand.Rand {
	first := e.streamsUsed
	e.streamsUsed += uint64(n)
	return func(i int) *rand.Rand { return compute.Random(e.options.Seed, first+uint64(i)) }
}

// keep records an estimate and the scatter of its samples, unless an earlier one has had much more work.
func (e *estimator) keep(estimate compute.Estimate, scatter, work float64) {
	e.lower = max(e.lower, estimate.Value-overshoot)
	if estimate.Converged || work >= e.work/2 || math.IsInf(e.best.Error, 1) {
		e.best, e.work, e.inefficiency = estimate, work, scatter*scatter*work
	}
}

// A runner is an estimator with the function that refines it until it converges.
type runner struct {
	*estimator
	refine func(context.Context) error
}

// solve surveys a group, and races the estimators that enter chooses. See sampler for data and p.
func solve(ctx context.Context, data, p *problem, tolerance float64, options compute.Options, enter func(*sampler) []runner) (compute.Estimate, error) {
	if !(tolerance > 0) {
		return compute.Estimate{}, compute.Syntaxf("tolerance must be positive, not %v", tolerance)
	}
	// Several estimators report, and each may start again, but progress never falls.
	report, furthest := options.Report, 0.0
	options.Progress = func(done float64) {
		if done > furthest {
			furthest = done
			report(done)
		}
	}
	s := &sampler{problem: p, data: data, estimator: newEstimator(tolerance, options, p.sharedMemory(), p.workerMemory())}
	err, runners := s.survey(ctx), []runner{{estimator: s.estimator}}
	if err == nil && !s.blind {
		runners = enter(s)
		err = race(ctx, options.Exec(), runners)
	}
	if err != nil && !errors.Is(err, context.DeadlineExceeded) {
		return compute.Estimate{}, err
	}
	options.Report(1)
	return outcome(runners), nil
}

// race runs estimators a step at a time until one converges, and gives most of
// the work to the most efficient. Work is counted from sizes and never by the
// clock, so the winner depends on the seed alone.
func race(ctx context.Context, exec compute.Executor, runners []runner) error {
	var memory int64
	for _, r := range runners {
		memory += r.memory
	}
	release, err := exec.Reserve(ctx, memory)
	if err != nil {
		return err
	}
	defer release()
	resumes := make([]func() (float64, bool), len(runners))
	for i, r := range runners {
		var stop func()
		resumes[i], stop = iter.Pull(func(yield func(float64) bool) {
			r.wait = yield
			err = r.refine(ctx)
		})
		defer stop()
	}
	for {
		i := nextRunner(runners)
		if math.IsInf(runners[i].next, 1) {
			return nil
		}
		var more bool
		if runners[i].next, more = resumes[i](); err != nil || runners[i].best.Converged {
			return err
		} else if !more {
			runners[i].next = math.Inf(1)
		}
	}
}

// nextRunner returns the one that is furthest behind its share of the work.
func nextRunner(runners []runner) (next int) {
	least, lower, soonest := math.Inf(1), math.Inf(-1), math.Inf(1)
	for _, r := range runners {
		least, lower = min(least, r.inefficiency), max(lower, r.lower)
	}
	for i, r := range runners {
		due := r.spent + r.next
		switch {
		case r.work > firstSeriesCost && r.best.Value < lower:
			due *= leadOverWrong
		case r.inefficiency <= least:
		case math.IsInf(r.inefficiency, 1):
			due *= r.handicap
		default:
			due *= leadOverWorse
		}
		if due < soonest {
			next, soonest = i, due
		}
	}
	return next
}

// outcome returns the narrowest estimate, widened to reach any other that
// contradicts it. Whatever the weights, an unbiased estimate is seldom far too
// high, so a wide interval is cut short below.
func outcome(runners []runner) compute.Estimate {
	best, lower := runners[0].best, math.Inf(-1)
	for _, r := range runners {
		if lower = max(lower, r.lower); r.best.Converged || r.best.Error < best.Error && !best.Converged {
			best = r.best
		}
	}
	for _, r := range runners {
		// Missed mass makes an estimate too low, so only a higher one can contradict it.
		if gap := r.best.Value - best.Value; gap > 2*(r.best.Error+best.Error) {
			best = compute.Estimate{Value: r.best.Value, Error: gap}
		}
	}
	switch upper := best.Value + best.Error; {
	case math.IsInf(best.Error, 1) || upper < lower:
		return compute.Estimate{Value: lower, Error: math.Inf(1)}
	case best.Value-best.Error < lower && !best.Converged:
		return compute.Estimate{Value: (lower + upper) / 2, Error: (upper - lower) / 2}
	}
	return best
}
