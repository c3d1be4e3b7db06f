package selection

import (
	"math"
	"slices"

	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/online"
	"github.com/regretd/regretd/compute/softmax"
)

// The prior gives the same variance to every weight but the intercept's, so the
// features are first put on one scale. Each term adds about the same variance to
// the logits, whatever its units, its origin or the names of its levels.
// Features run over the labelled rows and then the rows to forecast, and only
// the labelled ones set their scale.

const (
	// The numbers that the features of all main effects, and of the higher terms
	// in use at once, may hold.
	maxMainCells, maxHigherCells = 24 << 20, 8 << 20
	// idleCells is how many may be held before those out of use are dropped.
	idleCells = 1 << 20
	// negligible is the share of a feature's size below which what is left of it
	// is rounding.
	negligible = 1e-13
	// higherScale shrinks the prior of interactions and squares, which tend to be
	// smaller than main effects.
	higherScale = 0.7
)

// buildMain builds the features of a main effect, and corrects its width.
func (s *space) buildMain(t *term) error {
	entered, features, err := s.frame.Features(t.Term)
	if err != nil {
		return err
	}
	switch {
	case entered[0].Kind == online.Numeric:
		// With missing=category a second feature marks the gaps.
		var gaps, missing []float64
		if len(features) > 1 {
			gaps, missing = features[1], slices.Clone(features[1])
		}
		t.continuous = takesThreeValues(features[0][:s.frame.Rows], gaps)
		if gaps != nil {
			s.project(gaps, s.intercept)
			s.normalise(features[1:])
		}
		scaled := false
		if s.frame.Intercept {
			if scaled, err = s.scaleByBulk(entered[0].Name, features[0], missing); err != nil {
				return err
			}
		}
		if !scaled {
			s.project(features[0], slices.Concat(s.intercept, features[1:]))
			s.normalise(features[:1])
		}
	case s.frame.Intercept:
		features = contrasts(features)
		for _, feature := range features {
			s.project(feature, s.intercept)
		}
		s.normalise(features)
	}
	t.features = slices.DeleteFunc(features, s.isZero)
	t.width = len(t.features)
	return nil
}

// takesThreeValues reports whether more than two values occur outside the gaps.
func takesThreeValues(values, gaps []float64) bool {
	var seen []float64
	for i, value := range values {
		if (gaps == nil || gaps[i] == 0) && !slices.Contains(seen, value) {
			if seen = append(seen, value); len(seen) > 2 {
				return true
			}
		}
	}
	return false
}

// contrasts turns the indicators of a category's levels into Helmert's
// orthonormal contrasts, in place. A prior that is alike in every direction on
// these is alike for every level.
func contrasts(indicators [][]float64) [][]float64 {
	earlier := indicators[0] // the sum of the levels so far
	for j, level := range indicators[1:] {
		count := float64(j + 1)
		scale := 1 / math.Sqrt(count*(count+1))
		for i, indicator := range level {
			level[i], earlier[i] = scale*(count*indicator-earlier[i]), earlier[i]+indicator
		}
	}
	return indicators[1:]
}

// buildHigher builds the features of a higher term.
func (s *space) buildHigher(t *term) (err error) {
	a, b := t.parents[0], t.parents[1]
	switch {
	case t.product && s.frame.Intercept && a.width*b.width > 0 && (a != b || a.continuous):
		// Products of centred features span what the plain products do, given their parents.
		left, right := a.features, b.features
		if a == b {
			left, right = left[:1], right[:1]
		}
		for _, first := range left {
			for _, second := range right {
				product := s.newFeature()
				vec.Mul(product, first, second)
				s.project(product, s.intercept)
				t.features = append(t.features, product)
			}
		}
		if a == b {
			s.normalise(t.features)
		}
	default:
		// Other terms change with their columns' origins, so they start from plain products.
		s.spare = nil // the frame brings its own memory
		if _, t.features, err = s.frame.Features(t.Term); err != nil {
			return err
		}
		var axes [][]float64
		for _, column := range s.columns(model{}.with(t.parents...)) {
			axis := slices.Clone(column)
			s.project(axis, axes)
			axes = append(axes, axis)
		}
		for _, feature := range t.features {
			s.project(feature, axes)
		}
		s.normalise(t.features)
	}
	for _, feature := range t.features {
		vec.Scale(feature, higherScale, feature)
		s.higherCells += len(feature)
	}
	t.width = len(t.features)
	return nil
}

// build makes sure that the higher terms of a model have their features. To
// make room it drops those of other terms, so no fit may be running.
func (s *space) build(needed model) error {
	if s.higherCells > idleCells {
		for _, t := range s.byKey {
			if !t.isMain() && t.features != nil && !needed.has(t) {
				s.higherCells -= t.width * len(t.features[0])
				s.spare, t.features = append(s.spare, t.features...), nil
			}
		}
	}
	for _, t := range needed {
		if !t.isMain() && t.features == nil && t.width > 0 {
			if err := s.buildHigher(t); err != nil {
				return err
			}
		}
	}
	return nil
}

// newFeature returns the memory for a feature, with any contents.
func (s *space) newFeature() (feature []float64) {
	last := len(s.spare) - 1
	if last < 0 {
		return make([]float64, s.frame.Rows+s.frame.Unlabelled)
	}
	feature, s.spare = s.spare[last], s.spare[:last]
	return feature
}

// meanProduct returns the mean of a·b over the rounds.
func (s *space) meanProduct(a, b []float64) (sum float64) {
	var weighted [512]float64
	for start := 0; start < len(s.rounds); start += len(weighted) {
		part := weighted[:min(len(weighted), len(s.rounds)-start)]
		vec.Mul(part, s.rounds[start:], a[start:])
		sum += vec.Dot(part, b[start:])
	}
	return sum / s.total
}

// isZero reports whether a feature is 0 on every labelled row.
func (s *space) isZero(feature []float64) bool {
	return !slices.ContainsFunc(feature[:len(s.rounds)], func(value float64) bool { return value != 0 })
}

// project takes from a feature its part along each of some orthogonal others, twice
// over to remove the rounding of the first time. If only rounding is left, it becomes 0.
func (s *space) project(feature []float64, others [][]float64) {
	before := s.meanProduct(feature, feature)
	if before > 1e200 || before < 1e-200 { // its square is out of range
		if largest := max(slices.Max(feature[:len(s.rounds)]), -slices.Min(feature[:len(s.rounds)])); largest > 1e-300 {
			vec.Scale(feature, 1/largest, feature)
			before = s.meanProduct(feature, feature)
		}
	}
	for _, other := range slices.Concat(others, others) {
		if size := s.meanProduct(other, other); size > 0 {
			vec.Axpy(feature, -s.meanProduct(feature, other)/size, other)
		}
	}
	if s.meanProduct(feature, feature) <= negligible*negligible*before {
		clear(feature)
	}
}

// normalise scales some features alike, so that their mean squares add up to 1.
func (s *space) normalise(features [][]float64) {
	var sum float64
	for _, feature := range features {
		sum += s.meanProduct(feature, feature)
	}
	for _, feature := range features {
		if sum > 0 {
			vec.Scale(feature, 1/math.Sqrt(sum), feature)
		}
	}
}

// columns returns the intercept and the features of a model that has been built.
func (s *space) columns(m model) [][]float64 {
	columns := slices.Clone(s.intercept)
	for _, t := range m {
		columns = append(columns, t.features...)
	}
	return columns
}

// labelled returns the labelled rows of a model that has been built.
func (s *space) labelled(m model) softmax.Table {
	return softmax.Table{Columns: rowsOf(s.columns(m), 0, s.frame.Rows), Masses: s.frame.Masses}
}

// rowsOf returns the part of each column from start up to end.
func rowsOf(columns [][]float64, start, end int) [][]float64 {
	parts := make([][]float64, len(columns))
	for j, column := range columns {
		parts[j] = column[start:end]
	}
	return parts
}
