package adaptive

import (
	"math"
	"math/bits"
	"slices"
)

const (
	// sampleSize is the most values of a column that are kept. Until it has had that
	// many the column is young, and takes every new fit of its scale.
	sampleSize = 128
	// An older column looks at one value in watchEvery, unless the last was odd.
	watchEvery = 7
	// A value is odd if its score is past farScore, or within nearStep of the one
	// before. When odd values lead the others by oddLead, the units have changed.
	farScore   = 4.5
	nearStep   = 0.1
	asideScore = 1.5
	oddLead    = 16

	// leastShare is the least standard deviation as a share of the range. It keeps
	// an unusual value of a nearly constant column from being scaled into an outlier.
	leastShare = 0.12
	// leastSpread keeps the reciprocal of a spread finite.
	leastSpread = 1e-307
)

var (
	linearScores = float64(2.5)
	leastSkew    = float64(1)
)

// An affine map standardises values. Centre is half their mean and Gain the
// reciprocal of half their standard deviation, since the difference of two halved
// floats cannot overflow. Gain is 0 for values that do not vary.
type affine struct{ Centre, Gain float64 }

// score returns a value's distance from the mean in standard deviations, which may
// be infinite.
func (a affine) score(value float64) float64 { return (value/2 - a.Centre) * a.Gain }

// squash leaves moderate scores alone and draws in the rest, to at most 2 more.
func squash(score float64) float64 {
	excess := math.Abs(score) - linearScores
	if excess <= 0 {
		return score
	}
	return math.Copysign(linearScores+2-4/(2+excess), score)
}

// A curve is a transformation under which a column may be nearer to linear.
type curve uint8

const (
	noCurve curve = iota
	logCurve
	logitCurve
)

// A shape gives the two views of a numeric column: its standard score, and that of
// its logarithm or logit.
type shape struct {
	Straight affine
	// Sparse is set if the column is mostly 0. Both views of a 0 are then 0.
	Sparse bool
	Curve  curve
	// Knee is the size below which the logarithm gives way to a straight line.
	Knee   float64
	Curved affine
}

// bend applies the curve.
func (s *shape) bend(value float64) float64 {
	if s.Curve == logitCurve {
		chance := min(max(value, 0), 1)
		return roughLog2((chance + s.Knee) / (1 - chance + s.Knee))
	}
	return math.Copysign(roughLog2(1+math.Abs(value)/s.Knee), value)
}

// roughLog2 is within 0.001 of log₂ x for a normal x > 0, and is finite at infinity.
func roughLog2(x float64) float64 {
	const mantissa = 1<<52 - 1
	word := math.Float64bits(x)
	part := float64(int64(word&mantissa)) / (mantissa + 1)
	return float64(int64(word>>52)-1023) + part + part*(1-part)*(0.4228-0.1563*part)
}

// score returns the standard score of the view that spreads the values best.
func (s *shape) score(value float64) float64 {
	if s.Curve != noCurve {
		return s.Curved.score(s.bend(value))
	}
	return s.Straight.score(value)
}

// A scale follows one numeric column. Its shape is refitted, on a sample spread
// over the column's life, each time that life doubles. An old column keeps its
// shape unless the fit is very different, so that weights keep their meaning.
type scale struct {
	Shape shape
	// Wait is how many values other than 0 pass before the next is observed.
	Wait int32
	// Values counts those other than 0 since the last change of units.
	Zeros, Values int64
	// Sample holds values other than 0, one in 2^Thinnings of those observed.
	Sample    []float64
	Observed  int64
	Thinnings uint8
	// Whole is set if the values are whole numbers of more than two kinds.
	Whole bool
	// Jumpy is set if successive values were seldom near each other in youth. Only
	// then can a run of odd values not be the column's own slow movement.
	Jumpy bool
	Odd   int8
	Last  float64
}

// A rescaling is what observing a value did to a scale.
type rescaling uint8

const (
	sameScale rescaling = iota
	// newUnits restarts the scale, after which the weights should suit it again.
	newUnits
	// newMeaning replaces it with one that the weights do not suit.
	newMeaning
)

// observeZero learns a 0, which may be the first value to differ from the others.
func (s *scale) observeZero() {
	if s.Zeros++; s.Values > 0 && s.Shape.Straight.Gain == 0 {
		s.Shape = s.fit()
	}
}

// observe learns a value other than 0.
func (s *scale) observe(value float64) rescaling {
	if s.Thinnings > 0 && s.Shape.Straight.Gain == 0 && value != s.Last {
		*s = scale{Sample: append(s.Sample[:0], s.Last, value), Values: 2, Observed: 2, Last: value}
		s.Shape = s.fit()
		return newUnits
	}
	if s.watch(value) {
		*s = scale{Sample: append(s.Sample[:0], value), Values: 1, Observed: 1, Last: value}
		return newUnits
	}
	if s.Observed++; s.Observed&(1<<s.Thinnings-1) != 0 {
		return sameScale
	}
	s.Sample = append(s.Sample, value)
	count := uint(len(s.Sample))
	if s.Thinnings == 0 && (bits.OnesCount(count) == 1 || s.Shape.Straight.Gain == 0 && value != s.Sample[0]) {
		s.Shape, s.Whole = s.fit(), wholeNumbers(s.Sample, s.Zeros > 0)
	}
	if count < sampleSize {
		return sameScale
	}
	change := sameScale
	if s.Thinnings == 0 {
		s.Jumpy = s.jumpy()
	} else if fitted := s.fit(); s.outgrown(&fitted) {
		s.Shape, s.Whole, change = fitted, wholeNumbers(s.Sample, s.Zeros > 0), newMeaning
	}
	for i := range sampleSize / 2 {
		s.Sample[i] = s.Sample[2*i+1]
	}
	s.Sample, s.Thinnings = s.Sample[:sampleSize/2], s.Thinnings+1
	return change
}

// watch reports whether the column's units have changed.
func (s *scale) watch(value float64) bool {
	if s.Jumpy && value != s.Last {
		score, last := s.Shape.score(value), s.Shape.score(s.Last)
		if math.Abs(score) > farScore || math.Abs(score-last) < nearStep || min(score, last) > asideScore || max(score, last) < -asideScore {
			s.Odd++
		} else {
			s.Odd = max(s.Odd-2, 0)
		}
	}
	if s.Last = value; s.Thinnings > 0 && s.Odd == 0 && s.Shape.Straight.Gain != 0 {
		s.Wait = watchEvery - 1
	}
	return s.Odd >= oddLead
}

func (s *scale) jumpy() bool {
	near, steps, last := 0, 0, s.Shape.score(s.Sample[0])
	for _, value := range s.Sample[1:] {
		score := s.Shape.score(value)
		if score != last {
			if steps++; math.Abs(score-last) < nearStep {
				near++
			}
		}
		last = score
	}
	return 4*near < steps
}

// outgrown reports whether a new fit is too far from the shape for it to be kept.
func (s *scale) outgrown(fitted *shape) bool {
	old, fresh := s.Shape.Straight, fitted.Straight
	if fresh.Gain == 0 {
		return false
	}
	if s.Shape.Curve == fitted.Curve && fitted.Curve != noCurve {
		middle := s.Shape.score(2 * fresh.Centre)
		return math.Abs(middle-fitted.score(2*fresh.Centre)) > 2
	}
	ratio := fresh.Gain / old.Gain
	return !(ratio > 0.25 && ratio < 4) || math.Abs(old.score(2*fresh.Centre)) > 2.5
}

func wholeNumbers(values []float64, zero bool) bool {
	first, second, several := values[0], values[0], false
	if zero {
		second = 0
	}
	for _, value := range values {
		switch {
		case value != math.Trunc(value):
			return false
		case second == first:
			second = value
		case value != first && value != second:
			several = true
		}
	}
	return several
}

// fit returns the shape that suits the sample.
func (s *scale) fit() shape {
	var buffer, bent [2 * sampleSize]float64
	fitted, values := shape{Sparse: s.Zeros > s.Values}, append(buffer[:0], s.Sample...)
	if !fitted.Sparse {
		values = extended(values, len(values)+int((s.Zeros*int64(len(values))+s.Values-1)/s.Values))
	}
	straight, skew := standardise(values)
	if fitted.Straight = straight; fitted.Sparse {
		size := math.Abs(straight.Centre)
		if straight.Gain > 0 {
			size = math.Hypot(size, 1/straight.Gain)
		}
		fitted.Straight = affine{Gain: 1 / max(size, leastSpread)}
	}
	if len(s.Sample) < 8 || straight.Gain == 0 {
		return fitted
	}
	low, high, least, inside := values[0], values[0], math.Inf(1), 0
	for _, value := range values {
		if low, high = min(low, value), max(high, value); value != 0 {
			least = min(least, math.Abs(value))
		}
		if value > 0 && value < 1 {
			inside++
		}
	}
	switch skewed := math.Abs(skew) > leastSkew; {
	case low >= 0 && high <= 1 && 4*inside > 3*len(values) && (skewed || low < 0.1 && high > 0.9):
		fitted.Curve, fitted.Knee = logitCurve, 1e-9
		if inside < len(values) {
			fitted.Knee = max(min(least, 0.01)/2, fitted.Knee)
		}
	case fitted.Sparse || skewed && (skew > 0) == (high > -low):
		fitted.Curve, fitted.Knee = logCurve, max(least/2, leastSpread)
		if low < 0 && high > 0 {
			fitted.Knee = max(0.2/straight.Gain, leastSpread)
		}
	default:
		return fitted
	}
	for i, value := range values {
		bent[i] = fitted.bend(value)
	}
	curved, left := standardise(bent[:len(values)])
	if fitted.Curved = curved; fitted.Curve == logCurve && !fitted.Sparse && math.Abs(left) > 0.8*math.Abs(skew) {
		fitted.Curve = noCurve
	}
	return fitted
}

// standardise returns the map that gives some values mean 0 and variance 1, and
// their skewness. Wild values are first pulled in, to three times the width of the
// middle of a few.
func standardise(values []float64) (_ affine, skew float64) {
	const few = 16
	var buffer [few]float64
	sorted := buffer[:min(few, len(values))]
	for i := range sorted {
		sorted[i] = values[i*len(values)/len(sorted)] / 2
	}
	slices.Sort(sorted)
	low, high := sorted[0], sorted[0]
	for _, value := range values {
		if value/2 < low {
			low = value / 2
		} else if value/2 > high {
			high = value / 2
		}
	}
	if low == high {
		return affine{Centre: low}, 0
	}
	if inLow, inHigh := sorted[1], sorted[len(sorted)-2]; len(sorted) > 6 && inLow < inHigh {
		reach := 3 * (inHigh - inLow)
		low, high = max(low, inLow-reach), min(high, inHigh+reach)
	}
	// Moments are taken on [0, 1], where powers neither overflow nor vanish.
	width := max(high-low, leastSpread)
	var sum, squares, cubes float64
	for _, value := range values {
		unit := (value/2 - low) / width
		if unit < 0 {
			unit = 0
		} else if unit > 1 {
			unit = 1
		}
		sum, squares, cubes = sum+unit, squares+unit*unit, cubes+unit*unit*unit
	}
	count := float64(len(values))
	mean := sum / count
	deviation := math.Sqrt(max(squares/count-mean*mean, 1e-12))
	skew = (cubes/count - 3*mean*squares/count + 2*mean*mean*mean) / (deviation * deviation * deviation)
	return affine{low + mean*width, 1 / max(max(deviation, leastShare)*width, leastSpread)}, skew
}
