package hindsight

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/internal/vec"
)

// Where a column holds values of very different sizes, a direction can be lost in
// the rounding of the large ones and still decide the loss of the small. Such a
// fit checks each direction that it gives up, and is refused if one matters.

const (
	// wideSpread is the ratio within a column from which directions are checked.
	wideSpread = 1e7
	// plainMove is the share of its terms above which a change in a logit is no tie.
	plainMove = 1e-6
	// hiddenFall is the fall in the loss that the rounding of a slope may hide.
	hiddenFall = 1e-9
)

func errWide() error {
	return compute.Limitf("the best fit depends on values in one column that are more than %g times apart, which floating point cannot resolve here: "+
		"correct any outliers, round tiny values to 0, or take logarithms", wideSpread)
}

// checkIdle refuses a wide fit if a direction that it takes for null moves two
// remaining cells of a row apart, however small the row.
func (h *hindsight) checkIdle(direction weightChange) {
	if !h.wide || h.err != nil {
		return
	}
	weights := slices.Clone(direction.weights)
	for k, doubt := range direction.doubts {
		if math.Abs(weights[k]) <= doubt {
			weights[k] = 0
		}
	}
	if vec.Sum(h.measure(func(b *rowBlock) float64 { return b.moved(weights) })) > 0 && h.err == nil {
		h.err = errWide()
	}
}

// moved counts the remaining cells that a direction plainly moves against an
// observed one of their row.
func (b *rowBlock) moved(direction []float64) (count float64) {
	if b.penalty > 0 {
		return 0
	}
	b.project(b.drift, direction)
	for i := range b.size {
		terms := func(cell int) (sum float64) {
			for j := 0; cell >= b.size && j < b.rows.Cols; j++ {
				sum += math.Abs(b.rows.Row(i)[j] * direction[(cell/b.size-1)*b.rows.Cols+j])
			}
			return sum
		}
		anchor := b.anchor(i)
		for cell := i; cell < len(b.drift); cell += b.size {
			if move := math.Abs(b.drift[cell] - b.drift[anchor]); b.stage[cell] <= 0 && move > 0 && move > plainMove*(terms(cell)+terms(anchor)) {
				count++
			}
		}
	}
	return count
}

// checkLastStep refuses a wide fit whose last step had to leave out a direction
// along which the loss may still fall.
func (h *hindsight) checkLastStep() {
	h.each(func(_ int, b *rowBlock) { b.evaluate(0, h.floor) })
	basis, _ := h.curvature(h.null.parameters)
	gross, sensitivity := h.grossGradient(), basis.Sensitivity()
	for j, length := range basis.Lengths {
		switch {
		case h.err != nil || slices.Contains(h.null.parameters, j):
		case length == 0:
			h.checkIdle(h.nullDirection(basis, sensitivity, j))
		case h.hidesStep(basis.Vectors.Row(j), length, gross):
			h.err = errWide()
		}
	}
}

// hidesStep reports whether the rounding of the slope along a vector could hide a
// fall in the loss, or a step too long to prove that the minimum is near.
func (h *hindsight) hidesStep(vector []float64, length float64, gross []float64) bool {
	doubt := relativeRounding * vec.AbsDot(vector, gross) / length
	if doubt*doubt > hiddenFall {
		return true
	}
	step := make([]float64, len(vector))
	vec.Scale(step, doubt/length, vector)
	return floats.Norm(step, 1) > driftingMove/2 && h.aim(step) > driftingMove
}
