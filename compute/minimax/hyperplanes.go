package minimax

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/regretd/regretd/compute/design"
)

// onSpan is the share of its terms below which a sum is taken to be zero.
const onSpan = 1e-12

// A spanSearch is a depth-first search of the subspaces that rows span. It
// reaches each one once, by its first basis in the order of the rows.
//
// It keeps every other row modulo the current span, so a step down costs one
// pass over those. A linalg.Elimination for each span took three times as long.
type spanSearch struct {
	ctx        context.Context
	visit      func(cells []int) error
	zero       float64 // the share of an entry below which its remainder is 0
	operations int     // that may still be done
	// inside lists the rows in the current span.
	inside []int
	// levels holds, for each size of span, the other rows modulo that span.
	levels []quotient
}

// A quotient is the rows of some cells modulo a span, with as many fewer columns as its rank.
type quotient struct {
	cells []int
	rows  []float64
}

// hyperplanes calls visit with the rows on each hyperplane that rows span, in a
// group of two or more dimensions. Past the operations it returns errTooManyFacets.
func hyperplanes(ctx context.Context, g *design.Group, operations int, visit func(cells []int) error) error {
	s := &spanSearch{ctx: ctx, visit: visit, operations: operations, zero: max(onSpan, g.Noise), levels: make([]quotient, g.Dimension())}
	for cell := range g.Cells() {
		s.levels[0].cells, s.levels[0].rows = append(s.levels[0].cells, cell), append(s.levels[0].rows, g.Rows.RawRowView(cell)...)
	}
	return s.extend(0, 0)
}

// extend adds to a span of the given rank each row from the first on.
func (s *spanSearch) extend(rank, first int) error {
	width := len(s.levels) - rank
	if width == 1 {
		return s.visit(s.inside)
	}
	if err := s.ctx.Err(); err != nil {
		return err
	}
	size := len(s.inside)
	for chosen := first; chosen+width-1 <= len(s.levels[rank].cells); chosen++ {
		if s.operations < 0 {
			return errTooManyFacets
		}
		// The rows before the chosen one all stay outside, so it marks the place.
		if s.divide(rank, chosen) {
			if err := s.extend(rank+1, chosen); err != nil {
				return err
			}
		}
		s.inside = s.inside[:size]
	}
	return nil
}

// divide fills the next level with the rows modulo the chosen one, and moves
// those that vanish inside. It reports false if an earlier row vanishes, since
// the span has then been visited.
func (s *spanSearch) divide(rank, chosen int) bool {
	from, to, width := &s.levels[rank], &s.levels[rank+1], len(s.levels)-rank
	to.cells, to.rows = to.cells[:0], to.rows[:0]
	divisor := from.rows[chosen*width : (chosen+1)*width]
	pivot := floats.MaxIdx(divisor)
	if least := floats.MinIdx(divisor); -divisor[least] > divisor[pivot] {
		pivot = least
	}
	for i, cell := range from.cells {
		s.operations -= width + 1
		row := from.rows[i*width : (i+1)*width]
		multiple, outside := row[pivot]/divisor[pivot], false
		for k, x := range row {
			if k == pivot {
				continue
			}
			rest := x - multiple*divisor[k]
			if math.Abs(rest) <= s.zero*math.Abs(x) {
				rest = 0
			}
			to.rows, outside = append(to.rows, rest), outside || rest != 0
		}
		switch {
		case outside:
			to.cells = append(to.cells, cell)
		case i < chosen:
			return false
		default:
			to.rows, s.inside = to.rows[:len(to.rows)-width+1], append(s.inside, cell)
		}
	}
	return true
}
