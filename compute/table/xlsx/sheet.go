package xlsx

import (
	"bytes"
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/table"
)

// A row is one that holds a value, as CSV from its first value to its last.
type row struct {
	// number is 0 if the sheet gives none, and the row then follows the one before.
	number int
	// first and last are the columns of those values, counting from 1.
	first, last int
	text        []byte
}

// rowBytes is the memory that a row takes beside its text, with its copies.
const rowBytes = 150

// rowsStart matches the tag before a sheet's rows, with any prefix of its names.
var rowsStart = regexp.MustCompile(`<(\w+:|)sheetData\s*(/?)>`)

// readSheet reads a sheet's rows, in parallel.
func (b *workbook) readSheet(ctx context.Context, exec compute.Executor, s sheet) ([]row, error) {
	damaged := func(cause error) error {
		return unreadable(fmt.Sprintf("the sheet %.40q is damaged: %v", s.name, cause))
	}
	tag := rowsStart.FindSubmatchIndex(s.xml)
	switch {
	case tag == nil:
		return nil, damaged(errors.New("it has no list of rows"))
	case tag[5] > tag[4]:
		return nil, nil // The tag closes itself.
	}
	prefix := string(s.xml[tag[2]:tag[3]])
	end := bytes.LastIndex(s.xml, []byte("</"+prefix+"sheetData"))
	if end < tag[1] {
		return nil, damaged(io.ErrUnexpectedEOF)
	}
	count := bytes.Count(s.xml[tag[1]:end], []byte("<"+prefix+"row"))
	if count > excelize.TotalRows {
		return nil, damaged(excelize.ErrMaxRows)
	}
	if err := b.reserve(rowBytes * int64(count)); err != nil {
		return nil, err
	}
	chunks := cutAfter(s.xml[tag[1]:end], []byte("</"+prefix+"row>"))
	rows, errs := make([][]row, len(chunks)), make([]error, len(chunks))
	if err := exec.Run(ctx, len(chunks), func(_, i int) { rows[i], errs[i] = b.readRows(chunks[i], prefix) }); err != nil {
		return nil, err
	}
	if err := cmp.Or(errs...); errors.Is(err, ErrTooLarge) {
		return nil, err
	} else if err != nil {
		return nil, damaged(err)
	}
	all, previous := slices.Concat(rows...), 0
	for i := range all {
		if all[i].number = cmp.Or(all[i].number, previous+1); all[i].number <= previous || all[i].number > excelize.TotalRows {
			return nil, damaged(fmt.Errorf("row %d follows row %d", all[i].number, previous))
		}
		previous = all[i].number
	}
	return slices.DeleteFunc(all, func(r row) bool { return r.last == 0 }), nil
}

// cutAfter cuts a text into chunks that end with a tag.
func cutAfter(text, tag []byte) (chunks [][]byte) {
	for len(text) > table.ChunkBytes {
		length := bytes.Index(text[table.ChunkBytes:], tag)
		if length < 0 {
			break
		}
		end := table.ChunkBytes + length + len(tag)
		chunks, text = append(chunks, text[:end]), text[end:]
	}
	return append(chunks, text)
}

// readRows reads a run of whole row elements.
func (b *workbook) readRows(chunk []byte, prefix string) (rows []row, _ error) {
	decoder := xml.NewDecoder(bytes.NewReader(chunk))
	var c cell
	// nested holds the names of the open elements.
	var nested []string
	for {
		token, err := decoder.RawToken()
		switch {
		case errors.Is(err, io.EOF) && len(nested) == 0:
			return rows, nil
		case err != nil:
			return nil, errors.New("its XML is not well formed")
		}
		switch token := token.(type) {
		case xml.StartElement:
			switch nested = append(nested, token.Name.Local); {
			case len(nested) == 1 && token.Name.Local == "row" && token.Name.Space == strings.TrimSuffix(prefix, ":"):
				rows, c.column = append(rows, row{}), 0
				rows[len(rows)-1].number, err = strconv.Atoi(cmp.Or(attribute(token, "r"), "0"))
			case len(nested) == 1 || len(nested) > 16:
				err = fmt.Errorf("an element %.20q is out of place", token.Name.Local)
			case len(nested) == 2 && token.Name.Local == "c":
				err = c.begin(token)
			case token.Name.Local == "f":
				c.hasFormula = true
			}
		case xml.CharData:
			// An rPh element holds a guide to the text's pronunciation.
			if depth := len(nested); depth > 2 && (nested[depth-1] == "v" || nested[depth-1] == "t" && nested[depth-2] != "rPh") {
				c.value = append(c.value, token...)
			}
		case xml.EndElement:
			if len(nested) == 0 || nested[len(nested)-1] != token.Name.Local {
				return nil, errors.New("its XML is not well formed")
			}
			if nested = nested[:len(nested)-1]; len(nested) == 1 && token.Name.Local == "c" {
				err = b.addCell(&rows[len(rows)-1], &c)
			}
		}
		if err != nil {
			return nil, err
		}
	}
}

func attribute(element xml.StartElement, name string) string {
	for _, a := range element.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

// headRows of a sheet's rows with values include its header.
const headRows = 64

// join makes one CSV of the rows. They are filled out to the widest of the first
// ones, and the columns to the left of them all are left out.
func (b *workbook) join(rows []row) ([]byte, error) {
	left, right, size := math.MaxInt, 0, rows[len(rows)-1].number
	for _, r := range rows[:min(len(rows), headRows)] {
		left, right = min(left, r.first), max(right, r.last)
	}
	for _, r := range rows {
		if r.first < left {
			return nil, compute.Inputf("line %d has a value to the left of the table: remove it, or name its column", r.number)
		}
		size += r.first - left + len(r.text) + max(right-r.last, 0)
	}
	if size > MaxBytes {
		return nil, ErrTooLarge
	}
	if err := b.reserve(int64(size)); err != nil {
		return nil, err
	}
	text, line, commas := make([]byte, 0, size), 1, strings.Repeat(",", excelize.MaxColumns)
	for _, r := range rows {
		for ; line < r.number; line++ {
			text = append(text, '\n')
		}
		text = append(append(text, commas[:r.first-left]...), r.text...)
		text = append(text, commas[:max(right-r.last, 0)]...)
	}
	return text, nil
}
