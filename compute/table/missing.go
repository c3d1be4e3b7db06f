package table

import (
	"slices"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/table/internal/message"
)

// handleMissing refuses or drops the rows that lack a value they need.
func (t *Table) handleMissing() error {
	// An encoder cannot know that a row lacks a column that comes only later.
	if t.plan.DescribeOnly || t.plan.Online && (t.plan.Continues || t.plan.Missing != MissingError) {
		return nil
	}
	width, complete := int(t.rows[0].width), t.Named()
	if t.Named() {
		width = 0
		for i := range t.columns {
			if t.columns[i].role == RoleFeature {
				width, complete = width+1, complete && t.columns[i].missing == 0
			}
		}
	}
	drops := t.plan.Missing == MissingDrop
	needsValues := !complete && (t.plan.Missing != MissingCategory || !t.Named())
	needsLabel := t.labels != nil && (t.plan.NeedLabels || drops) && !t.plan.KeepUnlabelled
	// Forecasts are told apart by their order, so no row that is to get one may be
	// dropped from among others.
	kept, keptUnlabelled, droppedUnlabelled := 0, false, ""
	for i, r := range t.rows {
		unlabelled := t.plan.KeepUnlabelled && t.labels != nil && t.labels[i] == noLabel
		switch {
		case needsValues && filled(t.cellsOf(r)) < width:
			if !drops {
				return message.Within(t.Place(i), t.errFirstMissing(r))
			}
			if unlabelled && droppedUnlabelled == "" {
				droppedUnlabelled = t.Place(i)
			}
		case needsLabel && t.labels[i] == noLabel:
			if !drops {
				return compute.Inputf("%s has no label: fill it in, or set missing to drop; "+
					"if a label such as NA is a real class, list the cells that mean missing in na=", t.Place(i))
			}
		default:
			if kept != i {
				t.moveRow(kept, i)
			}
			kept, keptUnlabelled = kept+1, keptUnlabelled || unlabelled
		}
	}
	if keptUnlabelled && droppedUnlabelled != "" {
		return compute.Inputf("%s has no label, so it is to be forecast, but it lacks a value: "+
			"fill that in, remove the row, or set missing to category", droppedUnlabelled)
	}
	if kept == 0 {
		return compute.Inputf("every row has a missing value, so none is left: leave out the empty columns with ignore or terms")
	}
	if t.dropped = len(t.rows) - kept; t.dropped > 0 {
		t.rows = t.rows[:kept]
		t.countCells()
	}
	if t.plan.NeedLabels && !slices.ContainsFunc(t.labels[:kept], func(label int32) bool { return label != noLabel }) {
		return compute.Inputf("no row has a label: fill some in")
	}
	return nil
}

func (t *Table) moveRow(to, from int) {
	t.rows[to] = t.rows[from]
	if t.labels != nil {
		t.labels[to] = t.labels[from]
	}
	if t.counts != nil {
		t.counts[to] = t.counts[from]
	}
	if t.successes != nil {
		t.successes[to] = t.successes[from]
	}
	if t.ids != nil {
		t.ids[to] = t.ids[from]
	}
	if t.forecasts != nil {
		copy(t.Forecast(to), t.Forecast(from))
	}
}

func (t *Table) errFirstMissing(r row) error {
	if r.layout == arrayLayout {
		return ErrNull
	}
	present := make([]bool, len(t.columns))
	for j, column := range t.columnsOf(r) {
		present[column] = t.cellsOf(r)[j] != MissingCell
	}
	absent := 0
	for present[absent] || t.columns[absent].role != RoleFeature {
		absent++
	}
	return ErrMissing(t.columns[absent].name)
}

// ErrNull is ErrMissing for a row that is a list of numbers.
var ErrNull = compute.Inputf("the row holds a null: fill it in, or set missing to drop")

// ErrMissing is the error for a missing value under MissingError.
func ErrMissing(column string) error {
	return compute.Inputf("column %s has no value: fill it in, ignore the column, or set missing to drop or category; "+
		"if a cell such as NA is a real value, list the ones that mean missing in na=", message.Quote(column))
}

// filled returns the number of columns in which a row has a value.
func filled(cells []Cell) (count int) {
	for j, c := range cells {
		if c != MissingCell {
			count += 1 - tagsAfter(cells[j:])
		}
	}
	return count
}
