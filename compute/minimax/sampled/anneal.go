package sampled

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/regretd/regretd/compute/internal/vec"
)

const (
	// wantedAcceptance is the share of moves that the step size is steered to.
	wantedAcceptance = 0.3
	// dilationPeriod is how often a move rescales the weights instead.
	dilationPeriod = 6
)

// An ellipse is a centre and a shape in each lane.
type ellipse interface {
	// squaredRadii sets dst to the squared standard distances of the weights from the centre.
	squaredRadii(dst []float64, weights vec.Matrix)
	// spread maps standard noise to the shape, and adds pull times the centre.
	spread(noise vec.Matrix, pull float64)
}

// A bridge leads from a distribution that can be drawn from to one whose mass is sought.
type bridge struct {
	// evaluate sets the log density of the start, and the log ratio of the end
	// to it. It returns false if the work is to stop.
	evaluate func(logStart, logRatio []float64, weights vec.Matrix) bool
	// The moves leave a Student-t distribution on this ellipse unchanged.
	ellipse
	degrees float64
	// The end's exponent is (share of the steps)^bend.
	bend float64
}

// A state is a point in each lane with what a bridge says of it.
type state struct {
	weights                   vec.Matrix
	logStart, logRatio, radii []float64
}

func newState(p *problem) state {
	memory := p.lanesOf(3)
	return state{p.lanesOf(p.parameters), memory.Row(0), memory.Row(1), memory.Row(2)}
}

// An annealer runs annealed importance sampling (Neal 2001) in every lane.
type annealer struct {
	now, trial state
	// factors holds a number for each lane's move.
	factors []float64
}

func newAnnealer(p *problem) *annealer {
	return &annealer{newState(p), newState(p), make([]float64, p.lanes)}
}

// run carries a.now.weights across the bridge in that many moves, and adds to the
// log importance weights. With no moves it is plain importance sampling.
// Backwards, it begins at the end and gives the weight that the same path has forwards.
func (a *annealer) run(logWeights []float64, b *bridge, moves int, backwards bool, random *rand.Rand) bool {
	if !b.evaluate(a.now.logStart, a.now.logRatio, a.now.weights) {
		return false
	}
	exponent := func(step int) float64 { return math.Pow(float64(step)/float64(moves+1), b.bend) }
	if moves > 0 {
		b.squaredRadii(a.now.radii, a.now.weights)
	}
	stride, dilation := 0.5, 0.3
	if backwards {
		stride = 0.2
	}
	for i := 0; ; i++ {
		step, next := i, i+1
		if backwards {
			step, next = moves-i, moves-i
		}
		vec.Axpy(logWeights, exponent(step+1)-exponent(step), a.now.logRatio)
		if i == moves {
			return true
		}
		size, propose := &stride, a.proposeTurn
		if i%dilationPeriod == dilationPeriod-1 {
			size, propose = &dilation, a.proposeDilation
		}
		propose(b, *size, random)
		if !b.evaluate(a.trial.logStart, a.trial.logRatio, a.trial.weights) {
			return false
		}
		// All the lanes steer the size together, so none has a say that could bias it.
		*size = min(*size*math.Exp(a.accept(exponent(next), random)-wantedAcceptance), 1)
	}
}

// proposeTurn makes a Crank-Nicolson move that is reversible for the bridge's
// Student-t distribution, and leaves the log Hastings ratio in a.factors.
func (a *annealer) proposeTurn(b *bridge, stride float64, random *rand.Rand) {
	noise, keep := a.trial.weights, math.Sqrt(1-stride*stride)
	degrees := b.degrees + float64(noise.Rows)
	for lane, radius := range a.now.radii {
		a.factors[lane] = stride * math.Sqrt((b.degrees+radius)/distuv.ChiSquared{K: degrees, Src: random}.Rand())
	}
	fillNormals(noise, a.factors, random)
	b.spread(noise, 1-keep)
	vec.Axpy(noise.Data, keep, a.now.weights.Data)
	b.squaredRadii(a.trial.radii, a.trial.weights)
	for lane, radius := range a.now.radii {
		a.factors[lane] = degrees / 2 * math.Log((b.degrees+a.trial.radii[lane])/(b.degrees+radius))
	}
}

// proposeDilation rescales the weights, which keeps the classes' regions.
func (a *annealer) proposeDilation(b *bridge, stride float64, random *rand.Rand) {
	for lane := range a.factors {
		a.factors[lane] = math.Exp(stride * random.NormFloat64())
	}
	for i := range a.now.weights.Rows {
		vec.Mul(a.trial.weights.Row(i), a.now.weights.Row(i), a.factors)
	}
	b.squaredRadii(a.trial.radii, a.trial.weights)
	vec.Log(a.factors, a.factors)
	vec.Scale(a.factors, float64(a.now.weights.Rows), a.factors)
}

// accept applies Metropolis's rule at an exponent, and returns the share accepted.
func (a *annealer) accept(exponent float64, random *rand.Rand) float64 {
	now, trial, accepted := &a.now, &a.trial, 0
	for lane, hastings := range a.factors {
		gain := trial.logStart[lane] - now.logStart[lane] + exponent*(trial.logRatio[lane]-now.logRatio[lane]) + hastings
		if gain > -random.ExpFloat64() {
			copyColumn(now.weights, lane, trial.weights, lane)
			now.logStart[lane], now.logRatio[lane], now.radii[lane] = trial.logStart[lane], trial.logRatio[lane], trial.radii[lane]
			accepted++
		}
	}
	return float64(accepted) / float64(len(a.factors))
}

// fillNormals fills dst with normal variates that have each lane's deviation.
func fillNormals(dst vec.Matrix, deviations []float64, random *rand.Rand) {
	for i := range dst.Rows {
		row := dst.Row(i)
		for lane, deviation := range deviations {
			row[lane] = deviation * random.NormFloat64()
		}
	}
}
