package exact

import (
	"math"

	"github.com/regretd/regretd/compute"
)

const (
	// expansionRounds is where the expansion of the Bernoulli sum reaches full precision.
	expansionRounds = 1000
	// recurrenceClasses is where the series becomes quicker than the recurrence.
	recurrenceClasses = 256
	// negligible is the log of a share that cannot change a sum.
	negligible = -46
)

// Multinomial returns the minimax regret of one cell: the log of
//
//	C(classes) = Σ_n rounds! / Π n_k! · Π (n_k / rounds)^n_k
//
// over the ways n to share the rounds among the classes. It takes a few
// microseconds at any size. The error is a few ulp, so it passes 1e-9 only for
// values above a million.
func Multinomial(rounds int64, classes int) compute.Estimate {
	if rounds <= 0 || classes < 2 {
		return compute.Estimate{Converged: true}
	}
	var value float64
	if classes <= recurrenceClasses {
		value = multinomialRecurrence(float64(rounds), classes)
	} else {
		value = multinomialSeries(float64(rounds), float64(classes))
	}
	return compute.Estimate{Value: value, Error: epsilon * (4*value + 2*float64(min(classes, recurrenceClasses)) + 16), Converged: true}
}

// bernoulliSum returns C(2), which is 1 + Q(rounds) for Ramanujan's Q function.
func bernoulliSum(rounds float64) float64 {
	if rounds >= expansionRounds {
		x := 1 / rounds
		return math.Sqrt(math.Pi*rounds/2)*(1+x*(1.0/12+x*(1.0/288-x*139/51840))) + 2.0/3 - x*(4.0/135-x*(8.0/2835+x*16/8505))
	}
	sum := 1.0
	for k := min(rounds, math.Floor(10*math.Sqrt(rounds))) - 1; k >= 0; k-- {
		sum = 1 + sum*(rounds-k)/rounds
	}
	return sum
}

// multinomialRecurrence uses C(k+1) = C(k) + C(k−1) · rounds / (k−1), of Kontkanen and Myllymäki.
func multinomialRecurrence(rounds float64, classes int) float64 {
	const rescale = 500
	previous, current, exponent := 1.0, bernoulliSum(rounds), 0
	for k := 2; k < classes; k++ {
		previous, current = current, current+previous*rounds/float64(k-1)
		if current > 1<<rescale {
			previous, current, exponent = previous/(1<<rescale), current/(1<<rescale), exponent+rescale
		}
	}
	return math.Log(current) + float64(exponent)*math.Ln2
}

// multinomialSeries sums C(classes) = Σ_k C(classes−2+k, k) · rounds! / ((rounds−k)! roundsᵏ)
// outwards from its peak. The terms form a smooth bell, so taking every
// stride-th one is exact to rounding while a deviation spans three strides.
func multinomialSeries(rounds, classes float64) float64 {
	others := classes - 2
	logTerm := func(k float64) float64 { return logSplits(others, k) + logDistinct(rounds, k) }
	peak := min(rounds, math.Ceil(2*rounds/(1+math.Sqrt(1+4*rounds/others))))
	deviation := 1 / math.Sqrt(1/(rounds-peak+1)+others/(peak*(others+peak)))
	stride := max(1, math.Floor(deviation/3))

	top, sum := logTerm(peak), 1.0
	for _, step := range []float64{stride, -stride} {
		for k, logShare := peak+step, 0.0; k >= 0 && k <= rounds && logShare > negligible; k += step {
			logShare = logTerm(k) - top
			sum += math.Exp(logShare)
		}
	}
	return top + math.Log(sum*stride)
}
