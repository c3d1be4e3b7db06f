package sampled

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/regretd/regretd/compute/internal/logspace"
	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/softmax"
)

const (
	// stagesPerRefill is the number of stages, of a move for each parameter, that one pool serves.
	stagesPerRefill = 8
	// lookCells is the size of the sample of cells in which grow counts new ties, if they are common.
	lookCells = 1024
)

// grow takes the chain from the origin to a random vertex, with every round
// restricted to a random pair of classes, and returns the log of an unbiased
// estimate of the number of such vertices.
//
// Each vertex with k + 1 ties extends k + 1 of those with k. It is shared among them
// by the rarity of the tie that each lacks, since vertices that hold a rare category
// before they must are too few to be met. The mean of those shares is taken over some
// looks, with moves between them, and the chain goes on from a look chosen by its sum.
func (w *regionWorker) grow(ctx context.Context, looks []int, logRatios []float64) (logCount float64) {
	c := w.chain
	w.kept.copyFrom(&c.vertex)
	for size, logSized := 0, 0.0; size < c.parameters; size++ {
		total := 0.0
		for look := 0; look < looks[size] && ctx.Err() == nil; look++ {
			if look%stagesPerRefill == 0 {
				c.refill(1)
			}
			for range size {
				c.move(false)
			}
			first, last := w.cellsToCount()
			shares := w.newShares(first, last) * float64(len(w.Counts)) / float64(last-first)
			if total += shares; shares > total*c.random.Float64() {
				w.extend(first, last)
			}
		}
		if total == 0 {
			break
		}
		c.copyFrom(&w.extended)
		logRatios[size] = math.Log(total / float64(looks[size]))
		logSized += logRatios[size]
		if logCount = logspace.Add(logCount, logSized); logSized-logCount > -c.random.ExpFloat64() {
			w.kept.copyFrom(&c.vertex)
		}
	}
	c.copyFrom(&w.kept)
	c.refill(1)
	return logCount
}

// cellsToCount returns a random block of the cells, or all of them if few rounds
// of the pool could add a tie. It sets the chain's line to that of the next axis.
func (w *regionWorker) cellsToCount() (first, last int) {
	c, cells := w.chain, len(w.Counts)
	c.follow(len(c.ties))
	blocks, independent := cells/lookCells, 0
	for place, r := range c.pool {
		if blocks > 1 && c.moves(c.slopes[r.pair[0]*len(c.pool)+place]-c.slopes[r.pair[1]*len(c.pool)+place], r.cell) {
			independent++
		}
	}
	if 8*independent < len(c.pool) {
		return 0, cells
	}
	// The block of a random cell is chosen in proportion to its length.
	block := ((c.random.IntN(cells)+1)*blocks - 1) / cells
	return block * cells / blocks, (block + 1) * cells / blocks
}

// newTies sets odds to the expected number of untied rounds, in each of some cells,
// whose pair of classes moves along the chain's line.
func (w *regionWorker) newTies(first, last int) (odds []float64) {
	c, cells := w.chain, last-first
	w.setLogits(w.logits, c.direction, columnsOf(w.columns, first, last))
	odds, untied := w.odds[:cells], w.untied[:cells]
	clear(odds)
	share := 1 / float64(softmax.Triangle(w.Classes-1))
	for class := range w.Classes {
		for hub := range class {
			for i, slope := range w.logits[hub*cells:][:cells] {
				if c.moves(slope-w.logits[class*cells+i], first+i) {
					odds[i] += share
				}
			}
		}
	}
	copy(untied, w.Counts[first:])
	for _, t := range c.ties {
		if cell := c.pool[t.place].cell; first <= cell && cell < last {
			untied[cell-first]--
		}
	}
	vec.Mul(odds, odds, untied)
	return odds
}

// newShares returns the vertex's shares of those that extend it by a tie in some
// cells. It leaves each cell's part in odds.
func (w *regionWorker) newShares(first, last int) float64 {
	odds, rarity := w.newTies(first, last), 0.0
	for _, t := range w.chain.ties {
		rarity += w.rarities[w.chain.pool[t.place].cell]
	}
	vec.Reciprocal(w.untied[:len(odds)], w.rarities[first:], rarity)
	vec.Mul(odds, odds, w.untied)
	vec.Mul(odds, odds, w.rarities[first:])
	return vec.Sum(odds)
}

// extend sets extended to the chain's vertex with one of the ties that newShares counted.
func (w *regionWorker) extend(first, last int) {
	c, cells := w.chain, last-first
	i := choose(w.odds[:cells], c.random)
	r := pooledRound{cell: first + i, ties: 1}
	for !c.moves(w.logits[r.pair[0]*cells+i]-w.logits[r.pair[1]*cells+i], r.cell) {
		c.restrictUntied(&r, 1)
	}
	// The rounds of a cell are alike, so any untied one will do.
	r.number = w.ends[r.cell] - 1
	for slices.ContainsFunc(c.ties, func(t tie) bool { return c.pool[t.place].number == r.number }) {
		r.number--
	}
	place := slices.IndexFunc(c.pool, func(r pooledRound) bool { return r.ties == 0 })
	w.extended.copyFrom(&c.vertex)
	w.extended.pool[place], w.extended.ties = r, append(w.extended.ties, tie{place, r.pair[0], r.pair[1]})
	w.extended.drawNoise(place, c.random)
}

// findRarities sets the arrangement's rarities. At a random vertex, the rounds that
// could replace a tie are few if it is of a rare category, and are that category's.
func (w *regionWorker) findRarities(ctx context.Context, random *rand.Rand) {
	const vertices = 2
	c, rarities := w.chain, slices.Clone(w.rarities)
	for range vertices {
		c.restart(random)
		w.grow(ctx, slices.Repeat([]int{1}, w.parameters), make([]float64, w.parameters))
		if ctx.Err() != nil {
			return
		}
		c.copyFrom(&w.extended)
		c.refill(1)
		for constraint := 0; constraint < len(c.ties) && ctx.Err() == nil; constraint++ {
			c.follow(constraint)
			odds := w.newTies(0, len(w.Counts))
			odds[c.pool[c.ties[constraint].place].cell]++
			rounds := 0.0
			for cell, count := range w.Counts {
				rounds += count * math.Ceil(min(odds[cell], 1))
			}
			// The first factor leaves alone a category that random vertices often hold.
			share := rounds / float64(w.rounds)
			rarity := math.Exp(-8*share*float64(w.parameters)) / share
			for cell, x := range odds {
				if x > 0 {
					rarities[cell] = max(rarities[cell], rarity)
				}
			}
		}
	}
	w.rarities = rarities
}

// choose returns a place with probability in proportion to its odds.
func choose(odds []float64, random *rand.Rand) int {
	left := random.Float64() * vec.Sum(odds)
	for place, x := range odds {
		if left -= x; left < 0 {
			return place
		}
	}
	return floats.MaxIdx(odds)
}

// anneal lets all the classes compete in every round, by annealed importance
// sampling (Neal 2001) on the chance that a round is restricted to a pair. It
// takes the stages in each part of the way, and sets logRatios to the log of each
// part's factor in an unbiased estimate of how that multiplies the vertices.
func (c *chain) anneal(ctx context.Context, stages []int, logRatios []float64) {
	// A free round has about this many times the ties of a restricted one.
	ratio, before, done := 1+math.Log(float64(c.Classes-1)), 1.0, 0
	for part, count := range stages {
		for stage := 1; stage <= count && ctx.Err() == nil; stage++ {
			tangent := math.Tan(math.Pi / 2 * (float64(part) + float64(stage)/float64(count)) / float64(len(stages)))
			chance := ratio / (ratio + tangent*tangent*tangent)
			if done++; done%stagesPerRefill == 0 {
				c.refill(before)
			}
			logRatios[part] += c.restrict(before, chance)
			for range c.parameters {
				c.move(true)
			}
			before = chance
		}
	}
}

// restrict draws afresh which rounds are restricted, after the chance of that has
// changed. It returns the log of the change in the vertex's weight.
func (c *chain) restrict(before, chance float64) (logChange float64) {
	pairs := float64(softmax.Triangle(c.Classes - 1))
	for place := range c.pool {
		if r := &c.pool[place]; r.ties == 0 {
			c.restrictUntied(r, chance)
		}
	}
	for _, t := range c.ties {
		switch r, leader := &c.pool[t.place], c.leader(t.place); {
		case r.ties > 1:
			logChange += math.Log((1-chance)/(1-before)) / float64(r.ties)
		case r.restricted && leader != t.hub && leader != t.class:
			logChange += math.Log(chance / before)
		default:
			weight := 1 - chance + chance/pairs
			logChange += math.Log(weight / (1 - before + before/pairs))
			r.pair, r.restricted = [2]int{t.hub, t.class}, weight*c.random.Float64() < chance/pairs
		}
	}
	return logChange
}
