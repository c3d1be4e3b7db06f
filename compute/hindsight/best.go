package hindsight

import (
	"context"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/internal/linalg"
	"github.com/regretd/regretd/compute/softmax"
)

// The limits of [Best]. Without a penalty, design.MaxSpread also bounds the ratio
// of a column's largest entry to its smallest that is not zero.
const (
	// MaxParameters bounds dimension × (classes − 1).
	MaxParameters = 1024
	// MaxSize bounds rows × (dimension + 8 × classes).
	MaxSize = 48_000_000
)

// MinPenalty and MaxPenalty bound the a of a‖θ‖² that a user may give.
const MinPenalty, MaxPenalty = 1e-100, 1e100

// CheckPenalty refuses an a outside those bounds.
func CheckPenalty(a float64) error {
	switch {
	case !(a >= MinPenalty):
		return compute.Syntaxf("a is %v: give %v or more", a, MinPenalty)
	case a > MaxPenalty:
		return compute.Limitf("a is %v and the limit is %v", a, MaxPenalty)
	}
	return nil
}

// A Fit is the best that fixed weights can do on a table.
type Fit struct {
	// Loss is the infimum of −Σ mass · ln probability plus the penalty, to within
	// 1e-8 and the rounding of the sum. Less the entropy of any soft labels, it is
	// the Kullback-Leibler loss.
	Loss float64
	// Separated says that no finite weights reach Loss.
	Separated bool
	// Weights holds Dimension numbers for each class after the first, against the
	// first. If Separated, they are one choice that comes within 1e-8 of Loss.
	Weights []float64
	// Unbounded marks the Weights that can grow without limit as the loss tends
	// to Loss. It is nil unless Separated.
	Unbounded []bool
	// Aliased marks the columns that depend on earlier ones. Their weights are
	// zero. With a penalty none is marked.
	Aliased []bool
}

// CheckSize returns a *compute.LimitError if [Best] would refuse a table of
// this shape, so that a caller need not build it first.
func CheckSize(rows, dimension, classes int) error {
	if parameters := max(dimension, 1) * (classes - 1); parameters > MaxParameters {
		return compute.Limitf("%d columns and %d classes make %d weights and the limit for a fit is %d: use fewer terms, levels or classes",
			dimension, classes, parameters, MaxParameters)
	}
	if width := dimension + 8*classes; rows > MaxSize/width {
		return compute.Limitf("there are %d rows to fit and the limit with %d columns and %d classes is %d: use fewer rows or terms",
			rows, dimension, classes, MaxSize/width)
	}
	return nil
}

// Best returns the best fit in hindsight,
//
//	inf over θ of  −Σ_rows Σ_k mass_k ln softmax(θx)_k + penalty · ‖θ‖²,
//
// where θ has a vector of weights for every class, the first included.
//
// The digits do not depend on exec. The end of ctx is an error.
func Best(ctx context.Context, exec compute.Executor, table Labelled, penalty float64) (Fit, error) {
	if err := table.checkShape(); err != nil {
		return Fit{}, err
	}
	if table.Len() <= linalg.BlockRows && table.Dimension*table.Classes <= smallParameters {
		exec = compute.Serial
	}
	release, err := exec.Reserve(ctx, table.CoordinateBytes()+table.descentBytes())
	if err != nil {
		return Fit{}, err
	}
	defer release()
	options := compute.Options{Executor: exec}
	coordinates, err := NewCoordinates(ctx, table, penalty, options)
	if err != nil {
		return Fit{}, err
	}
	coordinates.reserved = true
	fit, _, err := coordinates.Best(ctx, options)
	return fit, err
}

// smallParameters is the size up to which one block of rows is not worth a
// second core or a wait for memory.
const smallParameters = 64

// Best is the package's [Best], and also returns the weights in these coordinates.
// The caller accounts for CoordinateBytes, and holds no reservation.
func (c *Coordinates) Best(ctx context.Context, options compute.Options) (fit Fit, weights []float64, err error) {
	// Separated labels show by now, and the descent finishes them in fewer steps.
	solver, regression := new(softmax.Solver), c.Regression
	regression.Tolerance = flatGain
	maximum, err := solver.Maximise(ctx, regression, options)
	if err == nil && maximum.Interior {
		regression.Start, regression.Tolerance = maximum.Weights, 0
		maximum, err = solver.Maximise(ctx, regression, options)
	}
	if err != nil {
		return Fit{}, nil, err
	}
	fit, weights = Fit{Loss: max(-maximum.Value, 0), Aliased: c.Aliased}, maximum.Weights
	if c.wide || !maximum.Interior || maximum.Error > 1e-9+1e-14*fit.Loss {
		if !c.reserved {
			release, err := options.Exec().Reserve(ctx, c.source.descentBytes())
			if err != nil {
				return Fit{}, nil, err
			}
			defer release()
		}
		d, err := c.descend(ctx, options.Exec(), weights)
		if err != nil {
			return Fit{}, nil, err
		}
		fit.Loss, fit.Separated, weights = d.loss(), len(d.escapes) > 0, d.finiteWeights()
		if fit.Separated {
			fit.Unbounded = c.touchedBy(d.null)
		}
		switch {
		case d.doubtful:
			d.err = c.confirm(ctx, fit.Loss)
		case c.wide && c.penalty > 0:
			d.err = c.confirmFromZero(ctx, options.Exec(), fit.Loss, len(maximum.Weights))
		}
		if d.err != nil {
			return Fit{}, nil, d.err
		}
	}
	if fit.Weights = c.decode(weights); !allFinite(fit.Weights) || !allFinite([]float64{fit.Loss}) {
		return Fit{}, nil, compute.Limitf("the best weights are past the range of floating point: rescale the columns to nearer 1")
	}
	return fit, weights, nil
}

// descend runs a descent from some weights to its end.
func (c *Coordinates) descend(ctx context.Context, exec compute.Executor, start []float64) (*descent, error) {
	d := newDescent(ctx, exec, c.Table, c.tolerance)
	if d.wide, d.extreme = c.wide, c.extreme; c.penalty > 0 {
		d.addPenalty(c.penalty, c.transform)
	}
	return d, d.solve(start)
}

// CoordinateBytes estimates the memory of the table's [Coordinates], and of a
// softmax.Solver on them.
func (l Labelled) CoordinateBytes() int64 {
	parameters := l.Dimension * (l.Classes - 1)
	return 8 * int64(l.Len()*(l.Dimension+l.Classes+1)+8*parameters*parameters+min(l.Len()*parameters, partNumbers))
}

// descentBytes estimates what a descent adds: the arrays over its cells, its square
// matrices and the search for a separating direction.
func (l Labelled) descentBytes() int64 {
	parameters := l.Dimension * (l.Classes - 1)
	return 8 * int64(l.Len()*(1+7*l.Classes)+6*parameters*parameters+min(l.Len()*parameters*l.Classes, 3*partNumbers))
}
