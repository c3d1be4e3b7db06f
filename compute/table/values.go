package table

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/table/internal/message"
	"github.com/regretd/regretd/compute/table/internal/numeral"
)

// Values holds a table's columns by name. Each is a []float64, []int, []int64,
// []string or []bool, or for a forecaster a [][]float64 of vectors or a [][]string
// of tags. NaN and "" are missing values.
type Values map[string]any

// New makes a table from Go values, which it copies. Options.Label and the like
// name the columns that are not features.
func New(values Values, options Options) (*Table, error) {
	b, err := NewBuilder(FromValues, options)
	if err != nil {
		return nil, err
	}
	names := slices.Sorted(maps.Keys(values))
	fields, err := b.Header(names)
	if err != nil {
		return nil, err
	}
	columns, rows := make([]valueColumn, len(names)), 0
	for j, name := range names {
		var length int
		if columns[j], length = newValueColumn(fields[j], values[name]); length < 0 {
			return nil, compute.Syntaxf("column %s is a %T: give a slice of float64, int, int64, string or bool", message.Quote(name), values[name])
		}
		if j > 0 && length != rows {
			return nil, compute.Inputf("column %s has %d values and %s has %d: give each one a row",
				message.Quote(name), length, message.Quote(names[0]), rows)
		}
		rows = length
	}
	columns = slices.DeleteFunc(columns, func(c valueColumn) bool { return c.Role == "" || c.Role == RoleIgnored || c.Role == RoleIndex })
	slices.SortStableFunc(columns, func(a, b valueColumn) int { return a.Slot - b.Slot })
	b.cells = make([]Cell, 0, min(rows*int(b.dense.width), MaxCells))
	shape := NamedRow
	if b.dense.layout == absentLayout {
		shape = LateLabel
	}
	for i := range rows {
		for j := range columns {
			if err := columns[j].write(b, i); err != nil {
				return nil, message.Within(message.Row(int32(i))+": column "+b.Name(columns[j].Column), err)
			}
		}
		b.EndRow(shape, int32(i))
		if err := CheckSize(i+1, b.Cells()); err != nil {
			return nil, err
		}
	}
	return b.Finish()
}

// A valueColumn is one of Values. One of its functions and slices is set.
type valueColumn struct {
	Field
	number  func(i int) float64
	word    func(i int) string
	vectors [][]float64
	tags    [][]string
	scratch []byte
}

// newValueColumn returns a length of −1 for values of an unknown type.
func newValueColumn(field Field, values any) (c valueColumn, length int) {
	// Ids and declared categories keep every digit, so they do not go through float64.
	spelt := field.Role == RoleID || field.Kind == Categorical || field.Kind == Text
	switch c.Field = field; values := values.(type) {
	case []float64:
		c.number, length = func(i int) float64 { return values[i] }, len(values)
	case []int:
		return c, setWhole(&c, values, spelt)
	case []int64:
		return c, setWhole(&c, values, spelt)
	case []string:
		c.word, length = func(i int) string { return values[i] }, len(values)
	case []bool:
		c.word, length = func(i int) string { return strconv.FormatBool(values[i]) }, len(values)
	case [][]float64:
		c.vectors, length = values, len(values)
	case [][]string:
		c.tags, length = values, len(values)
	default:
		length = -1
	}
	return c, length
}

func setWhole[T int | int64](c *valueColumn, values []T, spelt bool) (length int) {
	if spelt {
		c.word = func(i int) string { return strconv.FormatInt(int64(values[i]), 10) }
	} else {
		c.number = func(i int) float64 { return float64(values[i]) }
	}
	return len(values)
}

// text returns a word or a number as it would be written, or nothing for NaN.
func (c *valueColumn) text(i int) []byte {
	if c.scratch = c.scratch[:0]; c.word != nil {
		c.scratch = append(c.scratch, strings.ToValidUTF8(c.word(i), "\ufffd")...)
	} else if value := c.number(i); !math.IsNaN(value) {
		c.scratch = numeral.Append(c.scratch, value)
	}
	return c.scratch
}

func (c *valueColumn) write(b *Builder, i int) error {
	switch {
	case c.number != nil && math.IsInf(c.number(i), 0), c.vectors != nil && slices.ContainsFunc(c.vectors[i], func(x float64) bool { return math.IsInf(x, 0) }):
		return compute.Inputf("the value is infinite: give a finite number, or NaN if it is missing")
	case c.Role == RoleFeature:
		return c.writeFeature(&b.RowWriter, i)
	case c.Role == RoleLabel && c.vectors != nil:
		return b.AddLabel(Label{Soft: c.vectors[i]})
	case c.Role == RoleLabel && c.tags == nil:
		return b.AddLabel(Label{Text: c.text(i)})
	case c.Role == RoleID && c.tags == nil && c.vectors == nil:
		return b.AddID(ID{Text: string(c.text(i))})
	case c.number != nil:
		return b.AddNumber(c.Role, c.number(i))
	}
	return compute.Syntaxf("values of this type cannot be the %s", c.Role)
}

func (c *valueColumn) writeFeature(w *RowWriter, i int) (err error) {
	cellOf := func(value float64) Cell {
		if math.IsNaN(value) {
			return w.Missing()
		}
		return NumberCell(value)
	}
	switch entry := w.Enter(c.Column); {
	case c.number != nil && entry == AnyValue:
		w.Set(cellOf(c.number(i)))
	case c.vectors != nil:
		err = w.BeginList()
		for j := 0; j < len(c.vectors[i]) && err == nil; j++ {
			err = w.AddEntry(cellOf(c.vectors[i][j]))
		}
	case c.tags != nil:
		err = w.BeginList()
		for j := 0; j < len(c.tags[i]) && err == nil; j++ {
			err = w.AddTag([]byte(c.tags[i][j]))
		}
	default:
		var cell Cell
		cell, err = w.Word(c.Column, c.text(i))
		w.Set(cell)
	}
	return err
}
