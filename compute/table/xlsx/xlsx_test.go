package xlsx_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"strings"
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

func before(text, mark string) string {
	start, _, _ := strings.Cut(text, mark)
	return start
}

func TestEmptyRowsAndHiddenSheetsArePassedOver(t *testing.T) {
	_, err := read(t, withSheet(t, func(xml string) string {
		return before(xml, "<row") + xml[len(before(xml, `<row r="3"`)):]
	}), "")
	must(t, err)
	_, err = read(t, trial(t, func(book *excelize.File) {
		must(t, errors.Join(book.SetCellValue("Empty", "A1", "notes"), book.SetSheetVisible("Empty", false)))
	}), "")
	must(t, err)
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
	_, err = read(t, bytes.ReplaceAll(trial(t, func(*excelize.File) {}), []byte("xl/workbook.xml"), []byte("xl/workbook.bin")), "")
	tabletest.WantError[*compute.SyntaxError](t, err, ".xlsb")
	_, err = read(t, []byte(tabletest.Trial), "")
	tabletest.WantError[*compute.SyntaxError](t, err, "text/csv")
}

// withSheet returns the trial's workbook with an edit to the XML of its sheet, which
// is stored as it is.
func withSheet(t testing.TB, edit func(xml string) string) []byte {
	whole := trial(t, func(*excelize.File) {})
	from, err := zip.NewReader(bytes.NewReader(whole), int64(len(whole)))
	must(t, err)
	var data bytes.Buffer
	to := zip.NewWriter(&data)
	for _, part := range from.File {
		content, err := fs.ReadFile(from, part.Name)
		must(t, err)
		if part.Name == "xl/worksheets/sheet1.xml" {
			content = []byte(edit(string(content)))
		}
		w, err := to.CreateHeader(&zip.FileHeader{Name: part.Name})
		must(t, err)
		_, err = w.Write(content)
		must(t, err)
	}
	must(t, to.Close())
	return data.Bytes()
}

func withRows(t testing.TB, rows string) []byte {
	return withSheet(t, func(string) string { return "<worksheet><sheetData>" + rows + "</sheetData></worksheet>" })
}

func TestADamagedSheetIsRefused(t *testing.T) {
	replace := func(old, with string) []byte {
		return withSheet(t, func(xml string) string { return strings.Replace(xml, old, with, 1) })
	}
	for name, data := range map[string][]byte{
		"cut short":      withSheet(t, func(xml string) string { return before(xml, `<row r="8"`) }),
		"a bare sign":    replace(`<row r="8"`, `& <row r="8"`),
		"an open cell":   replace(`1500.25</v></c>`, `1500.25</v>`),
		"rows disorder":  replace(`<row r="8"`, `<row r="2"`),
		"cells disorder": replace(`r="G8"`, `r="A8"`),
		"no such string": replace(`t="s"><v>1<`, `t="s"><v>999<`),
		"a changed byte": bytes.Replace(replace("", ""), []byte("1500.25"), []byte("1600.25"), 1),
	} {
		t.Run(name, func(t *testing.T) {
			_, err := read(t, data, "")
			tabletest.WantError[*compute.SyntaxError](t, err, `"Sheet1"`, "damaged")
		})
	}
}

func TestCellsKeepTheirValues(t *testing.T) {
	word := func(text string) string { return `<c t="inlineStr"><is><t>` + text + `</t></is></c>` }
	header := "<row>" + word("x") + word("code") + word("id") + "</row>"
	options := table.Options{ID: "id", Encoding: table.Encoding{Categorical: []string{"code"}}}
	got, err := xlsx.Read(t.Context(), withRows(t, header+
		`<row><c><v>0.30000000000000004</v></c><c><v>1.1000000000000001</v></c><c><v>12345678901234567891</v></c></row>`+
		`<row><c><f>1/3</f><v>3.3333333333333331E-1</v></c><c t="inlineStr"><is><r><t>a,"</t></r><r><t>b</t></r><rPh><t>c</t></rPh></is></c>`+
		`<c><v>1.234567890123456E+15</v></c></row>`), "", options, compute.Options{})
	must(t, err)
	want := []string{`{"code":"1.1","x":0.30000000000000004}`, `{"code":"a,\"b","x":0.3333333333333333}`, "12345678901234567891", "1234567890123456"}
	if diff := cmp.Diff(want, append(tabletest.Dump(got), got.ID(0).Text, got.ID(1).Text)); diff != "" {
		t.Error(diff)
	}
	_, err = xlsx.Read(t.Context(), withRows(t, header+`<row><c><f>1/3</f><v/></c><c><v>1</v></c></row>`), "", options, compute.Options{})
	tabletest.WantError[*compute.InputError](t, err, `"x"`, "#NOT CALCULATED!")
}

func TestALongSheetKeepsItsRowsInOrder(t *testing.T) {
	rows := []string{`<row><c t="str"><v>x</v></c></row>`}
	for i := range 30_000 {
		rows = append(rows, fmt.Sprintf("<row><c><v>%d.5</v></c></row>", i))
	}
	got, err := xlsx.Read(t.Context(), withRows(t, strings.Join(rows, "")), "", table.Options{}, compute.Options{Executor: compute.Parallel(3)})
	must(t, err)
	for i := range 30_000 {
		if value := got.Row(i).Cells[0].Number(); value != float64(i)+0.5 {
			t.Fatalf("%s holds %v", got.Place(i), value)
		}
	}
}

// FuzzArchive checks that a damaged file gives the whole table or none.
func FuzzArchive(f *testing.F) {
	whole := trial(f, func(*excelize.File) {})
	for at := 0; at < len(whole); at += 97 {
		f.Add(uint(at), byte(4))
	}
	f.Fuzz(func(t *testing.T, at uint, bits byte) {
		data := bytes.Clone(whole)
		data[at%uint(len(data))] ^= bits
		got, err := read(t, data, "")
		if !tabletest.Refused(t, err) && !cmp.Equal(tabletest.TrialRows, tabletest.Dump(got)) {
			t.Error(tabletest.Dump(got))
		}
	})
}
