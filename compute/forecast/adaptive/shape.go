package adaptive

import (
	"math"
	"slices"
)

const (
	// linearScores is the largest standard score that is left as it is.
	linearScores = 2.5
	// leastSkew is the skewness from which a column is offered a curved view.
	leastSkew = 1
	// leastShare is the least standard deviation as a share of the range. It keeps
	// an unusual value of a nearly constant column from being scaled into an outlier.
	leastShare = 0.12
	// leastSpread keeps the reciprocal of a spread finite.
	leastSpread = 1e-307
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
	switch {
	case score > linearScores:
		return linearScores + 2 - 4/(score+2-linearScores)
	case score < -linearScores:
		return -linearScores - 2 - 4/(score-2+linearScores)
	}
	return score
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

// fitShape returns the shape that suits a column, given a sample of its values other
// than 0 and its number of zeros for each of those.
func fitShape(sample []float64, zeros float64) shape {
	var buffer [2 * sampleSize]float64
	fitted, values := shape{Sparse: zeros > 1}, append(buffer[:0], sample...)
	if !fitted.Sparse {
		values = extended(values, len(values)+int(math.Ceil(zeros*float64(len(values)))))
	}
	straight, skew := standardise(values)
	if fitted.Straight = straight; fitted.Sparse {
		// Uncentred, the scale is the root mean square.
		size := math.Abs(straight.Centre)
		if straight.Gain > 0 {
			size = math.Hypot(size, 1/straight.Gain)
		}
		fitted.Straight = affine{Gain: 1 / max(size, leastSpread)}
	}
	if len(sample) < 8 || straight.Gain == 0 {
		return fitted
	}
	if fitted.chooseCurve(values, skew, 2/straight.Gain); fitted.Curve == noCurve {
		return fitted
	}
	for i, value := range values {
		values[i] = fitted.bend(value)
	}
	curved, skewLeft := standardise(values)
	if fitted.Curved = curved; fitted.Curve == logCurve && !fitted.Sparse && math.Abs(skewLeft) > 0.8*math.Abs(skew) {
		fitted.Curve = noCurve
	}
	return fitted
}

// chooseCurve picks the logit for what look like probabilities, and the logarithm for a
// long tail. A sparse column gets the logarithm to tell its values apart, as its
// straight view mostly says that there is one.
func (s *shape) chooseCurve(values []float64, skew, deviation float64) {
	skewed := math.Abs(skew) > leastSkew
	if !skewed && !s.Sparse && (values[0] < 0 || values[0] > 1) {
		return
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
	switch {
	case low >= 0 && high <= 1 && 4*inside > 3*len(values) && (skewed || low < 0.1 && high > 0.9):
		s.Curve, s.Knee = logitCurve, 1e-9
		if inside < len(values) {
			s.Knee = max(min(least, 0.01)/2, s.Knee)
		}
	case s.Sparse || skewed && (skew > 0) == (high > -low):
		s.Curve, s.Knee = logCurve, max(least/2, leastSpread)
		if low < 0 && high > 0 {
			s.Knee = max(deviation/10, leastSpread)
		}
	}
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
