package adaptive

import "slices"

// A repeated value is a sentinel if it lies sentinelGap times the range of the column's
// other values away from them, and at least sentinelOthers of those differ.
const (
	sentinelGap    = 8
	sentinelOthers = 8
)

// A sentinel is a value that a column uses for "missing", such as −999, or 0 for a year.
// Taken as a number it would set the scale, and hide the differences between the rest.
type sentinel struct {
	Found bool
	Value float64
}

func (s sentinel) is(value float64) bool { return s.Found && value == s.Value }

// findSentinel reports whether it has found the column's first sentinel, which it then
// takes out of the sample and the counts.
func (s *scale) findSentinel() bool {
	if s.Sentinel.Found || len(s.Sample) < sentinelOthers {
		return false
	}
	for _, value := range [...]float64{slices.Min(s.Sample), slices.Max(s.Sample)} {
		if !slices.Contains(s.Sample[slices.Index(s.Sample, value)+1:], value) {
			continue
		}
		if others := slices.DeleteFunc(slices.Clone(s.Sample), sentinel{true, value}.is); standsApart(value, others) {
			s.Sentinel, s.Sample = sentinel{true, value}, append(s.Sample[:0], others...)
			return true
		}
	}
	// A column that is mostly 0 already has a term that tells 0 from the rest.
	if s.Zeros > 1 && s.Zeros <= s.Values && standsApart(0, s.Sample) {
		s.Sentinel, s.Zeros = sentinel{true, 0}, 0
	}
	return s.Sentinel.Found
}

// standsApart reports whether a value is far enough from some others to be a sentinel.
func standsApart(value float64, others []float64) bool {
	if len(others) < sentinelOthers {
		return false
	}
	low, high := slices.Min(others), slices.Max(others)
	return max(low-value, value-high) > sentinelGap*(high-low) &&
		len(slices.Compact(slices.Sorted(slices.Values(others)))) >= sentinelOthers
}
