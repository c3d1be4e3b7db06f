package table

import (
	"math"
	"slices"

	"github.com/regretd/regretd/compute/table/internal/clean"
)

// A Cell is one value in eight bytes: the bits of a finite number, or a NaN that
// stands for a level, a text, the head of a list or a missing value.
type Cell uint64

const (
	firstLevel Cell = 0xfff8 << 48
	firstText       = firstLevel + 1<<32
	firstList       = firstText + 1<<32
	// MissingCell is a null, an empty field or a spelling such as NA.
	MissingCell Cell = math.MaxUint64
)

// NumberCell returns the cell of a finite number. Zero is added so that −0 is 0.
func NumberCell(value float64) Cell { return Cell(math.Float64bits(value + 0)) }

// IsNumber reports whether the cell holds a number.
func (c Cell) IsNumber() bool { return c < firstLevel }

// IsLevel reports whether the cell holds a category's value, or a tag.
func (c Cell) IsLevel() bool { return c-firstLevel < 1<<32 }

// IsText reports whether the cell holds free text: see [Table.Text].
func (c Cell) IsText() bool { return c-firstText < 1<<32 }

// IsList reports whether the cell heads a list, whose entries are the next Len
// cells of its row. Tags are distinct levels of the head's own column. A vector's
// entries are numbers, or missing, in columns of their own: see [Table.Parent].
func (c Cell) IsList() bool { return c-firstList < 1<<32 }

// Number returns the number that the cell holds.
func (c Cell) Number() float64 { return math.Float64frombits(uint64(c)) }

// Level returns the index of the cell's level. No two columns share one.
func (c Cell) Level() int32 { return int32(c) }

// Len returns the number of entries in the list that the cell heads.
func (c Cell) Len() int { return int(int32(c)) }

// Shape is the form of a row.
type Shape uint8

// A LateLabel has no features, only the id and label of a row sent earlier.
const (
	NamedRow Shape = iota
	ArrayRow
	LateLabel
)

// A Row is the features of one row, in no fixed order.
type Row struct {
	Shape Shape
	Cells []Cell
	// Columns holds the column of each cell of a NamedRow. One that is not there
	// is missing.
	Columns []int32
}

// Row returns the features of row i. It copies nothing.
func (t *Table) Row(i int) Row {
	r := t.rows[i]
	switch r.layout {
	case absentLayout:
		return Row{Shape: LateLabel}
	case arrayLayout:
		return Row{Shape: ArrayRow, Cells: t.cellsOf(r)}
	}
	return Row{NamedRow, t.cellsOf(r), t.columnsOf(r)}
}

// Serial identifies the table's numbering of columns and levels. Tables with one
// Serial agree on every number that both have, so look-ups can be cached by it.
func (t *Table) Serial() uint64 { return t.serial }

// ColumnCount bounds the indices of columns, whatever their roles.
func (t *Table) ColumnCount() int { return len(t.columns) }

// ColumnName returns a column's name as it was first written.
func (t *Table) ColumnName(column int32) string { return t.columns[column].name }

// ColumnKey returns a column's name in the form by which names are matched.
func (t *Table) ColumnKey(column int32) string { return t.columns[column].key }

// FindColumn returns the column with a name or key.
func (t *Table) FindColumn(name string) (column int32, found bool) {
	return t.findColumn(clean.Key(name))
}

// Parent returns the column whose vectors a column such as "v[3]" is an entry of.
func (t *Table) Parent(column int32) (parent int32, found bool) {
	return t.columns[column].parent, t.columns[column].parent != noColumn
}

// LevelCount bounds the indices of levels.
func (t *Table) LevelCount() int { return len(t.levels) }

// LevelText returns a level's text, which is never empty.
func (t *Table) LevelText(level int32) string { return t.levels[level].text }

// Levels returns the levels that occur in a column, sorted. A table from
// [Builder.Batch] lists none.
func (t *Table) Levels(column int32) []int32 { return t.columns[column].levels }

// Text returns the free text of a cell, as it was sent.
func (t *Table) Text(c Cell) string { return t.texts[c-firstText] }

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
