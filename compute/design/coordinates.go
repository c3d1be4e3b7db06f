package design

import (
	"context"
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/internal/twofold"
)

const (
	// MaxSpread is the widest [Group.Spread] for a method that squares the rows
	// in floating point.
	MaxSpread = 1e100
	// smallestCoordinate is the least that Rows holds to full precision.
	smallestCoordinate = 1e-305
)

func errSpread() error {
	return compute.Limitf("the features mix scales too far apart for floating point; round the smallest values to 0, or take logarithms")
}

// A coordinate is an entry of a row written in a basis of rows.
type coordinate struct {
	twofold.Number
	// doubt is how far the uncertainty of the features could move it.
	doubt float64
}

// A frame holds rows written in a basis chosen among them.
type frame struct {
	rows [][]coordinate
	// basis and kept list the rows and columns of the features that span them.
	basis, kept []int
	// slack bounds the error that the elimination left in a coordinate.
	slack float64
	// snappedColumns lists the columns that were read as dependent.
	snappedColumns []int
	// snappedRows counts the rows that were read as lying in a smaller span.
	snappedRows int
}

func newFrame(ctx context.Context, rows [][]float64) (*frame, error) {
	f, err := frameBy(quickElimination(ctx, rows, limitsOfReduce(len(rows))))
	if errors.Is(err, errImprecise) {
		return frameBy(exactElimination(ctx, rows, limitsOfReduce(0)))
	}
	return f, err
}

func frameBy[T number[T]](e *elimination[T]) (*frame, error) {
	if err := e.run(); err != nil {
		return nil, err
	}
	if err := e.condition(); err != nil {
		return nil, err
	}
	rank := len(e.pivots)
	f := &frame{rows: make([][]coordinate, len(e.rows)), basis: e.pivots, kept: e.kept, snappedColumns: e.snapped}
	entries := make([]coordinate, len(e.rows)*rank)
	for _, column := range e.vectors {
		for _, x := range column[len(e.rows):] {
			f.slack = max(f.slack, e.trusted*trustedDigits*size(x))
		}
	}
	doubts := newPropagation(e)
	fractionsAffordable := e.spent < MaxOperations/fractionCost
	for i := range f.rows {
		row := entries[i*rank : (i+1)*rank]
		f.rows[i] = row
		largest := 0.0
		for k := range row {
			row[k].Number = e.vectors[k][i].approximate()
			largest = max(largest, math.Abs(row[k].High))
		}
		doubts.apply(row, i)
		snapped := false
		for k, x := range row {
			switch magnitude := math.Abs(x.High); {
			case e.vectors[k][i].isZero():
			case magnitude < x.doubt && magnitude < largest:
				row[k].Number, snapped = twofold.Number{}, true
			case magnitude < e.trusted && (fractionsAffordable || magnitude == 0):
				return nil, errImprecise
			case !(magnitude >= smallestCoordinate):
				return nil, errSpread()
			}
		}
		if largest == 0 {
			// The row lies in dropped columns alone, below the doubt of the others.
			return nil, errSpread()
		}
		if snapped {
			f.snappedRows++
		}
		if err := e.ctx.Err(); err != nil {
			return nil, err
		}
	}
	return f, nil
}

// A propagation carries the uncertainty of the features to the coordinates
// c = a B⁻¹ of a row a. To first order,
//
//	|δc| ≤ (|δa| + |c| |δB|) |B⁻¹|.
//
// It keeps only the columns that have any uncertainty.
type propagation struct {
	columns [][]float64 // |δa| of every row, by column
	basis   [][]float64 // |δB|, by row
	inverse [][]float64 // |B⁻¹|, by row
	inBasis []bool

	before, after []float64
}

func newPropagation[T number[T]](e *elimination[T]) *propagation {
	rank := len(e.pivots)
	p := &propagation{basis: make([][]float64, rank), inBasis: make([]bool, len(e.rows)), after: make([]float64, rank)}
	for j, doubts := range e.doubts {
		if doubts == nil {
			continue
		}
		inverse := make([]float64, rank)
		for k, row := range e.pivots {
			inverse[k] = size(e.vectors[k][len(e.rows)+j])
			p.basis[k] = append(p.basis[k], doubts[row])
			p.inBasis[row] = true
		}
		p.columns, p.inverse = append(p.columns, doubts), append(p.inverse, inverse)
	}
	p.before = make([]float64, len(p.columns))
	return p
}

// apply sets the doubts of row, the i-th. A basis row has none.
func (p *propagation) apply(row []coordinate, i int) {
	if len(p.columns) == 0 || p.inBasis[i] {
		return
	}
	for j, doubts := range p.columns {
		p.before[j] = doubts[i]
	}
	for k, x := range row {
		if x.High != 0 {
			floats.AddScaled(p.before, math.Abs(x.High), p.basis[k])
		}
	}
	clear(p.after)
	for j, doubt := range p.before {
		if doubt != 0 {
			floats.AddScaled(p.after, doubt, p.inverse[j])
		}
	}
	for k, doubt := range p.after {
		row[k].doubt = doubt
	}
}

// entries returns the given coordinates of the given rows, row after row.
func (f *frame) entries(rows, columns []int) []coordinate {
	if len(rows) == len(f.rows) {
		return f.rows[0][:len(rows)*len(columns)] // All the rows lie end to end already.
	}
	entries := make([]coordinate, 0, len(rows)*len(columns))
	for _, row := range rows {
		for _, column := range columns {
			entries = append(entries, f.rows[row][column])
		}
	}
	return entries
}
