package bayes

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/softmax"
)

// laplace returns a Gaussian around the posterior's mode.
func (h *history) laplace() proposal {
	mode := h.mode()
	frame := newRoot(h.softened(mode).curvature(mode), len(mode))
	return proposal{Centre: mode, Factor: frame.Inverse.Data, LogVolume: -frame.LogVolume}
}

// mode is Newton's method. It starts from zero, where every row shows its
// curvature, and stops when the logits cease to move: the gain in a step is
// already tiny while a row of large features is far from settled.
func (h *history) mode() []float64 {
	const (
		maxSteps = 60
		// settled is a move of the logits, and slight a gain in log density, that does not matter.
		settled, slight = 0.3, 1e-3
	)
	// Every length is tried at once. The short ones are for walls that the curvature does not yet show.
	lengths := []float64{1, 2, 0.5, 0.25, 0.1, 0.03, 1e-2, 1e-3, 1e-4, 1e-6, 1e-8, 1e-10}
	size, density := h.Parameters(), h.density()
	point, gradient, framed, step := make([]float64, size), make([]float64, size), make([]float64, size), make([]float64, size)
	trials, logs, moves := make([]float64, size*len(lengths)), make([]float64, len(lengths)), make([]float64, len(h.Counts)*h.Classes)
	for range maxSteps {
		density.evaluate(point, nil, gradient)
		frame := newRoot(h.curvature(point), size)
		vec.MatMul(vec.Dense(framed, 1, size), vec.Dense(gradient, 1, size), frame.Inverse)
		vec.MatMul(vec.Dense(step, size, 1), frame.Inverse, vec.Dense(framed, size, 1))
		if h.Logits(moves, step); floats.Norm(moves, math.Inf(1)) <= settled {
			vec.Add(point, point, step)
			break
		}
		broadcast(trials, point)
		vec.MatMulAdd(vec.Dense(trials, size, len(lengths)), vec.Dense(step, size, 1), vec.Dense(lengths, 1, len(lengths)))
		density.evaluate(trials, logs, nil)
		logs[0] += slight
		vec.Axpy(point, lengths[floats.MaxIdx(logs)], step)
	}
	return point
}

// softened returns the history with less count on rows that a mode all but
// decides. Where such a row leaves the doubt d, it curves by d at the mode but
// is a wall with a slope of d before it, so its fair precision is nearer d².
func (h *history) softened(mode []float64) *history {
	const wallDoubt = 0.25
	cells := len(h.Counts)
	probabilities, top, soft := make([]float64, cells*h.Classes), make([]float64, cells), history{Model: h.Model}
	soft.Counts = make([]float64, cells)
	h.Logits(probabilities, mode)
	softmax.Normalise(probabilities, top, soft.Counts)
	clear(top)
	for class := range slices.Chunk(probabilities, cells) {
		vec.Max(top, top, class)
	}
	for cell, count := range h.Counts {
		soft.Counts[cell] = count * min(count*(1-top[cell])/wallDoubt, 1)
	}
	return &soft
}
