package selection

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/internal/budget"
	"github.com/regretd/regretd/compute/minimax"
)

const (
	// roughTolerance is that of the first pass, which finds where the order is in
	// doubt, and roughShare is the most of the time that it takes.
	roughTolerance, roughShare = 0.25, 0.3
	// The claims on time of a candidate that may be the best, of one that may
	// change places with another, and of the rest.
	contenderWeight, doubtfulWeight, settledWeight = 32, 4, 1
	// The progress reported after fitting, and after the first pass.
	fittedProgress, roughProgress = 0.2, 0.4
)

// settle finds the regrets, and leaves the best places candidates in order.
func (c *contest) settle(ctx context.Context, places int) error {
	if err := c.roughPass(ctx, places); err != nil {
		return err
	}
	c.sort()
	c.candidates = c.candidates[:places]
	for start, worked := roughProgress, true; worked; start = 1 {
		var err error
		if worked, err = c.finePass(ctx, start); err != nil {
			return err
		}
		c.sort()
	}
	return nil
}

func (c *contest) sort() {
	slices.SortStableFunc(c.candidates, func(a, b *candidate) int { return cmp.Compare(a.CodeLength, b.CodeLength) })
}

// roughPass estimates each candidate whose bracket leaves it a chance of a place.
// Those that cannot be first get less time.
func (c *contest) roughPass(ctx context.Context, places int) error {
	ctx, cancel := budget.Share(ctx, roughShare)
	defer cancel()
	var longest []float64
	for _, each := range c.candidates {
		longest = append(longest, each.Loss+each.bounds.Upper)
	}
	slices.Sort(longest)
	c.candidates = slices.DeleteFunc(c.candidates, func(a *candidate) bool { return a.Loss+a.bounds.Lower > longest[places-1] })
	request := minimax.Request{
		Tolerance: max(c.request.Tolerance, roughTolerance),
		Timeout:   max(c.request.Timeout/time.Duration(20*len(c.candidates)), 1),
	}
	_, err := c.share(ctx, fittedProgress, roughProgress, func(ctx context.Context, a *candidate) (bool, error) {
		return true, c.estimate(ctx, a, request)
	})
	return err
}

// finePass takes the candidates to the tolerance, and reports whether it worked
// on any. One that ran out of time starts again only with twice as much.
func (c *contest) finePass(ctx context.Context, progress float64) (bool, error) {
	// The choice of method must not follow the clock, so its budget is fixed.
	request := minimax.Request{Tolerance: c.request.Tolerance, Timeout: max(c.request.Timeout/time.Duration(1+len(c.candidates)/4), 1)}
	return c.share(ctx, progress, 1, func(ctx context.Context, a *candidate) (bool, error) {
		allowed := budget.Left(ctx)
		if allowed <= 2*a.allowed {
			return false, nil
		}
		a.allowed = allowed
		return true, c.estimate(ctx, a, request)
	})
}

// share calls work on each candidate that has not converged, with time by its
// weight. The lightest go first, so what they leave goes where the doubt is.
func (c *contest) share(ctx context.Context, start, end float64, work func(context.Context, *candidate) (bool, error)) (worked bool, err error) {
	best := slices.MinFunc(c.candidates, func(a, b *candidate) int { return cmp.Compare(a.CodeLength+a.Error, b.CodeLength+b.Error) })
	pending := slices.DeleteFunc(slices.Clone(c.candidates), func(a *candidate) bool { return a.Converged })
	weights, total := map[*candidate]float64{}, 0.0
	for _, a := range pending {
		switch {
		case !slices.ContainsFunc(c.candidates, a.overlaps):
			weights[a] = settledWeight
		case a == best || a.overlaps(best):
			weights[a] = contenderWeight
		default:
			weights[a] = doubtfulWeight
		}
		total += weights[a]
	}
	slices.SortStableFunc(pending, func(a, b *candidate) int { return cmp.Compare(weights[a], weights[b]) })
	for i, a := range pending {
		limited, cancel := budget.Share(ctx, weights[a]/total)
		ran, err := work(limited, a)
		if cancel(); err != nil {
			return false, err
		}
		worked, total = worked || ran, total-weights[a]
		c.options.Report(start + (end-start)*float64(i+1)/float64(len(pending)))
	}
	return worked, nil
}

// estimate finds a candidate's regret, and keeps it if it is the best so far.
func (c *contest) estimate(ctx context.Context, a *candidate, request minimax.Request) (err error) {
	d := a.design
	if d == nil {
		if _, d, err = c.reduce(ctx, a.Terms); errors.Is(err, context.DeadlineExceeded) {
			return nil
		} else if err != nil {
			return err
		}
	}
	if minimax.Check(d, request) != nil {
		request.Timeout = c.request.Timeout // only a long exact sum can take it
	}
	result, err := minimax.Regret(ctx, d, request, compute.Options{Executor: c.options.Executor, Seed: c.options.Seed})
	if err == nil && (result.Converged || result.Error < a.Error) {
		a.setRegret(result, c.request.Tolerance)
	}
	return err
}
