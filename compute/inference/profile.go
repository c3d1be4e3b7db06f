package inference

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/softmax"
)

const (
	// profileTolerance is the error of a profile limit, in standard errors.
	profileTolerance = 1e-6
	maxProfileRefits = 100
	// higherBranch is the gain, in nats, that shows a maximum to be another one.
	higherBranch = 1e-4
	maxBranches  = 5
)

// An axis is one column's weight for one class: scale times the product of unit
// with the weights in the estimate's coordinates.
type axis struct {
	column int
	unit   []float64
	scale  float64
	// spread is the standard error of that product. Adding direction to the weights
	// raises it by spread, at the least cost in the quadratic approximation.
	spread    float64
	direction []float64
}

func (e *estimate) newAxis(column, class int) axis {
	a, row := axis{column: column}, make([]float64, e.data.Dimension)
	row[column] = 1
	a.unit, a.scale = e.combination(row, class)
	a.direction = e.whitened(a.unit)
	a.spread = floats.Norm(a.direction, 2)
	vec.Scale(a.direction, 1/a.spread, a.direction)
	e.cholesky.Backward(a.direction)
	return a
}

// profileSteps is about how many Newton steps a limit takes. The log likelihood of
// many rounds is nearly quadratic.
func (e *estimate) profileSteps() float64 {
	if e.data.rounds > 2000*int64(e.Parameters()) {
		return 2
	}
	return 5
}

// profileLimit returns how many standard errors the weight must move for the
// greatest log likelihood, over the other weights, to fall by root²/2. It moves
// in the direction of root's sign.
//
// Firth's penalised likelihood can have several maxima. So at the limit of one
// branch it is maximised from two other starts, and a higher branch is followed on.
func (e *estimate) profileLimit(ctx context.Context, solver *softmax.Solver, a *axis, root float64, options compute.Options) (float64, error) {
	start := slices.Clone(e.weights)
	vec.Axpy(start, root, a.direction)
	for limit, branches := root, 1; ; branches++ {
		var err error
		if limit, err = e.followBranch(ctx, solver, a, root, limit, start, options); err != nil || !e.separated || branches == maxBranches {
			return limit, err
		}
		alongAxis, nearZero := slices.Clone(e.weights), make([]float64, len(start))
		vec.Axpy(alongAxis, limit, a.direction)
		vec.Scale(nearZero, vec.Dot(a.unit, alongAxis), a.unit)
		highest := e.value - root*root/2 + higherBranch
		start = nil
		for _, other := range [][]float64{alongAxis, nearZero} {
			m, err := e.refit(ctx, solver, softmax.Regression{Start: other, Held: [][]float64{a.unit}, Tolerance: higherBranch / 10}, options)
			if err == nil && m.Value > highest {
				start, highest = m.Weights, m.Value
			}
		}
		if start == nil {
			return limit, ctx.Err()
		}
	}
}

// followBranch finds the limit from some weights that are the given move from the estimate.
//
// The signed root of twice the fall is nearly linear in the move, so Newton's method
// finds it in one to three refits. A bracket keeps the method safe.
func (e *estimate) followBranch(ctx context.Context, solver *softmax.Solver, a *axis, root, move float64, start []float64, options compute.Options) (float64, error) {
	sign, target := math.Copysign(1, root), math.Abs(root)
	inside, outside, last := 0.0, math.Inf(1), 0.0
	move = math.Abs(move)
	weights, tangent := e.weights, make([]float64, len(start))
	for range maxProfileRefits {
		m, err := e.refit(ctx, solver, softmax.Regression{Start: start, Held: [][]float64{a.unit}, Tolerance: refitTolerance}, options)
		if err != nil {
			return 0, err
		}
		vec.Sub(tangent, m.Weights, weights)
		vec.Scale(tangent, 1/(move-last), tangent)
		weights, last = m.Weights, move

		reached := math.Sqrt(2 * max(e.value-m.Value, 0))
		if reached < target {
			inside = move
		} else {
			outside = move
		}
		slope := -sign * m.Slopes[0] * a.spread / reached
		change := (target - reached) / slope
		// The slope's distance from the chord's measures the curvature, and so Newton's error.
		bend := math.Abs(slope*move/reached-1)/move + math.Abs(change)
		if slope > 0 && change*change*bend < profileTolerance {
			return sign * (move + change), nil
		}
		if move += change; !(move > inside && move < min(outside, 4*last)) {
			move = min((inside+outside)/2, 4*last)
		}
		if outside-inside < profileTolerance {
			return sign * move, nil
		}
		// The next refit starts on the line through the last two.
		start = slices.Clone(weights)
		vec.Axpy(start, move-last, tangent)
	}
	return 0, errUnsettled
}
