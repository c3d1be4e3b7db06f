package bayes

import (
	"math"

	"github.com/regretd/regretd/compute/internal/vec"
)

const (
	// tailPower is the moment by which errorBound bounds the tails of an error.
	tailPower = 12
	// tailConstant is the largest value of x^12 · P(|t| > x) for Student's t with
	// replicates − 1 degrees of freedom, rounded up.
	tailConstant = 6500
	// missChance is the chance that a bound fails.
	missChance = 0.05
	// lossDeviations is the standard errors in a 95% bound on the loss. Student's
	// 2.04 covers only 93%, since uneven weights make the replicates' terms skewed.
	lossDeviations = 2.5
)

// A noise is the random error of an estimate that is a sum over the replicates.
// Adding noises replicate by replicate keeps the correlation of estimates that
// were made from the same points.
type noise struct {
	// Residuals holds how far each replicate's term is from what the sum predicts for it.
	Residuals [replicates]float64
	// Variance is that of any further, independent error.
	Variance float64
}

// add adds a multiple of another estimate's noise.
func (n *noise) add(factor float64, other noise) {
	vec.Axpy(n.Residuals[:], factor, other.Residuals[:])
	n.Variance += factor * factor * other.Variance
}

// deviation returns the standard error.
func (n noise) deviation() float64 {
	return math.Sqrt(vec.Dot(n.Residuals[:], n.Residuals[:])*replicates/(replicates-1) + n.Variance)
}

// An errorBound is a 95% bound on the largest error of many estimates, however
// they are correlated. An estimate with standard error s is off by more than e
// with probability at most tailConstant · (s/e)^tailPower, and these add up.
type errorBound struct{ powers, bias float64 }

func (b *errorBound) add(f *forecast) {
	classes := f.classes
	if len(classes) == 2 { // The two errors are one.
		classes = []classForecast{{deviation: max(classes[0].deviation, classes[1].deviation)}}
	}
	for _, c := range classes {
		b.powers += math.Pow(c.deviation, tailPower)
	}
	b.bias = max(b.bias, f.bias+f.guessed)
}

func (b *errorBound) value() float64 {
	return min(math.Pow(tailConstant*b.powers/missChance, 1.0/tailPower)+b.bias, 1)
}

// A lossError follows the distance from the cumulative loss to that of the exact mixture.
type lossError struct {
	// Measured is the part of the distance that is known, with its sign. A
	// surprising outcome is learned far more accurately than it was forecast.
	Measured float64
	// Noise is the random part, and Bound bounds the rest.
	Noise noise
	Bound float64
}

// add takes in the error of a class's log probability, which a round's loss has so
// many times. The population that forecast it had that effective size.
func (e *lossError) add(times float64, c *classForecast, effective float64) {
	if e.Noise.add(times, c.relative); c.resolved {
		return
	}
	// The few points that matter put the truth between these. The lower end is
	// Markov's inequality at worst, and the upper allows for three points unseen.
	spread := 1 / math.Sqrt(max(c.mean.support, 1))
	lowest, highest := max(c.mean.value*math.Exp(-3*spread), leastProbability), c.mean.value*(1+2*spread)+3/effective
	e.Bound += times * max(math.Log(c.probability/lowest), math.Log(highest/c.probability))
}

// value returns a 95% bound on the distance.
func (e *lossError) value() float64 {
	deviation := e.Noise.deviation()
	// The log of an unbiased estimate is low by half its variance. That is capped,
	// since weights scale the deviation and this bias alike.
	return math.Abs(e.Measured) + e.Bound + lossDeviations*deviation + deviation*min(deviation/2, 1)
}
