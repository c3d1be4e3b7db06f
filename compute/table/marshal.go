package table

import (
	"encoding/json"

	"github.com/regretd/regretd/compute/table/internal/numeral"
)

// AppendRow appends the features of row i as JSON on one line: an array, or an
// object of the used columns. Package table/json reads it back to the same bits.
func (t *Table) AppendRow(out []byte, i int) []byte {
	r := t.Row(i)
	switch {
	case r.Shape == LateLabel:
		return append(out, "null"...)
	case len(t.writtenEnds) > 0 && t.writtenEnds[i] < t.writtenEnds[i+1]:
		return append(out, t.written[t.writtenEnds[i]:t.writtenEnds[i+1]]...)
	case r.Shape == ArrayRow:
		return t.appendList(out, r.Cells)
	}
	out = append(out, '{')
	for j := 0; j < len(r.Cells); j++ {
		if j > 0 {
			out = append(out, ',')
		}
		out = append(out, t.columns[r.Columns[j]].member...)
		if c := r.Cells[j]; c.IsList() {
			out, j = t.appendList(out, r.Cells[j+1:][:c.Len()]), j+c.Len()
		} else {
			out = t.appendCell(out, c)
		}
	}
	return append(out, '}')
}

func (t *Table) appendList(out []byte, cells []Cell) []byte {
	out = append(out, '[')
	for j, c := range cells {
		if j > 0 {
			out = append(out, ',')
		}
		out = t.appendCell(out, c)
	}
	return append(out, ']')
}

func (t *Table) appendCell(out []byte, c Cell) []byte {
	switch {
	case c.IsNumber():
		return numeral.Append(out, c.Number())
	case c.IsLevel():
		return appendString(out, t.LevelText(c.Level()))
	case c.IsText():
		return appendString(out, t.Text(c))
	}
	return append(out, "null"...)
}

// appendString appends text as a JSON string.
func appendString(out []byte, text string) []byte {
	for i := range len(text) {
		if c := text[i]; c < ' ' || c == '"' || c == '\\' {
			escaped, _ := json.Marshal(text) // A string always encodes.
			return append(out, escaped...)
		}
	}
	return append(append(append(out, '"'), text...), '"')
}
