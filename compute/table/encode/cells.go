package encode

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/online"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/compute/table/internal/clean"
	"github.com/regretd/regretd/compute/table/internal/message"
)

// familiar remembers what one table's columns and levels are to an Encoder, so
// that a cell seen before costs an array look-up.
type familiar struct {
	serial uint64
	// columns holds 1 + the Encoder's index of each column, or 0 if it is not known.
	columns []int32
	// numbers holds the feature of each column's number, and levels that of each
	// level. places does the same for lists of numbers, in any table.
	numbers, levels, places []remembered
	// order is that of the latest row to hold just familiar numbers.
	order rowOrder
}

// A rowOrder lists the cells of a row of numbers in the order of their features, so
// that later rows with the same columns need no sorting.
type rowOrder struct {
	columns []int32
	cells   []orderedCell
	// misses counts the rows since the order was made that had other columns.
	misses int
}

type orderedCell struct {
	remembered
	place int32
}

// A remembered feature has 1 + its index, so that the zero value is none.
type remembered struct {
	index  int32
	column uint16
}

func (f *familiar) bytes() int64 {
	return 8 * int64(2*cap(f.columns)+cap(f.levels)+cap(f.places)+2*cap(f.order.cells))
}

// lengthened returns items with zeros added, up to a length.
func lengthened[T any](items []T, length int) []T {
	if len(items) >= length {
		return items
	}
	return append(items, make([]T, length-len(items))...)
}

// bind makes room for a table's columns and levels.
func (f *familiar) bind(t *table.Table) {
	if f.serial != t.Serial() {
		*f = familiar{serial: t.Serial(), places: f.places}
	}
	f.columns, f.numbers = lengthened(f.columns, t.ColumnCount()), lengthened(f.numbers, t.ColumnCount())
	f.levels = lengthened(f.levels, t.LevelCount())
}

// fill writes the features of cells for as long as they are familiar, and returns
// how many were.
func (f *familiar) fill(out []online.Feature, cells []table.Cell, columns []int32) int {
	out, columns = out[:len(cells)], columns[:len(cells)]
	numbers, levels := f.numbers, f.levels
	for j, c := range cells {
		known, kind, value := remembered{}, online.Numeric, c.Number()
		if c.IsNumber() {
			known = numbers[columns[j]]
		} else if c.IsLevel() {
			known, kind, value = levels[c.Level()], online.Indicator, 1
		}
		if known.index == 0 {
			return j
		}
		out[j] = online.Feature{Index: known.index - 1, Column: known.column, Kind: kind, Value: value}
	}
	return len(cells)
}

// learn records the order of a row's features, given in the order of its columns,
// if all are numbers. That costs a sort, so rows whose columns vary seldom replace it.
func (o *rowOrder) learn(features []online.Feature, columns []int32) {
	const patience = 256
	if o.misses++; o.cells != nil && o.misses < patience {
		return
	}
	if slices.ContainsFunc(features, func(f online.Feature) bool { return f.Kind != online.Numeric }) {
		return
	}
	*o = rowOrder{columns: append(o.columns[:0], columns...), cells: o.cells[:0]}
	for place, feature := range features {
		o.cells = append(o.cells, orderedCell{remembered{feature.Index + 1, feature.Column}, int32(place)})
	}
	slices.SortFunc(o.cells, func(a, b orderedCell) int { return int(a.index - b.index) })
}

// fill writes a row's features in order of index, and reports whether it could.
func (o *rowOrder) fill(out []online.Feature, r table.Row) bool {
	if len(o.cells) == 0 || !slices.Equal(o.columns, r.Columns) {
		return false
	}
	out = out[:len(o.cells)]
	for i, known := range o.cells {
		c := r.Cells[known.place]
		if !c.IsNumber() {
			return false
		}
		out[i] = online.Feature{Index: known.index - 1, Column: known.column, Value: c.Number()}
	}
	return true
}

// appendRemembered is appendKeyed for a feature that may become familiar.
func (e *Encoder) appendRemembered(out []online.Feature, kind online.Kind, value float64, group string, memory *remembered) []online.Feature {
	out, known := e.appendKeyed(out, kind, value, group)
	// An index that may be evicted must be looked up each time.
	if feature := &out[len(out)-1]; known && !e.Features.crowded() {
		*memory = remembered{feature.Index + 1, feature.Column}
	}
	return out
}

func (e *Encoder) appendArray(out []online.Feature, r table.Row) (_ []online.Feature, dropped bool, _ error) {
	if e.encoding.NamesColumns() {
		return nil, false, table.ErrUnnamed
	}
	places, crowded := lengthened(e.familiar.places, len(r.Cells)), e.Features.crowded()
	e.familiar.places, out = places, slices.Grow(out, len(r.Cells))
	for j, c := range r.Cells {
		switch known := places[j]; {
		case c.IsNumber() && known.index != 0 && !crowded:
			out = append(out, online.Feature{Index: known.index - 1, Column: known.column, Value: c.Number()})
		case c.IsNumber():
			e.row.key = strconv.AppendInt(append(e.row.key[:0], keySeparator...), int64(j), 10)
			out = e.appendRemembered(out, online.Numeric, c.Number(), string(e.row.key), &places[j])
		case e.encoding.Missing == table.MissingDrop:
			dropped = true
		case e.encoding.Missing != "":
			return nil, false, table.ErrNull
		}
	}
	return out, dropped, nil
}

func (e *Encoder) appendNamed(out []online.Feature, t *table.Table, r table.Row) (_ []online.Feature, dropped bool, err error) {
	if e.Totals.Rows == 0 && e.encoding.Terms != nil {
		if err := e.declare(t, r); err != nil {
			return nil, false, err
		}
	}
	if f := &e.familiar; f.serial != t.Serial() || len(f.columns) < t.ColumnCount() || len(f.levels) < t.LevelCount() {
		f.bind(t)
	}
	crowded := e.Features.crowded()
	if !e.encoding.NoIntercept {
		// Its key sorts first, so it nearly always has index 0.
		if keys := e.Features.Keys; len(keys) > 0 && keys[0] == "" {
			out = append(out, online.Feature{Column: e.Features.Groups[0], Kind: online.Intercept, Value: 1})
		} else {
			e.row.key = e.row.key[:0]
			out, _ = e.appendKeyed(out, online.Intercept, 1, "")
		}
	}
	j := 0
	if out = slices.Grow(out, len(r.Cells)); !crowded && e.familiar.order.fill(out[len(out):cap(out)], r) {
		out, j = out[:len(out)+len(r.Cells)], len(r.Cells)
	}
	for j < len(r.Cells) {
		if out = slices.Grow(out, len(r.Cells)-j); !crowded {
			filled := e.familiar.fill(out[len(out):cap(out)], r.Cells[j:], r.Columns[j:])
			if filled == len(r.Cells) {
				e.familiar.order.learn(out[len(out):][:filled], r.Columns)
			}
			if out, j = out[:len(out)+filled], j+filled; j == len(r.Cells) {
				break
			}
		}
		// A list's tags go with its head, and its numbers are columns of their own.
		c, column, tags := r.Cells[j], r.Columns[j], r.Cells[:0]
		if j++; c.IsList() && c.Len() > 0 && r.Cells[j].IsLevel() {
			tags, j = r.Cells[j:j+c.Len()], j+c.Len()
		}
		if c == table.MissingCell && e.encoding.Missing != table.MissingCategory {
			continue
		}
		if out, err = e.appendCell(out, t, column, c, tags); err != nil {
			return nil, false, err
		}
	}
	if e.encoding.Missing == "" && len(e.model.products) == 0 {
		return out, false, nil
	}
	if out, dropped, err = e.appendMissing(out, t, r); err == nil {
		out, err = e.appendProducts(out, t)
	}
	return out, dropped, err
}

// appendCell appends the main effects of a cell that is not familiar.
func (e *Encoder) appendCell(out []online.Feature, t *table.Table, column int32, c table.Cell, tags []table.Cell) ([]online.Feature, error) {
	key, group := t.ColumnKey(column), t.ColumnKey(column)
	if parent, isEntry := t.Parent(column); isEntry {
		group = t.ColumnKey(parent)
	}
	known := e.knownColumn(t, column)
	if known == noColumn && !e.model.hasMainEffect(group) {
		return out, nil
	}
	if err := e.claim(t, column, known, c); err != nil || c == table.MissingCell || !e.model.hasMainEffect(group) {
		return out, err
	}
	e.row.key = append(append(e.row.key[:0], key...), keySeparator...)
	switch {
	case slices.Contains(e.encoding.Experts, key):
		if !c.IsNumber() || c.Number() < 0 || c.Number() > 1 {
			return nil, compute.Inputf("column %s is in experts, so it must hold a probability from 0 to 1, or null", message.Quote(t.ColumnName(column)))
		}
		out, _ = e.appendKeyed(out, online.Expert, c.Number(), group)
	case c.IsNumber():
		out = e.appendRemembered(out, online.Numeric, c.Number(), group, &e.familiar.numbers[column])
	case c.IsLevel():
		e.row.key = append(e.row.key, t.LevelText(c.Level())...)
		out = e.appendRemembered(out, online.Indicator, 1, group, &e.familiar.levels[c.Level()])
	case c.IsText():
		e.row.words = appendWords(e.row.words[:0], t.Text(c))
		for _, word := range e.row.words {
			out = e.appendMember(out, key, word)
		}
	}
	for _, tag := range tags {
		out = e.appendMember(out, key, t.LevelText(tag.Level()))
	}
	return out, nil
}

func (e *Encoder) appendMember(out []online.Feature, column, member string) []online.Feature {
	e.row.key = append(append(append(append(e.row.key[:0], column...), keySeparator...), member...), keySeparator...)
	out, _ = e.appendKeyed(out, online.Member, 1, column)
	return out
}

// appendWords appends the distinct words of a text, in lower case. A word is a run
// of letters and digits or, in Chinese characters, which have no spaces, each one.
func appendWords(words []string, text string) []string {
	for word := range strings.FieldsFuncSeq(clean.Fold(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsNumber(r) && !unicode.IsMark(r) }) {
		if strings.ContainsFunc(word, func(r rune) bool { return r > unicode.MaxLatin1 && unicode.Is(unicode.Han, r) }) {
			words = append(words, strings.Split(word, "")...)
		} else {
			words = append(words, word)
		}
	}
	slices.Sort(words)
	return slices.Compact(words)
}
