package selection

import (
	"cmp"
	"context"
	"errors"
	"math"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/design"
	"github.com/regretd/regretd/compute/internal/budget"
	"github.com/regretd/regretd/compute/minimax"
	"github.com/regretd/regretd/compute/table/encode"
)

const (
	// The shares of the ranking's time in which given candidates, or a search's, are fitted.
	candidatesShare, searchShare = 0.8, 0.5
	// maxHeld limits the matrix entries that candidates keep between steps.
	// Those past it are encoded again.
	maxHeld = 2 << 20
)

// A candidate is a fitted model with what is known of its minimax regret.
type candidate struct {
	*Entry
	bounds minimax.Bounds
	// design is nil if it was too large to keep.
	design *design.Design
	// allowed is the most seconds it has had to reach the tolerance.
	allowed float64
}

// An nmlRanker ranks by the normalised maximum likelihood code.
type nmlRanker struct {
	*ranker
	candidates []*candidate
	// held counts the entries of the matrices that candidates keep alive.
	held int
}

// rankByNML ranks the given candidates, or those that a search finds, by loss plus minimax regret.
func (r *ranker) rankByNML(ctx context.Context) (found findings, err error) {
	r.request.Tolerance = cmp.Or(r.request.Tolerance, minimax.DefaultTolerance)
	n := &nmlRanker{ranker: r}
	if found.search, err = n.gather(ctx); err != nil || len(n.candidates) == 0 {
		return found, err
	}
	places := len(n.candidates)
	if found.search != nil {
		places = min(places, MaxFound)
	}
	if err := n.findRegrets(ctx, places); err != nil {
		return found, err
	}
	for _, c := range n.candidates {
		m, err := r.modelOf(c.Terms)
		if err != nil {
			return found, err
		}
		found.entries = append(found.entries, c.Entry)
		found.averaged = append(found.averaged, &node{model: m, length: c.CodeLength, start: component{scale: firstScale}})
	}
	return found, nil
}

// gather fits the given candidates, or searches for some.
func (n *nmlRanker) gather(ctx context.Context) (*Search, error) {
	if len(n.request.Candidates) == 0 {
		ctx, cancel := budget.Share(ctx, searchShare)
		defer cancel()
		return n.search(ctx)
	}
	ctx, cancel := budget.Share(ctx, candidatesShare)
	defer cancel()
	for i, terms := range n.request.Candidates {
		if _, err := n.add(ctx, terms); err != nil {
			return nil, err
		}
		n.options.Report(fittedProgress * float64(i+1) / float64(len(n.request.Candidates)))
	}
	return nil, nil
}

// add fits a candidate and gives it a rough regret. One that is past a limit or
// the deadline is recorded as skipped, and is nil.
func (n *nmlRanker) add(ctx context.Context, terms []string) (*candidate, error) {
	matrix, err := n.matrix(ctx, terms)
	var entry *Entry
	if err == nil {
		entry, err = n.hindsightEntry(ctx, terms, matrix)
	}
	if err != nil {
		return nil, n.skip(terms, err, 0)
	}
	c, err := n.bracket(ctx, entry, matrix)
	if err != nil {
		// Independent rows can take any labels, so each adds ln(classes) to the regret.
		rank := float64(entry.Parameters / (matrix.Classes - 1))
		return nil, n.skip(terms, matrix.Explain(err), entry.Loss+rank*math.Log(float64(matrix.Classes)))
	}
	n.candidates = append(n.candidates, c)
	return c, nil
}

// bracket returns a candidate with bounds on its regret, and a guess between them.
func (n *nmlRanker) bracket(ctx context.Context, entry *Entry, matrix *encode.Matrix) (*candidate, error) {
	d, err := design.Reduce(ctx, matrix.Rows(), matrix.Counts, matrix.Classes)
	if err == nil && !canSample(d) {
		err = minimax.Check(d, minimax.Request{Timeout: n.request.Timeout})
	}
	if err != nil {
		return nil, err
	}
	rough := minimax.Rough(d)
	c := &candidate{Entry: n.newEntry(entry.Terms, d.Parameters(), entry.Loss, entry.Separated), bounds: rough.Bounds}
	if d.Cells == d.Rank { // saturated, so the true regret costs no more
		if rough, err = minimax.Regret(ctx, d, minimax.Request{}, compute.Options{}); err != nil {
			return nil, err
		}
	}
	n.setRegret(c, rough)
	if cells := len(matrix.Values.RawMatrix().Data); n.held+cells <= maxHeld {
		c.design, n.held = d, n.held+cells
	}
	return c, nil
}

// canSample is false of a design that only an exact sum, however long, can take.
func canSample(d *design.Design) bool {
	return minimax.Check(d, minimax.Request{Method: minimax.Sampled}) == nil
}

func (n *nmlRanker) setRegret(c *candidate, result minimax.Result) {
	c.setRegret(compute.Estimate{Value: result.Regret, Error: result.Error}, result.Method, result.Converged && result.Error <= n.request.Tolerance)
}

// estimate finds a candidate's regret, and keeps it if it is the best so far.
func (n *nmlRanker) estimate(ctx context.Context, c *candidate, request minimax.Request) error {
	d := c.design
	if d == nil {
		matrix, err := n.matrix(ctx, c.Terms)
		if err == nil {
			d, err = design.Reduce(ctx, matrix.Rows(), matrix.Counts, matrix.Classes)
		}
		if errors.Is(err, context.DeadlineExceeded) {
			return nil
		} else if err != nil {
			return err
		}
	}
	if !canSample(d) {
		request.Timeout = n.request.Timeout
	}
	result, err := minimax.Regret(ctx, d, request, compute.Options{Executor: n.options.Executor, Seed: n.options.Seed})
	if err == nil && (result.Converged || result.Error < c.Error) {
		n.setRegret(c, result)
	}
	return err
}
