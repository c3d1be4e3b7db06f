package selection

import (
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/regretd/regretd/compute"
)

// One wild value would set a column's standard deviation, and the prior would then
// deny the other rows any effect. So a column is scaled by at most outlierFactor
// times the deviation of its bulk: what remains after values over trimAt deviations
// out are set aside, again and again, as long as that takes at most trimShare of
// the rounds.
const (
	outlierFactor = 4
	trimAt        = 4
	trimShare     = 0.05
	// Fits stall on a value that is more of the bulk's deviations out than this. A long
	// tail is scaled down to fit, up to longestTail, and a stray value is refused.
	farthest, longestTail = 1e3, 1e6
)

// A bulk is the mean and deviation of a column without its outliers, which hold
// the trimmed rounds. whole is the deviation with them.
type bulk struct{ centre, spread, trimmed, whole float64 }

// bulkOf sets the weights of the outliers to 0.
func bulkOf(values, weights []float64, rounds float64) (b bulk) {
	b.centre, b.spread = stat.PopMeanStdDev(values, weights)
	b.whole = b.spread
	for {
		trimmed := b.trimmed
		for i, value := range values {
			if math.Abs(value-b.centre) > trimAt*b.spread {
				trimmed, weights[i] = trimmed+weights[i], 0
			}
		}
		if trimmed == b.trimmed || trimmed > trimShare*rounds {
			return b
		}
		centre, spread := stat.PopMeanStdDev(values, weights)
		if !(spread > negligible*math.Abs(centre)) { // The column is mostly one value.
			return b
		}
		b.centre, b.spread, b.trimmed = centre, spread, trimmed
	}
}

// scaleByBulk standardises a numeric feature by its bulk, if it has wild values,
// and reports whether it did. Rows marked in gaps have no value, and stay 0.
func (s *space) scaleByBulk(name string, feature, gaps []float64) (bool, error) {
	weights := s.newFeature()
	defer func() { s.spare = append(s.spare, weights) }()
	present := func(row int) bool { return gaps == nil || gaps[row] == 0 }
	values := feature[:copy(weights, s.rounds)]
	for i := range values {
		if !present(i) {
			weights[i] = 0
		}
	}
	b := bulkOf(values, weights[:len(values)], s.total)
	if !(b.whole > outlierFactor*b.spread) {
		return false, nil
	}
	wildest := b.centre
	for i, value := range values {
		if present(i) && math.Abs(value-b.centre) > math.Abs(wildest-b.centre) {
			wildest = value
		}
	}
	distance, isStray := math.Abs(wildest-b.centre)/b.spread, b.trimmed <= max(s.total/200, 2)
	if distance > longestTail || isStray && distance > farthest {
		return false, compute.Inputf("column %.60q holds %g, where its other values are about %.3g ± %.2g: correct it, list it in na if it means missing, "+
			"use the column's logarithm in terms, or leave it out with ignore", name, wildest, b.centre, b.spread)
	}
	scale := min(outlierFactor*b.spread*max(distance/farthest, 1), b.whole)
	for i, value := range feature {
		if present(i) {
			feature[i] = (value - b.centre) / scale
		}
	}
	return true, nil
}
