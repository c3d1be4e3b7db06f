package bayes

import (
	"math"

	"github.com/regretd/regretd/compute/internal/vec"
)

// A small probability is decided by the posterior's tail, where a population has
// few points. Its absolute error is small, but if its class occurs the loss
// takes its relative error.
const (
	// A probability under rareBelow is resolved if its relative standard error is
	// under wantedRelative, as judged from at least leastSupport points.
	rareBelow, wantedRelative, leastSupport = 0.05, 0.02, 40
	// unseenPoints is the standard error, in effective points, allowed for mass that no point has met.
	unseenPoints = 0.5
	// An evidence starts from evidenceSize points, and is refitted, and doubled once it is sound, up to evidenceDraws times.
	evidenceSize, evidenceDraws = 1024, 8
	// leastEvidenceSupport is the effective size under which an evidence is not believed.
	leastEvidenceSupport = 100
	// rareShare is the part of a round's allowance that evidences may take besides.
	rareShare = 0.5
	// worstEvidence is the relative error of the population's own evidence past which a ratio is not worth its cost.
	worstEvidence = 0.12
	// Guesses raise round t's probabilities by at most hedgeShare/(t + hedgeDelay)
	// in all, so over T rounds they cost under hedgeShare · ln T in loss.
	hedgeShare, hedgeDelay = 0.01, 100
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
		value, relative := p.evidenceRatio(team, points, row, class, rareShare*allowance(p.tolerance, p.Rounds)/float64(len(rare)))
		consistent := math.Abs(value-mean.value) <= deviationsInTolerance*deviation
		switch {
		case consistent && relative*value < deviation && (mean.support < leastSupport || relative*mean.value < mean.deviation):
			probabilities[class], deviation = value, max(mean.deviation, relative*value)
		case mean.support < leastSupport:
			if guesses == nil {
				guesses = points.gaussianTails(team, row)
			}
			hedge := min(hedgeShare, p.tolerance) / float64((p.Rounds+hedgeDelay)*(len(means)-1))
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
	if budget -= laplaceCost(&p.history.Model); budget < evidenceSize*cost || points.evidenceDeviation() > worstEvidence {
		return 0, relative
	}
	supposed := p.history.supposing(row, class)
	q := supposed.laplace()
	sample, size := points, evidenceSize
	for draw := 0; draw < evidenceDraws && relative > wantedRelative && team.err == nil; draw++ {
		if budget -= float64(size) * cost; budget < 0 {
			break
		}
		if draw > 0 {
			sample.flatten()
			q = fitProposal(team, supposed, sample)
		}
		if sample = sample.draw(team, supposed, q, size); sample.effective >= leastEvidenceSupport {
			value, relative = math.Exp(sample.logEvidence-points.logEvidence), sample.evidenceDeviation()
			size *= 2
		}
	}
	return value, math.Hypot(relative, points.evidenceDeviation())
}

// flatten takes roots of the weights until enough points count to fit a proposal
// from. That then lies between the last proposal and the posterior.
func (p *population) flatten() {
	const share, root = 0.1, 0.6
	for p.effective < share*float64(p.size()) {
		vec.Scale(p.LogWeights, root, p.LogWeights)
		p.weigh()
	}
}

// evidenceDeviation returns the relative standard error of the evidence.
func (p *population) evidenceDeviation() float64 {
	residuals := p.replicateWeights()
	for i := range residuals {
		residuals[i] -= 1.0 / replicates
	}
	return math.Hypot(p.Inherited, deviationOfSum(residuals[:]))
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
