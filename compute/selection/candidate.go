package selection

import (
	"context"
	"math"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/design"
	"github.com/regretd/regretd/compute/hindsight"
	"github.com/regretd/regretd/compute/minimax"
	"github.com/regretd/regretd/compute/table/encode"
)

const (
	// lossError is the accuracy of the hindsight fit.
	lossError = 1e-8
	// maxHeld limits the matrix entries that candidates keep between steps.
	// Those past it are encoded again.
	maxHeld = 2 << 20
)

// A candidate is a fitted feature set with what is known of its regret.
type candidate struct {
	Entry
	bounds minimax.Bounds
	// design is nil if it was too large to keep.
	design *design.Design
	// allowed is the most seconds it has had to reach the tolerance.
	allowed float64
}

func (c *contest) reduce(ctx context.Context, terms []string) (*encode.Matrix, *design.Design, error) {
	if err := ctx.Err(); err != nil {
		return nil, nil, err
	}
	matrix, err := encode.NewMatrix(c.table, terms)
	if err != nil {
		return nil, nil, err
	}
	d, err := design.Reduce(ctx, matrix.Rows(), matrix.Counts, matrix.Classes)
	return matrix, d, err
}

// canSample is false of a design that only an exact sum, however long, can take.
func canSample(d *design.Design) bool {
	return minimax.Check(d, minimax.Request{Method: minimax.Sampled}) == nil
}

// fit returns a candidate with its loss, and a rough regret.
func (c *contest) fit(ctx context.Context, terms []string) (*candidate, error) {
	matrix, d, err := c.reduce(ctx, terms)
	if err != nil {
		return nil, err
	}
	if matrix.Masses == nil {
		return nil, compute.Inputf("the table must be read with NeedLabels")
	}
	if !canSample(d) {
		if err := minimax.Check(d, minimax.Request{Timeout: c.request.Timeout}); err != nil {
			return nil, err
		}
	}
	values := matrix.Values.RawMatrix()
	observed := hindsight.Labelled{Dimension: values.Cols, Classes: matrix.Classes, Rows: values.Data, Masses: matrix.Masses.RawMatrix().Data}
	best, err := hindsight.Best(ctx, c.options.Exec(), observed, 0)
	if err != nil {
		return nil, err
	}
	parameters, rounds := float64(d.Parameters()), float64(d.Rounds)
	rough := minimax.Rough(d)
	fitted := &candidate{bounds: rough.Bounds, Entry: Entry{
		Terms: terms, Parameters: d.Parameters(), Loss: best.Loss, Separated: best.Separated,
		AIC: 2*best.Loss + 2*parameters, BIC: 2*best.Loss + parameters*math.Log(rounds),
	}}
	if d.Cells == d.Rank { // saturated, so the true regret costs no more
		if rough, err = minimax.Regret(ctx, d, minimax.Request{}, compute.Options{}); err != nil {
			return nil, err
		}
	}
	fitted.setRegret(rough, c.request.Tolerance)
	if c.held+len(values.Data) <= maxHeld {
		fitted.design, c.held = d, c.held+len(values.Data)
	}
	return fitted, nil
}

func (a *candidate) setRegret(result minimax.Result, tolerance float64) {
	a.Regret, a.Error, a.Method = result.Regret, result.Error, result.Method
	a.Converged, a.CodeLength = result.Converged && result.Error <= tolerance, a.Loss+result.Regret
}

// overlaps reports whether the order of two candidates is in doubt.
func (a *candidate) overlaps(b *candidate) bool {
	return a != b && math.Abs(a.CodeLength-b.CodeLength) <= a.Error+b.Error+2*lossError
}
