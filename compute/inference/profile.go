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
// The signed root of twice the fall is nearly linear in the move, so Newton's method
// finds it in one to three refits. A bracket keeps the method safe.
func (e *estimate) profileLimit(ctx context.Context, solver *softmax.Solver, a *axis, root float64, options compute.Options) (float64, error) {
	sign, target := math.Copysign(1, root), math.Abs(root)
	inside, outside, last, move := 0.0, math.Inf(1), 0.0, target
	// Each refit starts on the line through the last two.
	weights, tangent := e.weights, slices.Clone(a.direction)
	vec.Scale(tangent, sign, tangent)
	for range maxProfileRefits {
		start := slices.Clone(weights)
		vec.Axpy(start, move-last, tangent)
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
	}
	return 0, errUnsettled
}
