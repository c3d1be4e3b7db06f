package sampled

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/softmax"
)

// An evidence turns weights drawn from J into terms of the Shtarkov sum.
//
// Labels y drawn at such weights have the mass Q(y) = ∫ J(w) P(y|w) dw, so their
// term is sup P(y|·) / Q(y). The weights are a draw from the posterior of y.
// With further draws from any q that depends on y alone, the reciprocal of the
// mean of J P / q over all of them is an unbiased estimate of 1/Q(y).
type evidence struct {
	*worker
	bridge bridge
	// q is a Student-t distribution about centre. root is that of its precision, and logRoot that root's log determinant.
	centre, offsets vec.Matrix
	root            softmax.Cholesky
	logRoot         []float64
	// least is the infimum of the deviance.
	least, radii, scratch []float64
	// draws holds the log importance weights of the draws for one block.
	draws vec.Matrix
}

func newEvidence(w *worker) *evidence {
	p := w.problem
	memory := p.lanesOf(4)
	e := &evidence{
		worker: w,
		centre: p.lanesOf(p.parameters), offsets: p.lanesOf(p.parameters), draws: p.lanesOf(maxDraws),
		logRoot: memory.Row(0), least: memory.Row(1), radii: memory.Row(2), scratch: memory.Row(3),
	}
	e.bridge = bridge{evaluate: e.evaluate, ellipse: e, degrees: 4 + 0.5*float64(p.parameters), bend: 2}
	return e
}

// addTerms adds to each lane's log weight the log of the term for labels drawn
// at its weights. It returns the sum over the lanes of the draws' spread.
func (e *evidence) addTerms(logWeights []float64, weights vec.Matrix, effort effort, random *rand.Rand) (spread float64, ok bool) {
	e.likelihood.draw(e.labels, weights, random)
	if !e.climber.fit(e.least, e.centre, e.labels) {
		return 0, false
	}
	smoothed := e.climber.smoothed
	smoothed.logDensity(e.logRoot, e.centre)
	e.root, smoothed.root = smoothed.root, e.root
	e.root.LogDet(e.logRoot)
	vec.Scale(e.logRoot, 0.5, e.logRoot)

	draws, start := rowsOf(e.draws, 0, effort.draws), e.annealer.now.weights
	copy(start.Data, weights.Data)
	clear(draws.Data)
	for i := range draws.Rows {
		if i > 0 {
			e.draw(start, random)
		}
		if !e.annealer.run(draws.Row(i), &e.bridge, effort.posteriorMoves, i == 0, random) {
			return 0, false
		}
	}
	logSums := e.radii
	softmax.Normalise(draws.Data[:draws.Rows*draws.Cols], logSums, e.scratch)
	for lane, logSum := range logSums {
		if logWeights[lane] > logZero/2 {
			logWeights[lane] += math.Log(float64(draws.Rows)) - logSum
		}
	}
	return vec.Sum(draws.Row(0)), true
}

// draw fills the weights from q.
func (e *evidence) draw(weights vec.Matrix, random *rand.Rand) {
	degrees := e.bridge.degrees
	for lane := range e.scratch {
		e.scratch[lane] = math.Sqrt(degrees / distuv.ChiSquared{K: degrees, Src: random}.Rand())
	}
	fillNormals(weights, e.scratch, random)
	e.spread(weights, 1)
}

// evaluate bridges from q to J(w) P(y|w) / sup P(y|·).
func (e *evidence) evaluate(logStart, logRatio []float64, weights vec.Matrix) bool {
	e.squaredRadii(e.radii, weights)
	studentLogDensity(logStart, e.radii, e.parameters, e.bridge.degrees, 1)
	vec.Add(logStart, logStart, e.logRoot)
	e.jeffreys.logDensity(logRatio, weights)
	e.likelihood.deviance(e.scratch, e.labels, weights)
	for lane, deviance := range e.scratch {
		// The fit is not to be beaten, but rounding may have stopped it short.
		logRatio[lane] -= max(deviance-e.least[lane], 0) + logStart[lane]
		if !(logRatio[lane] > logZero) {
			logRatio[lane] = logZero
		}
	}
	return e.spend(2 * e.cost * float64(e.lanes))
}

func (e *evidence) squaredRadii(dst []float64, weights vec.Matrix) {
	vec.Sub(e.offsets.Data, weights.Data, e.centre.Data)
	clear(dst)
	for i := range e.parameters {
		standard := e.offsets.Row(i)
		vec.Mul(standard, standard, e.root.At(i, i))
		for j := i + 1; j < e.parameters; j++ {
			vec.MulAdd(standard, e.offsets.Row(j), e.root.At(j, i))
		}
		vec.MulAdd(dst, standard, standard)
	}
}

func (e *evidence) spread(noise vec.Matrix, pull float64) {
	e.root.Backward(noise.Data)
	vec.Axpy(noise.Data, pull, e.centre.Data)
}
