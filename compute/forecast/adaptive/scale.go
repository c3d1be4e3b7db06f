package adaptive

import (
	"math"
	"math/bits"
	"slices"
)

const (
	// sampleSize is how many values fix a column's scale for good.
	sampleSize = 1024
	// constantRun is how many equal values are kept while a column has not varied,
	// so that one that starts to vary late is still scaled on its real values.
	constantRun = 32
	// leastSpread keeps the reciprocal of a spread finite.
	leastSpread = 1e-307
	// furthest is the most standard deviations that a value counts for.
	furthest = 100
)

// A scale standardises one numeric column on the values learned so far. It is
// refitted whenever their number doubles, and then frozen so that the weights
// keep their meaning.
type scale struct {
	// Centre is half the mean and Gain the reciprocal of half the standard
	// deviation: the difference of two halved floats cannot overflow. Gain is 0
	// until the column varies.
	Centre, Gain float64
	Sample       []float64
	Frozen       bool
}

// apply returns the standard score s of a value, drawn in as s/√(1+|s|/3) so
// that long tails do not dominate.
func (s *scale) apply(value float64) float64 {
	score := (value/2 - s.Centre) * s.Gain
	size := math.Abs(score)
	if size > furthest {
		score, size = math.Copysign(furthest, score), furthest
	}
	return score / math.Sqrt(1+size*squash)
}

// observe learns a value and reports whether the scale changed.
func (s *scale) observe(value float64) bool {
	half := value / 2
	constant := s.Gain == 0 && (len(s.Sample) == 0 || half == s.Sample[0])
	if constant && len(s.Sample) >= constantRun {
		return false
	}
	s.Sample = append(s.Sample, half)
	if constant || s.Gain != 0 && bits.OnesCount(uint(len(s.Sample))) != 1 {
		return false
	}
	s.fit()
	if len(s.Sample) == sampleSize {
		s.Sample, s.Frozen = nil, true
	}
	return true
}

// fit sets the centre and gain from the sample, with wild values pulled in to
// twice the width of its middle nine tenths.
func (s *scale) fit() {
	slices.Sort(s.Sample)
	last := len(s.Sample) - 1
	trim := (last + 13) / 20
	low, high := s.Sample[0], s.Sample[last]
	if inLow, inHigh := s.Sample[trim], s.Sample[last-trim]; inLow < inHigh {
		reach := 2 * (inHigh - inLow)
		low, high = max(low, inLow-reach), min(high, inHigh+reach)
	}
	// Moments are taken on [0, 1], where squares neither overflow nor vanish.
	var sum, squares float64
	for _, half := range s.Sample {
		unit := (min(max(half, low), high) - low) / (high - low)
		sum += unit
		squares += unit * unit
	}
	count := float64(len(s.Sample))
	mean := sum / count
	s.Centre = low + mean*(high-low)
	s.Gain = 1 / max(math.Sqrt(squares/count-mean*mean)*(high-low), leastSpread)
}
