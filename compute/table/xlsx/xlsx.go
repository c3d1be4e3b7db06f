// Package xlsx reads a table from a sheet of an Excel workbook.
//
// The sheet is written out as CSV, a line for each row, and read by package csv. So
// it gets the same checks, and a line in an error is the row of that number.
package xlsx

import (
	"archive/zip"
	"bytes"
	"context"
	stdcsv "encoding/csv"
	"errors"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/compute/table/csv"
	"github.com/regretd/regretd/compute/table/internal/clean"
	"github.com/regretd/regretd/compute/table/internal/message"
)

// MaxBytes bounds a workbook once it is unpacked, and the CSV made from it.
const MaxBytes = 64 << 20

// ErrTooLarge is the error for a workbook past MaxBytes.
var ErrTooLarge = compute.Limitf("the workbook unpacks to more than the limit of %d MiB: save its sheet as CSV", MaxBytes>>20)

// Read reads a sheet, named in any case. If the name is empty, only one visible
// sheet may hold data. Numbers have the 15 digits that Excel keeps, whatever their
// format, and formulas give their saved values.
func Read(ctx context.Context, data []byte, sheet string, options table.Options, work compute.Options) (*table.Table, error) {
	if options.Delimiter != "" || options.Decimal != "" && options.Decimal != "point" {
		return nil, compute.Syntaxf("delimiter and decimal describe a CSV: leave them out with a workbook, and store its numbers as numbers")
	}
	memory, err := Measure(data)
	if err == nil && options.Afford != nil {
		err = options.Afford(memory)
	}
	if err != nil {
		return nil, err
	}
	text, err := convert(ctx, data, sheet)
	if err != nil {
		return nil, err
	}
	options.Delimiter = "comma"
	return csv.Read(ctx, text, options, work)
}

// Measure returns about the memory that Read needs, from the workbook's directory
// alone. It refuses what is not a workbook, or is past MaxBytes.
func Measure(data []byte) (memory int64, err error) {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return 0, unreadable(err)
	}
	room := uint64(MaxBytes)
	for _, part := range archive.File {
		if part.UncompressedSize64 > room {
			return 0, ErrTooLarge
		}
		room -= part.UncompressedSize64
		// Sheets are read as a stream, but strings and styles are decoded whole.
		perByte := int64(4)
		if strings.HasSuffix(part.Name, ".xml") && !strings.Contains(part.Name, "worksheets") {
			perByte = 12
		}
		memory += perByte * int64(part.UncompressedSize64)
	}
	return memory + 2*int64(len(data)), nil
}

func unreadable(cause error) error {
	return compute.Syntaxf("this is not a readable .xlsx workbook (%.100v): save it as .xlsx without a password, or send CSV as text/csv", cause)
}

func convert(ctx context.Context, data []byte, sheet string) (text []byte, err error) {
	// The library indexes by what the file says, and a damaged file can make it panic.
	defer func() {
		if recover() != nil {
			text, err = nil, unreadable(errors.New("it is damaged"))
		}
	}()
	// With the two limits equal, nothing is unpacked to disk.
	book, err := excelize.OpenReader(bytes.NewReader(data), excelize.Options{UnzipSizeLimit: MaxBytes, UnzipXMLSizeLimit: MaxBytes, ShortDatePattern: datePattern})
	if err != nil {
		return nil, unreadable(err)
	}
	defer func() { _ = book.Close() }() // It only removes files, and there are none.
	plainFormats(book)
	if sheet, err = chooseSheet(ctx, book, sheet); err != nil {
		return nil, err
	}
	return sheetText(ctx, book, sheet)
}

func chooseSheet(ctx context.Context, book *excelize.File, wanted string) (string, error) {
	var filled []string
	for _, name := range book.GetSheetList() {
		if wanted != "" && clean.Key(name) == clean.Key(wanted) {
			return name, nil
		}
		if visible, _ := book.GetSheetVisible(name); !visible || wanted != "" {
			continue
		}
		// A sheet that cannot be read is chosen, so that its error is given.
		for cells, err := range rowsOf(ctx, book, name) {
			if len(cells) > 0 || err != nil {
				filled = append(filled, name)
				break
			}
		}
	}
	switch {
	case ctx.Err() != nil:
		return "", ctx.Err()
	case wanted != "":
		return "", compute.Inputf("there is no sheet %s; the sheets are %s", message.Quote(wanted), message.QuoteAll(book.GetSheetList()))
	case len(filled) == 0:
		return "", compute.Inputf("the workbook has no visible sheet with data: send an .xlsx with a header and at least one row")
	case len(filled) > 1:
		return "", compute.Inputf("the sheets %s all hold data: choose one with sheet=", message.QuoteAll(filled))
	}
	return filled[0], nil
}

// rowsOf yields a sheet's rows, empty ones too, each up to its last value.
func rowsOf(ctx context.Context, book *excelize.File, sheet string) iter.Seq2[[]string, error] {
	return func(yield func([]string, error) bool) {
		rows, err := book.Rows(sheet)
		for err == nil && ctx.Err() == nil && rows.Next() {
			var cells []string
			if cells, err = rows.Columns(); err == nil && !yield(cells, nil) {
				return
			}
		}
		if err == nil {
			err = rows.Error()
		}
		if err != nil {
			yield(nil, unreadable(err))
		} else if ctx.Err() != nil {
			yield(nil, ctx.Err())
		}
	}
}

// headRows of a sheet's rows with values include its header.
const headRows = 64

// sheetText writes a sheet as CSV. Rows are filled out to the widest of the first
// ones, and the columns to the left of them all are left out.
func sheetText(ctx context.Context, book *excelize.File, sheet string) ([]byte, error) {
	margin, width, seen := math.MaxInt, 0, 0
	for cells, err := range rowsOf(ctx, book, sheet) {
		if first := slices.IndexFunc(cells, isFilled); first >= 0 {
			margin, width, seen = min(margin, first), max(width, len(cells)), seen+1
		}
		if err != nil || seen == headRows {
			break
		}
	}
	var text bytes.Buffer
	out, oneLine := stdcsv.NewWriter(&text), strings.NewReplacer("\r", " ", "\n", " ")
	for cells, err := range rowsOf(ctx, book, sheet) {
		if err != nil {
			return nil, err
		}
		if first := slices.IndexFunc(cells, isFilled); first >= 0 {
			cells = append(cells, make([]string, max(width-len(cells), 0))...)[min(margin, first):]
		}
		for j, cell := range cells {
			cells[j] = oneLine.Replace(cell)
		}
		if out.Write(cells) != nil || text.Len() > MaxBytes {
			return nil, ErrTooLarge
		}
	}
	out.Flush()
	return text.Bytes(), nil
}

func isFilled(cell string) bool { return cell != "" }
