package table

import (
	"bytes"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/table/internal/clean"
	"github.com/regretd/regretd/compute/table/internal/message"
)

// A RowWriter adds rows of features to a table, a cell at a time. A named row is
// a call of Enter and then Set, or of the list methods, for each of its columns,
// and last EndRow. An array is a call of Append for each number, and EndRow.
type RowWriter struct {
	v       *vocabulary
	rows    []row
	cells   []Cell
	layouts []int32
	// start and layoutStart are where the row being written begins, last is its
	// latest column, and head is where its open list begins.
	start, layoutStart, head int
	last                     int32
	// previous is the last named row, and dense the form of one under a header.
	previous, dense row
	// reserved counts the cells of all the writers of one table.
	reserved *atomic.Int64
}

// Reserve makes room for all of a chunk's cells, if the table may have so many.
func (w *RowWriter) Reserve(cells int) error {
	if err := CheckSize(0, int(w.reserved.Add(int64(cells)))); err != nil {
		return err
	}
	w.cells = make([]Cell, 0, cells)
	return nil
}

// Column returns the column that a name refers to, adding it if it is new.
func (w *RowWriter) Column(name []byte) (int32, error) { return w.v.columnNamed(name) }

// Name returns a column's name, quoted for a message.
func (w *RowWriter) Name(column int32) string { return message.Quote(w.v.columns[column].name) }

// GuessColumn guesses the row's next column from the row before, and gives its name
// as JSON with a colon. Checking that is quicker than Column. It may be empty.
func (w *RowWriter) GuessColumn() (column int32, member string) {
	v := w.v
	if column = v.firstColumn; w.last != noColumn {
		column = v.columns[w.last].successor
	}
	if uint(column) >= uint(len(v.columns)) {
		return noColumn, ""
	}
	return column, v.columns[column].member
}

// An Entry says what a reader should do with a column's value.
type Entry uint8

const (
	// AnyValue keeps numbers as numbers, and AsWritten passes even those to Word.
	AnyValue Entry = iota
	AsWritten
	// Unused is a column that is no feature, and Repeated one that the row has had.
	Unused
	Repeated
)

// Enter starts a column's value.
func (w *RowWriter) Enter(column int32) Entry {
	v := w.v
	if w.last == noColumn {
		v.firstColumn = column
	} else {
		v.columns[w.last].successor = column
	}
	c := &v.columns[column]
	if w.last = column; c.stamp == v.stamp {
		return Repeated
	}
	c.stamp = v.stamp
	return c.entry
}

// Set gives the column just entered its cell.
func (w *RowWriter) Set(c Cell) { w.cells, w.layouts = append(w.cells, c), append(w.layouts, w.last) }

// Append adds a number, or MissingCell, to an array.
func (w *RowWriter) Append(c Cell) { w.cells = append(w.cells, c) }

// Missing returns the cell of a null in a named row.
func (w *RowWriter) Missing() Cell {
	w.v.hasOthers = true
	return MissingCell
}

// Known returns the cell of a word that Word has already met in a column.
func (w *RowWriter) Known(column int32, word []byte) (Cell, bool) {
	return w.v.known.find(column, word)
}

// Word returns the cell of a string: a level, free text, or MissingCell.
func (w *RowWriter) Word(column int32, word []byte) (Cell, error) {
	v := w.v
	if c, ok := v.known.find(column, word); ok {
		return c, nil
	}
	switch {
	case v.declared(column) != Text:
		return v.addLevel(column, string(word))
	case len(word) > MaxFreeTextBytes:
		return 0, compute.Limitf("column %s: the text is longer than the limit of %d bytes: shorten it", w.Name(column), MaxFreeTextBytes)
	case v.plan.missing[string(bytes.TrimFunc(word, clean.IsPadding))]:
		return w.Missing(), nil
	}
	v.texts, v.textBytes, v.hasOthers = append(withRoom(v.texts), string(word)), v.textBytes+int64(32+len(word)), true
	return firstText + Cell(len(v.texts)-1), nil
}

// BeginList gives the column just entered an empty list, for AddTag or AddEntry.
func (w *RowWriter) BeginList() error {
	switch {
	case !w.v.plan.Online:
		return compute.Syntaxf("column %s holds a list, which only a forecaster takes: give each entry a column, or ignore it", w.Name(w.last))
	case w.v.declared(w.last) == Text || w.v.declared(w.last) == Numeric:
		return compute.Inputf("column %s is in text or experts, but holds a list: send one value", w.Name(w.last))
	}
	w.head, w.v.hasOthers = len(w.cells), true
	w.Set(firstList)
	return nil
}

// AddTag adds a string to the open list, unless it is there or means missing.
func (w *RowWriter) AddTag(word []byte) error {
	if w.head+1 < len(w.cells) && !w.cells[w.head+1].IsLevel() {
		return w.errMixedList()
	}
	c, err := w.v.levelCell(w.last, word)
	if err == nil && c.IsLevel() && w.v.levels[c.Level()].stamp != w.v.stamp {
		w.v.levels[c.Level()].stamp = w.v.stamp
		w.cells[w.head]++
		w.Set(c)
	}
	return err
}

// AddEntry adds a number, or MissingCell, to the open list.
func (w *RowWriter) AddEntry(c Cell) error {
	v, index := w.v, len(w.cells)-w.head-1
	if index > 0 && w.cells[w.head+1].IsLevel() {
		return w.errMixedList()
	}
	if index == len(v.columns[w.last].entries) {
		column, err := v.columnNamed(fmt.Appendf(nil, "%s[%d]", v.columns[w.last].name, index))
		if err != nil {
			return err
		}
		v.columns[column].parent, v.columns[column].role = w.last, RoleFeature
		v.columns[w.last].entries = append(v.columns[w.last].entries, column)
	}
	column := v.columns[w.last].entries[index]
	if v.columns[column].stamp == v.stamp {
		return compute.Inputf("column %s is also an entry of the list %s: rename it", w.Name(column), w.Name(w.last))
	}
	v.columns[column].stamp = v.stamp
	w.cells[w.head]++
	w.cells, w.layouts = append(w.cells, c), append(w.layouts, column)
	return nil
}

func (w *RowWriter) errMixedList() error {
	return compute.Inputf("column %s: the list mixes strings with numbers or nulls: send all strings as tags, or all numbers as a vector", w.Name(w.last))
}

// EndRow completes a row. Its place is its line, or its index in a list.
func (w *RowWriter) EndRow(shape Shape, place int32) {
	r := row{start: int32(w.start), width: int32(len(w.cells) - w.start), layout: absentLayout, place: place}
	switch shape {
	case ArrayRow:
		r.layout = arrayLayout
	case NamedRow:
		if slices.Equal(w.layouts[w.layoutStart:], w.layouts[w.previous.layout:][:w.previous.width]) {
			w.layouts = w.layouts[:w.layoutStart]
		} else {
			w.previous = row{layout: int32(w.layoutStart), width: r.width}
		}
		r.layout = w.previous.layout
	case LateLabel:
	}
	w.maskNumbers(r)
	w.rows, w.start, w.layoutStart, w.last = append(w.rows, r), len(w.cells), len(w.layouts), noColumn
	w.v.stamp++
}

// DenseRow returns the cells of the next row under [Builder.Header], for the
// caller to fill by [Field.Slot] before EndDenseRow.
func (w *RowWriter) DenseRow() []Cell {
	w.cells = slices.Grow(w.cells[:w.start], int(w.dense.width))[:w.start+int(w.dense.width)]
	return w.cells[w.start:]
}

// EndDenseRow completes the row that DenseRow began.
func (w *RowWriter) EndDenseRow(place int32) {
	r := w.dense
	r.start, r.place = int32(w.start), place
	w.maskNumbers(r)
	w.rows, w.start = append(w.rows, r), len(w.cells)
}

// maskNumbers makes the numbers that Encoding.NA lists missing.
func (w *RowWriter) maskNumbers(r row) {
	for _, code := range w.v.plan.missingNumbers {
		for j, c := range w.cells[r.start:] {
			if c == code {
				w.cells[int(r.start)+j] = w.Missing()
			}
		}
	}
}

// Cells returns the number of cells written.
func (w *RowWriter) Cells() int { return len(w.cells) }
