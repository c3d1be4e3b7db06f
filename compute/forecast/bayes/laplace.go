package bayes

import (
	"slices"

	"github.com/regretd/regretd/compute/softmax"
)

// laplace returns a Gaussian proposal around the posterior's mode.
func (h *history) laplace(ws *workspace) proposal {
	// The fit goes on to rounding. A looser one would stop while a row of large
	// features, which gains next to nothing, is still far from its place.
	fitter, mode := softmax.NewFitter(h.Model, 1, 0), make([]float64, h.Parameters())
	fitter.SetPenalty(h.prior())
	if ws.err == nil {
		ws.err = fitter.Fit(ws.ctx, make([]float64, 1), mode, h.Statistic)
	}

	// A row that the mode all but decides, leaving the probability d to other
	// classes, curves by d there. But it bounds the posterior like a cliff, not a
	// parabola, and its fair precision is nearer d². So its count is lowered.
	const cliffDoubt = 0.25
	softened := history{Model: h.Model}
	softened.Counts = slices.Clone(h.Counts)
	for cell, doubt := range h.doubts(probabilities(nil, h.Model, mode)) {
		softened.Counts[cell] *= min(h.Counts[cell]*doubt/cliffDoubt, 1)
	}
	root := softened.curvature(mode)
	return proposal{Centre: mode, Factor: root.Inverse.Data, LogVolume: -root.LogVolume}
}

// doubts returns, for each row, 1 less the largest of its probabilities.
func (h *history) doubts(probabilities []float64) []float64 {
	doubts := slices.Repeat([]float64{1}, len(h.Counts))
	for class := range slices.Chunk(probabilities, len(doubts)) {
		for cell, probability := range class {
			doubts[cell] = min(doubts[cell], 1-probability)
		}
	}
	return doubts
}
