// Package selection ranks feature sets by code length: the best loss in
// hindsight plus the minimax regret. That is the length, in nats, of the labels
// under the normalised maximum likelihood code, so the shortest describes them
// best.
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
	"github.com/regretd/regretd/compute/table"
)

const (
	// MaxCandidates limits the candidates of a Request.
	MaxCandidates = 1000
	// MaxFound is the most models that a search ranks, and that it lists as skipped.
	MaxFound = 20

	// The shares of the time in which given candidates, or a search's, are fitted.
	fittingShare, searchShare = 0.8, 0.5
)

// A Request says what to rank. Tolerance and Timeout are as in [minimax.Request],
// and the tolerance is each candidate's.
type Request struct {
	// Candidates are lists of terms. An empty list is the intercept alone. With
	// none, Rank searches the main effects and two-way interactions.
	Candidates [][]string
	Tolerance  float64
	Timeout    time.Duration
}

// Terms returns the terms to read the table with, so that a row is dropped once
// for all the candidates. It is nil for a search.
func (r Request) Terms() []string {
	if len(r.Candidates) == 0 {
		return nil
	}
	return append([]string{}, slices.Concat(r.Candidates...)...)
}

// A Result is a ranking, shortest code first.
type Result struct {
	Ranking []Entry `json:"ranking"`
	// Resolved is false if another entry is within the errors of the first, or if
	// time ran out before every candidate was fitted.
	Resolved bool      `json:"resolved"`
	Skipped  []Skipped `json:"skipped"`
	// Search is nil if the candidates were given.
	Search *Search `json:"search,omitempty"`
}

// An Entry is one candidate's place in a ranking.
type Entry struct {
	Terms      []string `json:"terms"`
	Parameters int      `json:"parameters"`
	// Loss is the best in hindsight. If Separated, only infinite weights reach it.
	Loss      float64 `json:"loss"`
	Separated bool    `json:"separated"`

	Regret    float64        `json:"regret"`
	Error     float64        `json:"error"`
	Method    minimax.Method `json:"method"`
	Converged bool           `json:"converged"`

	// CodeLength is Loss + Regret, and Delta its distance from the shortest.
	CodeLength float64 `json:"code_length"`
	Delta      float64 `json:"delta"`
	// AIC and BIC are on their usual scale, twice that of the code length.
	AIC float64 `json:"aic"`
	BIC float64 `json:"bic"`
}

// Skipped is a candidate that is past a limit.
type Skipped struct {
	Terms  []string `json:"terms"`
	Reason string   `json:"reason"`
}

// Rank ranks feature sets on a table of named rows, read with NeedLabels and
// hard labels. At the context's deadline it returns the ranking so far. If no
// candidate can be ranked, the error is a *compute.LimitError.
func Rank(ctx context.Context, t *table.Table, request Request, options compute.Options) (Result, error) {
	switch {
	case !t.Named():
		return Result{}, compute.Inputf("feature sets are chosen by name; send the rows as objects or as CSV")
	case !t.Labelled() || t.Soft():
		return Result{}, compute.Inputf("ranking feature sets needs one class as the label of every row")
	case len(request.Candidates) > MaxCandidates:
		return Result{}, compute.Limitf("there are %d candidates and the limit is %d; rank them in batches", len(request.Candidates), MaxCandidates)
	}
	request.Tolerance = cmp.Or(request.Tolerance, minimax.DefaultTolerance)
	request.Timeout = cmp.Or(request.Timeout, minimax.DefaultTimeout)
	c := &contest{table: t, request: request, options: options, skipped: []Skipped{}}
	search, err := c.gather(ctx)
	if err != nil {
		return Result{}, err
	}
	if len(c.candidates) == 0 {
		return Result{}, compute.Limitf("no candidate could be ranked: %s", c.skipped[0].Reason)
	}
	places := len(c.candidates)
	if search != nil {
		places, c.skipped = min(places, MaxFound), c.skipped[:min(len(c.skipped), MaxFound)]
	}
	if err := c.settle(ctx, places); err != nil {
		return Result{}, err
	}
	best := c.candidates[0]
	result := Result{Resolved: !c.late && !slices.ContainsFunc(c.candidates[1:], best.overlaps), Skipped: c.skipped, Search: search}
	for _, each := range c.candidates {
		each.Delta = each.CodeLength - best.CodeLength
		result.Ranking = append(result.Ranking, each.Entry)
	}
	options.Report(1)
	return result, nil
}

// A contest is the state of one call of Rank.
type contest struct {
	table   *table.Table
	request Request
	options compute.Options

	candidates []*candidate
	skipped    []Skipped
	// late says that a candidate was skipped for want of time.
	late bool
	// held counts the entries of the matrices that candidates keep alive.
	held int
}

// gather fits the given candidates, or searches for some.
func (c *contest) gather(ctx context.Context) (*Search, error) {
	if len(c.request.Candidates) == 0 {
		ctx, cancel := budget.Share(ctx, searchShare)
		defer cancel()
		return c.search(ctx)
	}
	ctx, cancel := budget.Share(ctx, fittingShare)
	defer cancel()
	for i, terms := range c.request.Candidates {
		if _, err := c.enter(ctx, terms); err != nil {
			return nil, err
		}
		c.options.Report(fittedProgress * float64(i+1) / float64(len(c.request.Candidates)))
	}
	return nil, nil
}

// enter fits a candidate and adds it to the contest. One that is past a limit
// or the deadline is recorded as skipped, and is nil.
func (c *contest) enter(ctx context.Context, terms []string) (*candidate, error) {
	terms = append([]string{}, terms...) // to the table, nil means every column
	fitted, err := c.fit(ctx, terms)
	var limit *compute.LimitError
	switch {
	case err == nil:
		c.candidates = append(c.candidates, fitted)
	case errors.As(err, &limit):
		c.skipped = append(c.skipped, Skipped{terms, limit.Detail})
	case errors.Is(err, context.DeadlineExceeded):
		c.skipped, c.late = append(c.skipped, Skipped{terms, "time ran out before it was fitted; raise timeout"}), true
	default:
		return nil, err
	}
	return fitted, nil
}
