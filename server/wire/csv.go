package wire

import (
	"fmt"
	"regexp"
	"strings"
)

// formulaStart matches where a spreadsheet would take text for a formula: at the
// start of a cell, or after what ends a cell under other regional settings.
var formulaStart = regexp.MustCompile(`(^|[;\t\r\n])([\s"]*[-+=@＝＋－＠])`)

// plainNumber matches texts such as -1, which are no formula.
var plainNumber = regexp.MustCompile(`^-\d+(\.\d+)?$`)

// AppendCell appends a user's text as a CSV field that a spreadsheet will not run:
// an apostrophe goes before anything that would start a formula.
func AppendCell(out []byte, text string) []byte {
	if strings.ContainsAny(text, "-+=@＝＋－＠") && !plainNumber.MatchString(text) {
		text = formulaStart.ReplaceAllString(text, "$1'$2")
	}
	if !strings.ContainsAny(text, "\",;\t\r\n") {
		return append(out, text...)
	}
	return append(append(append(out, '"'), strings.ReplaceAll(text, `"`, `""`)...), '"')
}

// AppendRecord appends a line of CSV. Its cells are strings, numbers, booleans,
// or nil for an empty one.
func AppendRecord(out []byte, cells ...any) []byte {
	for i, cell := range cells {
		if i > 0 {
			out = append(out, ',')
		}
		switch cell := cell.(type) {
		case nil:
		case string:
			out = AppendCell(out, cell)
		default:
			out = fmt.Append(out, cell)
		}
	}
	return append(out, '\n')
}
