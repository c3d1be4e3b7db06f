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
	f, err := frameBy(newElimination[shadowed](ctx, rows, 1))
	if errors.Is(err, errImprecise) {
		return frameBy(newElimination[fraction](ctx, rows, 1))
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
	rank := len(e.basis)
	f := &frame{rows: make([][]coordinate, len(e.rows)), basis: e.basis, kept: e.kept, snappedColumns: e.snapped}
	entries := make([]coordinate, len(e.rows)*rank)
	for _, column := range e.columns {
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
			row[k].Number = e.columns[k][i].approximate()
			largest = max(largest, math.Abs(row[k].High))
		}
		doubts.apply(row, i)
		snapped := false
		for k, x := range row {
			switch magnitude := math.Abs(x.High); {
			case e.columns[k][i].isZero():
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
	rank := len(e.basis)
	p := &propagation{basis: make([][]float64, rank), inBasis: make([]bool, len(e.rows)), after: make([]float64, rank)}
	for j, doubts := range e.doubts {
		if doubts == nil {
			continue
		}
		inverse := make([]float64, rank)
		for k, row := range e.basis {
			inverse[k] = size(e.columns[k][len(e.rows)+j])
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

// A block is the rows and coordinates of one independent group.
type block struct{ rows, columns []int }

// blocks splits the frame where it can: two basis rows belong together when
// some row needs both.
func (f *frame) blocks() []block {
	parent := make([]int, len(f.rows[0]))
	for k := range parent {
		parent[k] = k
	}
	root := func(k int) int {
		for parent[k] != k {
			k, parent[k] = parent[k], parent[parent[k]]
		}
		return k
	}
	first := make([]int, len(f.rows))
	for i, row := range f.rows {
		first[i] = -1
		for k, x := range row {
			switch {
			case x.High == 0:
			case first[i] < 0:
				first[i] = k
			default:
				parent[root(k)] = root(first[i])
			}
		}
	}
	var blocks []block
	place := make([]int, len(parent)) // of each root in blocks, from 1
	for i, k := range first {
		if place[root(k)] == 0 {
			blocks = append(blocks, block{})
			place[root(k)] = len(blocks)
		}
		b := &blocks[place[root(k)]-1]
		b.rows = append(b.rows, i)
	}
	for k := range parent {
		b := &blocks[place[root(k)]-1]
		b.columns = append(b.columns, k)
	}
	return blocks
}
