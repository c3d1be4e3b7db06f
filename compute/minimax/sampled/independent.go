package sampled

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/internal/vec"
)

// newVertexRunner estimates the Shtarkov sum of two classes without a penalty, by
// counting regions as a regionSampler does. It draws their vertices independently and
// fits them in lanes, which beats the chain in few dimensions and fails in many.
//
// With two classes a round's noise is a logistic threshold, and the classes tie where
// its logit equals that. A region's vertex is here its point nearest the origin. That
// lies on a set of independent ties, and each such set belongs to one region. So it is
// those sets that are drawn, by importance sampling (tieset.go).
func newVertexRunner(p *problem, tolerance float64, options compute.Options) runner {
	options.Seed = compute.Subseed(options.Seed, 1)
	shared, logits := 8*int64(2*len(p.Rows)+maxWave), 8*int64(2*p.lanes*len(p.Counts))
	s := &sampler{problem: p, data: p, estimator: newEstimator(tolerance, options, shared, p.workerMemory()+logits)}
	return runner{s.estimator, s.drawVertices}
}

// drawVertices learns from a first series which sizes of set matter, then adds samples.
func (s *sampler) drawVertices(ctx context.Context) error {
	proposal := newVertexProposal(s.problem)
	r := s.newSeries(effort{vertices: proposal}, 0)
	samples := min(max(2*firstSeriesCost/r.cost, firstSamples/2), 2*firstSamples)
	if _, err := s.fill(ctx, r, samples); err != nil || s.best.Converged {
		return err
	}
	if r.effective() > 2*minHits && samples*r.cost < trainingCost {
		r = s.newSeries(effort{vertices: proposal.refitted(r.first)}, 0)
		if _, err := s.fill(ctx, r, samples); err != nil {
			return err
		}
	}
	return s.finish(ctx, r, math.Inf(1))
}

// A vertexProposal is the distribution that sets of ties are drawn from.
type vertexProposal struct {
	*problem
	// frame holds the rows times √count in the coordinates of shape, where its
	// columns are orthonormal, and columns holds its transpose.
	frame, columns vec.Matrix
	shape
	leverages []float64
	rounds    float64
	// sizeShares holds the probability of each size of set, from 0.
	sizeShares []float64
}

func newVertexProposal(p *problem) *vertexProposal {
	r := &vertexProposal{problem: p, rounds: vec.Sum(p.Counts)}
	r.frame, r.shape, r.leverages = orthonormalised(p.Model)
	r.columns = vec.Zeros(p.Dimension, len(p.Counts))
	vec.Transpose(r.columns, r.frame)
	// In general position each size has about 1/crowding times the sets of the next.
	ratio := min(0.15+1.2/p.crowding(), 0.8)
	for size := range p.Dimension + 1 {
		r.sizeShares = append(r.sizeShares, math.Pow(ratio, float64(p.Dimension-size)))
	}
	vec.Scale(r.sizeShares, 1/vec.Sum(r.sizeShares), r.sizeShares)
	return r
}

// refitted returns a copy whose sizes lean towards those that held the weight.
func (r vertexProposal) refitted(batches []*batch) *vertexProposal {
	var logWeights []float64
	var sizes []int
	for _, b := range batches {
		logWeights, sizes = append(logWeights, b.logWeights...), append(sizes, b.sizes...)
	}
	weights := relativeWeights(logWeights, 1)
	total := vec.Sum(weights)
	r.sizeShares = slices.Clone(r.sizeShares)
	vec.Scale(r.sizeShares, 0.5, r.sizeShares)
	for i, size := range sizes {
		r.sizeShares[size] += 0.4 * weights[i] / total
		r.sizeShares[max(size-1, 0)] += 0.1 * weights[i] / total
	}
	return &r
}

// A vertexTester draws vertices and tests their regions, for one worker.
type vertexTester struct {
	*worker
	set *tieSet
	// ties holds each lane's, and points and best its vertex and the best weights.
	ties         [][]tiedRound
	points, best vec.Matrix
	// logits holds every cell's logit at the point, and scratch one lane's weights.
	logits, bestLogits vec.Matrix
	scratch            []float64
}

func newVertexTester(w *worker, r *vertexProposal) *vertexTester {
	return &vertexTester{
		w, newTieSet(r), make([][]tiedRound, w.lanes), w.lanesOf(w.Dimension), w.lanesOf(w.Dimension),
		w.lanesOf(len(w.Counts)), w.lanesOf(len(w.Counts)), make([]float64, w.Dimension),
	}
}

// sampleVertices returns a batch of one block of lanes, or nil if ctx ended.
func (w *worker) sampleVertices(ctx context.Context, r *vertexProposal, random *rand.Rand) *batch {
	if w.tester == nil {
		w.labels, w.likelihood, w.fitter, w.tester = w.lanesOf(2*len(w.Counts)), newLikelihood(w.problem), newFitter(w), newVertexTester(w, r)
	}
	b := &batch{logWeights: make([]float64, w.lanes)}
	if w.tester.sample(ctx, b, b.logWeights, r, random) != nil {
		return nil
	}
	return b
}

// sample sets one block's log weights, and records the sizes of its sets.
func (c *vertexTester) sample(ctx context.Context, b *batch, logWeights []float64, r *vertexProposal, random *rand.Rand) error {
	c.set.vertexProposal = r
	for lane := range logWeights {
		if logWeights[lane] = c.set.draw(random); logWeights[lane] == logZero {
			c.set.reset()
		}
		c.ties[lane], b.sizes = c.set.place(c.scratch, random), append(b.sizes, len(c.set.cells))
		copyColumn(c.points, lane, vec.Dense(c.scratch, c.Dimension, 1), 0)
		if lane%minLanes == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
	}
	rows := vec.Dense(c.Rows, len(c.Counts), c.Dimension)
	vec.MatMul(c.logits, rows, c.points)
	c.drawLabels(random)
	if err := c.fitter.maximise(ctx, c.points, c.labels, false); err != nil {
		return err
	}
	b.unfinished += c.fitter.unfinished()
	c.fitter.lastWeights(c.best)
	vec.MatMul(c.bestLogits, rows, c.best)
	c.addChances(logWeights)
	return nil
}

// drawLabels gives the ties their region's labels, and draws the other rounds' at the point.
func (c *vertexTester) drawLabels(random *rand.Rand) {
	for cell, count := range c.Counts {
		vec.Affine(c.labels.Row(2*cell), 0, c.logits.Row(cell), count)
	}
	c.eachTie(func(lane int, t tiedRound) { c.labels.Row(2 * t.cell)[lane]-- })
	for cell := range c.Counts {
		zeros, ones := c.labels.Row(2*cell), c.labels.Row(2*cell+1)
		vec.Scale(ones, -1, c.logits.Row(cell))
		vec.Exp(ones, ones)
		vec.Reciprocal(ones, ones, 1)
		for lane, chance := range ones {
			ones[lane] = binomial(random, zeros[lane], chance)
			zeros[lane] -= ones[lane]
		}
	}
	c.eachTie(func(lane int, t tiedRound) { c.labels.Row(t.row())[lane]++ })
}

func (c *vertexTester) eachTie(visit func(lane int, t tiedRound)) {
	for lane, ties := range c.ties {
		for _, t := range ties {
			visit(lane, t)
		}
	}
}

// addChances adds the log of the chance that the best weights are in the region.
// Given its label, each other round's threshold is logistic, cut at the point's logit.
func (c *vertexTester) addChances(logWeights []float64) {
	c.eachTie(func(lane int, t tiedRound) {
		c.labels.Row(t.row())[lane]--
		if t.above != (c.bestLogits.Row(t.cell)[lane] > t.threshold) {
			logWeights[lane] = logZero
		}
	})
	losses := c.candidate
	for cell := range c.Counts {
		before, after := c.logits.Row(cell), c.bestLogits.Row(cell)
		for class := range 2 {
			vec.SoftplusRise(losses, after, before, float64(1-2*class))
			vec.LessProduct(logWeights, logWeights, losses, c.labels.Row(2*cell+class))
		}
	}
}
