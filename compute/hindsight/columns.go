package hindsight

import (
	"context"
	"math"
	"slices"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/design"
	"github.com/regretd/regretd/compute/internal/linalg"
	"github.com/regretd/regretd/compute/internal/twofold"
	"github.com/regretd/regretd/compute/internal/vec"
)

const (
	// tieTolerance is the relative difference that counts as none: 13 digits.
	tieTolerance = 1e-13
	// relativeRounding is a generous bound on the relative error of one number.
	relativeRounding = 1e-15
	// loosestTie caps the tolerance that cancellation may bring.
	loosestTie = 1e-11
	// nearlyDependent is the share of a column that earlier ones must leave
	// unexplained for it to be used as it is.
	nearlyDependent = 1e-2
)

// coordinateMap are the coordinates of a fit. Each is a column of the table, scaled.
// Only a column that earlier ones nearly explain (years beside an intercept) is
// replaced by what they leave, so zeros and tiny entries elsewhere stay exact.
type coordinateMap struct {
	// transform has a row for each column of the table and a column for each
	// coordinate. It takes rows to coordinates, and weights back.
	transform vec.Matrix
	// terms lists the entries of each column of transform that are not zero.
	terms     [][]columnTerm
	aliased   []bool
	tolerance float64
	wide      bool
}

type columnTerm struct {
	column int
	factor float64
}

// columnRange describes the entries of a column that are not zero.
type columnRange struct {
	least, largest float64
	// rounded says that some entry may be a rounded decimal.
	rounded bool
}

func (l Labelled) ranges(rows []int) []columnRange {
	ranges := slices.Repeat([]columnRange{{least: math.Inf(1)}}, l.Dimension)
	for _, i := range rows {
		for j, value := range l.Row(i) {
			r, size := &ranges[j], math.Abs(value)
			if size > r.largest {
				r.largest = size
			}
			if size < r.least && size > 0 {
				r.least = size
			}
			r.rounded = r.rounded || size != math.Floor(size) || size > 1<<53
		}
	}
	return ranges
}

func newCoordinateMap(ctx context.Context, exec compute.Executor, table Labelled, penalty float64) (*coordinateMap, error) {
	rows := table.observedRows()
	ranges, units := table.ranges(rows), make([]float64, table.Dimension)
	for j, r := range ranges {
		if penalty == 0 && r.largest/design.MaxSpread > r.least {
			return nil, compute.Limitf("a column holds both %g and %g, and the limit on their ratio is %g: round its tiny values to 0",
				r.least, r.largest, design.MaxSpread)
		}
		units[j] = linalg.Unit(max(r.largest, math.Sqrt(penalty)))
	}
	rounded := slices.ContainsFunc(ranges, func(r columnRange) bool { return r.rounded })
	factor, err := table.outline(ctx, exec, rows, units, penalty, rounded)
	if err != nil {
		return nil, err
	}
	basis := factor.Basis(tieTolerance, false)
	c := &coordinateMap{aliased: make([]bool, table.Dimension), tolerance: tieTolerance}
	c.wide = slices.ContainsFunc(ranges, func(r columnRange) bool { return r.largest > wideSpread*r.least })
	if penalty == 0 {
		if c.aliased, err = table.aliasedColumns(ctx, rows, basis, units); err != nil {
			return nil, err
		}
	}
	for j, length := range basis.Lengths {
		switch {
		case c.aliased[j]:
		case length >= nearlyDependent*basis.Gross[j]:
			c.terms = append(c.terms, []columnTerm{{j, units[j]}})
		default:
			c.addRemainder(basis, j, units, ranges, penalty)
		}
	}
	c.transform = vec.Zeros(table.Dimension, len(c.terms))
	for coordinate, terms := range c.terms {
		for _, term := range terms {
			c.transform.Row(term.column)[coordinate] = term.factor
		}
	}
	return c, nil
}

// outline returns the factor whose near dependences the coordinates should undo.
// With a penalty that is the rows above the penalty's own. Without, a small row
// decides ties as much as a large one, and undoing a dependence that only the
// large ones have would magnify their rounding; so rounded rows are levelled.
func (l Labelled) outline(ctx context.Context, exec compute.Executor, rows []int, units []float64, penalty float64, rounded bool) (linalg.QR, error) {
	count := len(rows)
	if penalty > 0 {
		count += l.Dimension
	}
	return linalg.QROf(ctx, exec, count, l.Dimension, func(i int, row []float64) {
		if j := i - len(rows); j >= 0 {
			clear(row)
			row[j] = math.Sqrt(penalty) * units[j]
			return
		}
		if vec.Mul(row, l.Row(rows[i]), units); penalty == 0 && rounded {
			vec.Scale(row, linalg.Unit(math.Sqrt(vec.Dot(row, row))), row)
		}
	})
}

// addRemainder adds the coordinate that is column j less its projection on the
// earlier ones.
func (c *coordinateMap) addRemainder(basis linalg.Basis, j int, units []float64, ranges []columnRange, penalty float64) {
	cancellation := basis.Gross[j] / max(basis.Lengths[j], tieTolerance*basis.Gross[j])
	gain := 1 / linalg.Unit(cancellation)
	var terms []columnTerm
	for column, factor := range basis.Vectors.Row(j) {
		if factor == 0 {
			continue
		}
		terms = append(terms, columnTerm{column, factor * units[column] * gain})
		if ranges[column].rounded && penalty == 0 {
			c.tolerance = widenTie(c.tolerance, cancellation)
		}
	}
	c.terms = append(c.terms, terms)
}

// widenTie returns the tolerance for numbers whose rounding errors
// cancellation has magnified.
func widenTie(tolerance, cancellation float64) float64 {
	return min(max(tolerance, relativeRounding*cancellation), loosestTie)
}

// encode writes the coordinates of a row, accurately enough for ties between
// rows to survive.
func (c *coordinateMap) encode(dst, row []float64) {
	for coordinate, terms := range c.terms {
		if len(terms) == 1 {
			dst[coordinate] = terms[0].factor * row[terms[0].column]
			continue
		}
		dst[coordinate] = sumTerms(terms, row)
	}
}

func sumTerms(terms []columnTerm, row []float64) float64 {
	var sum twofold.Number
	for _, term := range terms {
		if value := row[term.column]; value != 0 {
			sum = sum.PlusProduct(term.factor, value)
		}
	}
	return sum.Float()
}

// decode returns weights in the table's own columns.
func (c *coordinateMap) decode(weights []float64, classes int) []float64 {
	decoded := make([]float64, 0, (classes-1)*c.transform.Rows)
	for class := range classes - 1 {
		for column := range c.transform.Rows {
			decoded = append(decoded, vec.Dot(c.transform.Row(column), weights[class*c.transform.Cols:]))
		}
	}
	return decoded
}

// touchedBy marks the decoded weights that some null direction changes.
func (c *coordinateMap) touchedBy(null nullBasis, classes int) []bool {
	touched := make([]bool, (classes-1)*c.transform.Rows)
	for _, direction := range null.directions {
		for weight, change := range c.decode(direction.weights, classes) {
			class, column := weight/c.transform.Rows, weight%c.transform.Rows
			doubt := vec.AbsDot(c.transform.Row(column), direction.doubts[class*c.transform.Cols:])
			touched[weight] = touched[weight] || math.Abs(change) > doubt
		}
	}
	return touched
}
