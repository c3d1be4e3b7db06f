package bayes

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/softmax"
)

// A full history is thinned to a weighted sample of its rows: a coreset. Row j
// stays with a chance π_j, and its count is divided by π_j. The statistic is then
// corrected so that the log posterior keeps its exact value and gradient at the
// posterior's mean. What is lost is a little of the curvature, which matters only
// as far as the posterior later moves.
//
// That error is estimated by a multiplier bootstrap. Each replicate gives every
// row that stayed a random sign, times the standard error of its count.

// leastChance bounds the factor by which one thinning raises a count.
const leastChance = 1.0 / 8

// A thinning is what a history knows of its own sampling error.
type thinning struct {
	// Variances holds that of the count of each row that was last kept. Those rows come first.
	Variances []float64
	// Signs holds a random bit for each of those rows and each replicate.
	Signs []uint32
	// Offsets holds a vector of parameters for each replicate, which is added to
	// what its multipliers do to the gradient.
	Offsets []float64
}

// thinned returns a history with about half of the rows, given a proposal fitted to the posterior.
func (h *history) thinned(q proposal, random *rand.Rand) *history {
	cells, atCentre := len(h.Counts), probabilities(nil, h.Model, q.Centre)
	next := &history{Model: softmax.Model{Dimension: h.Dimension, Classes: h.Classes}, Statistic: slices.Clone(h.Statistic)}
	for cell, chance := range h.chances(q, atCentre) {
		row, count, variance, signs := h.Row(cell), 0.0, 0.0, random.Uint32()
		if cell < len(h.Thinning.Signs) {
			variance, signs = h.Thinning.Variances[cell], h.Thinning.Signs[cell]
		}
		if random.Float64() < chance {
			count = h.Counts[cell] / chance
			next.Rows, next.Counts = append(next.Rows, row...), append(next.Counts, count)
			// This is the Horvitz-Thompson estimate, so it stands for the dropped rows too.
			next.Thinning.Variances = append(next.Thinning.Variances, variance/chance+count*count*(1-chance))
			next.Thinning.Signs = append(next.Thinning.Signs, signs)
		}
		for class := 1; class < h.Classes; class++ {
			vec.Axpy(next.Statistic[(class-1)*h.Dimension:][:h.Dimension], (count-h.Counts[cell])*atCentre[class*cells+cell], row)
		}
	}
	// At the centre, this thinning adds no error to that of the earlier ones.
	offsets := h.gradientErrors(q.Centre)
	vec.Sub(offsets, offsets, next.gradientErrors(q.Centre))
	next.Thinning.Offsets = offsets

	var before, after [1]float64
	h.evaluate(new(arena), q.Centre, before[:], nil)
	next.evaluate(new(arena), q.Centre, after[:], nil)
	next.Constant = before[0] - after[0]
	return next
}

// chances returns each row's chance to stay. It follows the row's leverage, so a
// row that alone bears on some weight is sure to. Half of it ignores how sure the
// row's forecast now is, since that may change.
func (h *history) chances(q proposal, atCentre []float64) []float64 {
	size := h.Parameters()
	scores, logits := make([]float64, len(h.Counts)), make([]float64, h.Classes*size)
	for cell, count := range h.Counts {
		one := h.Cells(cell, cell+1)
		one.Logits(logits, q.Factor)
		scores[cell] = count * vec.Dot(logits, logits) // the posterior variance of its logits
	}
	errorRates := h.errorRates(atCentre)
	meanRate := vec.Dot(scores, errorRates) / vec.Sum(scores)
	for cell, rate := range errorRates {
		scores[cell] *= rate + meanRate
	}

	// The chances are capped at 1, so their scale is found by iteration.
	const iterations = 20
	chances, wanted := errorRates, float64(len(scores))/2
	scale := wanted / vec.Sum(scores)
	for range iterations {
		for cell, score := range scores {
			if chances[cell] = leastChance; scale*score > leastChance {
				chances[cell] = min(scale*score, 1)
			}
		}
		scale *= wanted / vec.Sum(chances)
	}
	return chances
}

// gradientErrors returns, for each replicate, a simulated error of the log
// posterior's gradient at a point.
func (h *history) gradientErrors(point []float64) []float64 {
	errors := vec.Zeros(replicates, h.Parameters())
	copy(errors.Data, h.Thinning.Offsets)
	kept := h.Cells(0, len(h.Thinning.Signs))
	if len(kept.Counts) == 0 {
		return errors.Data
	}
	expected, term := probabilities(nil, kept, point), make([]float64, h.Parameters())
	for cell, signs := range h.Thinning.Signs {
		for class := 1; class < h.Classes; class++ {
			vec.Scale(term[(class-1)*h.Dimension:][:h.Dimension], math.Sqrt(h.Thinning.Variances[cell])*expected[class*len(kept.Counts)+cell], h.Row(cell))
		}
		for replicate := range replicates {
			vec.Axpy(errors.Row(replicate), float64(signs>>replicate&1)*2-1, term)
		}
	}
	return errors.Data
}

// shifts returns how far each replicate's simulated error would move the
// posterior's mean, with a replicate in each lane. It is nil for a whole history.
func (h *history) shifts(q proposal) []float64 {
	if h.Thinning.Offsets == nil {
		return nil
	}
	size := h.Parameters()
	errors, whitened, shifts := vec.Zeros(size, replicates), vec.Zeros(size, replicates), vec.Zeros(size, replicates)
	vec.Transpose(errors, vec.Dense(h.gradientErrors(q.Centre), replicates, size))
	vec.MatTMul(whitened, q.factor(), errors)
	vec.MatMul(shifts, q.factor(), whitened)
	return shifts.Data
}

// addThinningNoise adds to a forecast's errors what the shifts would do to it.
func (p *posterior) addThinningNoise(row []float64, classes []classForecast) {
	if p.ThinningShifts == nil {
		return
	}
	model := softmax.Model{Dimension: p.history.Dimension, Classes: len(classes), Rows: row[:p.history.Dimension], Counts: []float64{1}}
	logits, mean := vec.Zeros(len(classes), replicates), make([]float64, replicates)
	model.Logits(logits.Data, p.ThinningShifts)
	for class := range classes {
		vec.Axpy(mean, classes[class].probability, logits.Row(class))
	}
	for class := range classes {
		// Each shift is a whole error, where a residual is one replicate's part of it.
		var relative noise
		vec.Sub(relative.Residuals[:], logits.Row(class), mean)
		vec.Scale(relative.Residuals[:], 1/math.Sqrt(replicates), relative.Residuals[:])
		c := &classes[class]
		c.relative.add(1, relative)
		c.deviation = math.Hypot(c.deviation, c.probability*relative.deviation())
	}
}
