package sampled

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat/distuv"
)

const (
	// inversionMean is the largest mean that is drawn by walking up from zero.
	inversionMean = 40
	// normalVariance is where a rounded normal is within 1e-6 of a binomial in total variation.
	normalVariance = 1e11
)

// multinomial replaces probabilities by the counts of that many rounds drawn from them.
func multinomial(random *rand.Rand, rounds float64, probabilities, tails []float64) {
	// Summing the tails, rather than subtracting from 1, keeps the small ones.
	tail := 0.0
	for class := len(probabilities) - 1; class >= 0; class-- {
		tails[class], tail = tail, tail+probabilities[class]
	}
	for class, probability := range probabilities {
		switch tail := tails[class]; {
		case rounds == 0 || probability == 0:
			probabilities[class] = 0
		case probability <= tail:
			probabilities[class] = binomial(random, rounds, probability/(probability+tail))
			rounds -= probabilities[class]
		default:
			later := binomial(random, rounds, tail/(probability+tail))
			probabilities[class], rounds = rounds-later, later
		}
	}
}

// binomial counts the successes among any number of trials.
//
// The trials are uniform numbers that succeed below chance. It draws the one
// whose rank is the mean, which settles all those on one side of it (Devroye
// 1986, X.4.3) and leaves a mean of about the square root.
func binomial(random *rand.Rand, trials, chance float64) float64 {
	mean := trials * chance
	switch {
	case mean == 0:
		return 0
	case chance > 0.5:
		return trials - binomial(random, trials, 1-chance)
	case trials == 1:
		if random.Float64() < chance {
			return 1
		}
		return 0
	case mean <= inversionMean:
		successes, odds := 0.0, chance/(1-chance)
		mass := math.Exp(trials * math.Log1p(-chance))
		for left := random.Float64() - mass; left > 0 && mass > 0 && successes < trials; left -= mass {
			mass *= odds * (trials - successes) / (successes + 1)
			successes++
		}
		return successes
	case mean*(1-chance) > normalVariance:
		return math.Round(mean + math.Sqrt(mean*(1-chance))*random.NormFloat64())
	}
	rank := math.Round(mean)
	drawn := distuv.Beta{Alpha: rank, Beta: trials + 1 - rank, Src: random}.Rand()
	if drawn <= chance {
		return rank + binomial(random, trials-rank, (chance-drawn)/(1-drawn))
	}
	return rank - 1 - binomial(random, rank-1, (drawn-chance)/drawn)
}
