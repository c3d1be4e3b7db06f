package bayes

import (
	"math"

	"github.com/regretd/regretd/compute/internal/vec"
)

// A small probability is decided by the posterior's tail, where a population has
// few points. Its absolute error is small, but if its class occurs the loss
// takes its relative error.
const (
	// A probability under smallBelow is refined unless its relative standard error is
	// under wantedRelative, as judged from at least leastSupport points.
	smallBelow, wantedRelative, leastSupport = 0.05, 0.02, 40
	// unseenPoints is the standard error, in effective points, allowed for mass that no point has met.
	unseenPoints = 0.5
	// tailShare is the part of a round's allowance that refining may take besides.
	tailShare = 0.5
	// worstEvidence is the relative error of the population's own evidence past which a ratio is not worth its cost.
	worstEvidence = 0.12
	// Guesses raise round t's probabilities by at most guessShare/(t + guessDelay)
	// in all, so over T rounds they cost under guessShare · ln T in loss.
	guessShare, guessDelay = 0.01, 100
)

// refineTails replaces the small probabilities that the population gives poorly:
// by a ratio of evidences where that is better, or else by a cautious guess.
func (p *posterior) refineTails(ws *workspace, row []float64, f *forecast) {
	var small []int
	for class, c := range f.classes {
		if c.probability < smallBelow && (!c.resolved || c.deviation > wantedRelative*c.probability) {
			small = append(small, class)
		}
	}
	points := f.population.widenedFor(ws, row)
	var guesses []float64
	for _, class := range small {
		c := &f.classes[class]
		own := c.deviation
		c.deviation = max(own, unseenPoints/points.effective)
		value, relative := p.evidenceRatio(ws, points, row, class, tailShare*allowance(p.tolerance, p.Rounds)/float64(len(small)))
		consistent, share := math.Abs(value-c.probability) <= maxDeviations*c.deviation, relative.deviation()
		switch {
		case consistent && share*value < c.deviation && (!c.resolved || share*c.probability < own):
			c.probability, c.deviation, c.resolved, c.relative = value, max(own, share*value), true, relative
		case !c.resolved:
			if guesses == nil {
				guesses = points.gaussianTails(ws, row)
			}
			most := min(guessShare, p.tolerance) / float64((p.Rounds+guessDelay)*(len(f.classes)-1))
			c.probability = max(c.probability, min(guesses[class], most))
			f.guessed += c.probability - c.mean.value
		}
	}
}

// evidenceRatio estimates a class's probability as the evidence of the history
// with that outcome added, over the evidence without it. It also returns the
// relative error, which is infinite if the budget bought no estimate.
func (p *posterior) evidenceRatio(ws *workspace, points *population, row []float64, class int, budget float64) (value float64, relative noise) {
	budget -= laplaceCost(&p.history.Model)
	if budget >= firstModeSize*drawCost(&p.history.Model) && points.evidenceNoise().deviation() <= worstEvidence {
		outcome := make([]float64, p.history.Classes)
		outcome[class] = 1
		if sample := points.drawFromMode(ws, p.history.withRound(round{row, outcome, 1}), budget); sample != nil {
			return math.Exp(sample.logEvidence - points.logEvidence), sample.evidenceRatioNoise(points)
		}
	}
	return 0, noise{Variance: math.Inf(1)}
}

// gaussianTails guesses each class's probability as E min(1, eᶻ), where z is
// normal with the mean and variance of the points' log probabilities. That is
// right once the posterior is near Gaussian, and before then usually too large,
// which is the safe side for the regret bound.
func (p *population) gaussianTails(ws *workspace, row []float64) []float64 {
	lanes := p.lanes()
	sums := make([]struct{ first, second [replicates]float64 }, p.Classes)
	p.eachLogits(ws, row, func(scratch *arena, replicate, first int, logits vec.Matrix) {
		powers, tops, totals, weights := scratch.take(len(logits.Data)), scratch.take(lanes), scratch.take(lanes), p.weights[first:]
		copy(powers, logits.Data)
		exponentiate(powers, tops, totals)
		vec.AddLog(tops, 1, totals)
		for class := range sums {
			logs := logits.Row(class)
			vec.Sub(logs, logs, tops)
			sums[class].first[replicate] += vec.Dot(logs, weights)
			vec.Mul(logs, logs, logs)
			sums[class].second[replicate] += vec.Dot(logs, weights)
		}
	})
	guesses := make([]float64, p.Classes)
	for class := range sums {
		centre := vec.Sum(sums[class].first[:])
		spread := math.Sqrt(max(vec.Sum(sums[class].second[:])-centre*centre, leastProbability))
		toZero := -centre / spread
		guesses[class] = math.Erfc(toZero/math.Sqrt2) / 2
		// Past this many deviations the second term's factors leave the range of floating point.
		const farTail = 30
		if beyond := spread - toZero; beyond < farTail {
			guesses[class] += math.Exp(centre+spread*spread/2) * math.Erfc(beyond/math.Sqrt2) / 2
		} else {
			guesses[class] += math.Exp(-toZero*toZero/2) / (beyond * math.Sqrt(2*math.Pi))
		}
	}
	return guesses
}
