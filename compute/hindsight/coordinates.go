package hindsight

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/design"
	"github.com/regretd/regretd/compute/internal/linalg"
	"github.com/regretd/regretd/compute/internal/twofold"
	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/softmax"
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

// Coordinates are a table rewritten for Newton's method. Each coordinate is a column
// of the table, scaled. Only a column that earlier ones nearly explain (years beside
// an intercept) is replaced by what they leave, so zeros and tiny entries elsewhere
// stay exact. Aliased columns and rows with no mass are left out.
type Coordinates struct {
	// Regression holds the rows in these coordinates, and the penalty.
	softmax.Regression
	// Aliased marks the columns that depend on earlier ones. With a penalty none does.
	Aliased []bool
	// Dependences holds, for each aliased column, the combination of the others that equals it.
	Dependences [][]float64

	source  Labelled
	penalty float64
	// reserved says that the memory of a descent has been set aside.
	reserved bool
	// transform has a row for each column of the table and a column for each
	// coordinate. It takes rows to coordinates, and weights back.
	transform vec.Matrix
	// terms lists the entries of each column of transform that are not zero.
	terms [][]columnTerm
	// tolerance is the relative size of a tie.
	tolerance float64
	// wide and extreme are as in a descent.
	wide    bool
	extreme []int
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

func (r columnRange) spread() float64 { return r.largest / r.least }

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
			if !r.rounded {
				r.rounded = size != math.Floor(size) || size > 1<<53
			}
		}
	}
	return ranges
}

// NewCoordinates rewrites a table that is to be fitted with the penalty a‖θ‖², or with none if that is 0.
func NewCoordinates(ctx context.Context, table Labelled, penalty float64, options compute.Options) (*Coordinates, error) {
	if !(penalty >= 0) || math.IsInf(penalty, 1) {
		return nil, compute.Syntaxf("the penalty is %g: give a finite number, 0 or more", penalty)
	}
	if err := cmp.Or(table.checkShape(), table.checkValues()); err != nil {
		return nil, err
	}
	exec, rows := options.Exec(), table.observedRows()
	ranges, units := table.ranges(rows), make([]float64, table.Dimension)
	for j, r := range ranges {
		if penalty == 0 && r.spread() > design.MaxSpread {
			return nil, compute.Limitf("a column holds both %g and %g, and the limit on their ratio is %g: round its tiny values to 0",
				r.least, r.largest, design.MaxSpread)
		}
		units[j] = linalg.Unit(max(r.largest, math.Sqrt(penalty)))
	}
	rounded := slices.ContainsFunc(ranges, func(r columnRange) bool { return r.rounded })
	factor, err := table.factorRows(ctx, exec, rows, units, penalty, rounded)
	if err != nil {
		return nil, err
	}
	basis := factor.Basis(tieTolerance, false)
	c := &Coordinates{
		Aliased: make([]bool, table.Dimension), Dependences: make([][]float64, table.Dimension),
		source: table, penalty: penalty, tolerance: tieTolerance,
	}
	c.wide = slices.ContainsFunc(ranges, func(r columnRange) bool { return r.spread() > wideSpread })
	if penalty == 0 {
		if c.Aliased, err = table.aliasedColumns(ctx, rows, basis, units); err != nil {
			return nil, err
		}
	}
	for j, length := range basis.Lengths {
		switch {
		case c.Aliased[j]:
			c.Dependences[j] = dependence(basis, j, units)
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
		if penalty == 0 && slices.ContainsFunc(terms, func(t columnTerm) bool { return ranges[t.column].spread() >= tyingSpread }) {
			c.extreme = append(c.extreme, coordinate)
		}
	}
	if penalty > 0 {
		c.Penalty = c.ridge()
	}
	return c, c.fill(ctx, exec, rows)
}

// dependence returns the combination of earlier columns that equals column j, less its rounding.
func dependence(basis linalg.Basis, j int, units []float64) []float64 {
	combination := make([]float64, len(units))
	for k, factor := range basis.Vectors.Row(j)[:j] {
		if math.Abs(factor)*basis.Norms[k] > loosestTie*basis.Gross[j] {
			combination[k] = -factor * units[k] / units[j]
		}
	}
	return combination
}

// ridge returns the penalty on the table's own weights, in these coordinates.
func (c *Coordinates) ridge() softmax.Penalty {
	size := c.transform.Cols
	scaled, packed := vec.Zeros(size, c.transform.Rows), make([]float64, softmax.Triangle(size))
	vec.Transpose(scaled, c.transform)
	vec.Scale(scaled.Data, math.Sqrt(2*c.penalty), scaled.Data)
	if size > 0 {
		axes := slices.Collect(slices.Chunk(scaled.Data, scaled.Cols))
		vec.AddGram(packed, axes, axes)
	}
	return softmax.MatrixRidge(packed, size, c.source.Classes)
}

// fill sets the Table to the given rows.
func (c *Coordinates) fill(ctx context.Context, exec compute.Executor, rows []int) error {
	const chunkRows = 4096
	classes := c.source.Classes
	c.Table = softmax.NewTable(len(rows), len(c.terms), classes)
	return exec.Run(ctx, (len(rows)+chunkRows-1)/chunkRows, func(_, chunk int) {
		for start := chunk * chunkRows; start < min((chunk+1)*chunkRows, len(rows)); start += linalg.BlockRows {
			block := rows[start:min(start+linalg.BlockRows, len(rows))]
			for coordinate, terms := range c.terms {
				column := c.Columns[coordinate][start:][:len(block)]
				for i, row := range block {
					column[i] = combine(terms, c.source.Row(row))
				}
			}
			for class, masses := range c.Masses {
				for i, row := range block {
					masses[start+i] = c.source.Masses[row*classes+class]
				}
			}
		}
	})
}

// factorRows returns the factor whose near dependences the coordinates should undo.
// With a penalty that is the rows above the penalty's own. Without, a small row
// decides ties as much as a large one, and undoing a dependence that only the
// large ones have would magnify their rounding; so rounded rows are levelled.
func (l Labelled) factorRows(ctx context.Context, exec compute.Executor, rows []int, units []float64, penalty float64, rounded bool) (linalg.QR, error) {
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
func (c *Coordinates) addRemainder(basis linalg.Basis, j int, units []float64, ranges []columnRange, penalty float64) {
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

// Encode writes the coordinates of a row. Their product with weights in these
// coordinates is the row's logit, so a unit vector gives one column's own weight.
func (c *Coordinates) Encode(dst, row []float64) {
	for coordinate, terms := range c.terms {
		dst[coordinate] = combine(terms, row)
	}
}

// combine returns one coordinate of a row, accurately enough for ties between rows to survive.
func combine(terms []columnTerm, row []float64) float64 {
	if len(terms) == 1 {
		return terms[0].factor * row[terms[0].column]
	}
	return sumTerms(terms, row)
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
func (c *Coordinates) decode(weights []float64) []float64 {
	classes := c.source.Classes
	decoded := make([]float64, 0, (classes-1)*c.transform.Rows)
	for class := range classes - 1 {
		for column := range c.transform.Rows {
			decoded = append(decoded, vec.Dot(c.transform.Row(column), weights[class*c.transform.Cols:]))
		}
	}
	return decoded
}

// touchedBy marks the decoded weights that some null direction changes.
func (c *Coordinates) touchedBy(null nullBasis) []bool {
	touched := make([]bool, (c.source.Classes-1)*c.transform.Rows)
	for _, direction := range null.directions {
		for weight, change := range c.decode(direction.weights) {
			class, column := weight/c.transform.Rows, weight%c.transform.Rows
			doubt := vec.AbsDot(c.transform.Row(column), direction.doubts[class*c.transform.Cols:])
			touched[weight] = touched[weight] || math.Abs(change) > doubt
		}
	}
	return touched
}
