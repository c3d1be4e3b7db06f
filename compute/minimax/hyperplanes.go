package minimax

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/regretd/regretd/compute/design"
)

// onSpan is the share of its terms below which a sum is taken to be zero.
const onSpan = 1e-12

// A flatWalk visits the spans of rows, each once: by its first basis in the
// order of the rows.
type flatWalk struct {
	ctx        context.Context
	visit      func(cells []int) error
	zero       float64
	operations int // that may still be done
	// inside lists the rows in the current span.
	inside []int
	// levels holds, for each size of span, the other rows modulo that span.
	levels []quotient
}

type quotient struct {
	cells []int
	rows  []float64
}

// hyperplanes calls visit with the rows on each hyperplane that rows span, in a
// group of two or more dimensions. Past the operations it returns errTooManyFacets.
func hyperplanes(ctx context.Context, g *design.Group, operations int, visit func(cells []int) error) error {
	w := &flatWalk{ctx: ctx, visit: visit, operations: operations, zero: max(onSpan, g.Noise), levels: make([]quotient, g.Dimension())}
	for cell := range g.Cells() {
		w.levels[0].cells, w.levels[0].rows = append(w.levels[0].cells, cell), append(w.levels[0].rows, g.Rows.RawRowView(cell)...)
	}
	return w.extend(0, 0)
}

// extend adds to a span of the given rank each row from the first on.
func (w *flatWalk) extend(rank, first int) error {
	width := len(w.levels) - rank
	if width == 1 {
		return w.visit(w.inside)
	}
	if err := w.ctx.Err(); err != nil {
		return err
	}
	size := len(w.inside)
	for chosen := first; chosen+width-1 <= len(w.levels[rank].cells); chosen++ {
		if w.operations < 0 {
			return errTooManyFacets
		}
		// The rows before the chosen one all stay outside, so it marks the place.
		if w.divide(rank, chosen) {
			if err := w.extend(rank+1, chosen); err != nil {
				return err
			}
		}
		w.inside = w.inside[:size]
	}
	return nil
}

// divide fills the next level with the rows modulo the chosen one, and moves
// those that vanish inside. It reports false if an earlier row vanishes, since
// the span has then been visited.
func (w *flatWalk) divide(rank, chosen int) bool {
	from, to, width := &w.levels[rank], &w.levels[rank+1], len(w.levels)-rank
	to.cells, to.rows = to.cells[:0], to.rows[:0]
	divisor := from.rows[chosen*width : (chosen+1)*width]
	pivot := floats.MaxIdx(divisor)
	if least := floats.MinIdx(divisor); -divisor[least] > divisor[pivot] {
		pivot = least
	}
	for i, cell := range from.cells {
		w.operations -= width + 1
		row := from.rows[i*width : (i+1)*width]
		multiple, outside := row[pivot]/divisor[pivot], false
		for k, x := range row {
			if k == pivot {
				continue
			}
			rest := x - multiple*divisor[k]
			if math.Abs(rest) <= w.zero*math.Abs(x) {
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
			to.rows, w.inside = to.rows[:len(to.rows)-width+1], append(w.inside, cell)
		}
	}
	return true
}
