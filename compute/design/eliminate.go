package design

import (
	"context"
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/regretd/regretd/compute"
)

const (
	// MaxEntries limits distinct rows × rank in Reduce, and so its memory.
	MaxEntries = 2_000_000
	// MaxOperations limits the steps of Reduce, to under a second. A dense table
	// takes about rows × columns × rank, and categories far fewer.
	MaxOperations = 80_000_000
	// ColumnsAllowance multiplies both limits for IndependentColumns, which keeps
	// less in memory and serves longer tables.
	ColumnsAllowance = 4

	// uncertainty is the relative doubt in a number that is not whole. Two such
	// numbers are equal when they agree to 1e-13.
	uncertainty = 5e-14
	// fractionCost is the price of a step in fractions, in ordinary steps.
	fractionCost = 500
	// cancellation is the smallest share of its terms that a twofold result may
	// be and still have the relative error trustedDigits.
	cancellation, trustedDigits = 1e-17, 1e-13
	// smallestPivot keeps reciprocals and their products finite.
	smallestPivot = 1e-200
	// largestCoordinate is the size above which a row displaces one in the basis.
	largestCoordinate = 2
)

var errImprecise = errors.New("twofold arithmetic lost too many digits")

// An elimination is Gauss-Jordan elimination by columns. With B the square
// block of basis rows and kept columns, it holds the kept columns times B⁻¹.
type elimination[T number[T]] struct {
	ctx  context.Context
	rows [][]float64
	// stepCost is the price of one step, and spent is their sum.
	stepCost, spent int
	// allowance multiplies the limits.
	allowance int
	// trusted is the smallest share of its terms that a pivot may be.
	trusted float64

	basis, kept []int
	// snapped lists the columns that are dependent, but not exactly so.
	snapped []int
	// columns holds a coordinate of every row, and below them a column of B⁻¹.
	columns [][]T
	// doubts holds the uncertainty of each kept column, nil for a whole one.
	doubts [][]float64
}

func newElimination[T number[T]](ctx context.Context, rows [][]float64, allowance int) *elimination[T] {
	e := &elimination[T]{ctx: ctx, rows: rows, allowance: allowance, stepCost: 1, trusted: cancellation}
	if _, exact := any(e).(*elimination[fraction]); exact {
		e.stepCost, e.trusted = fractionCost, 0
	}
	return e
}

// run takes the columns from the left, and keeps those that add to the rank.
func (e *elimination[T]) run() error {
	cells, width := len(e.rows), len(e.rows[0])
	var column []T
	for index := 0; index < width && len(e.kept) < cells; index++ {
		if cells*(len(e.kept)+1) > e.allowance*MaxEntries {
			return compute.Limitf("%d rows of rank above %d pass the limit of %d for rows × rank; use fewer terms or rows", cells, len(e.kept), e.allowance*MaxEntries)
		}
		if column == nil {
			column = make([]T, cells+min(cells, width))
		}
		if err := e.charge(cells); err != nil {
			return err
		}
		doubt := e.load(column, index)
		for k, row := range e.basis {
			if err := e.clear(column, e.columns[k], row); err != nil {
				return err
			}
		}
		row, err := e.choosePivot(column, doubt, index)
		if err != nil {
			return err
		}
		if row < 0 {
			continue
		}
		e.basis, e.kept = append(e.basis, row), append(e.kept, index)
		e.columns, e.doubts = append(e.columns, column), append(e.doubts, doubt)
		if err := e.pivot(len(e.basis)-1, row); err != nil {
			return err
		}
		column = nil
	}
	return nil
}

// load fills column with a column of the rows, scaled to about 1, and returns
// the uncertainty of its entries.
func (e *elimination[T]) load(column []T, index int) (doubt []float64) {
	var zero T
	largest := 0.0
	for _, row := range e.rows {
		largest = max(largest, math.Abs(row[index]))
	}
	clear(column)
	if largest == 0 {
		return nil
	}
	fractional, exponent := math.Frexp(largest)
	shift := int(math.Ceil((math.Log2(fractional)+float64(exponent))*math.Ln2/math.Ln10 - 1e-9))
	for i, row := range e.rows {
		if row[index] == 0 {
			continue
		}
		d := readDecimal(row[index])
		column[i] = zero.from(decimal{d.mantissa, d.exponent - shift})
		if !isWhole(row[index]) {
			if doubt == nil {
				doubt = make([]float64, len(e.rows))
			}
			doubt[i] = uncertainty * size(column[i])
		}
	}
	column[len(e.rows)+len(e.kept)] = zero.from(decimal{1, 0})
	return doubt
}

func size[T number[T]](x T) float64 { return math.Abs(x.approximate().High) }

func (e *elimination[T]) charge(steps int) error {
	if e.spent += steps * e.stepCost; e.spent <= e.allowance*MaxOperations {
		return e.ctx.Err()
	}
	if e.stepCost == fractionCost {
		return compute.Limitf("the columns are too nearly dependent to tell apart in a table of this size; centre large values, such as timestamps, or drop a column")
	}
	return compute.Limitf("finding the rank of %d rows and %d columns passes the limit of %d operations; use fewer terms or rows", len(e.rows), len(e.rows[0]), e.allowance*MaxOperations)
}

// clear zeroes target at row with a multiple of source, which is 1 there.
func (e *elimination[T]) clear(target, source []T, row int) error {
	if target[row].isZero() {
		return nil
	}
	target[row].subtract(target, source)
	return e.charge(len(source))
}

// pivot makes row the k-th of the basis.
func (e *elimination[T]) pivot(k, row int) error {
	e.basis[k] = row
	e.columns[k][row].reciprocal().scale(e.columns[k])
	for other, column := range e.columns {
		if other == k {
			continue
		}
		if err := e.clear(column, e.columns[k], row); err != nil {
			return err
		}
	}
	return nil
}

// choosePivot returns the row where residual is largest among those where it
// is beyond doubt, or −1 if the column depends on the kept ones.
func (e *elimination[T]) choosePivot(residual []T, doubt []float64, index int) (int, error) {
	// The column's combination of the kept ones carries their doubts to each row.
	cells, terms := len(e.rows), 1.0
	carried := make([]float64, cells)
	copy(carried, doubt)
	for k, doubts := range e.doubts {
		weight := size(residual[cells+k])
		if terms += weight; doubts != nil && weight > 0 {
			floats.AddScaled(carried, weight, doubts)
		}
	}
	best, largest, inexact := -1, -1.0, false
	for i, x := range residual[:cells] {
		if x.isZero() || size(x) <= largest {
			continue
		}
		bound := carried[i]
		for k, row := range e.basis {
			if carried[row] > 0 {
				bound += carried[row] * size(e.columns[k][i])
			}
		}
		if bound > 0 && size(x) <= bound {
			inexact = true
			continue
		}
		best, largest = i, size(x)
	}
	switch {
	case best < 0 && inexact:
		e.snapped = append(e.snapped, index)
	case best >= 0 && largest < e.trusted*terms:
		return 0, errImprecise
	case best >= 0 && !(largest > smallestPivot*terms):
		return 0, errSpread()
	}
	return best, nil
}

// condition exchanges rows into the basis until no coordinate is large. Each
// exchange at least doubles the basis's volume.
func (e *elimination[T]) condition() error {
	for {
		bestColumn, bestRow, largest := -1, -1, largestCoordinate*(1+1e-9)
		for k, column := range e.columns {
			for i, x := range column[:len(e.rows)] {
				if s := size(x); s > largest {
					bestColumn, bestRow, largest = k, i, s
				}
			}
		}
		if bestRow < 0 {
			return nil
		}
		if err := e.pivot(bestColumn, bestRow); err != nil {
			return err
		}
	}
}

// IndependentColumns returns the indices of the columns that do not depend on
// those to their left, by the package's rule. Their number is the rank. The
// rows must be finite and of one length.
func IndependentColumns(ctx context.Context, rows [][]float64) ([]int, error) {
	if len(rows) == 0 {
		return nil, nil
	}
	quick := newElimination[shadowed](ctx, rows, ColumnsAllowance)
	if err := quick.run(); !errors.Is(err, errImprecise) {
		return quick.kept, err
	}
	exact := newElimination[fraction](ctx, rows, ColumnsAllowance)
	err := exact.run()
	return exact.kept, err
}
