// Package xlsx reads a table from a sheet of an Excel workbook.
//
// The sheet is written out as CSV, a line for each row, and read by package csv. So
// it gets the same checks, and a line in an error is the row of that number.
//
// Package excelize opens the workbook (workbook.go), with its sheets, strings and
// styles. The cells are read with encoding/xml (sheet.go, cell.go), because excelize's
// rows hide damage, and give either rounded numbers or dates that look like numbers.
package xlsx

import (
	"archive/zip"
	"bytes"
	"context"
	"io/fs"
	"strings"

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
// sheet may hold data. Numbers keep every digit, whatever their format, and
// formulas give their saved values.
func Read(ctx context.Context, data []byte, sheet string, options table.Options, work compute.Options) (*table.Table, error) {
	if options.Delimiter != "" || options.Decimal != "" && options.Decimal != "point" {
		return nil, compute.Syntaxf("delimiter and decimal describe a CSV: leave them out with a workbook, and store its numbers as numbers")
	}
	memory, err := Measure(data)
	if err != nil {
		return nil, err
	}
	book, err := open(data, memory, options.Afford)
	if err != nil {
		return nil, err
	}
	rows, err := book.chooseSheet(ctx, work.Exec(), sheet)
	if err != nil {
		return nil, err
	}
	text, err := book.join(rows)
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
	if _, err := fs.Stat(archive, "xl/workbook.xml"); err != nil {
		return 0, unreadable("it is another kind of zip archive, such as .ods or .xlsb")
	}
	return memory + 2*int64(len(data)), nil
}

func unreadable(cause any) error {
	return compute.Syntaxf("this is not a readable .xlsx workbook (%.160v): save it again as .xlsx without a password, or send CSV as text/csv", cause)
}

// chooseSheet returns the rows of the sheet wanted, or of the one that has any.
func (b *workbook) chooseSheet(ctx context.Context, exec compute.Executor, wanted string) (chosen []row, _ error) {
	var names, filled []string
	for _, s := range b.sheets {
		names = append(names, s.name)
		if wanted == "" && s.hidden || wanted != "" && clean.Key(s.name) != clean.Key(wanted) {
			continue
		}
		rows, err := b.readSheet(ctx, exec, s)
		if err != nil {
			return nil, err
		}
		if len(rows) > 0 || wanted != "" {
			chosen, filled = rows, append(filled, s.name)
		}
	}
	switch {
	case len(filled) == 0 && wanted != "":
		return nil, compute.Inputf("there is no sheet %s; the sheets are %s", message.Quote(wanted), message.QuoteAll(names))
	case len(filled) == 0:
		return nil, compute.Inputf("no visible sheet of the workbook holds data: fill one in, or name a hidden one with sheet=")
	case len(filled) > 1:
		return nil, compute.Inputf("the sheets %s all hold data: choose one with sheet=", message.QuoteAll(filled))
	case len(chosen) < 2:
		return nil, compute.Inputf("the sheet %s has no rows under a header: send at least one", message.Quote(filled[0]))
	}
	return chosen, nil
}
