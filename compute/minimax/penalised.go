package minimax

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/regretd/regretd/compute/design"
)

// The bounds here compare the Shtarkov sum with the integral of its terms over
// the weights, in which exp(−a‖θ‖²) is a Gaussian prior. Summed over the labels
// that integral is known, and the curvature of the loss says how much of it
// lies near the best weights.

// penalisedBracket bounds the regret of a group with a penalty. No term is
// larger than it is without the penalty, so the plain upper bound still holds.
func penalisedBracket(g *design.Group, inBasis []bool, plain bracket) bracket {
	all := newSpectrum(g, g.Counts)
	b := Bounds{max(all.firstStepBound(), localBound(g, inBasis)), min(plain.Upper, all.mixtureBound())}
	// The guess takes half the curvature that a round has at zero weights.
	return bracket{b, b.clamp(min(plain.guess, all.logDet(0.5/all.classes, 0))).Value}
}

// A spectrum holds the singular values of X/√(2a), where X has a row for each round.
type spectrum struct {
	values []float64
	// rounding bounds the error of each value.
	rounding float64
	classes  float64
}

// newSpectrum takes each cell of g as many times as counts says.
func newSpectrum(g *design.Group, counts []int64) spectrum {
	var rows []float64
	for cell, count := range counts {
		if count > 0 {
			rows = append(rows, g.Rows.RawRowView(cell)...)
			floats.Scale(math.Sqrt(float64(count)/2)/math.Sqrt(g.Penalty), rows[len(rows)-g.Dimension():])
		}
	}
	s := spectrum{classes: float64(g.Classes)}
	var svd mat.SVD
	if len(rows) > 0 && svd.Factorize(mat.NewDense(len(rows)/g.Dimension(), g.Dimension(), rows), mat.SVDNone) {
		s.values = svd.Values(nil)
		s.rounding = boundRounding * s.values[0]
	} else {
		s.values, s.rounding = make([]float64, g.Dimension()), (1+boundRounding)*floats.Norm(rows, 2)
	}
	return s
}

// square returns a value's square, rounded down for a side of −1 and up for 1.
func (s spectrum) square(value, side float64) float64 {
	value = max(value+side*s.rounding, 0)
	return value * value
}

// logDet returns (classes − 1)/2 · ln det(I + curvature · XᵀX/2a).
func (s spectrum) logDet(curvature, side float64) (sum float64) {
	for _, value := range s.values {
		sum += math.Log1p(curvature * s.square(value, side))
	}
	return sum * (s.classes - 1) / 2
}

// mixtureBound is an upper bound: the most regret that the Bayesian mixture can
// have, since a round's loss never curves by more than ½ in its logits.
func (s spectrum) mixtureBound() float64 { return s.logDet(0.5, 1) }

// firstStepBound is a lower bound that is sharp for a strong penalty. With that
// same limit on the curvature, one Newton step from zero gains a known quadratic
// in the statistic. By Jensen's inequality the regret is at least the mean of
// that gain over uniform labels.
func (s spectrum) firstStepBound() (sum float64) {
	for _, value := range s.values {
		square := s.square(value, -1)
		sum += square / s.classes / (1 + square/2)
	}
	return sum * (s.classes - 1) / 2
}

// localBound is a lower bound that grows with the rounds. It keeps a basis of
// rows, and the weights under which their logits are all within some gap of each
// other. There the loss curves by at least the least probability, so the regret
// is at least the logDet of that plus ln of the prior mass of those weights.
// Šidák's inequality bounds that mass by a product over rows and pairs of classes.
func localBound(g *design.Group, inBasis []bool) (best float64) {
	counts := make([]int64, g.Cells())
	var deviations []float64 // of the difference of two logits, under the prior
	for cell, chosen := range inBasis {
		if chosen {
			counts[cell] = g.Counts[cell]
			deviations = append(deviations, floats.Norm(g.Rows.RawRowView(cell), 2)/math.Sqrt(g.Penalty))
		}
	}
	basis, classes := newSpectrum(g, counts), float64(g.Classes)
	for gap := 0.5; gap <= 8; gap += 0.5 {
		bound := basis.logDet(1/(1+(classes-1)*math.Exp(gap)), -1)
		for _, deviation := range deviations {
			bound += classes * (classes - 1) / 2 * math.Log(math.Erf(gap/deviation/math.Sqrt2))
		}
		best = max(best, bound)
	}
	return best
}
