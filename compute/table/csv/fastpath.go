package csv

import (
	"math"

	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/compute/table/internal/numeral"
)

// A lookahead holds a row's short numbers, read all at once with vector instructions
// as if no field were quoted. Each is used only if its field starts where was assumed.
type lookahead struct {
	vec.Decimals
	// start is where the row does, and short counts the short numbers found in it.
	start, short int
}

// nextRow reads ahead if that would have paid in the row before.
func (a *lookahead) nextRow(f *file, r *fieldReader) {
	a.Values = a.Values[:0]
	if a.short >= 4 && 2*a.short >= len(f.fields) {
		a.Read(r.data, r.pos, len(f.fields)-1, r.delimiter, f.format.Mark)
	}
	a.start, a.short = r.pos, 0
}

// take stores the run of numbers from field i, which starts at pos, and returns the
// field and the place that follow it.
func (a *lookahead) take(slots []int32, cells []table.Cell, i, pos int) (int, int) {
	if i >= len(a.Values) || a.start+int(a.Bounds[i])+1 != pos {
		return i, pos
	}
	first, values := i, a.Values
	for slots = slots[:len(values)]; i < len(values) && slots[i] >= 0 && !math.IsNaN(values[i]); i++ {
		cells[slots[i]] = table.NumberCell(values[i])
	}
	a.short += i - first
	return i, a.start + int(a.Bounds[i]) + 1
}

// readPlainFields reads from field i for as long as the fields are bare numbers or
// familiar words before a delimiter, and returns the field at which it stops.
func (f *file) readPlainFields(r *fieldReader, ahead *lookahead, w *table.RowWriter, cells []table.Cell, i int) int {
	data, pos, mark, delimiter := r.data, r.pos, f.format.Mark, r.delimiter
	for ; i < len(f.fields); i++ {
		if i < len(ahead.Values) {
			i, pos = ahead.take(f.numberSlots, cells, i, pos)
		}
		if pos == len(data) {
			break
		}
		field := &f.fields[i]
		var c table.Cell
		var end int
		switch {
		case data[pos] <= '9' && field.action == numberField && mark != delimiter:
			var value float64
			if value, end = numeral.ScanShort(data, pos, mark, delimiter); end > 0 {
				ahead.short++
			} else if value, end = numeral.Scan(data, pos, mark, false); end == pos || end == len(data) || data[end] != delimiter {
				end = 0
			}
			c = table.NumberCell(value)
		case data[pos] > '"' && (field.action == numberField || field.action == wordField):
			end = fieldEnd(data, pos, delimiter)
			var known bool
			if c, known = w.Known(field.Column, data[pos:end]); !known || end == len(data) || data[end] != delimiter {
				end = 0
			}
		}
		if end == 0 {
			break
		}
		cells[field.Slot], pos = c, end+1
	}
	r.pos = pos
	return i
}
