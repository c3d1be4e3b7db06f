package xlsx

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/regretd/regretd/compute/table/internal/numeral"
)

// A cell is a c element of a sheet, as ECMA-376 defines it.
type cell struct {
	// column counts from 1, and style is an index in workbook.isDate.
	column, style int
	// kind is "s" for a shared string, "b" for a boolean, and "" or "n" for a number.
	// The value of any other kind is its text.
	kind       string
	value      []byte
	hasFormula bool
}

// begin makes c the next cell of its row.
func (c *cell) begin(element xml.StartElement) (err error) {
	previous, name := c.column, attribute(element, "r")
	*c = cell{column: previous + 1, kind: attribute(element, "t"), value: c.value[:0]}
	if name != "" {
		c.column = 0
		for i := 0; i < min(len(name), 4) && name[i] >= 'A'; i++ {
			c.column = 26*c.column + int(name[i]&31)
		}
	}
	if c.column <= previous || c.column > excelize.MaxColumns {
		return fmt.Errorf("the cell %.20q is out of place", name)
	}
	c.style, err = strconv.Atoi(cmp.Or(attribute(element, "s"), "0"))
	return err
}

// addCell appends a cell's value, if it has one, to its row.
func (b *workbook) addCell(r *row, c *cell) error {
	if err := b.resolve(c); err != nil || len(c.value) == 0 {
		return err
	}
	before := len(r.text)
	if r.first == 0 {
		r.first, r.last = c.column, c.column
	}
	for ; r.last < c.column; r.last++ {
		r.text = append(r.text, ',')
	}
	if bytes.ContainsAny(c.value, ",\"\r\n") {
		r.text = append(append(append(r.text, '"'), quoted.Replace(string(c.value))...), '"')
	} else {
		r.text = append(r.text, c.value...)
	}
	// Only a cell whose CSV may be longer than its XML counts towards the limit.
	if added := len(r.text) - before; added > 16 && b.written.Add(int64(added)) > MaxBytes {
		return ErrTooLarge
	}
	return nil
}

// quoted keeps a field on one line, so that lines are numbered as the rows are.
var quoted = strings.NewReplacer(`"`, `""`, "\r\n", " ", "\r", " ", "\n", " ")

// resolve replaces a cell's value by the text that a CSV would have for it.
func (b *workbook) resolve(c *cell) error {
	var text string
	isNumber := c.kind == "" || c.kind == "n"
	switch {
	case c.hasFormula && isNumber && (len(c.value) == 0 || b.uncalculated && string(c.value) == "0"):
		// Libraries save nothing or 0. This has the form of a formula that failed.
		text = "#NOT CALCULATED!"
	case len(c.value) == 0:
		return nil
	case isNumber:
		b.resolveNumber(c)
		return nil
	case c.kind == "s":
		index, err := strconv.Atoi(string(bytes.TrimSpace(c.value)))
		if err != nil || index < 0 || index >= len(b.texts) {
			return fmt.Errorf("a cell refers to the string %.20q, which is missing or damaged", c.value)
		}
		text = b.texts[index]
	case c.kind == "b":
		text = strconv.FormatBool(string(c.value) == "1" || string(c.value) == "true")
	default:
		return nil
	}
	c.value = append(c.value[:0], text...)
	return nil
}

func (b *workbook) resolveNumber(c *cell) {
	written := bytes.TrimSpace(c.value)
	value, end := numeral.Scan(written, 0, '.', false)
	switch {
	case end == 0 || end < len(written):
		// Whatever it is, it is judged as that word in a CSV would be.
	case uint(c.style) < uint(len(b.isDate)) && b.isDate[c.style]:
		date, _ := excelize.ExcelDateToTime(min(max(value, 0), 3e6), b.from1904) // Only a negative one fails.
		layout := time.DateTime
		if value < 1 {
			layout = time.TimeOnly
		} else if numeral.IsWhole(value) {
			layout = time.DateOnly
		}
		c.value = date.Round(time.Second).AppendFormat(c.value[:0], layout)
	case bytes.ContainsAny(written, ".eE"):
		// Excel saves 1.1 as 1.1000000000000001, which would matter in a level or an id.
		c.value = numeral.Append(c.value[:0], value)
	}
}
