package xlsx

import (
	"bytes"
	"encoding/csv"
	"encoding/xml"
	"testing"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/table/internal/tabletest"
)

// FuzzRows checks that what is accepted is well-formed XML, and becomes valid CSV
// with a line for each row.
func FuzzRows(f *testing.F) {
	f.Add(`<row r="2"><c r="B2" t="s"><v>0</v></c><c t="inlineStr"><is><t>a,"b&#10;</t></is></c></row><row><c r="B3" t="b"><v>1</v></c></row>`)
	f.Add(`<row><c t="str"><v>x</v></c></row><row r="9"><c r="A9" s="1"><f>1</f><v>1E3</v></c><c><v>0.5</v></c></row>`)
	f.Fuzz(func(t *testing.T, source string) {
		b, document := &workbook{texts: []string{"dose"}, isDate: []bool{false, true}}, []byte("<sheetData>"+source+"</sheetData>")
		rows, err := b.readSheet(t.Context(), compute.Parallel(1), sheet{xml: document})
		if tabletest.Refused(t, err) || len(rows) == 0 {
			return
		}
		text, err := b.join(rows)
		if tabletest.Refused(t, err) {
			return
		}
		if err := xml.Unmarshal(document, new(struct{})); err != nil {
			t.Fatal(err)
		}
		reader := csv.NewReader(bytes.NewReader(text))
		reader.FieldsPerRecord = -1
		records, err := reader.ReadAll()
		if lines := bytes.Count(text, []byte("\n")) + 1; err != nil || len(records) != len(rows) || lines != rows[len(rows)-1].number {
			t.Fatalf("%d rows became %q: %v", len(rows), text, err)
		}
	})
}
