package xlsx

import (
	"regexp"
	"strings"

	"github.com/xuri/excelize/v2"
)

// plainFormats removes the workbook's number formats, which would round values and
// add units. A date is only a number with such a format, so those are all written
// in one form, which package table then recognises.
func plainFormats(book *excelize.File) error {
	date, err := book.NewStyle(&excelize.Style{CustomNumFmt: new("yyyy-mm-dd hh:mm:ss")})
	if err != nil {
		return err
	}
	styles := book.Styles.CellXfs.Xf
	isDate := map[int]bool{}
	for _, format := range book.Styles.NumFmts.NumFmt {
		isDate[format.NumFmtID] = strings.ContainsAny(literals.ReplaceAllString(format.FormatCode, ""), "ymdhsYMDHS")
	}
	// The library leaves a value as it is if its format has an unknown number.
	dateFormat, noFormat := styles[date].NumFmtID, new(-1)
	for i := range styles {
		id := styles[i].NumFmtID
		if styles[i].NumFmtID = noFormat; id == nil {
			continue
		}
		if custom, isCustom := isDate[*id]; custom || !isCustom && isBuiltInDate(*id) {
			styles[i].NumFmtID = dateFormat
		}
	}
	return nil
}

// literals matches the parts of a number format whose letters are not codes:
// quoted and escaped text, padding, and colours and locales in brackets.
var literals = regexp.MustCompile(`"[^"]*"|[\\_*].|\[[^\]]*\]|(?i:standard)`)

// isBuiltInDate reports the formats that ECMA-376 numbers as dates and times,
// the East Asian and Thai ones included.
func isBuiltInDate(id int) bool {
	return 14 <= id && id <= 22 || 27 <= id && id <= 36 || 45 <= id && id <= 47 || 50 <= id && id <= 58 || 71 <= id && id <= 81
}
