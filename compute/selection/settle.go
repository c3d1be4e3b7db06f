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
	// secondShare is the most of what then remains for those that it left vague.
	secondShare = 0.6
	// The share of a pass's remaining time that one candidate may take.
	roughTurn, fineTurn = 0.1, 0.3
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
	if err := c.secondPass(ctx); err != nil {
		return err
	}
	for start, worked := roughProgress, true; worked; start = 1 {
		var err error
		if worked, err = c.finePass(ctx, start); err != nil {
			return err
		}
		c.sort()
	}
	return nil
}

func byCodeLength(a, b *candidate) int { return cmp.Compare(a.CodeLength, b.CodeLength) }

func (c *contest) sort() { slices.SortStableFunc(c.candidates, byCodeLength) }

// roughPass estimates each candidate whose bracket leaves it a chance of a place.
func (c *contest) roughPass(ctx context.Context, places int) error {
	ctx, cancel := budget.Share(ctx, roughShare)
	defer cancel()
	var longest []float64
	for _, each := range c.candidates {
		longest = append(longest, each.Loss+each.bounds.Upper)
	}
	slices.Sort(longest)
	c.candidates = slices.DeleteFunc(c.candidates, func(a *candidate) bool { return a.Loss+a.bounds.Lower > longest[places-1] })
	request := c.roughRequest()
	_, err := c.share(ctx, roughTurn, fittedProgress, roughProgress, func(ctx context.Context, a *candidate) (bool, error) {
		return true, c.estimate(ctx, a, request)
	})
	return err
}

func (c *contest) roughRequest() minimax.Request {
	return minimax.Request{
		Tolerance: max(c.request.Tolerance, roughTolerance),
		Timeout:   max(c.request.Timeout/time.Duration(20*len(c.candidates)), 1),
	}
}

// secondPass gives longer turns to the candidates that may be the best and have
// no rough estimate yet. An error of many nats matters more than the leader's
// second decimal.
func (c *contest) secondPass(ctx context.Context) error {
	ctx, cancel := budget.Share(ctx, secondShare)
	defer cancel()
	request := c.roughRequest()
	_, err := c.share(ctx, fineTurn, roughProgress, roughProgress, func(ctx context.Context, a *candidate) (bool, error) {
		if best := c.candidates[0]; a.Error <= request.Tolerance || a != best && !a.overlaps(best) {
			return false, nil
		}
		return true, c.estimate(ctx, a, request)
	})
	return err
}

// finePass takes the candidates to the tolerance, and reports whether it worked
// on any. One that ran out of time starts again only with twice as much.
func (c *contest) finePass(ctx context.Context, progress float64) (bool, error) {
	// The choice of method must not follow the clock, so its budget is fixed.
	request := minimax.Request{Tolerance: c.request.Tolerance, Timeout: max(c.request.Timeout/time.Duration(1+len(c.candidates)/4), 1)}
	return c.share(ctx, fineTurn, progress, 1, func(ctx context.Context, a *candidate) (bool, error) {
		allowed := budget.Left(ctx)
		if allowed <= 2*a.allowed {
			return false, nil
		}
		a.allowed = allowed
		return true, c.estimate(ctx, a, request)
	})
}

// share calls work on each candidate that has not converged, the most doubtful
// first. Each may take a fixed share of the time that is left, so all converge if
// time is plentiful, and the settled ones go short if it is not.
func (c *contest) share(ctx context.Context, turn, start, end float64, work func(context.Context, *candidate) (bool, error)) (worked bool, err error) {
	pending := slices.DeleteFunc(slices.Clone(c.candidates), func(a *candidate) bool { return a.Converged })
	for total := len(pending); len(pending) > 0 && !errors.Is(ctx.Err(), context.DeadlineExceeded); {
		next := c.mostDoubtful(pending)
		limited, cancel := budget.Share(ctx, max(turn, 1/float64(len(pending))))
		ran, err := work(limited, pending[next])
		if cancel(); err != nil {
			return false, err
		}
		worked, pending = worked || ran, slices.Delete(pending, next, next+1)
		c.options.Report(end - (end-start)*float64(len(pending))/float64(total))
	}
	return worked, nil
}

// mostDoubtful returns the index of the shortest candidate that may be the best,
// or else that may change places with another, or else of all.
func (c *contest) mostDoubtful(pending []*candidate) int {
	c.sort()
	slices.SortStableFunc(pending, byCodeLength)
	best := c.candidates[0]
	inDoubt := func(a *candidate) bool { return slices.ContainsFunc(c.candidates, a.overlaps) }
	if i := slices.IndexFunc(pending, func(a *candidate) bool { return a.overlaps(best) || a == best && inDoubt(a) }); i >= 0 {
		return i
	}
	return max(slices.IndexFunc(pending, inDoubt), 0)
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
	if !canSample(d) {
		request.Timeout = c.request.Timeout
	}
	result, err := minimax.Regret(ctx, d, request, compute.Options{Executor: c.options.Executor, Seed: c.options.Seed})
	if err == nil && (result.Converged || result.Error < a.Error) {
		a.setRegret(result, c.request.Tolerance)
	}
	return err
}
