package design

import (
	"context"
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/regretd/regretd/compute"
)

const (
	// MaxEntries limits distinct rows × rank in Reduce, and so its memory. A long
	// table may have entriesPerRow for each row instead.
	MaxEntries, entriesPerRow = 2_000_000, 65
	// MaxOperations limits the steps of Reduce, to under a second. A dense table takes
	// about rows × columns × rank, and categories far fewer. A long table may take
	// operationsPerRow for each row instead.
	MaxOperations, operationsPerRow = 80_000_000, 20_000
	// entryBytes is the most memory that Reduce holds for one of those entries.
	entryBytes = 48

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

// limits bound an elimination's rows × rank, and its steps.
type limits struct{ entries, operations int }

// limitsOfReduce returns those of Reduce for so many distinct rows.
func limitsOfReduce(rows int) limits {
	return limits{max(MaxEntries, entriesPerRow*rows), max(MaxOperations, operationsPerRow*rows)}
}

// Bytes bounds the memory that [Reduce] and [Penalised] need for features of this shape.
func Bytes(rows, columns int) int64 {
	rows = min(rows, MaxCells)
	return entryBytes * int64(min(rows*min(rows, columns), limitsOfReduce(rows).entries))
}

// An elimination finds the rank of some rows, by putting their columns in an echelon.
// Its pivots are then the basis rows. With B the square block of those rows and the
// kept columns, each vector holds a coordinate of every row, and below them a column of B⁻¹.
type elimination[T number[T]] struct {
	echelon[T]
	ctx   context.Context
	rows  [][]float64
	limit limits
	// stepCost is the price of one step, and spent is their sum.
	stepCost, spent int
	// trusted is the smallest share of its terms that a pivot may be.
	trusted float64

	// kept lists the independent columns, and snapped those that are dependent, but not exactly so.
	kept, snapped []int
	// doubts holds the uncertainty of each kept column, nil for a whole one.
	doubts [][]float64
}

// quickElimination works to 31 digits, and fails with errImprecise if those are too few.
func quickElimination(ctx context.Context, rows [][]float64, limit limits) *elimination[withResidue] {
	return &elimination[withResidue]{ctx: ctx, rows: rows, limit: limit, stepCost: 1, trusted: cancellation}
}

func exactElimination(ctx context.Context, rows [][]float64, limit limits) *elimination[fraction] {
	return &elimination[fraction]{ctx: ctx, rows: rows, limit: limit, stepCost: fractionCost}
}

// run takes the columns from the left, and keeps those that add to the rank.
func (e *elimination[T]) run() error {
	cells, width := len(e.rows), len(e.rows[0])
	var column []T
	for index := 0; index < width && len(e.kept) < cells; index++ {
		if cells*(len(e.kept)+1) > e.limit.entries {
			return compute.Limitf("%d rows of rank above %d pass the limit of %d for rows × rank; use fewer terms or rows", cells, len(e.kept), e.limit.entries)
		}
		if column == nil {
			column = make([]T, cells+min(cells, width))
		}
		if err := e.charge(cells); err != nil {
			return err
		}
		doubt := e.load(column, index)
		if err := e.charge(e.reduce(column)); err != nil {
			return err
		}
		row, err := e.choosePivot(column, doubt, index)
		if err != nil {
			return err
		}
		if row < 0 {
			continue
		}
		e.kept, e.doubts = append(e.kept, index), append(e.doubts, doubt)
		if err := e.charge(e.keep(column, row)); err != nil {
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
	if e.spent += steps * e.stepCost; e.spent <= e.limit.operations {
		return e.ctx.Err()
	}
	if e.stepCost == fractionCost {
		return compute.Limitf("the columns are too nearly dependent to tell apart in a table of this size; centre large values, such as timestamps, or drop a column")
	}
	return compute.Limitf("finding the rank of %d rows and %d columns passes the limit of %d operations; use fewer terms or rows", len(e.rows), len(e.rows[0]), e.limit.operations)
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
		for k, row := range e.pivots {
			if carried[row] > 0 {
				bound += carried[row] * size(e.vectors[k][i])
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
		for k, column := range e.vectors {
			if i := column[0].largest(column[:len(e.rows)]); size(column[i]) > largest {
				bestColumn, bestRow, largest = k, i, size(column[i])
			}
		}
		if bestRow < 0 {
			return nil
		}
		if err := e.charge(e.setPivot(bestColumn, bestRow)); err != nil {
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
	// It holds less memory than Reduce, and serves longer tables.
	limit := limits{4 * MaxEntries, 4 * MaxOperations}
	quick := quickElimination(ctx, rows, limit)
	if err := quick.run(); !errors.Is(err, errImprecise) {
		return quick.kept, err
	}
	exact := exactElimination(ctx, rows, limit)
	err := exact.run()
	return exact.kept, err
}
