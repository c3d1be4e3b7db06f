package sampled

import (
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
	// draws is the number of terms in the estimate of the labels' evidence, or 0 for the volume alone.
	draws int
	// regions, if not nil, replaces all of the above.
	regions *regions
}

func (e effort) hasLabels() bool { return e.draws > 0 || e.regions != nil }

// A batch is the samples from one quasi-random sequence. Batches are independent.
type batch struct {
	logWeights []float64
	// weights holds the points behind logWeights, a block of lanes at a time, if they were asked for.
	weights []vec.Matrix
	// sizes holds the number of walls behind each sample of regions.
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
	climber    *climber
	evidence   *evidence
	counter    *counter

	// drawn holds the last draws from the mixture, and chosen those to draw labels at.
	drawn, chosen vec.Matrix
	// These hold a number for each lane.
	candidate, logDensities, logRatios []float64
	// pause lets other work run, and returns false if this work is to stop.
	pause   func() bool
	stopped bool
	spent   float64
}

func newWorker(p *problem) *worker {
	memory := p.lanesOf(3)
	return &worker{
		problem: p, jeffreys: newJeffreys(p), proposer: newProposer(p), drawn: p.lanesOf(p.parameters), chosen: p.lanesOf(p.parameters),
		candidate: memory.Row(0), logDensities: memory.Row(1), logRatios: memory.Row(2),
	}
}

// spend records work done, pausing about once a millisecond. It returns false if the work is to stop.
func (w *worker) spend(cost float64) bool {
	if w.spent += cost; w.spent >= sliceCost && !w.stopped {
		w.spent, w.stopped = 0, !w.pause()
	}
	return !w.stopped
}

// weigh sets logRatios to the log of J over the mixture's density.
func (w *worker) weigh(logRatios []float64, weights vec.Matrix) bool {
	w.proposer.logDensity(w.logDensities, weights)
	w.jeffreys.logDensity(logRatios, weights)
	for lane, logDensity := range w.logDensities {
		// A draw where its own density is lost to rounding says nothing.
		if logRatios[lane] -= logDensity; !(logDensity > logZero/2 && logRatios[lane] > logZero) {
			logRatios[lane] = logZero
		}
	}
	return w.spend((w.cost + w.proposer.cost()) * float64(w.lanes))
}

// sample returns a batch of that many blocks of lanes, or nil if it was stopped.
func (w *worker) sample(m *mixture, effort effort, blocks int, keep bool, random *rand.Rand) *batch {
	w.prepare(m, effort)
	b := &batch{logWeights: make([]float64, blocks*w.lanes)}
	w.proposer.points.Restart(random, len(b.logWeights))
	for first := 0; first < len(b.logWeights); first += w.lanes {
		var ok bool
		switch logWeights := b.logWeights[first:][:w.lanes]; {
		case effort.regions != nil:
			ok = w.counter.sample(b, logWeights, effort.regions, random)
		case effort.draws > 0:
			ok = w.sampleLabels(b, logWeights, effort, random)
		default:
			if ok = w.sampleWeights(b, logWeights, first); keep {
				b.weights = append(b.weights, vec.Dense(slices.Clone(w.drawn.Data), w.parameters, w.lanes))
			}
		}
		if !ok {
			return nil
		}
		if effort.hasLabels() {
			b.unfinished += w.climber.unfinished
		}
	}
	return b
}

// prepare takes the memory that an effort needs.
func (w *worker) prepare(m *mixture, effort effort) {
	if effort.hasLabels() && w.climber == nil {
		w.labels, w.likelihood, w.climber = w.lanesOf(len(w.Counts)*w.Classes), newLikelihood(w.problem, w.spend), newClimber(w)
	}
	if effort.draws > 0 && w.evidence == nil {
		w.evidence = newEvidence(w)
	}
	if effort.regions == nil {
		w.proposer.use(w.problem, m)
	} else if w.counter == nil {
		w.counter = newCounter(w, effort.regions)
	}
}

// sampleWeights fills drawn with a block of draws from J, and sets their log weights.
func (w *worker) sampleWeights(b *batch, logWeights []float64, first int) bool {
	q := w.proposer
	if q.draw(logWeights, w.drawn, first); !w.weigh(w.logRatios, w.drawn) {
		return false
	}
	vec.Add(logWeights, logWeights, w.logRatios)
	for lane := q.spanned[0]; w.rays && lane < q.spanned[1]; lane++ {
		b.spanned = append(b.spanned, logWeights[lane]-math.Log(q.terms.Row(len(q.scales))[lane]+1e-300))
	}
	return true
}

// sampleLabels sets one block's terms of the Shtarkov sum. Each lane picks one of
// its candidates by weight, and that one then stands for their mean weight.
func (w *worker) sampleLabels(b *batch, logWeights []float64, effort effort, random *rand.Rand) bool {
	for i := range effort.candidates {
		w.proposer.points.Restart(random, w.lanes)
		if !w.sampleWeights(b, w.candidate, 0) {
			return false
		}
		// Neighbouring lanes share a component, so a random turn mixes them.
		turn := random.IntN(w.lanes)
		for from, logWeight := range w.candidate {
			lane := (from + turn) % w.lanes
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
	return w.evidence.addTerms(b, logWeights, w.chosen, effort.draws, random)
}
