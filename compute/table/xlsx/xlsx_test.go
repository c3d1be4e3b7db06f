package xlsx_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/xuri/excelize/v2"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/compute/table/internal/tabletest"
	"github.com/regretd/regretd/compute/table/xlsx"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// trial returns tabletest.Trial as a person would lay it out, after a change.
func trial(t testing.TB, change func(book *excelize.File)) []byte {
	book := excelize.NewFile()
	for i, row := range [][]any{
		{"Trial of", time.Date(2024, 1, 31, 0, 0, 0, 0, time.UTC)}, nil, {"dose", "site", "fasted", "cured", "n"},
		{0.5, "Zürich", true, "no", 3}, {-1, "Oslo", false, "yes", 1200}, nil, {1500.25, "Oslo", true, "yes", 0}, {2, "Zürich", false, "no", 7},
	} {
		must(t, book.SetSheetRow("Sheet1", fmt.Sprint("C", i+1), &row))
	}
	format(t, book, "C4", "C8", &excelize.Style{CustomNumFmt: new(`[Red]0" mg"`)})
	format(t, book, "G4", "G8", &excelize.Style{NumFmt: 9})
	_, err := book.NewSheet("Empty")
	must(t, err)
	change(book)
	data, err := book.WriteToBuffer()
	must(t, err)
	return data.Bytes()
}

func format(t testing.TB, book *excelize.File, from, to string, style *excelize.Style) {
	index, err := book.NewStyle(style)
	must(t, err)
	must(t, book.SetCellStyle("Sheet1", from, to, index))
}

func read(t testing.TB, data []byte, sheet string) (*table.Table, error) {
	return xlsx.Read(t.Context(), data, sheet, tabletest.TrialOptions, compute.Options{})
}

func TestAWorkbookGivesTheCleanTable(t *testing.T) {
	got, err := read(t, trial(t, func(*excelize.File) {}), "")
	must(t, err)
	if diff := cmp.Diff(tabletest.TrialRows, tabletest.Dump(got)); diff != "" || got.Place(2) != "line 7" {
		t.Error(diff, got.Place(2))
	}
}

func TestAWorkbookGetsTheChecksOfACSV(t *testing.T) {
	for mention, change := range map[string]func(*excelize.File){
		"holds dates":                   func(book *excelize.File) { format(t, book, "C4", "C8", &excelize.Style{CustomNumFmt: new("d mmm")}) },
		`line 7: column "dose" holds n`: func(book *excelize.File) { format(t, book, "C7", "C7", &excelize.Style{NumFmt: 16}) },
		"#DIV/0!":                       func(book *excelize.File) { must(t, book.SetCellValue("Sheet1", "C5", "#DIV/0!")) },
		`"Sheet1", "Empty" all hold`:    func(book *excelize.File) { must(t, book.SetCellValue("Empty", "B9", "notes")) },
	} {
		_, err := read(t, trial(t, change), "")
		tabletest.WantError[*compute.InputError](t, err, mention)
	}
}

func TestASheetIsChosenByName(t *testing.T) {
	data := trial(t, func(book *excelize.File) { must(t, book.SetCellValue("Empty", "A1", "notes")) })
	_, err := read(t, data, "sheet1")
	must(t, err)
	_, err = read(t, data, "Data")
	tabletest.WantError[*compute.InputError](t, err, `no sheet "Data"`, `"Sheet1"`)
}

func TestWhatUnpacksPastTheLimitIsRefusedUnread(t *testing.T) {
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	_, err := archive.CreateRaw(&zip.FileHeader{Name: "xl/worksheets/sheet1.xml", Method: zip.Deflate, UncompressedSize64: xlsx.MaxBytes + 1})
	must(t, errors.Join(err, archive.Close()))
	if _, err := read(t, data.Bytes(), ""); !errors.Is(err, xlsx.ErrTooLarge) {
		t.Error(err)
	}
	_, err = read(t, []byte(tabletest.Trial), "")
	tabletest.WantError[*compute.SyntaxError](t, err, "text/csv")
}
