package design

import (
	"context"
	"errors"
	"iter"
	"slices"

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
	// at returns a row's coordinate k, from the memory of the elimination.
	at func(row, k int) twofold.Number
	// doubts holds that of each coordinate, row after row.
	doubts []float64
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
	var zero T
	rank, vectors := len(e.pivots), e.vectors
	f := &frame{
		at:     func(row, k int) twofold.Number { return vectors[k][row].approximate() },
		doubts: make([]float64, len(e.rows)*rank), basis: e.pivots, kept: e.kept, snappedColumns: e.snapped,
	}
	for _, column := range e.vectors {
		for _, x := range column[len(e.rows):] {
			f.slack = max(f.slack, e.trusted*trustedDigits*size(x))
		}
	}
	doubts := newPropagation(e)
	fractionsAffordable := e.spent < MaxOperations/fractionCost
	sizes := make([]float64, rank)
	for i := range e.rows {
		for k, vector := range vectors {
			sizes[k] = size(vector[i])
		}
		largest, snapped := slices.Max(sizes), false
		doubts.apply(f.doubts[i*rank:][:rank], sizes, i)
		for k, magnitude := range sizes {
			switch {
			case vectors[k][i].isZero():
			case magnitude < f.doubts[i*rank+k] && magnitude < largest:
				vectors[k][i], snapped = zero, true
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

	before []float64
}

func newPropagation[T number[T]](e *elimination[T]) *propagation {
	rank := len(e.pivots)
	p := &propagation{basis: make([][]float64, rank), inBasis: make([]bool, len(e.rows))}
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

// apply adds to dst the doubts of row i, whose coordinates have the given sizes. A basis row has none.
func (p *propagation) apply(dst, sizes []float64, i int) {
	if len(p.columns) == 0 || p.inBasis[i] {
		return
	}
	for j, doubts := range p.columns {
		p.before[j] = doubts[i]
	}
	for k, size := range sizes {
		if size != 0 {
			floats.AddScaled(p.before, size, p.basis[k])
		}
	}
	for j, doubt := range p.before {
		if doubt != 0 {
			floats.AddScaled(dst, doubt, p.inverse[j])
		}
	}
}

// entries yields the given coordinates of the given rows, row after row, and counts them from 0.
func (f *frame) entries(rows, columns []int) iter.Seq2[int, coordinate] {
	return func(yield func(int, coordinate) bool) {
		for i, row := range rows {
			for j, k := range columns {
				if !yield(i*len(columns)+j, coordinate{f.at(row, k), f.doubts[row*len(f.basis)+k]}) {
					return
				}
			}
		}
	}
}
