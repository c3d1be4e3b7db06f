package sampled

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/regretd/regretd/compute/internal/logspace"
	"github.com/regretd/regretd/compute/internal/vec"
)

// maxDraws bounds effort.draws.
const maxDraws = 256

// An effort says how much work goes into one sample.
type effort struct {
	// candidates is how many draws of the weights one is chosen from, for labels to be drawn at.
	candidates int
	// stages, if not 0, is the length of the annealing that follows each draw of the weights.
	stages int
	// draws is the number of terms in the estimate of the labels' evidence, or 0 for the volume alone.
	draws int
	// vertices, if not nil, replaces all of the above: regions are counted by draws from it.
	vertices *vertexProposal
}

// A batch is the samples from one quasi-random sequence. Batches are independent.
type batch struct {
	logWeights []float64
	// weights holds the points behind logWeights, a block of lanes at a time, if they were asked for.
	weights []vec.Matrix
	// sizes holds the number of ties at each vertex drawn.
	sizes []int
	// spanned holds the log weights that the spanning component's draws would have without the others.
	spanned []float64
	// priorSquares sums the squared shares of each block's weights before any labels.
	// ownShare sums the share of each evidence that came from the weights behind the
	// labels: 1/draws if q is the posterior, and 1 if it misses.
	priorSquares, ownShare float64
	// unfinished counts the fits that stopped short.
	unfinished int
	prospects  []prospect
}

// A worker holds the memory to compute one batch at a time.
type worker struct {
	*problem
	jeffreys *jeffreys
	proposer *proposer
	// These are empty until they are needed.
	labels     vec.Matrix
	likelihood *likelihood
	fitter     *fitter
	evidence   *evidence
	annealer   *annealer
	tester     *vertexTester

	// drawn holds the last draws from the mixture, and chosen those to draw labels at.
	drawn, chosen vec.Matrix
	// These hold a number for each lane.
	candidate, logDensities, logRatios []float64
}

func newWorker(p *problem) *worker {
	memory := p.lanesOf(3)
	return &worker{
		problem: p, jeffreys: newJeffreys(p), proposer: newProposer(p), drawn: p.lanesOf(p.parameters), chosen: p.lanesOf(p.parameters),
		candidate: memory.Row(0), logDensities: memory.Row(1), logRatios: memory.Row(2),
	}
}

// weigh sets logRatios to the log of J e^−penalty over the mixture's density.
func (w *worker) weigh(logRatios []float64, weights vec.Matrix) {
	w.proposer.logDensity(w.logDensities, weights)
	w.jeffreys.logDensity(logRatios, weights)
	w.addPenalty(logRatios, -1, weights, w.proposer.standard.Data)
	for lane, logDensity := range w.logDensities {
		// A draw where its own density is lost to rounding says nothing.
		if logRatios[lane] -= logDensity; !(logDensity > logZero/2 && logRatios[lane] > logZero) {
			logRatios[lane] = logZero
		}
	}
}

// sample returns a batch of that many blocks of lanes, or nil if ctx ended.
func (w *worker) sample(ctx context.Context, m *mixture, effort effort, blocks int, keep bool, random *rand.Rand) *batch {
	if effort.vertices != nil {
		return w.sampleVertices(ctx, effort.vertices, random)
	}
	w.proposer.use(w.problem, m)
	if effort.stages > 0 && w.annealer == nil {
		w.likelihood, w.annealer = newLikelihood(w.problem), newAnnealer(w)
	}
	if effort.draws > 0 && w.evidence == nil {
		w.labels, w.likelihood, w.fitter, w.evidence = w.lanesOf(len(w.Counts)*w.Classes), newLikelihood(w.problem), newFitter(w), newEvidence(w)
	}
	b := &batch{logWeights: make([]float64, blocks*w.lanes)}
	w.proposer.points.Restart(random, len(b.logWeights))
	for first := 0; first < len(b.logWeights); first += w.lanes {
		var err error
		if logWeights := b.logWeights[first:][:w.lanes]; effort.draws > 0 {
			err = w.sampleLabels(ctx, b, logWeights, effort, random)
		} else if w.sampleWeights(ctx, b, logWeights, first, effort.stages, random); keep {
			b.weights = append(b.weights, vec.Dense(slices.Clone(w.drawn.Data), w.parameters, w.lanes))
		}
		if err != nil || ctx.Err() != nil {
			return nil
		}
	}
	return b
}

// sampleWeights fills drawn with a block of draws from J, and sets their log weights.
func (w *worker) sampleWeights(ctx context.Context, b *batch, logWeights []float64, first, stages int, random *rand.Rand) {
	q := w.proposer
	if q.draw(logWeights, w.drawn, first); stages > 0 {
		w.annealer.anneal(ctx, logWeights, w.drawn, stages, random)
		return
	}
	w.weigh(w.logRatios, w.drawn)
	vec.Add(logWeights, logWeights, w.logRatios)
	for lane := q.spanned[0]; w.rays && lane < q.spanned[1]; lane++ {
		b.spanned = append(b.spanned, logWeights[lane]-math.Log(q.terms.Row(len(q.rungs))[lane]+1e-300))
	}
}

// sampleLabels sets one block's terms of the Shtarkov sum. Each lane picks one of
// its candidates by weight, and that one then stands for their mean weight.
func (w *worker) sampleLabels(ctx context.Context, b *batch, logWeights []float64, effort effort, random *rand.Rand) error {
	for i := range effort.candidates {
		w.proposer.points.Restart(random, w.lanes)
		if w.sampleWeights(ctx, b, w.candidate, 0, effort.stages, random); ctx.Err() != nil {
			return ctx.Err()
		}
		// Neighbouring lanes share a component, so a random rotation mixes them.
		rotation := random.IntN(w.lanes)
		for from, logWeight := range w.candidate {
			lane := (from + rotation) % w.lanes
			if i == 0 {
				logWeights[lane] = logWeight
			} else {
				logWeights[lane] = logspace.Add(logWeight, logWeights[lane])
			}
			if logWeight-logWeights[lane] >= -random.ExpFloat64() {
				copyColumn(w.chosen, lane, w.drawn, from)
			}
		}
	}
	vec.Affine(logWeights, 1, logWeights, -math.Log(float64(effort.candidates)))
	b.priorSquares += 1 / effectiveSize(logWeights, 1)
	return w.evidence.addTerms(ctx, b, logWeights, w.chosen, effort.draws, random)
}
