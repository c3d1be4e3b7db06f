package selection

import (
	"context"
	"errors"
	"slices"
	"time"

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
	roughPortion, finePortion = 0.1, 0.3
	// The progress reported after fitting, and after the first pass.
	fittedProgress, roughProgress = 0.2, 0.4
)

// findRegrets finds the regrets, and leaves the best places candidates in order.
func (n *nmlRanker) findRegrets(ctx context.Context, places int) error {
	if err := n.roughPass(ctx, places); err != nil {
		return err
	}
	n.sort()
	n.candidates = n.candidates[:places]
	if err := n.secondPass(ctx); err != nil {
		return err
	}
	for start, worked := roughProgress, true; worked; start = rankingProgress {
		var err error
		if worked, err = n.finePass(ctx, start); err != nil {
			return err
		}
		n.sort()
	}
	return nil
}

func byCodeLength(a, b *candidate) int { return byEntry(a.Entry, b.Entry) }

func (n *nmlRanker) sort() { slices.SortStableFunc(n.candidates, byCodeLength) }

// roughPass estimates each candidate whose bracket leaves it a chance of a place.
func (n *nmlRanker) roughPass(ctx context.Context, places int) error {
	ctx, cancel := budget.Share(ctx, roughShare)
	defer cancel()
	var longest []float64
	for _, c := range n.candidates {
		longest = append(longest, c.Loss+c.bounds.Upper)
	}
	slices.Sort(longest)
	n.candidates = slices.DeleteFunc(n.candidates, func(a *candidate) bool { return a.Loss+a.bounds.Lower > longest[places-1] })
	request := n.roughRequest()
	_, err := n.share(ctx, roughPortion, fittedProgress, roughProgress, func(ctx context.Context, a *candidate) (bool, error) {
		return true, n.estimate(ctx, a, request)
	})
	return err
}

func (n *nmlRanker) roughRequest() minimax.Request {
	return minimax.Request{
		Tolerance: max(n.request.Tolerance, roughTolerance),
		Timeout:   max(n.request.Timeout/time.Duration(20*len(n.candidates)), 1),
	}
}

// secondPass gives more time to the candidates that may be the best and have
// no rough estimate yet. An error of many nats matters more than the leader's
// second decimal.
func (n *nmlRanker) secondPass(ctx context.Context) error {
	ctx, cancel := budget.Share(ctx, secondShare)
	defer cancel()
	request := n.roughRequest()
	_, err := n.share(ctx, finePortion, roughProgress, roughProgress, func(ctx context.Context, a *candidate) (bool, error) {
		if best := n.candidates[0]; a.Error <= request.Tolerance || a != best && !a.overlaps(best.Entry) {
			return false, nil
		}
		return true, n.estimate(ctx, a, request)
	})
	return err
}

// finePass takes the candidates to the tolerance, and reports whether it worked
// on any. One that ran out of time starts again only with twice as much.
func (n *nmlRanker) finePass(ctx context.Context, progress float64) (bool, error) {
	// The choice of method must not follow the clock, so its budget is fixed.
	request := minimax.Request{Tolerance: n.request.Tolerance, Timeout: max(n.request.Timeout/time.Duration(1+len(n.candidates)/4), 1)}
	return n.share(ctx, finePortion, progress, rankingProgress, func(ctx context.Context, a *candidate) (bool, error) {
		allowed := budget.Left(ctx)
		if allowed <= 2*a.allowed {
			return false, nil
		}
		a.allowed = allowed
		return true, n.estimate(ctx, a, request)
	})
}

// share calls work on each candidate that has not converged, the most doubtful
// first. Each may take a fixed share of the time that is left, so all converge if
// time is plentiful, and the settled ones go short if it is not.
func (n *nmlRanker) share(
	ctx context.Context, portion, start, end float64, work func(context.Context, *candidate) (bool, error),
) (worked bool, err error) {
	pending := slices.DeleteFunc(slices.Clone(n.candidates), func(a *candidate) bool { return a.Converged })
	for total := len(pending); len(pending) > 0 && !errors.Is(ctx.Err(), context.DeadlineExceeded); {
		next := n.mostDoubtful(pending)
		limited, cancel := budget.Share(ctx, max(portion, 1/float64(len(pending))))
		ran, err := work(limited, pending[next])
		if cancel(); err != nil {
			return false, err
		}
		worked, pending = worked || ran, slices.Delete(pending, next, next+1)
		n.options.Report(end - (end-start)*float64(len(pending))/float64(total))
	}
	return worked, nil
}

// mostDoubtful returns the index of the shortest candidate that may be the best,
// or else that may change places with another, or else of all.
func (n *nmlRanker) mostDoubtful(pending []*candidate) int {
	n.sort()
	slices.SortStableFunc(pending, byCodeLength)
	best := n.candidates[0]
	inDoubt := func(a *candidate) bool {
		return slices.ContainsFunc(n.candidates, func(b *candidate) bool { return a.overlaps(b.Entry) })
	}
	if i := slices.IndexFunc(pending, func(a *candidate) bool { return a.overlaps(best.Entry) || a == best && inDoubt(a) }); i >= 0 {
		return i
	}
	return max(slices.IndexFunc(pending, inDoubt), 0)
}
