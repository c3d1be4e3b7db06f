package sampled

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/regretd/regretd/compute/internal/vec"
)

// regions estimates the Shtarkov sum of two classes by counting regions. It
// suits many cells of few rounds, whose sum is nearly all on separable labels.
//
// Give each round a logistic threshold, and the label 1 where its logit is above
// that. The rounds are then walls that cut the weight space into regions, one
// for each label sequence that can be given. A sequence's best likelihood is the
// chance that its own best weights give it. So the sum is the mean number of
// regions that hold the best weights of their own labels.
//
// A region's point nearest the origin lies on a set of independent walls, and
// each such set belongs to one region. So it is those sets that are sampled.
type regions struct {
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

func newRegions(p *problem) *regions {
	r := &regions{problem: p, rounds: vec.Sum(p.Counts)}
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
func (r regions) refitted(batches []*batch) *regions {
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

// A counter samples regions, for one worker.
type counter struct {
	*worker
	set *wallSet
	// walls holds each lane's, and points and best the nearest point and the best weights.
	walls        [][]wall
	points, best vec.Matrix
	// logits holds every cell's logit at the point, and scratch one lane's weights.
	logits, bestLogits vec.Matrix
	scratch            []float64
}

func newCounter(w *worker, r *regions) *counter {
	return &counter{
		w, newWallSet(r), make([][]wall, w.lanes), w.lanesOf(w.Dimension), w.lanesOf(w.Dimension),
		w.lanesOf(len(w.Counts)), w.lanesOf(len(w.Counts)), make([]float64, w.Dimension),
	}
}

// sample sets one block's log weights, and records the sizes of its sets.
func (c *counter) sample(b *batch, logWeights []float64, r *regions, random *rand.Rand) bool {
	c.set.regions = r
	for lane := range logWeights {
		if logWeights[lane] = c.set.draw(random); logWeights[lane] == logZero {
			c.set.reset()
		}
		c.walls[lane], b.sizes = c.set.place(c.scratch, random), append(b.sizes, len(c.set.cells))
		copyColumn(c.points, lane, vec.Dense(c.scratch, c.Dimension, 1), 0)
		if !c.spend(4 * c.cost) {
			return false
		}
	}
	rows := vec.Dense(c.Rows, len(c.Counts), c.Dimension)
	vec.MatMul(c.logits, rows, c.points)
	c.drawLabels(random)
	if !c.climber.ascend(c.points, c.labels, false) {
		return false
	}
	c.climber.summits(c.best)
	vec.MatMul(c.bestLogits, rows, c.best)
	c.addChances(logWeights)
	return true
}

// drawLabels gives the walls their region's labels, and draws the other rounds' at the point.
func (c *counter) drawLabels(random *rand.Rand) {
	for cell, count := range c.Counts {
		vec.Affine(c.labels.Row(2*cell), 0, c.logits.Row(cell), count)
	}
	c.eachWall(func(lane int, w wall) { c.labels.Row(2 * w.cell)[lane]-- })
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
	c.eachWall(func(lane int, w wall) { c.labels.Row(w.row())[lane]++ })
}

func (c *counter) eachWall(visit func(lane int, w wall)) {
	for lane, walls := range c.walls {
		for _, w := range walls {
			visit(lane, w)
		}
	}
}

// addChances adds the log of the chance that the best weights are in the region.
// Given its label, each other round's threshold is logistic, cut at the point's logit.
func (c *counter) addChances(logWeights []float64) {
	c.eachWall(func(lane int, w wall) {
		c.labels.Row(w.row())[lane]--
		if w.above != (c.bestLogits.Row(w.cell)[lane] > w.threshold) {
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
