package bayes

import (
	"math"

	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/online"
)

// negligible is the prior deviation of a logit below which part of a row is dropped.
const negligible = 1e-9

// A span is an orthonormal basis of the rows learned. The prior is the same in
// every such basis, so all that is new in a row, unseen features included, is
// one more coordinate whose weights are independent of the past.
type span struct {
	// Columns counts the features learned, and is the length of each direction.
	Columns int
	Basis   [][]float64
}

// project returns the coordinates of scale × features, or none for a zero row.
// If part of the row is outside the span, its length is one more coordinate,
// and outside holds its entries in the columns learned.
func (s *span) project(features []online.Feature, scale float64) (row, outside []float64) {
	outside = make([]float64, s.Columns)
	unseen := 0.0
	for _, feature := range features {
		if value := scale * feature.Value; int(feature.Index) < s.Columns {
			outside[feature.Index] = value
		} else {
			unseen += value * value
		}
	}
	if vec.Dot(outside, outside)+unseen <= negligible*negligible {
		return nil, nil
	}

	// The second pass removes the rounding of the first. If it takes away most
	// of what was left, that was all rounding (Kahan and Parlett's rule).
	row = make([]float64, len(s.Basis), len(s.Basis)+1)
	var left [2]float64
	for pass := range left {
		vec.Orthogonalise(outside, s.Basis, row)
		left[pass] = vec.Dot(outside, outside)
	}
	if left[1] < left[0]/4 || len(s.Basis) == s.Columns {
		clear(outside)
		left[1] = 0
	}
	if length := math.Sqrt(left[1] + unseen); length > negligible {
		return append(row, length), outside
	}
	if len(row) == 0 {
		return nil, nil
	}
	return row, nil
}

// learn takes in a row's new columns, and the direction that project found outside the span.
func (s *span) learn(features []online.Feature, scale float64, outside []float64) {
	known := s.Columns
	s.Columns = max(known, int(features[len(features)-1].Index)+1)
	for i, direction := range s.Basis {
		s.Basis[i] = append(direction, make([]float64, s.Columns-known)...)
	}
	if outside == nil {
		return
	}
	direction := make([]float64, s.Columns)
	copy(direction, outside)
	for _, feature := range features {
		if int(feature.Index) >= known {
			direction[feature.Index] = scale * feature.Value
		}
	}
	vec.Scale(direction, 1/math.Sqrt(vec.Dot(direction, direction)), direction)
	s.Basis = append(s.Basis, direction)
}
