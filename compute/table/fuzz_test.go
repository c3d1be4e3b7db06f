package table_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/compute/table/encode"
	"github.com/regretd/regretd/compute/table/internal/clean"
	"github.com/regretd/regretd/compute/table/internal/tabletest"
	tablejson "github.com/regretd/regretd/compute/table/json"
)

// fuzzedOptions turns bits into options.
func fuzzedOptions(bits uint8) table.Options {
	fold := bits&1 != 0
	options := table.Options{SoftLabels: true, Online: bits&2 != 0, Continues: bits&6 == 6}
	options.Missing, options.FoldCase = []table.Missing{"", table.MissingError, table.MissingDrop, table.MissingCategory}[bits>>3&3], &fold
	if bits&32 != 0 {
		options.Categorical = []string{"a"}
	}
	if bits&64 != 0 {
		options.Terms = []string{"a:b"}
	}
	return options
}

// checkRead checks that a table can be encoded, and its rows stored and read back.
func checkRead(t *testing.T, read *table.Table, options table.Options) {
	_, err := encode.NewMatrix(read, nil)
	tabletest.Refused(t, err)
	var rows [][]byte
	for i := range read.Len() {
		if !read.HasFeatures(i) {
			return
		}
		rows = append(rows, read.AppendRow(nil, i))
	}
	back, err := tablejson.ReadRows(rows, table.Options{Encoding: options.Encoding})
	if err != nil {
		t.Fatalf("%q: %v", rows, err)
	}
	first, _ := encode.NewEncoder(options.Encoding)
	second, _ := encode.NewEncoder(options.Encoding)
	for i := range rows {
		want, _, wantErr := first.Encode(nil, read, i, true)
		got, _, err := second.Encode(nil, back, i, true)
		if !json.Valid(rows[i]) || !slices.Equal(got, want) || tabletest.Refused(t, err) != tabletest.Refused(t, wantErr) {
			t.Fatalf("%s reads back as %v, %v, not %v, %v", rows[i], got, err, want, wantErr)
		}
	}
}

func FuzzJSON(f *testing.F) {
	f.Add(`{"features": [[1, -2.5e3], [0, null]], "labels": [0, [0.5, 0.5]], "counts": [1, 2], "a": {"b": [true]}}`, uint8(16))
	f.Add(`{"features": [{"a": "x\n", "b": 1}, {"B": 2, "a": true}], "ids": ["r", 2], "forecasts": [0.5, 1]}`, uint8(88))
	f.Add(`{"features": [{"a": ["x", "y"], "b": [1, null]}, {"a": [], "b": 2}], "counts": [0.5, 1]}`, uint8(6))
	f.Add(`{"ids": [1], "labels": [true], "features": null}`, uint8(6))
	f.Fuzz(func(t *testing.T, body string, bits uint8) {
		options := fuzzedOptions(bits)
		read, err := tabletest.ReadJSON(body, options)
		if tabletest.Refused(t, err) {
			return
		}
		var want, got map[string]any
		if err := json.Unmarshal([]byte(body), &want); err != nil {
			t.Fatalf("accepted what encoding/json refuses: %v", err)
		}
		rows, _ := want["features"].([]any)
		for i := range rows {
			if read.Dropped() == 0 {
				checkRow(t, read, i, rows[i])
			}
		}
		for _, name := range []string{"features", "labels", "counts", "ids", "forecasts"} {
			delete(want, name)
		}
		if _, envelope, _ := tablejson.Split([]byte(body)); json.Unmarshal(envelope, &got) != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("the envelope is %s, want %v", envelope, want)
		}
		checkRead(t, read, options)
	})
}

// checkRow compares a row with what encoding/json made of it.
func checkRow(t *testing.T, read *table.Table, i int, decoded any) {
	compare := func(got table.Cell, want any) {
		if got.IsList() {
			return
		}
		if number, ok := want.(float64); ok && got != table.NumberCell(number) && !got.IsLevel() {
			t.Fatalf("row %d holds %v, want %v", i, got.Number(), want)
		}
		// Cleaning may change a text's case, and drop the zeros of 1.0.
		if text, ok := want.(string); ok && got != table.MissingCell && !strings.HasPrefix(clean.Key(text), clean.Key(read.LevelText(got.Level()))) {
			t.Fatalf("row %d holds %q, want %q", i, read.LevelText(got.Level()), want)
		}
	}
	row := read.Row(i)
	switch decoded := decoded.(type) {
	case []any:
		for j, value := range decoded {
			compare(row.Cells[j], value)
		}
	case map[string]any:
		for name, value := range decoded {
			if column, _ := read.FindColumn(name); slices.Contains(read.FeatureColumns(), column) {
				compare(row.Cells[slices.Index(row.Columns, column)], value)
			}
		}
	}
}

func FuzzLines(f *testing.F) {
	f.Add("{\"features\": [1, 2], \"label\": 1, \"id\": 3}\r\n\n{\"features\": {\"a\": 1.0, \"b\": \"x\"}, \"loss\": 1}", uint8(32))
	f.Fuzz(func(t *testing.T, text string, bits uint8) {
		options := fuzzedOptions(bits)
		read, err := tabletest.LineReader(t, options).Read([]byte(text))
		tabletest.Refused(t, err)
		lines := strings.Split(strings.TrimPrefix(text, "\ufeff"), "\n")
		for i := range read.Len() {
			line, _ := strconv.Atoi(strings.TrimPrefix(read.Place(i), "line "))
			var want map[string]any
			if err := json.Unmarshal([]byte(lines[line-1]), &want); err != nil {
				t.Fatalf("accepted what encoding/json refuses: %v", err)
			}
			checkRow(t, read, i, want["features"])
		}
		checkRead(t, read, options)
	})
}

func FuzzCSV(f *testing.F) {
	f.Add("a,b,y\n1,x,0\n2.5,\"u,\"\"v\",1\n", uint8(128))
	f.Add("sep=;\nTitle\n\n;a;b\r\n1;0,5;NA\r\n2;1.000,5;x\r\n---\r\n", uint8(88))
	f.Add("\"a\"\t\"b\"\n\"1\"\tTRUE\t3\n\"2\"\tfalse\t4", uint8(35))
	f.Fuzz(func(t *testing.T, text string, bits uint8) {
		options := fuzzedOptions(bits)
		if bits&128 != 0 {
			options.Label = "y"
		}
		if read, err := tabletest.ReadCSV(text, options); !tabletest.Refused(t, err) {
			read.Columns()
			checkRead(t, read, options)
		}
	})
}

// FuzzCSVFields reads back what encoding/csv writes.
func FuzzCSVFields(f *testing.F) {
	f.Add("plain", "a,\"b\"\nc", 0.1, uint8(0))
	f.Fuzz(func(t *testing.T, first, second string, number float64, choice uint8) {
		if !utf8.ValidString(first+" "+second) || clean.Check(first+second) != nil || strings.Contains(first+second, "\r") ||
			math.IsNaN(number-number) {
			t.Skip()
		}
		var text bytes.Buffer
		writer, delimiter := csv.NewWriter(&text), ",;\t|"[choice%4]
		writer.Comma, writer.UseCRLF = rune(delimiter), choice&4 != 0 && !strings.Contains(first+second, "\n")
		if err := writer.WriteAll([][]string{{"a", "x", "b"}, {first, fmt.Sprint(number), second}, {second, "1", first}}); err != nil {
			t.Fatal(err)
		}
		options := fuzzedOptions(2)
		options.Categorical, options.Delimiter, options.Decimal = []string{"a", "b"}, string(delimiter), "point"
		read := tabletest.CSV(t, text.String(), options)
		checkRow(t, read, 0, map[string]any{"a": first, "x": number, "b": second})
		checkRow(t, read, 1, map[string]any{"a": second, "x": 1.0, "b": first})
	})
}
