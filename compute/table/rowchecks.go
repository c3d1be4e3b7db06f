package table

import (
	"cmp"
	"math"
	"slices"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/table/internal/numeral"
)

// ErrUnnamed is the error for options that name columns when the rows have no names.
var ErrUnnamed = compute.Inputf("terms, ignore, categorical, text and experts name columns, but these rows are lists of numbers: send objects or a CSV")

// checkShape requires rows to be all named, or all lists of one length.
func (t *Table) checkShape() error {
	if len(t.rows) == 0 {
		return compute.Inputf("the table has no rows: send at least one")
	}
	first := t.rows[0]
	for i, r := range t.rows {
		switch {
		case (r.layout >= 0) != (first.layout >= 0):
			return compute.Inputf("features, %s: rows must be all lists of numbers or all objects", t.Place(i))
		case r.layout == arrayLayout && r.width != first.width:
			return compute.Inputf("features, %s: the row has %d numbers and the first has %d; make them all as long",
				t.Place(i), r.width, first.width)
		case r.layout == absentLayout && t.ID(i).Text == "":
			return compute.Inputf("ids, %s: a label without features needs an id", t.Place(i))
		}
	}
	if first.layout == arrayLayout && t.plan.NamesColumns() {
		return ErrUnnamed
	}
	return nil
}

// checkStrayRows refuses the rows of a spreadsheet that are not data.
func (b *Builder) checkStrayRows() error {
	t := &b.table
	if t.source != FromCSV || t.plan.DescribeOnly || !t.Named() {
		return nil
	}
	return cmp.Or(t.checkRepeatedHeader(), b.checkSums())
}

// checkRepeatedHeader refuses the header again, where two files were joined.
func (t *Table) checkRepeatedHeader() error {
	columns := t.columnsOf(t.rows[0])
	names := make([]Cell, len(columns))
	for i, column := range columns {
		c := &t.columns[column]
		if names[i], _ = t.known.find(column, []byte(c.name)); !names[i].IsLevel() || t.plan.fixedKind(c.key) == Categorical {
			return nil
		}
	}
	if i := slices.IndexFunc(t.rows, func(r row) bool { return slices.Equal(t.cellsOf(r), names) }); i >= 0 && len(names) > 0 {
		return compute.Inputf("%s repeats the header: remove it, or list a column in categorical if it is data", t.Place(i))
	}
	return nil
}

// sumEvidence is the least product, over the columns, of a sum's ratio to its largest
// term. Below it, data such as 1, 2, 3 could end in their sum by chance.
const sumEvidence = 8

// checkSums refuses a last row whose every number is the sum of those above it.
func (b *Builder) checkSums() error {
	t, evidence := &b.table, 1.0
	last := len(t.rows) - 1
	if t.plan.Continues {
		return nil
	}
	for j, c := range t.cellsOf(t.rows[last]) {
		if c.IsNumber() && evidence > 0 {
			evidence *= sumRatio(last, func(i int) float64 { return t.cellsOf(t.rows[i])[j].Number() })
		}
	}
	for _, column := range [][]float64{t.counts, b.successes, b.others} {
		if len(column) > 0 && evidence > 0 {
			evidence *= sumRatio(last, func(i int) float64 { return column[i] })
		}
	}
	if evidence >= sumEvidence {
		return compute.Inputf("%s looks like a row of totals, since each of its numbers is the sum of those above: "+
			"remove it, or move it further up if it is data", t.Place(last))
	}
	return nil
}

// sumRatio returns 0 unless a column's last value is the sum of the others. It then
// returns how many times the largest of them goes into it, and at least 1.
func sumRatio(last int, value func(row int) float64) float64 {
	sum, largest := 0.0, 0.0
	for i := range last {
		if x := value(i); !math.IsNaN(x) {
			sum, largest = sum+x, max(largest, math.Abs(x))
		}
	}
	// A spreadsheet sums the values before it rounds them for a CSV.
	slack := 1e-3 * math.Abs(sum)
	if numeral.IsWhole(sum) && numeral.IsWhole(largest) {
		slack = 0
	}
	if !(math.Abs(value(last)-sum) <= slack) {
		return 0
	}
	return max(math.Abs(sum)/cmp.Or(largest, 1), 1)
}

func (t *Table) checkCounts() error {
	rounds := 0.0
	for i, count := range t.counts {
		if count > MaxRounds-rounds && !t.plan.Online {
			return compute.Limitf("by %s the counts sum to more than the limit of %d", t.Place(i), int64(MaxRounds))
		}
		rounds += count
	}
	return nil
}
