package hindsight

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/internal/linalg"
	"github.com/regretd/regretd/compute/internal/vec"
)

const (
	// massFloor is a mass too small to matter. Ignoring such cells lets a step
	// be set by rows whose features are many orders of magnitude smaller.
	massFloor = 1e-18
	// settledMove is the change in the logits that ends the descent. The step
	// that makes it leaves an error of about its square.
	settledMove = 1e-5
	// negligibleGain is the fall in the loss below which a blocked step is given up.
	negligibleGain = 1e-11
	// A step that promises less than flatGain nats and still moves a logit by
	// driftingMove suggests separation.
	flatGain     = 1e-3
	driftingMove = 0.5
	// maxSteps is ten times what hard tables take.
	maxSteps = 500
)

// solve descends to the infimum, removing separated cells on the way.
//
// If Newton's step moves no two logits of a row apart by as much as 1, the
// probabilities it predicts are positive and match the observed moments, which
// proves that the minimum is finite. So separation is looked for only while that
// fails, or when the Hessian cannot be trusted.
func (h *hindsight) solve() error {
	if len(h.weights) == 0 {
		return h.err
	}
	if len(h.weights) > manyWeights {
		h.approach()
	}
	decrement, cleared := 0.0, 0
	for range maxSteps {
		step, fall, sound := h.newtonStep()
		spread := h.aim(step)
		if decrement = fall; h.err != nil {
			return h.err
		}
		length := 1.0
		if spread > settledMove {
			length = h.search(decrement, spread)
		}
		h.advance(step, length)

		settled := length*spread <= settledMove
		if settled && spread > settledMove && (h.wide || decrement > negligibleGain) && h.floor > 0 {
			// An ignored cell stands in the way, so it does matter. On wide scales a
			// small decrement does not show otherwise.
			h.floor *= massFloor
			continue
		}
		proven := h.penalty > 0 || sound && spread < driftingMove
		if !proven && (settled || spread >= driftingMove && decrement < flatGain*max(1, h.rounds*1e-6)) {
			// The last look suspects every cell: light rows may have been too faint to move.
			everyCell := settled && !h.nested
			if suspects := h.markSuspects(everyCell); suspects > 0 && (settled || suspects > cleared) {
				if cleared = suspects; h.removeSeparated(everyCell) {
					cleared = 0
					continue
				}
			}
		}
		if settled && h.wide && !sound {
			h.checkLastStep()
		}
		if spread <= settledMove {
			return h.err
		}
		if settled {
			break
		}
	}
	if h.err == nil && !(decrement <= negligibleGain*max(100, h.rounds)) {
		return compute.Inputf("the best fit cannot be resolved in floating point: some rows or columns differ only in their last digits; round them")
	}
	return h.err
}

// aim sets every block's drift for a step, and returns the widest spread.
func (h *hindsight) aim(step []float64) float64 {
	large := floats.Norm(step, math.Inf(1)) > largeStep
	return slices.Max(h.measure(func(b *rowBlock) float64 {
		b.aim(step, large)
		return b.spread()
	}))
}

func (h *hindsight) advance(step []float64, length float64) {
	vec.Axpy(h.weights, length, step)
	h.each(func(_ int, b *rowBlock) { vec.Axpy(b.logits, length, b.drift) })
}

const (
	// manyWeights is the size above which a fit starts with damped steps.
	manyWeights = 150
	// damping is the share by which they raise the Hessian's diagonal.
	damping = 1e-12
)

// approach descends by damped steps while they promise much. They prove nothing,
// but need no square root of the Hessian, however ill conditioned it is.
func (h *hindsight) approach() {
	for range maxSteps {
		gradient := h.gradient()
		step, decrement := h.stepIn(h.hessianBasis(nil, damping, 0), gradient, true)
		if h.err != nil {
			return
		}
		spread := h.aim(step)
		length := h.search(decrement, spread)
		if h.advance(step, length); decrement < flatGain*max(1, h.rounds*1e-6) || length*spread < driftingMove {
			return
		}
	}
}

// gradient also leaves the blocks' roots ready for the Hessian.
func (h *hindsight) gradient() []float64 {
	return h.gather(func(b *rowBlock) ([]float64, vec.Matrix) {
		b.evaluate(0, h.floor)
		return b.residuals, b.rows
	})
}

// newtonStep returns Newton's step, the rate at which the loss falls along it,
// and whether the Hessian was well conditioned.
func (h *hindsight) newtonStep() (step []float64, decrement float64, sound bool) {
	gradient := h.gradient()
	basis, sound := h.curvature(h.null.parameters)
	step, decrement = h.stepIn(basis, gradient, sound)
	return step, decrement, sound
}

func (h *hindsight) stepIn(basis linalg.Basis, gradient []float64, sound bool) (step []float64, decrement float64) {
	var gross []float64
	if !sound {
		gross = h.grossGradient()
	}
	step = make([]float64, len(gradient))
	for j, length := range basis.Lengths {
		vector := basis.Vectors.Row(j)[:j+1]
		slope := vec.Dot(vector, gradient)
		// Where curvature is slight, a slope that is only rounding would make a wild step.
		if length == 0 || !sound && math.Abs(slope) <= relativeRounding*vec.AbsDot(vector, gross) {
			continue
		}
		vec.Axpy(step[:j+1], -slope/length/length, vector)
		decrement += slope / length * slope / length
	}
	return step, decrement
}

const (
	// levelSlope is the share of the first slope at which a line search stops.
	levelSlope = 0.1
	// maxTrials bounds a line search: enough to cross the range of floating
	// point by squaring and then to halve down to its precision.
	maxTrials = 80
)

// search returns a length along drift at which the loss is lower and nearly
// level. It reads slopes only, which stay accurate where losses would cancel.
func (h *hindsight) search(decrement, spread float64) float64 {
	short, long := 0.0, math.Inf(1)
	length := 1.0
	for trial := 0; trial < maxTrials && h.err == nil; trial++ {
		slope := vec.Sum(h.measure(func(b *rowBlock) float64 {
			b.evaluate(length, 0)
			return vec.Dot(b.residuals, b.drift)
		}))
		// Past the minimum the loss is sure to be lower only after a short move.
		level := math.Abs(slope) <= levelSlope*decrement
		if level && (slope <= 0 || length*spread <= 1) {
			return length
		}
		if slope < 0 {
			short = length
		} else {
			long = length
		}
		switch {
		case math.IsInf(long, 1) && length > 1e6:
			return short
		case math.IsInf(long, 1):
			length *= 2
		case short == 0 && trial == 0 && slope < decrement:
			length = 0.95 * decrement / (decrement + slope)
		case short == 0:
			length *= min(length, 0.5)
		default:
			length = math.Sqrt(short) * math.Sqrt(long)
		}
		if length <= short || length >= long {
			break
		}
	}
	return short
}
