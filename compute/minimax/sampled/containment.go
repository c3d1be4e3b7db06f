package sampled

import (
	"context"
	"math"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/softmax"
)

const (
	// certainMargin is the lead in logit beyond which a label is as good as certain.
	certainMargin = 14
	// regionTolerance is the error of a fit, which lowers the estimate by as much at most.
	regionTolerance = 1e-4
	// A region seldom holds its best weights if many more cells than usualDoubt times the
	// parameters are in doubt at its vertex. Such regions are fitted ever less often,
	// down to the share leastFitted.
	usualDoubt, leastFitted = 0.5, 0.03
)

// test returns an unbiased estimate of the chance that the region of the winners
// holds its own best weights, times e^−penalty there. It adds to r's counts.
func (w *regionWorker) test(ctx context.Context, r *replicate) float64 {
	c, cells, size := w.chain, len(w.Counts), float64(w.parameters)
	r.testCost += w.screenCost(cells)
	fitted := max(1/(1+math.Pow(w.setProbabilities()/(usualDoubt*size+1+math.Sqrt(size)), 6)), leastFitted)
	if c.random.Float64() >= fitted || ctx.Err() != nil {
		return 0
	}
	w.drawLabels()
	w.addWinners(1)
	best, err := w.fit(ctx, r)
	if w.addWinners(-1); err != nil {
		return 0
	}
	if math.IsInf(best.Error, 1) {
		r.unfinished++
		return 0
	}
	chance := w.containment(best.Weights)
	r.hits += chance
	if w.penalty.Precision != nil {
		chance *= math.Exp(min(best.Value-best.LogLikelihood, 0))
	}
	return chance / fitted
}

// setProbabilities sets logits to those at the vertex, and labels to their
// probabilities. It returns about how many cells are in doubt there.
func (w *regionWorker) setProbabilities() (doubt float64) {
	cells := len(w.Counts)
	w.setLogits(w.logits, w.chain.weights, w.columns)
	copy(w.labels, w.logits)
	softmax.Normalise(w.labels, w.odds, w.margins)
	vec.LessProduct(w.bestLogits, w.labels, w.labels, w.labels)
	vec.Fill(w.odds, 1)
	for class := range w.Classes {
		vec.MulAdd(w.odds, w.Counts, w.bestLogits[class*cells:])
	}
	vec.Log(w.odds, w.odds)
	return vec.Sum(w.odds)
}

// lowestRegion sets winners to the labels of the tied rounds in the region on which
// the objective, with the sign that makes it positive, is least at the vertex. It reports
// whether there is one, and returns the reciprocal of the vertex's weight in the chain.
//
// The objective is a sum of the tied classes' logits times multipliers, and a round's
// label must be its only class with a positive one. So a pair always has one, and
// the chain's weight of 1/(c − 1)! for c classes is about the chance that they do.
func (w *regionWorker) lowestRegion() (found bool, odds float64) {
	c := w.chain
	found, odds = true, 1
	vec.MatMul(vec.Dense(c.products, 1, c.parameters), vec.Dense(w.objective, 1, c.parameters), c.inverse)
	vec.Scale(c.products, vec.Dot(w.objective, c.weights), c.products)
	for i, t := range c.ties {
		if c.pool[t.place].ties == 1 {
			if w.winners[t.place] = t.hub; c.products[i] < 0 {
				w.winners[t.place] = t.class
			}
			continue
		}
		hubs, positives, earlier := 0.0, 0, 0
		for j, other := range c.ties {
			if other.place != t.place {
				continue
			}
			if hubs += c.products[j]; c.products[j] < 0 {
				w.winners[t.place], positives = other.class, positives+1
			}
			if j <= i {
				earlier++
			}
		}
		if hubs > 0 {
			w.winners[t.place], positives = t.hub, positives+1
		}
		found, odds = found && positives == 1, odds*float64(earlier)
	}
	return found, odds
}

// drawLabels turns the probabilities in labels into counts of the untied rounds.
func (w *regionWorker) drawLabels() {
	c, cells := w.chain, len(w.Counts)
	copy(w.untied, w.Counts)
	for _, r := range c.pool {
		w.untied[r.cell] -= float64(min(r.ties, 1))
	}
	counts := make([]float64, 2*w.Classes)
	for cell, rounds := range w.untied {
		for class := range w.Classes {
			counts[class] = w.labels[class*cells+cell]
		}
		multinomial(c.random, rounds, counts[:w.Classes], counts[w.Classes:])
		for class := range w.Classes {
			w.labels[class*cells+cell] = counts[class]
		}
	}
}

// containment returns the chance that the region of the labels holds some weights,
// whose logits are in bestLogits.
func (w *regionWorker) containment(best []float64) float64 {
	c, cells, places := w.chain, len(w.Counts), len(w.chain.pool)
	c.setLogits(c.slopes, best, c.features)
	vec.Add(c.slopes, c.slopes, c.noise)
	for _, t := range c.ties {
		for class := range w.Classes {
			if c.slopes[class*places+t.place] > c.slopes[w.winners[t.place]*places+t.place] {
				return 0
			}
		}
	}
	// Given that its label wins at the vertex, a round's label wins at both points with
	// the chance Σ e^d / Σ max(e^d, e^d′), where d and d′ are the logits less the label's.
	logChance := 0.0
	for _, cell := range w.active {
		for label := range w.Classes {
			if count := w.labels[label*cells+cell]; count > 0 {
				var here, both float64
				for at := cell; at < len(w.logits); at += cells {
					before := w.logits[at] - w.logits[label*cells+cell]
					here += math.Exp(before)
					both += math.Exp(max(before, w.bestLogits[at]-w.bestLogits[label*cells+cell]))
				}
				logChance += count * math.Log(here/both)
			}
		}
	}
	return math.Exp(logChance)
}

func (w *regionWorker) addWinners(count float64) {
	for place, r := range w.chain.pool {
		if r.ties > 0 {
			w.labels[w.winners[place]*len(w.Counts)+r.cell] += count
		}
	}
}

// setMargins sets each cell's least lead of a label that it has over another class.
func (w *regionWorker) setMargins(logits []float64) {
	cells := len(w.Counts)
	for cell := range cells {
		margin := math.Inf(1)
		for label := cell; label < len(logits); label += cells {
			if w.labels[label] == 0 {
				continue
			}
			for other := cell; other < len(logits); other += cells {
				if lead := logits[label] - logits[other]; other != label && lead < margin {
					margin = lead
				}
			}
		}
		w.margins[cell] = margin
	}
}

// fit returns the best weights for the labels, and sets bestLogits. Far from the
// origin few cells are in doubt, so it fits those, and adds any that the fit puts in doubt.
func (w *regionWorker) fit(ctx context.Context, r *replicate) (best softmax.Maximum, err error) {
	cells := len(w.Counts)
	w.setMargins(w.logits)
	limit := float64(certainMargin)
	for {
		w.active = w.active[:0]
		for cell, margin := range w.margins {
			if margin < limit {
				w.active = append(w.active, cell)
			}
		}
		if limit *= 2; len(w.active) >= min(cells, 6*w.parameters) || limit > endless {
			break
		}
	}
	for fitted := 0; fitted < len(w.active); {
		fitted = len(w.active)
		const passes = 25
		r.testCost += 5*w.screenCost(cells) + passes*(1500+3*w.screenCost(fitted)+determinantCost(fitted, w.Dimension, w.Classes))
		regression := softmax.Regression{Table: w.activeTable(), Penalty: w.penalty, Start: w.chain.weights, Tolerance: regionTolerance}
		if best, err = w.solver.Maximise(ctx, regression, compute.Options{Executor: compute.Serial}); err != nil {
			return best, err
		}
		w.setLogits(w.bestLogits, best.Weights, w.columns)
		w.setMargins(w.bestLogits)
		for _, cell := range w.active {
			w.margins[cell] = certainMargin
		}
		for cell, margin := range w.margins {
			if margin < certainMargin {
				w.active = append(w.active, cell)
			}
		}
	}
	return best, nil
}

func (w *regionWorker) activeTable() softmax.Table {
	n := len(w.active)
	w.table = vec.Resized(w.table, (w.Dimension+w.Classes)*n)
	var columns [][]float64
	for _, from := range []vec.Matrix{w.columns, vec.Dense(w.labels, w.Classes, len(w.Counts))} {
		for i := range from.Rows {
			column, all := w.table[len(columns)*n:][:n], from.Row(i)
			for at, cell := range w.active {
				column[at] = all[cell]
			}
			columns = append(columns, column)
		}
	}
	return softmax.Table{Columns: columns[:w.Dimension], Masses: columns[w.Dimension:]}
}
