package streams

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/compute/table/formula"
	tablejson "github.com/regretd/regretd/compute/table/json"
	"github.com/regretd/regretd/server/wire"
)

// A column with both numbers and words is audited as the commoner kind, without
// the rounds of the other, if those are at most one in oddShare.
const oddShare = 10

// namedColumns is how many columns an entry of Omitted names.
const namedColumns = 10

// Table returns the rounds with their forecasts as a table for an audit, and their
// weights, or nil if all are 1. A stream takes rows that one fixed model cannot,
// so it leaves those rounds or columns out, and adds them to Omitted.
func (h *History) Table(ctx context.Context, afford func(int64) error, options compute.Options) (rows *table.Table, weights []float64, err error) {
	reading := table.Options{Encoding: h.Settings.Encoding, Classes: h.Settings.Classes, NeedLabels: true, SoftLabels: true, Afford: afford}
	if err = h.chooseColumns(&reading); err == nil {
		rows, err = tablejson.Read(ctx, h.bulk(), reading, options)
	}
	if blamesInput(err) {
		h.omit("every column: the rows do not make one table: %v", err)
		for i := range h.rounds {
			h.rounds[i].row = []byte("[1]")
		}
		reading.Encoding = table.Encoding{}
		rows, err = tablejson.Read(ctx, h.bulk(), reading, options)
	}
	if slices.ContainsFunc(h.rounds, func(e entry) bool { return e.weight() != 1 }) {
		for i := range h.rounds {
			weights = append(weights, h.rounds[i].weight())
		}
	}
	return rows, weights, err
}

// A cellCount counts the kinds of a column's cells.
type cellCount struct{ numbers, levels, others int }

func (c cellCount) usable() bool {
	return c.others == 0 && c.numbers+c.levels > 0 && oddShare*min(c.numbers, c.levels) <= c.numbers+c.levels
}

// chooseColumns narrows the settings to the columns that the rounds have and a
// fixed model can take, and drops the rounds that do not fit them.
func (h *History) chooseColumns(reading *table.Options) error {
	texts := make([][]byte, len(h.rounds))
	for i := range h.rounds {
		texts[i] = h.rounds[i].row
	}
	survey, err := tablejson.ReadRows(texts, *reading)
	if err != nil {
		return err
	}
	counts := countCells(survey)
	h.dropOddRounds(survey, counts)

	// A category is declared, so that nothing in it is doubted as a misread number.
	reading.Ignore, reading.Categorical, reading.Text, reading.Experts = nil, nil, nil, nil
	reading.Missing, reading.FoldCase = table.MissingCategory, cmp.Or(reading.FoldCase, new(false))
	var kept, lost []string
	for column, count := range counts {
		name := formula.Quote(survey.ColumnName(int32(column)))
		switch _, inVector := survey.Parent(int32(column)); {
		case inVector || count == cellCount{}:
		case !count.usable():
			lost = append(lost, name)
		case count.levels > count.numbers:
			reading.Categorical = append(reading.Categorical, name)
			fallthrough
		default:
			kept = append(kept, name)
		}
	}
	if len(lost) > namedColumns {
		lost = append(lost[:namedColumns], "others")
	}
	if lost != nil {
		h.omit("the columns %s: they hold text, lists, or both numbers and words", strings.Join(lost, ", "))
	}
	if survey.Row(survey.Len()-1).Shape != table.NamedRow {
		return nil
	}
	usable := func(name string) bool {
		column, found := survey.FindColumn(name)
		return found && counts[column].usable()
	}
	reading.Terms = h.usableTerms(kept, usable)
	return nil
}

// usableTerms returns the stream's terms that need only usable columns, which
// columns lists, and its experts.
func (h *History) usableTerms(columns []string, usable func(string) bool) []string {
	terms := []string{}
	if h.Settings.Terms == nil {
		return append(terms, columns...)
	}
	for _, text := range slices.Concat(h.Settings.Terms, h.Settings.Experts) {
		term, err := formula.ParseTerm(text, usable)
		switch {
		case err != nil:
		case len(term) == 1 && term[0].IsWildcard():
			terms = append(terms, columns...)
		case !slices.ContainsFunc(term, func(f formula.Factor) bool { return !usable(f.Column) }):
			terms = append(terms, text)
		}
	}
	return terms
}

func countCells(survey *table.Table) []cellCount {
	counts := make([]cellCount, survey.ColumnCount())
	for i := range survey.Len() {
		row := survey.Row(i)
		for k, column := range row.Columns {
			switch cell, count := row.Cells[k], &counts[column]; {
			case cell.IsNumber():
				count.numbers++
			case cell.IsLevel():
				count.levels++
			case cell != table.MissingCell:
				count.others++
			}
		}
	}
	return counts
}

// dropOddRounds keeps the rounds that have the latest one's shape, and the usual
// kind of value in each usable column.
func (h *History) dropOddRounds(survey *table.Table, counts []cellCount) {
	latest, kept := survey.Row(survey.Len()-1), make([]entry, 0, len(h.rounds))
	for i := range h.rounds {
		row := survey.Row(i)
		odd := row.Shape != latest.Shape || row.Shape == table.ArrayRow && len(row.Cells) != len(latest.Cells)
		for k, column := range row.Columns {
			cell, count := row.Cells[k], counts[column]
			odd = odd || count.usable() && cell != table.MissingCell && cell.IsLevel() != (count.levels > count.numbers)
		}
		if !odd {
			kept = append(kept, h.rounds[i])
		}
	}
	if dropped := len(h.rounds) - len(kept); dropped > 0 && len(kept) > 0 {
		h.omit("%d of the rounds: their rows are unlike the rest, such as by a word in a column of numbers", dropped)
		h.rounds = kept
	}
}

func (h *History) bulk() tablejson.Bulk {
	names := quoteNames(h.Settings.Classes)
	list := func(item func(out []byte, e *entry) []byte) (out []byte) {
		for i := range h.rounds {
			out = item(append(out, ','), &h.rounds[i])
		}
		out[0] = '['
		return append(out, ']')
	}
	return tablejson.Bulk{
		Features:  list(func(out []byte, e *entry) []byte { return append(out, e.row...) }),
		Labels:    list(func(out []byte, e *entry) []byte { return appendLabel(out, e.label, names) }),
		Forecasts: list(func(out []byte, e *entry) []byte { return wire.AppendVector(out, e.forecast) }),
	}
}
