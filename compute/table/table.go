package table

import (
	"strconv"

	"github.com/regretd/regretd/compute/online"
	"github.com/regretd/regretd/compute/table/internal/message"
)

// A row is Table.cells[chunk][start:][:width]. Its layout lists the column of each of
// those cells. Rows with the same columns share a layout, so dense tables pay nothing
// for names, and sparse ones only for those present.
type row struct {
	chunk, start, width int32
	// layout is where the cells' columns start in Table.layouts, or one of the
	// constants below.
	layout int32
	// place is the row's line, or its index in a JSON list.
	place int32
}

// The layouts of a list of numbers, and of a late label, which has no features.
const (
	arrayLayout  = -1
	absentLayout = -2
)

// A Table is rows of features with what came with them. Its methods are safe
// for concurrent use, and the slices they return must not be changed.
type Table struct {
	*vocabulary
	rows []row
	// cells holds the cells of each chunk that was read.
	cells   [][]Cell
	layouts []int32
	source  Source
	// written holds the features of NDJSON rows as they came, and writtenEnds
	// where each row's end. A row with unused columns has none.
	written     []byte
	writtenEnds []int32

	classes Classes
	// labels holds for each row a class, noLabel, or a place in soft (softLabel).
	labels []int32
	soft   []float64
	counts []float64
	ids    []ID
	// successes is set in a table of tallies, and counts then holds the trials.
	successes []float64
	forecasts []float64

	dropped int
	notes   []string
}

// An ID names a row. The number 7 and the string "7" have the same Text.
type ID struct {
	// Text is empty if the row has no id.
	Text string
	// Number says that it was sent as a JSON number.
	Number bool
}

// AppendJSON appends the id as it was sent.
func (id ID) AppendJSON(out []byte) []byte {
	if id.Number {
		return append(out, id.Text...)
	}
	return appendString(out, id.Text)
}

// Len returns the number of rows, not counting dropped ones.
func (t *Table) Len() int { return len(t.rows) }

// Dropped returns the number of rows that MissingDrop removed.
func (t *Table) Dropped() int { return t.dropped }

// Named reports whether the first row holds named values.
func (t *Table) Named() bool { return len(t.rows) > 0 && t.rows[0].layout >= 0 }

// HasFeatures is false for a late label: a row with only an id and a label.
func (t *Table) HasFeatures(i int) bool { return t.rows[i].layout != absentLayout }

// Classes returns the classes, as given or as inferred.
func (t *Table) Classes() Classes { return t.classes }

// Labelled reports whether the table came with labels, even if some are absent.
func (t *Table) Labelled() bool { return t.labels != nil }

// Soft reports whether any label is a vector of probabilities.
func (t *Table) Soft() bool { return len(t.soft) > 0 }

// Label returns the label of row i, which may be online.Unlabelled.
func (t *Table) Label(i int) online.Label {
	switch {
	case t.labels == nil:
		return online.Unlabelled
	case t.labels[i] >= noLabel:
		return online.Label{Class: int(t.labels[i])}
	}
	start := int(softLabel(t.labels[i]))
	end := start + t.classes.Count
	return online.Label{Class: -1, Soft: t.soft[start:end:end]}
}

// Counted reports whether the table came with counts.
func (t *Table) Counted() bool { return len(t.counts) > 0 }

// Count returns the number of rounds that row i stands for.
func (t *Table) Count(i int) int64 {
	if i >= len(t.counts) {
		return 1
	}
	return int64(t.counts[i])
}

// Weight is Count for an Online table, whose counts need not be whole.
func (t *Table) Weight(i int) float64 {
	if i >= len(t.counts) {
		return 1
	}
	return t.counts[i]
}

// Source returns what the table was read from.
func (t *Table) Source() Source { return t.source }

// Options returns the options that the table was read with. They must not be changed.
func (t *Table) Options() *Options { return &t.plan.Options }

// Afford asks Options.Afford for the table's memory and so many bytes more.
func (t *Table) Afford(bytes int64) error { return t.plan.afford(t.Bytes() + bytes) }

// byLine reports whether the table came as lines of text, which errors then count.
func (t *Table) byLine() bool { return t.source == FromCSV || t.source == FromLines }

// HasIDs reports whether any row can have an id.
func (t *Table) HasIDs() bool { return t.ids != nil }

// ID returns the id of row i, or the zero ID.
func (t *Table) ID(i int) ID {
	if t.ids == nil {
		return ID{}
	}
	return t.ids[i]
}

// HasForecasts reports whether the table came with forecasts.
func (t *Table) HasForecasts() bool { return t.forecasts != nil }

// Forecast returns the probability that row i's forecast gives each class. Some
// may be zero. The table must have forecasts.
func (t *Table) Forecast(i int) []float64 {
	return t.forecasts[i*t.classes.Count : (i+1)*t.classes.Count]
}

// Place names row i for a message: "line 7", or "row 6 (index 5)".
func (t *Table) Place(i int) string { return t.placeName(t.rows[i].place) }

func (t *Table) placeName(place int32) string {
	if t.byLine() {
		return "line " + strconv.Itoa(int(place))
	}
	return message.Row(place)
}

// Notes says what is worth knowing about the reading, such as a skipped title.
func (t *Table) Notes() []string { return t.notes }

// Breadth is about the number of features that the rows give without
// interactions: their columns and levels, or the first row's numbers.
func (t *Table) Breadth() int {
	if t.Named() || len(t.rows) == 0 {
		return len(t.columns) + len(t.levels)
	}
	return int(t.rows[0].width)
}

// Bytes estimates the memory held.
func (t *Table) Bytes() int64 {
	words := (5*cap(t.rows)+cap(t.layouts)+cap(t.labels))/2 + cap(t.soft) + cap(t.counts) + 6*cap(t.ids) + cap(t.forecasts)
	for _, cells := range t.cells {
		words += cap(cells)
	}
	return 8*int64(words) + int64(cap(t.written)) + t.bytes + t.textBytes
}

func (t *Table) cellsOf(r row) []Cell { return t.cells[r.chunk][r.start : r.start+r.width] }

// columnsOf returns the column of each cell of a named row.
func (t *Table) columnsOf(r row) []int32 { return t.layouts[r.layout : r.layout+r.width] }

// Blame returns an error about input with the place of row i before its text.
func (t *Table) Blame(i int, err error) error { return message.Within(t.Place(i), err) }
