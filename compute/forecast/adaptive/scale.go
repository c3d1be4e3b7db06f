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
	// leastShare is the least standard deviation as a share of the range. It keeps
	// a rare flag from being scaled up into an outlier.
	leastShare = 0.15
	// leastSpread keeps the reciprocal of a spread finite.
	leastSpread = 1e-307
)

// A scale standardises one numeric column on the values learned so far. It is
// refitted whenever their number doubles, and then frozen so that the weights
// keep their meaning.
type scale struct {
	// Centre is half the mean and Gain the reciprocal of half the standard
	// deviation: the difference of two halved floats cannot overflow. Gain is 0
	// until the column varies.
	Centre, Gain float64
	// Sample holds the halved values, and is nil again once the scale is frozen.
	Sample []float64
}

// score returns a value's distance from the mean in standard deviations, which
// may be infinite.
func (s *scale) score(value float64) float64 { return (value/2 - s.Centre) * s.Gain }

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
		s.Sample = nil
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
	s.Gain = 1 / max(max(math.Sqrt(squares/count-mean*mean), leastShare)*(high-low), leastSpread)
}
