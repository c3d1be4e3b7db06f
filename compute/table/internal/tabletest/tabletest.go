// Package tabletest holds what the tests of the table packages share.
package tabletest

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/compute/table/csv"
	tablejson "github.com/regretd/regretd/compute/table/json"
)

// ReadCSV reads a text on three workers.
func ReadCSV(text string, options table.Options) (*table.Table, error) {
	return csv.Read(context.Background(), []byte(text), options, compute.Options{Executor: compute.Parallel(3)})
}

// CSV reads a text that must be valid.
func CSV(t testing.TB, text string, options table.Options) *table.Table {
	t.Helper()
	read, err := ReadCSV(text, options)
	if err != nil {
		t.Fatal(err)
	}
	return read
}

// Dump shows each row as its features, label and count.
func Dump(t *table.Table) []string {
	var rows []string
	for i := range t.Len() {
		row := string(t.AppendRow(nil, i))
		if label := t.Label(i); label.Soft != nil {
			row += fmt.Sprint(" ", label.Soft)
		} else if label.Known() {
			row += fmt.Sprint(" ", label.Class)
		}
		if t.Counted() {
			row += fmt.Sprint(" ×", t.Weight(i))
		}
		rows = append(rows, row)
	}
	return rows
}

// WantError checks an error's kind and that its text holds each of the parts.
func WantError[Kind error](t *testing.T, err error, parts ...string) {
	t.Helper()
	if _, ok := errors.AsType[Kind](err); !ok {
		t.Fatalf("got %T (%v), want %T", err, err, *new(Kind))
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("%q does not mention %q", err, part)
		}
	}
}

// ReadJSON reads a request on three workers.
func ReadJSON(body string, options table.Options) (*table.Table, error) {
	bulk, _, err := tablejson.Split([]byte(body))
	if err != nil {
		return nil, err
	}
	return tablejson.Read(context.Background(), bulk, options, compute.Options{Executor: compute.Parallel(3)})
}

// JSON reads a request that must be valid.
func JSON(t testing.TB, body string, options table.Options) *table.Table {
	t.Helper()
	read, err := ReadJSON(body, options)
	if err != nil {
		t.Fatal(err)
	}
	return read
}

// SparseJSON returns a request in which each row brings a new column.
func SparseJSON(rows int) string {
	var body strings.Builder
	body.WriteString(`{"features": [`)
	for i := range rows {
		fmt.Fprintf(&body, `{"word %d": %d, "site": "s%d"}, `, i, i, i%1000)
	}
	return strings.TrimSuffix(body.String(), ", ") + "]}"
}

// LineReader returns a reader for options that must be valid.
func LineReader(t testing.TB, options table.Options) *tablejson.LineReader {
	t.Helper()
	reader, err := tablejson.NewLineReader(options)
	if err != nil {
		t.Fatal(err)
	}
	return reader
}

// Trial is a clean CSV.
const Trial = `dose,site,fasted,cured,n
0.5,Zürich,true,no,3
-1,Oslo,false,yes,1200
1500.25,Oslo,true,yes,0
2,Zürich,false,no,7
`

// TrialOptions read Trial, and TrialRows is its Dump.
var (
	TrialOptions = table.Options{Label: "cured", Count: "n"}
	TrialRows    = []string{
		`{"dose":0.5,"fasted":"true","site":"Zürich"} 0 ×3`,
		`{"dose":-1,"fasted":"false","site":"Oslo"} 1 ×1200`,
		`{"dose":1500.25,"fasted":"true","site":"Oslo"} 1 ×0`,
		`{"dose":2,"fasted":"false","site":"Zürich"} 0 ×7`,
	}
)

// Refused reports whether there is an error, and checks that it blames the input.
func Refused(t *testing.T, err error) bool {
	t.Helper()
	if err != nil && !errors.As(err, new(*compute.SyntaxError)) && !errors.As(err, new(*compute.InputError)) && !errors.As(err, new(*compute.LimitError)) {
		t.Fatalf("got %T: %v", err, err)
	}
	return err != nil
}
