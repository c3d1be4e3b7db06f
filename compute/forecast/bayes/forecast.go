package bayes

import (
	"math"
	"slices"

	"github.com/regretd/regretd/compute/internal/vec"
)

const (
	// deviationsInTolerance keeps the error of 10,000 forecasts within the
	// tolerance even if each has the largest standard error allowed.
	deviationsInTolerance = 6
	// calmShare is the share of that standard error under which half the points would do.
	calmShare = 0.45
	// gridBias bounds, for each parameter, what is lost by keeping points on a grid of finite reach.
	gridBias = 5e-6
	// leastProbability keeps every loss finite.
	leastProbability = 1e-300
)

// An answer is what is known of a forecast beside its probabilities.
type answer struct {
	// deviations holds the standard error of each probability, and bias bounds their other errors.
	deviations []float64
	bias       float64
	// population made the forecast, and calm says that a smaller one would have done.
	population *population
	calm       bool
}

// A mean is a population's estimate of one class's probability.
type mean struct {
	value, deviation float64
	// support is the effective number of points that contribute.
	support float64
}

// forecast sets the probability of each class for a row. What it leaves behind
// does not depend on the row.
func (p *posterior) forecast(team *crew, row, probabilities []float64) answer {
	p.settle(team)
	if known := row[:min(len(row), p.history.Dimension)]; vec.Dot(known, known) == 0 {
		// Nothing learned bears on the row, and the prior is symmetric.
		vec.Fill(probabilities, 1/float64(len(probabilities)))
		return answer{population: p.population}
	}

	result := answer{deviations: make([]float64, len(probabilities)), bias: gridBias * float64(p.history.Parameters())}
	if p.Lost {
		result.bias = 1
	}
	wanted := p.tolerance / deviationsInTolerance
	var means []mean
	for next := p.population; next != nil && team.err == nil; next = p.doubled(team, next) {
		result.population, means = next, next.covering(team, row).means(team, row)
		for class, mean := range means {
			probabilities[class], result.deviations[class] = mean.value, mean.deviation
		}
		if slices.Max(result.deviations) <= wanted {
			break
		}
	}
	if team.err != nil {
		return result
	}
	result.calm = slices.Max(result.deviations) <= calmShare*wanted

	p.refineRare(team, row, means, probabilities, &result)
	for class, probability := range probabilities {
		probabilities[class] = max(probability, leastProbability)
	}
	vec.Scale(probabilities, 1/vec.Sum(probabilities), probabilities)
	if len(probabilities) == 2 {
		result.deviations = []float64{slices.Max(result.deviations)} // the two errors are one
	}
	return result
}

// means returns the weighted mean of the points' forecasts for a row.
func (p *population) means(team *crew, row []float64) []mean {
	sums := make([]struct{ first, second [replicates]float64 }, p.Classes)
	p.play(team, row, func(replicate, _ int, block blockForecast) {
		for class := range sums {
			terms := block.probability(class)
			vec.Mul(terms, terms, block.weights)
			sums[class].first[replicate] += vec.Sum(terms)
			sums[class].second[replicate] += vec.Dot(terms, terms)
		}
	})
	means, shares := make([]mean, p.Classes), p.replicateWeights()
	for class := range sums {
		terms := sums[class].first[:]
		value := vec.Sum(terms)
		vec.Axpy(terms, -value, shares[:])
		means[class] = mean{value: value, deviation: deviationOfSum(terms)}
		if squares := vec.Sum(sums[class].second[:]); squares > 0 {
			means[class].support = value * value / squares
		}
	}
	return means
}

// deviationOfSum returns the standard error of a sum over the replicates, given
// how far each one's term is from what the sum predicts for it.
func deviationOfSum(residuals []float64) float64 {
	return math.Sqrt(vec.Dot(residuals, residuals) * replicates / (replicates - 1))
}
