package adaptive

import (
	"math"
	"math/bits"
	"slices"
)

const (
	// sampleSize is the most values of a column that are kept. Until it has had that
	// many the column is young, and takes every new fit of its shape.
	sampleSize = 128
	// A settled column is counted and observed in one round in watchEvery, or in one in
	// watchWideEvery if rows are wide. Both are powers of 2.
	watchEvery     = 8
	watchWideEvery = 32
	// A value is odd if its score is past farScore, is within nearStep of the one before,
	// or is past asideScore on the same side as that. When odd values lead the others by
	// oddLead, the units have changed.
	farScore   = 4.5
	nearStep   = 0.1
	asideScore = 1.5
	oddLead    = 16
)

// A scale follows one numeric column. Its shape is refitted, on a sample spread
// over the column's life, each time that life doubles. An old column keeps its
// shape unless the fit is very different, so that weights keep their meaning.
type scale struct {
	Shape shape
	// Settled is set for an old column that varies, unless its latest values were odd.
	Settled bool
	// Values counts those other than 0 since the last change of units.
	Zeros, Values int64
	// Sample holds values other than 0, one in 2^Thinnings of those observed.
	Sample    []float64
	Observed  int64
	Thinnings uint8
	// Kinds is the number of different values in the sample, if all are whole numbers.
	Kinds uint8
	// Jumpy is set if successive values were seldom near each other in youth. Only
	// then can a run of odd values not be the column's own slow movement.
	Jumpy bool
	// Odd is the lead of the odd values, and Last the latest value observed.
	Odd  int8
	Last float64
	// Sentinel is left out of all of the above.
	Sentinel sentinel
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

// observe learns a value that stands for count of them.
func (s *scale) observe(value float64, count int64) rescaling {
	if s.Sentinel.is(value) {
		return sameScale
	}
	if value == 0 {
		// This may be the first value to differ from the others, or make zeros the most.
		s.Zeros += count
		if s.Values > 0 && (s.Shape.Straight.Gain == 0 || s.Thinnings == 0 && s.Zeros == s.Values+1) {
			s.Shape = s.fit()
		}
		return sameScale
	}
	s.Values += count
	if s.Thinnings > 0 && s.Shape.Straight.Gain == 0 && value != s.Last {
		// A column that was long constant is scaled on the values that it now takes.
		*s = scale{Sample: append(s.Sample[:0], s.Last, value), Values: 2, Observed: 2, Last: value, Sentinel: s.Sentinel}
		s.Shape = s.fit()
		return newUnits
	}
	if s.watch(value) {
		*s = scale{Sample: append(s.Sample[:0], value), Values: 1, Observed: 1, Last: value, Sentinel: s.Sentinel}
		return newUnits
	}
	if s.Observed++; s.Observed&(1<<s.Thinnings-1) != 0 {
		return sameScale
	}
	s.Sample = append(s.Sample, value)
	size := uint(len(s.Sample))
	if bits.OnesCount(size) == 1 && s.findSentinel() {
		s.Shape, s.Kinds = s.fit(), s.wholeKinds()
		return newMeaning
	}
	if s.Thinnings == 0 && (bits.OnesCount(size) == 1 || s.Shape.Straight.Gain == 0 && value != s.Sample[0]) {
		s.Shape, s.Kinds = s.fit(), s.wholeKinds()
	}
	if size < sampleSize {
		return sameScale
	}
	change := sameScale
	if s.Thinnings == 0 {
		s.Jumpy = s.jumpy()
	} else if fitted := s.fit(); s.outgrown(&fitted) {
		s.Shape, s.Kinds, change = fitted, s.wholeKinds(), newMeaning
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
	s.Last, s.Settled = value, s.Thinnings > 0 && s.Odd < 2 && s.Shape.Straight.Gain != 0
	return s.Odd >= oddLead
}

// jumpy reports whether under a quarter of the sample's steps are small.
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

func (s *scale) fit() shape { return fitShape(s.Sample, float64(s.Zeros)/float64(s.Values)) }

// wholeKinds counts the different values, or returns 0 unless all are whole.
func (s *scale) wholeKinds() uint8 {
	if slices.ContainsFunc(s.Sample, func(value float64) bool { return value != math.Trunc(value) }) {
		return 0
	}
	return uint8(len(slices.Compact(slices.Sorted(slices.Values(s.Sample)))) + int(min(s.Zeros, 1)))
}

// mayBeLevels reports whether a column's values are worth trying as levels: if they
// could be ids or, for a prominent column, if they are just a few whole numbers.
func (s *scale) mayBeLevels(prominent bool) bool {
	return prominent && s.Kinds > 2 || s.Kinds > sampleSize/4
}
