package bayes

import (
	"math"
	"slices"

	"github.com/regretd/regretd/compute/internal/vec"
)

// A small probability is decided by the posterior's tail, where a population has
// few points. Its absolute error is small, but if its class occurs the loss
// takes its relative error.
const (
	// A probability under rareBelow is resolved if its relative standard error is
	// under wantedRelative, as judged from at least leastSupport points.
	rareBelow, wantedRelative, leastSupport = 0.05, 0.03, 40
	// unseenPoints is the standard error, in effective points, allowed for mass that no point has met.
	unseenPoints = 0.5
	// An evidence starts from evidenceSize points, and is refitted and doubled up to evidenceDraws times.
	evidenceSize, evidenceDraws = 1024, 4
	// leastEvidenceSupport is the effective size under which an evidence is not believed.
	leastEvidenceSupport = 100
	// hedgeShare sets the most that a class is raised by when its probability is
	// only guessed. Over T rounds that costs about hedgeShare · ln T in loss.
	hedgeShare = 0.01
)

// refineRare replaces the probabilities that the population has not resolved.
func (p *posterior) refineRare(team *crew, row []float64, means []mean, probabilities []float64, result *answer) {
	var rare []int
	for class, mean := range means {
		if mean.value < rareBelow && (mean.support < leastSupport || mean.deviation > wantedRelative*mean.value) {
			rare = append(rare, class)
		}
	}
	points := result.population.covering(team, row)
	var guesses []float64
	for _, class := range rare {
		mean := means[class]
		deviation := max(mean.deviation, unseenPoints/points.effective)
		value, relative := p.evidenceRatio(team, points, row, class, allowance(p.tolerance, p.Rounds)/float64(len(rare)))
		consistent := math.Abs(value-mean.value) <= deviationsInTolerance*deviation
		switch {
		case consistent && relative*value < deviation && (mean.support < leastSupport || relative*mean.value < mean.deviation):
			probabilities[class], deviation = value, max(mean.deviation, relative*value)
		case mean.support < leastSupport:
			if guesses == nil {
				guesses = points.gaussianTails(team, row)
			}
			hedge := min(hedgeShare, p.tolerance) / float64((p.Rounds+earlyRounds)*(len(means)-1))
			probabilities[class] = max(mean.value, min(guesses[class], hedge))
			result.bias += probabilities[class] - mean.value
		}
		result.deviations[class] = deviation
	}
}

// evidenceRatio estimates a class's probability as the evidence of the history
// with that outcome added, over the evidence without it. It also returns the
// relative standard error, which is +Inf if the budget bought no sound estimate.
func (p *posterior) evidenceRatio(team *crew, points *population, row []float64, class int, budget float64) (value, relative float64) {
	relative = math.Inf(1)
	cost := drawCost(&p.history.Model)
	if points.Proposal == nil || 2*evidenceSize*cost > budget {
		return 0, relative
	}
	supposed := p.history.supposing(row, class)
	q, found := supposed.laplace(points.mean(team))
	sample := points
	for draw := 0; found && draw < evidenceDraws && relative > wantedRelative && team.err == nil; draw++ {
		size := evidenceSize << draw
		if budget -= float64(size) * cost; budget < 0 {
			break
		}
		if draw > 0 {
			q = fitProposal(team, supposed, sample)
		}
		if sample = sample.draw(team, supposed, q, size); sample.effective >= leastEvidenceSupport {
			value, relative = math.Exp(sample.logEvidence-points.logEvidence), sample.evidenceDeviation()
		}
	}
	return value, math.Hypot(relative, points.evidenceDeviation())
}

// evidenceDeviation returns the relative standard error of an importance sample's evidence.
func (p *population) evidenceDeviation() float64 {
	residuals := p.replicateWeights()
	for i := range residuals {
		residuals[i] -= 1.0 / replicates
	}
	return deviationOfSum(residuals[:])
}

// laplace returns the Gaussian that matches the posterior at its mode, found by
// Newton's method from a point that it overwrites. It reports whether it got there.
func (h *history) laplace(point []float64) (proposal, bool) {
	const (
		maxSteps = 40
		// closeEnough is the squared distance to the mode, in deviations, at which to stop.
		closeEnough = 0.02
	)
	// Every length is tried at once. The short ones are for walls that the curvature does not yet show.
	lengths := []float64{2, 1, 0.5, 0.25, 0.1, 0.03, 1e-2, 1e-3, 1e-4, 1e-6, 1e-8, 1e-10}
	size, density := len(point), h.density()
	gradient, framed, step := make([]float64, size), make([]float64, size), make([]float64, size)
	trials, logs := make([]float64, size*len(lengths)), make([]float64, len(lengths))
	for range maxSteps {
		density.evaluate(point, nil, gradient)
		frame := newRoot(h.curvature(point), size)
		vec.MatMul(vec.Dense(framed, 1, size), vec.Dense(gradient, 1, size), frame.inverse)
		if vec.Dot(framed, framed) <= closeEnough {
			return proposal{Centre: point, Factor: frame.inverse.Data, LogVolume: -frame.logVolume}, true
		}
		vec.MatMul(vec.Dense(step, size, 1), frame.inverse, vec.Dense(framed, size, 1))
		broadcast(trials, point)
		vec.MatMulAdd(vec.Dense(trials, size, len(lengths)), vec.Dense(step, size, 1), vec.Dense(lengths, 1, len(lengths)))
		density.evaluate(trials, logs, nil)
		best := slices.Index(logs, slices.Max(logs))
		if best < 0 {
			break
		}
		vec.Axpy(point, lengths[best], step)
	}
	return proposal{}, false
}

// gaussianTails guesses each class's probability as E min(1, eᶻ), where z is
// normal with the mean and variance of the points' log probabilities. That is
// right once the posterior is near Gaussian, and before then usually too large,
// which is the safe side for the regret bound.
func (p *population) gaussianTails(team *crew, row []float64) []float64 {
	sums := make([]struct{ first, second [replicates]float64 }, p.Classes)
	p.play(team, row, func(replicate, _ int, block blockForecast) {
		for class := range sums {
			logs := block.logProbability(class)
			sums[class].first[replicate] += vec.Dot(logs, block.weights)
			vec.Mul(logs, logs, logs)
			sums[class].second[replicate] += vec.Dot(logs, block.weights)
		}
	})
	guesses := make([]float64, p.Classes)
	for class := range sums {
		centre := vec.Sum(sums[class].first[:])
		spread := math.Sqrt(max(vec.Sum(sums[class].second[:])-centre*centre, leastProbability))
		wall := -centre / spread
		guesses[class] = math.Erfc(wall/math.Sqrt2) / 2
		// Past this many deviations the second term's factors leave the range of floating point.
		const farTail = 30
		if beyond := spread - wall; beyond < farTail {
			guesses[class] += math.Exp(centre+spread*spread/2) * math.Erfc(beyond/math.Sqrt2) / 2
		} else {
			guesses[class] += math.Exp(-wall*wall/2) / (beyond * math.Sqrt(2*math.Pi))
		}
	}
	return guesses
}
