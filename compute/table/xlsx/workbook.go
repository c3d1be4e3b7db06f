package xlsx

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"hash/crc32"
	"path"
	"regexp"
	"strings"
	"sync/atomic"

	"github.com/xuri/excelize/v2"
)

// A workbook holds the XML of each sheet, and what its cells refer to.
type workbook struct {
	sheets []sheet
	// texts holds the strings that cells share.
	texts []string
	// isDate says for each style whether it shows a number as a date or time.
	isDate []bool
	// from1904 says that dates count from 1904, not 1900, and uncalculated that the
	// program that wrote the workbook left its formulas for Excel to work out.
	from1904, uncalculated bool

	// memory is what Measure gave, and written counts the bytes of CSV made.
	memory  int64
	written atomic.Int64
	afford  func(bytes int64) error
}

type sheet struct {
	name   string
	hidden bool
	xml    []byte
}

func open(data []byte, memory int64, afford func(int64) error) (b *workbook, err error) {
	b = &workbook{memory: memory, afford: afford}
	if err := b.reserve(0); err != nil {
		return nil, err
	}
	// The library indexes by what the file says, and a damaged file can make it panic.
	defer func() {
		if recover() != nil {
			b, err = nil, unreadable("it is damaged")
		}
	}()
	// With the two limits equal nothing is unpacked to disk, so there is nothing to close.
	file, err := excelize.OpenReader(bytes.NewReader(data), excelize.Options{UnzipSizeLimit: MaxBytes, UnzipXMLSizeLimit: MaxBytes})
	if err == nil {
		err = b.load(file, data)
	}
	if err != nil {
		return nil, unreadable(err)
	}
	return b, nil
}

// reserve asks for the memory that Measure gave, and so many bytes more.
func (b *workbook) reserve(bytes int64) error {
	if b.afford == nil {
		return nil
	}
	return b.afford(b.memory + bytes)
}

func (b *workbook) load(file *excelize.File, data []byte) error {
	parts, err := checkedParts(file, data)
	if err != nil {
		return err
	}
	var links struct {
		Relationship []struct {
			ID     string `xml:"Id,attr"`
			Target string `xml:"Target,attr"`
		}
	}
	if err := xml.Unmarshal(parts["xl/_rels/workbook.xml.rels"], &links); err != nil {
		return errors.New("its list of sheets is missing or damaged")
	}
	targets := map[string]string{}
	for _, link := range links.Relationship {
		if !path.IsAbs(link.Target) {
			link.Target = path.Join("/xl", link.Target)
		}
		targets[link.ID] = strings.ToLower(link.Target[1:])
	}
	for _, s := range file.WorkBook.Sheets.Sheet {
		name := targets[s.ID]
		if strings.Contains(name, "chartsheets/") {
			continue
		}
		if parts[name] == nil {
			return fmt.Errorf("the sheet %.40q is missing or damaged", s.Name)
		}
		b.sheets = append(b.sheets, sheet{s.Name, s.State != "" && s.State != "visible", parts[name]})
		delete(parts, name)
	}
	b.from1904 = file.WorkBook.WorkbookPr != nil && file.WorkBook.WorkbookPr.Date1904
	if calculation := file.WorkBook.CalcPr; calculation != nil && calculation.FullCalcOnLoad != nil {
		b.uncalculated = *calculation.FullCalcOnLoad
	}
	b.isDate = dateStyles(file)
	if parts["xl/sharedstrings.xml"] != nil {
		b.texts, err = sharedStrings(file)
	}
	return err
}

// checkedParts returns the archive's files by their names in lower case, leaving
// out any that fail their checksums. The library does not check those.
func checkedParts(file *excelize.File, data []byte) (map[string][]byte, error) {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, err
	}
	sums, parts := map[string]uint32{}, map[string][]byte{}
	for _, part := range archive.File {
		sums[strings.ToLower(strings.ReplaceAll(part.Name, `\`, "/"))] = part.CRC32
	}
	for key, value := range file.Pkg.Range {
		name, content := strings.ToLower(key.(string)), value.([]byte)
		// The library rewrites the links of a strict workbook as it reads them.
		if crc32.ChecksumIEEE(content) == sums[name] || path.Ext(name) == ".rels" {
			parts[name] = content
		}
	}
	return parts, nil
}

// sharedStrings has the library decode them, which it does when first asked for a row.
func sharedStrings(file *excelize.File) (texts []string, _ error) {
	rows, err := file.Rows(file.GetSheetName(0))
	if err != nil {
		return nil, err
	}
	if _, err := rows.Columns(); err != nil {
		return nil, err
	}
	for _, item := range file.SharedStrings.SI {
		texts = append(texts, item.String())
	}
	return texts, nil
}

// dateStyles says which styles show dates. Nothing else tells a date from a number.
func dateStyles(file *excelize.File) (isDate []bool) {
	if file.Styles.CellXfs == nil {
		return nil
	}
	custom := map[int]bool{}
	if formats := file.Styles.NumFmts; formats != nil {
		for _, format := range formats.NumFmt {
			custom[format.NumFmtID] = strings.ContainsAny(literals.ReplaceAllString(format.FormatCode, ""), "ymdhsYMDHS")
		}
	}
	isDate = make([]bool, len(file.Styles.CellXfs.Xf))
	for i, style := range file.Styles.CellXfs.Xf {
		if id := style.NumFmtID; id != nil {
			date, isCustom := custom[*id]
			isDate[i] = date || !isCustom && isBuiltInDate(*id)
		}
	}
	return isDate
}

// literals matches the parts of a number format whose letters are not codes:
// quoted and escaped text, padding, and colours and locales in brackets.
var literals = regexp.MustCompile(`"[^"]*"|[\\_*].|\[[^\]]*\]|(?i:standard)`)

// isBuiltInDate reports the formats that ECMA-376 numbers as dates and times,
// the East Asian and Thai ones included.
func isBuiltInDate(id int) bool {
	return 14 <= id && id <= 22 || 27 <= id && id <= 36 || 45 <= id && id <= 47 || 50 <= id && id <= 58 || 71 <= id && id <= 81
}
