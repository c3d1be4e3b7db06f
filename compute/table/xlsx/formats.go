package xlsx

import (
	"regexp"
	"strings"

	"github.com/xuri/excelize/v2"
)

// The built-in format for short dates is set to datePattern on opening a workbook.
const (
	shortDateFormat = 14
	datePattern     = "yyyy-mm-dd hh:mm:ss"
)

// plainFormats removes the workbook's number formats, which would round values and
// add units. A date is only a number with such a format, so those are all written
// in one form, which package table then recognises.
func plainFormats(book *excelize.File) {
	if book.Styles == nil || book.Styles.CellXfs == nil {
		return
	}
	isDate := map[int]bool{}
	if custom := book.Styles.NumFmts; custom != nil {
		for _, format := range custom.NumFmt {
			isDate[format.NumFmtID] = strings.ContainsAny(literals.ReplaceAllString(format.FormatCode, ""), "ymdhsYMDHS")
		}
	}
	book.Styles.NumFmts = nil
	for i, style := range book.Styles.CellXfs.Xf {
		// The library leaves a value as it is if its format has an unknown number.
		format := -1
		if id := style.NumFmtID; id != nil {
			if date, isCustom := isDate[*id]; date || !isCustom && isBuiltInDate(*id) {
				format = shortDateFormat
			}
		}
		book.Styles.CellXfs.Xf[i].NumFmtID = &format
	}
}

// literals matches the parts of a number format whose letters are not codes:
// quoted and escaped text, padding, and colours and locales in brackets.
var literals = regexp.MustCompile(`"[^"]*"|[\\_*].|\[[^\]]*\]|(?i:standard)`)

// isBuiltInDate reports the formats that ECMA-376 numbers as dates and times,
// the East Asian and Thai ones included.
func isBuiltInDate(id int) bool {
	return 14 <= id && id <= 22 || 27 <= id && id <= 36 || 45 <= id && id <= 47 || 50 <= id && id <= 58 || 71 <= id && id <= 81
}
