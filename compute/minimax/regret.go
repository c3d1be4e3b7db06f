package minimax

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/design"
	"github.com/regretd/regretd/compute/internal/budget"
	"github.com/regretd/regretd/compute/internal/twofold"
	"github.com/regretd/regretd/compute/minimax/exact"
	"github.com/regretd/regretd/compute/minimax/sampled"
)

// Regret returns the minimax regret of a design. When the context's deadline
// comes it returns what it has, at worst [Rough], marked as not converged. The
// digits of a converged result do not depend on the Executor.
func Regret(ctx context.Context, d *design.Design, request Request, options compute.Options) (Result, error) {
	request, steps, err := plan(d, request)
	if err != nil {
		return Result{}, err
	}
	if request.Method == Asymptotic {
		return asymptotic(ctx, d, steps, request, options)
	}
	brackets := bracketsOf(d)
	var total accumulator
	for i := range d.Groups {
		if g := &d.Groups[i]; exact.ClosedForm(g) {
			total.add(exact.Multinomial(g.Counts[0], g.Classes), false)
		}
	}
	err = runSteps(ctx, steps, request.Tolerance, &total, options, func(ctx context.Context, s *step, tolerance float64, options compute.Options) (compute.Estimate, error) {
		estimate, err := s.regret(ctx, tolerance, request.Method == Auto, options)
		if errors.Is(err, context.DeadlineExceeded) {
			estimate, err = noEstimate, nil
		}
		if err == nil {
			estimate, s.method, err = brackets[s.index].clip(estimate, s.method)
		}
		return estimate, err
	})
	if err != nil {
		return Result{}, err
	}
	estimate, bounds := total.estimate(request.Tolerance), sumBrackets(brackets).Bounds
	result := Result{Regret: bounds.clamp(estimate.Value).Value, Error: estimate.Error, Method: Exact, Converged: estimate.Converged, Bounds: bounds}
	if uses(steps, Bounded) {
		result.Method = Bounded
	} else if uses(steps, Sampled) || request.Method == Sampled {
		result.Method = Sampled
	}
	return result, nil
}

func uses(steps []step, method Method) bool {
	return slices.ContainsFunc(steps, func(s step) bool { return s.method == method })
}

// regret runs the step. If it may, it samples when an exact sum runs out of time
// or meets a limit on the way.
func (s *step) regret(ctx context.Context, tolerance float64, maySample bool, options compute.Options) (compute.Estimate, error) {
	if s.method == Sampled {
		return sampled.Regret(ctx, s.group, tolerance, options)
	}
	if !maySample || checkSize(s.group) != nil {
		return exact.Sum(ctx, s.group, options)
	}
	early, cancel := budget.Share(ctx, exactShare)
	defer cancel()
	estimate, err := exact.Sum(early, s.group, options)
	if late := errors.Is(err, context.DeadlineExceeded); late || errors.As(err, new(*compute.LimitError)) {
		s.method = Sampled
		estimate, err = sampled.Regret(ctx, s.group, tolerance, options.Part(1, 1))
		// Digits that the clock chose must not pass for repeatable ones.
		estimate.Converged = estimate.Converged && !late
	}
	return estimate, err
}

// A stepFunc returns the estimate of one step. It may change the step's method.
type stepFunc func(ctx context.Context, s *step, tolerance float64, options compute.Options) (compute.Estimate, error)

// runSteps adds the steps' estimates to total. Each gets a share of the time
// that is left, and of the tolerance that is left, so the cheap ones that go
// first pass on what they do not use.
func runSteps(ctx context.Context, steps []step, tolerance float64, total *accumulator, options compute.Options, run stepFunc) error {
	// A hopeless step must not starve the others of time.
	ceiling := DefaultTimeout.Seconds()
	var seconds, done float64
	for _, s := range steps {
		seconds += min(s.seconds, ceiling)
	}
	for i := range steps {
		s := &steps[i]
		own := min(s.seconds, ceiling)
		part := options.Part(done/seconds, (done+own)/seconds)
		part.Seed = compute.Subseed(options.Seed, uint64(s.index))
		share := total.share(tolerance, len(steps)-i)
		timeShare := max(own/(seconds-done), 1/float64(len(steps)-i))
		switch s.method {
		case Exact:
			timeShare = 1 // half a sum is worth nothing
		case byCubature:
			share = shareOf(share, len(steps)-i) // these errors add outright
		}
		limited, cancel := budget.Share(ctx, timeShare)
		estimate, err := run(limited, s, share, part)
		if cancel(); err != nil {
			return err
		}
		total.add(estimate, s.method == Sampled && estimate.Converged)
		done += own
	}
	options.Report(1)
	return nil
}

// An accumulator adds estimates. Independent random errors add in quadrature. Bounds
// add outright, and so do the errors of unfinished work, which may share a bias.
type accumulator struct {
	value           twofold.Number
	bound, variance float64
	unfinished      bool
}

func (t *accumulator) add(e compute.Estimate, independent bool) {
	t.value = t.value.Plus(e.Value)
	if independent {
		t.variance += e.Error * e.Error
	} else {
		t.bound += e.Error
	}
	t.unfinished = t.unfinished || !e.Converged
}

// share returns the tolerance for the next of the random parts still to come.
// Once the whole is out of reach, each gets an even share.
func (t *accumulator) share(tolerance float64, parts int) float64 {
	room := (tolerance - t.bound) * (1 - 1e-9)
	if left := room*room - t.variance; room > 0 && left > 0 && !t.unfinished {
		return shareOf(math.Sqrt(left), parts)
	}
	return shareOf(tolerance, parts)
}

func (t *accumulator) estimate(tolerance float64) compute.Estimate {
	spread := t.bound + math.Sqrt(t.variance)
	return compute.Estimate{Value: t.value.Float(), Error: spread, Converged: !t.unfinished && spread <= tolerance}
}
