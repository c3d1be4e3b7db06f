package table

import (
	"slices"
	"strings"

	"github.com/regretd/regretd/compute"
)

// finish checks a table that has been read and tallied, whatever its format.
func (t *Table) finish(labels *labelList) error {
	if err := t.checkNames(); err != nil {
		return err
	}
	if err := t.checkKinds(); err != nil {
		return err
	}
	if labels == nil && t.plan.NeedLabels {
		return compute.Inputf("there are no labels: send labels, or for a CSV name their column with label=")
	}
	if err := t.setLabels(labels); err != nil {
		return err
	}
	if err := t.checkCounts(); err != nil {
		return err
	}
	if err := t.checkForecasts(); err != nil {
		return err
	}
	for i := range t.columns {
		if c := &t.columns[i]; c.role == RoleFeature {
			c.missing = len(t.rows) - c.numbers - c.texts
		}
	}
	if err := t.questionColumns(); err != nil {
		return err
	}
	// An Encoder cannot know that a row lacks a column that comes only later.
	if t.plan.Online && (t.plan.Continues || t.plan.Missing != MissingError) {
		return nil
	}
	return t.settleMissing()
}

// tally counts each column's numbers and texts, and lists its levels.
func (t *Table) tally() {
	if !t.Named() {
		return
	}
	for i := range t.levels {
		t.levels[i].rows = 0
	}
	// Cells are counted for a whole run of rows with one layout, and only those
	// that are not numbers are looked at singly.
	numbers := make([]int, len(t.columns))
	run, allNumbers := 0, !t.hasMissing && !slices.ContainsFunc(t.levels, func(l level) bool { return t.columns[l.column].role == RoleFeature })
	for i, r := range t.rows {
		columns := t.columnsOf(r)
		if !allNumbers {
			for j, c := range t.cellsOf(r) {
				if c.isLevel() {
					t.levels[c.level()].rows++
				} else if c == missingCell {
					numbers[columns[j]]--
				}
			}
		}
		if run++; i+1 == len(t.rows) || t.rows[i+1].layout != r.layout || t.rows[i+1].width != r.width {
			for _, column := range columns {
				numbers[column] += run
			}
			run = 0
		}
	}
	for i := range t.columns {
		c := &t.columns[i]
		c.numbers, c.texts, c.levels = numbers[i], 0, nil
	}
	for i, l := range t.levels {
		if c := &t.columns[l.column]; l.rows > 0 {
			c.numbers, c.texts, c.levels = c.numbers-int(l.rows), c.texts+int(l.rows), append(c.levels, int32(i))
		}
	}
	for i := range t.columns {
		sortTexts(t.columns[i].levels, func(level int32) string { return t.levels[level].text })
	}
}

// checkNames refuses options that name a column the table lacks. One batch of
// many may lack any, except that a CSV must have those of the terms.
func (t *Table) checkNames() error {
	if !t.Named() || t.plan.Continues && !t.byLine {
		return nil
	}
	if _, err := t.resolveTerms(t.plan.Terms); err != nil || t.plan.Continues {
		return err
	}
	for _, name := range slices.Concat(t.plan.Ignore, t.plan.Categorical) {
		if key := nameKey(name); key != "" {
			if _, ok := t.findColumn(key); !ok {
				return within("ignore or categorical", t.errNoColumn(name))
			}
		}
	}
	return nil
}

func (v *vocabulary) errNoColumn(name string) error {
	names := make([]string, len(v.columns))
	for i := range v.columns {
		names[i] = v.columns[i].name
	}
	return compute.Inputf("there is no column %s; the columns are %s", quote(name), quoteAll(names))
}

// checkKinds refuses a column that holds both numbers and texts.
func (t *Table) checkKinds() error {
	for i := range t.columns {
		c := &t.columns[i]
		if c.texts == 0 || c.numbers == 0 && (!t.byLine || t.plan.fixedKind(c.key) != Numeric) {
			continue
		}
		if c.numbers > 0 && c.numbers < c.texts && !t.byLine {
			row, found := t.findCell(int32(i), cell.isNumber)
			return compute.Inputf("%s: column %s holds categories, but this value is the number %g: "+
				"send it as a string, or list the column in categorical", t.Place(row), quote(c.name), found.number())
		}
		row, found := t.findCell(int32(i), cell.isLevel)
		text, remedy := t.levels[found.level()].text, "correct it, write NA if it is missing"
		switch {
		case isNumeral(text) && t.byLine:
			remedy = "say which mark is the decimal one with decimal=point or decimal=comma"
		case isNumeral(text):
			remedy = "send it as a number, without quotes"
		}
		return compute.Inputf("%s: column %s holds numbers, but this value is %s: %s, or list the column in categorical",
			t.Place(row), quote(c.name), quote(text), remedy)
	}
	return nil
}

// cellAt returns what a named row holds in a column.
func (t *Table) cellAt(r row, column int32) cell {
	if j := slices.Index(t.columnsOf(r), column); j >= 0 {
		return t.cellsOf(r)[j]
	}
	return missingCell
}

// findCell returns the first cell of a column that matches. There must be one.
func (t *Table) findCell(column int32, matches func(cell) bool) (int, cell) {
	i := slices.IndexFunc(t.rows, func(r row) bool { return matches(t.cellAt(r, column)) })
	return i, t.cellAt(t.rows[i], column)
}

const notCount = "is not a count: give a whole frequency from 0 up, below 2^63"

func isCount(value float64) bool { return isWhole(value) && value >= 0 && value < 1<<63 }

func (t *Table) checkCounts() error {
	rounds := int64(0)
	for i, count := range t.counts {
		if count > MaxRounds-rounds {
			return compute.Limitf("by %s the counts sum to more than the limit of %d", t.Place(i), int64(MaxRounds))
		}
		rounds += count
	}
	return nil
}

func checkID(id string) error {
	if len(id) > MaxIDBytes {
		return compute.Limitf("the id %s is longer than the limit of %d bytes", quote(id), MaxIDBytes)
	}
	if strings.IndexByte(id, 0) >= 0 {
		return compute.Inputf("the id %s holds a NUL character: remove it", quote(id))
	}
	return nil
}

// checkForecasts leaves a probability for each class in each row.
func (t *Table) checkForecasts() error {
	if t.forecasts == nil {
		return nil
	}
	switch width := len(t.forecasts) / len(t.rows); {
	case width == 1 && t.classes.Count == 2:
		both := make([]float64, 0, 2*len(t.rows))
		for i, second := range t.forecasts {
			if second < 0 || second > 1 {
				return compute.Inputf("the forecast of %s: %g is not a probability: give numbers from 0 to 1", t.Place(i), second)
			}
			both = append(both, 1-second, second)
		}
		t.forecasts = both
		return nil
	case width != t.classes.Count:
		return compute.Inputf("each forecast has %d probabilities, for %d classes: give one for each", width, t.classes.Count)
	}
	for i := range t.rows {
		if err := normalise(t.Forecast(i)); err != nil {
			return within("the forecast of "+t.Place(i), err)
		}
	}
	return nil
}

// settleMissing refuses or drops the rows that lack a value they need.
func (t *Table) settleMissing() error {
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
	needsLabel := t.labels != nil && (t.plan.NeedLabels || drops)
	kept := 0
	for i, r := range t.rows {
		switch {
		case needsValues && (int(r.width) < width || slices.Contains(t.cellsOf(r), missingCell)):
			if !drops {
				return within(t.Place(i), t.errFirstMissing(r))
			}
		case needsLabel && t.labels[i] == noLabel:
			if !drops {
				return compute.Inputf("%s has no label: fill it in, or set missing to drop", t.Place(i))
			}
		default:
			if kept != i {
				t.moveRow(kept, i)
			}
			kept++
		}
	}
	if kept == 0 {
		return compute.Inputf("every row has a missing value, so none is left: leave out the empty columns with ignore or terms")
	}
	if t.dropped = len(t.rows) - kept; t.dropped > 0 {
		t.rows = t.rows[:kept]
		t.tally()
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
	if t.ids != nil {
		t.ids[to] = t.ids[from]
	}
	if t.forecasts != nil {
		copy(t.Forecast(to), t.Forecast(from))
	}
}

func (t *Table) errFirstMissing(r row) error {
	if r.layout == arrayLayout {
		return errNull()
	}
	present := make([]bool, len(t.columns))
	for j, column := range t.columnsOf(r) {
		present[column] = t.cellsOf(r)[j] != missingCell
	}
	absent := 0
	for present[absent] || t.columns[absent].role != RoleFeature {
		absent++
	}
	return errMissing(t.columns[absent].name)
}

func errMissing(column string) error {
	return compute.Inputf("column %s has no value: fill it in, ignore the column, or set missing to drop or category", quote(column))
}

func errNull() error {
	return compute.Inputf("the row holds a null: fill it in, or set missing to drop")
}
