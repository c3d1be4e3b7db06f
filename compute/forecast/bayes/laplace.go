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

	// A row with a small error rate r curves by r at the mode. But it cuts the
	// posterior off on one side and leaves it flat on the other, which a precision
	// near r² matches better. So its count is lowered while count × r is under fullRate.
	const fullRate = 0.25
	softened := history{Model: h.Model}
	softened.Counts = slices.Clone(h.Counts)
	for cell, rate := range h.errorRates(probabilities(nil, h.Model, mode)) {
		softened.Counts[cell] *= min(h.Counts[cell]*rate/fullRate, 1)
	}
	root := softened.curvature(mode)
	return proposal{Centre: mode, Factor: root.Inverse.Data, LogVolume: -root.LogVolume}
}

// errorRates returns, for each row, the chance that its likeliest class is wrong.
func (h *history) errorRates(probabilities []float64) []float64 {
	errorRates := slices.Repeat([]float64{1}, len(h.Counts))
	for class := range slices.Chunk(probabilities, len(errorRates)) {
		for cell, probability := range class {
			errorRates[cell] = min(errorRates[cell], 1-probability)
		}
	}
	return errorRates
}
