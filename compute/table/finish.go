package table

import (
	"cmp"
	"slices"
	"strings"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/table/formula"
	"github.com/regretd/regretd/compute/table/internal/clean"
	"github.com/regretd/regretd/compute/table/internal/message"
	"github.com/regretd/regretd/compute/table/internal/numeral"
)

// Finish checks the table as a whole, infers its classes and settles its missing
// values. The Builder must not be used again.
func (b *Builder) Finish() (*Table, error) {
	t := b.gather()
	if err := t.checkShape(); err != nil {
		return nil, err
	}
	b.count()
	for _, step := range []func() error{b.checkStrayRows, t.checkNames, t.checkKinds, b.settleLabels,
		t.checkCounts, t.checkForecasts, t.inspectColumns, t.settleMissing} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return t, t.splitTallies()
}

func (b *Builder) settleLabels() error {
	t := &b.table
	switch {
	case b.successes != nil:
		return t.setTallies(b.successes, b.others)
	case b.labels.codes == nil && t.plan.NeedLabels:
		return compute.Inputf("there are no labels: send labels, or for a CSV name their column with label=")
	}
	if err := t.setLabels(&b.labels); err != nil || t.plan.Classes.Names != nil || t.classes.Names == nil || t.plan.Survey {
		return err
	}
	return cmp.Or(t.checkNotTallies(), t.checkForecastOrder())
}

// Errors that an encoder finds too, when it is given rows one at a time.
var (
	ErrUnnamed = compute.Inputf("terms, ignore, categorical, text and experts name columns, but these rows are lists of numbers: send objects or a CSV")
	ErrNull    = compute.Inputf("the row holds a null: fill it in, or set missing to drop")
)

// checkNames refuses options that name a column the table lacks. One batch of
// many may lack any, except that a CSV must have those of the terms.
func (t *Table) checkNames() error {
	if !t.Named() || t.plan.Continues && !t.byLine() {
		return nil
	}
	if t.plan.Terms != nil {
		if _, err := t.ResolveTerms(nil); err != nil {
			return err
		}
	}
	if t.plan.Continues {
		return nil
	}
	for _, name := range slices.Concat(t.plan.Ignore, t.plan.Categorical, t.plan.Text, t.plan.Experts) {
		if key := clean.Key(formula.Unquote(name)); key != "" && key != t.plan.outcome {
			if _, ok := t.findColumn(key); !ok {
				return message.Within("ignore, categorical, text or experts", t.errNoColumn(name))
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
	hint := ""
	if i := slices.IndexFunc(names, func(name string) bool { return formula.Quote(name) != name }); i >= 0 {
		hint = "; put a name such as " + message.Quote(names[i]) + " in backticks (`)"
	}
	return compute.Inputf("there is no column %s; the columns are %s%s", message.Quote(name), message.QuoteAll(names), hint)
}

// checkKinds refuses a column that holds both numbers and texts.
func (t *Table) checkKinds() error {
	for i := range t.columns {
		c := &t.columns[i]
		if t.plan.Survey || c.levelCells == c.tags || c.numbers == 0 && t.declared(int32(i)) != Numeric {
			continue
		}
		// A stream takes each cell as it comes, short of a number it cannot read.
		unreadable := func(cell Cell) bool { return cell.IsLevel() && numeral.Is(t.LevelText(cell.Level())) }
		matches := Cell.IsLevel
		if t.plan.Continues && t.declared(int32(i)) != Numeric {
			if matches = unreadable; !t.byLine() || !slices.ContainsFunc(t.levelTexts(c.levels), numeral.Is) {
				continue
			}
		}
		if c.numbers > 0 && c.numbers < c.levelCells && !t.byLine() {
			row, found := t.findCell(int32(i), Cell.IsNumber)
			return compute.Inputf("%s: column %s holds categories, but this value is the number %g: "+
				"send it as a string, or list the column in categorical", t.Place(row), message.Quote(c.name), found.Number())
		}
		row, found := t.findCell(int32(i), matches)
		text, remedy := t.levels[found.Level()].text, "correct it, list it in na= if it means missing"
		switch {
		case numeral.Is(text) && t.byLine():
			remedy = "say which mark is the decimal one with decimal=point or decimal=comma"
			if numeral.AllDigits(strings.TrimPrefix(text, "-")) {
				text += ".0…" // Cleaning took its zeros off.
			}
		case t.source == FromCSV && row == 0:
			remedy += ", leave the row out with skip= if it is not data"
		case numeral.Is(text):
			remedy = "send it as a number, without quotes"
		}
		return compute.Inputf("%s: column %s holds numbers, but this value is %s: %s, or list the column in categorical",
			t.Place(row), message.Quote(c.name), message.Quote(text), remedy)
	}
	return nil
}

// cellAt returns what a named row holds in a column.
func (t *Table) cellAt(r row, column int32) Cell {
	if j := slices.Index(t.columnsOf(r), column); j >= 0 {
		return t.cellsOf(r)[j]
	}
	return MissingCell
}

// findCell returns the first cell of a column that matches. There must be one.
func (t *Table) findCell(column int32, matches func(Cell) bool) (int, Cell) {
	i := slices.IndexFunc(t.rows, func(r row) bool { return matches(t.cellAt(r, column)) })
	return i, t.cellAt(t.rows[i], column)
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
			return message.Within("the forecast of "+t.Place(i), err)
		}
	}
	return nil
}
