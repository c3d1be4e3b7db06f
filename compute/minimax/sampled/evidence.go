package sampled

import (
	"context"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/regretd/regretd/compute/internal/linalg"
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
	// q is a Student-t distribution about centre. root is that of its precision,
	// and logRoot that root's log determinant.
	degrees float64
	centre  vec.Matrix
	root    linalg.Cholesky
	logRoot []float64
	// least is the infimum of the deviance.
	least []float64
	// logRatios holds ln(J P / q) for each draw, with P over its supremum.
	logRatios      vec.Matrix
	drawn, offsets vec.Matrix
	radii, scratch []float64
}

func newEvidence(w *worker) *evidence {
	memory := w.lanesOf(4)
	return &evidence{
		worker: w, degrees: 4.0 + 0.5*float64(w.parameters), logRatios: w.lanesOf(maxDraws),
		centre: w.lanesOf(w.parameters), drawn: w.lanesOf(w.parameters), offsets: w.lanesOf(w.parameters),
		logRoot: memory.Row(0), least: memory.Row(1), radii: memory.Row(2), scratch: memory.Row(3),
	}
}

// addTerms adds to each lane's log weight the log of the term for labels drawn
// at its weights, and records in b how well q did.
func (e *evidence) addTerms(ctx context.Context, b *batch, logWeights []float64, weights vec.Matrix, draws int, random *rand.Rand) error {
	e.likelihood.draw(ctx, e.labels, weights, random)
	unfinished, err := e.fitter.fit(ctx, e.least, e.centre, e.labels)
	if err != nil {
		return err
	}
	b.unfinished += unfinished
	smoothed := e.fitter.smoothed
	smoothed.logDensity(e.logRoot, e.centre)
	e.root, smoothed.root = smoothed.root, e.root
	e.root.LogDet(e.logRoot)
	vec.Scale(e.logRoot, 0.5, e.logRoot)

	e.setRadii(weights)
	e.weigh(ctx, e.logRatios.Row(0), weights)
	for i := 1; i < draws; i++ {
		e.draw(random)
		if e.weigh(ctx, e.logRatios.Row(i), e.drawn); ctx.Err() != nil {
			return ctx.Err()
		}
	}
	logSums := e.radii
	softmax.Normalise(e.logRatios.Data[:draws*e.lanes], logSums, e.scratch)
	priorShares, otherShares := relativeWeights(logWeights, 1), e.scratch
	vec.Scale(priorShares, float64(e.lanes)/vec.Sum(priorShares), priorShares)
	clear(otherShares)
	for i := 1; i < draws; i++ {
		vec.Add(otherShares, otherShares, e.logRatios.Row(i))
	}
	for lane, logSum := range logSums {
		if logWeights[lane] += math.Log(float64(draws)) - logSum; logSum < logZero/2 || logWeights[lane] < logZero/2 {
			logWeights[lane] = logZero
			continue
		}
		b.prospects = append(b.prospects, prospect{logWeights[lane] - math.Log(otherShares[lane]+1e-300), priorShares[lane]})
	}
	b.ownShare += vec.Sum(e.logRatios.Row(0))
	return nil
}

// A prospect is the log weight that labels would have had if the weights behind
// them had been like the draws from q, and the number of samples they stand for.
type prospect struct{ logWeight, samples float64 }

// draw fills drawn from q, and radii with its squared standard distances from the centre.
func (e *evidence) draw(random *rand.Rand) {
	for lane := range e.scratch {
		e.scratch[lane] = math.Sqrt(e.degrees / distuv.ChiSquared{K: e.degrees, Src: random}.Rand())
	}
	for i := range e.drawn.Rows {
		row := e.drawn.Row(i)
		for lane, deviation := range e.scratch {
			row[lane] = deviation * random.NormFloat64()
		}
	}
	softmax.Dot(e.radii, e.drawn.Data, e.drawn.Data)
	e.root.Backward(e.drawn.Data)
	vec.Add(e.drawn.Data, e.drawn.Data, e.centre.Data)
}

func (e *evidence) setRadii(weights vec.Matrix) {
	vec.Sub(e.offsets.Data, weights.Data, e.centre.Data)
	for i := range e.parameters {
		standard := e.offsets.Row(i)
		vec.Mul(standard, standard, e.root.At(i, i))
		for j := i + 1; j < e.parameters; j++ {
			vec.MulAdd(standard, e.offsets.Row(j), e.root.At(j, i))
		}
	}
	softmax.Dot(e.radii, e.offsets.Data, e.offsets.Data)
}

// weigh sets the log ratios at the weights, given their radii.
func (e *evidence) weigh(ctx context.Context, logRatios []float64, weights vec.Matrix) {
	logDensities := e.radii
	studentLogDensity(logDensities, e.radii, e.parameters, e.degrees)
	e.jeffreys.logDensity(logRatios, weights)
	e.likelihood.deviance(ctx, e.scratch, e.labels, weights)
	for lane, deviance := range e.scratch {
		logRatios[lane] -= max(deviance-e.least[lane], 0) + logDensities[lane] + e.logRoot[lane]
		if !(logRatios[lane] > logZero) {
			logRatios[lane] = logZero
		}
	}
}
