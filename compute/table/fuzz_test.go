package table

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/regretd/regretd/compute"
)

// checkNumber compares scanNumber with strconv and encoding/json.
func checkNumber(t *testing.T, text string) {
	want, err := strconv.ParseFloat(text, 64)
	valid := err == nil && strings.Trim(text, "0123456789+-.eE") == ""
	for mark, written := range map[byte]string{'.': text, ',': replace(text, ".", ",", ",", ".")} {
		if got, ok := parseNumber(written, mark); ok != valid || ok && math.Float64bits(got) != math.Float64bits(want) {
			t.Fatalf("%q gives %v, %v; strconv gives %v, %v", written, got, ok, want, err)
		}
	}
	_, end := scanNumber([]byte(text), 0, '.', true)
	if strict := end > 0 && end == len(text); strict != (valid && json.Valid([]byte(text))) {
		t.Fatalf("%q is taken as JSON: %v", text, strict)
	}
	padded := []byte("-1.5e3,7," + text + ",0.25,-1,2")
	if got, end := shortNumber(padded, 9, '.', ','); end > 0 && !strings.Contains(text, ",") && (!valid || got != numberCell(want)) {
		t.Fatalf("%q is read short as %v", text, got.number())
	}
	if _, end := shortJSONNumber(padded, 9); end > 0 && !json.Valid(padded[9:end]) {
		t.Fatalf("%q is read short as JSON", text)
	}
	written := string(appendNumber(nil, want))
	if back, _ := strconv.ParseFloat(written, 64); valid && (back != want ||
		want != 0 && !strings.Contains(written, "e") && written != strconv.FormatFloat(want, 'f', -1, 64)) {
		t.Fatalf("%v is written as %s", want, written)
	}
}

func TestNumbersAreCorrectlyRounded(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		value := random.NormFloat64() * math.Pow(10, float64(random.IntN(50)-25))
		checkNumber(t, strconv.FormatFloat(value, "efg"[random.IntN(3)], random.IntN(23)-1, 64))
		short := make([]byte, 1+random.IntN(9))
		for i := range short {
			short[i] = "000123456789..-+e /:\xca"[random.IntN(21)]
		}
		checkNumber(t, string(short))
		// The hardest numbers lie next to the midpoint of two neighbouring floats.
		middle := new(big.Float).SetPrec(60).Add(big.NewFloat(value), big.NewFloat(math.Nextafter(value, 0)))
		checkNumber(t, middle.SetMantExp(middle, -1).Text('e', 18))
	}
}

func TestThousandsAreReadOnlyWhereTheyCannotBeDecimals(t *testing.T) {
	// Each text is read with a point, a declared point and a declared comma.
	for text, want := range map[string]string{
		"1,234": "no 1234 1.234", "1,234.5": "1234.5 1234.5 no", "−1.234.567": "no no -1.234567e+06", "1.234,5": "no no 1234.5",
		"12\u202f345": "12345 12345 12345", "1'000,25": "no no 1000.25", "0,123": "no no 0.123", "1,23,456": "no no no",
		"1,234 567": "no no no", "1234 567": "no no no", "1 234.": "no no no", "--1 234": "no no no",
	} {
		var got []string
		for _, s := range []spelling{{'.', false}, {'.', true}, {',', true}} {
			if value, ok := s.parse(text); ok {
				got = append(got, fmt.Sprint(value))
			} else {
				got = append(got, "no")
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s gives %v, want %s", text, got, want)
		}
	}
}

func FuzzNumber(f *testing.F) {
	for _, seed := range []string{"0", "-0.0", "+.5", "5.", "007", "1e22", "1e999", "4.9e-324", "9007199254740993",
		"4503599627370497.5", "0.000000000000000000000001", "18446744073709551616", "1e", "0x10", strings.Repeat("9", 400) + "e-399"} {
		f.Add(seed)
	}
	f.Fuzz(checkNumber)
}

// refused reports whether there is an error, which must be one for users.
func refused(t *testing.T, err error) bool {
	_, syntax := errors.AsType[*compute.SyntaxError](err)
	_, input := errors.AsType[*compute.InputError](err)
	_, limit := errors.AsType[*compute.LimitError](err)
	if err != nil && !syntax && !input && !limit {
		t.Fatalf("%T: %v", err, err)
	}
	return err != nil
}

// fuzzedOptions turns bits into options.
func fuzzedOptions(bits uint8) Options {
	fold := bits&1 != 0
	options := Options{SoftLabels: true, Online: bits&2 != 0, Continues: bits&6 == 6}
	options.Missing, options.FoldCase = []Missing{"", MissingError, MissingDrop, MissingCategory}[bits>>3&3], &fold
	if bits&32 != 0 {
		options.Categorical = []string{"a"}
	}
	if bits&64 != 0 {
		options.Terms = []string{"a:b"}
	}
	return options
}

// checkRead checks that a table can be encoded, and its rows stored and read back.
func checkRead(t *testing.T, table *Table, options Options) {
	_, err := table.Matrix(nil)
	refused(t, err)
	var rows [][]byte
	for i := range table.Len() {
		if !table.HasFeatures(i) {
			return
		}
		rows = append(rows, table.AppendRow(nil, i))
	}
	back, err := ReadRows(rows, Options{Encoding: options.Encoding})
	if err != nil {
		t.Fatalf("%q: %v", rows, err)
	}
	first, _ := NewEncoder(options.Encoding)
	second, _ := NewEncoder(options.Encoding)
	for i := range rows {
		want, _, wantErr := first.Encode(nil, table, i, true)
		got, _, err := second.Encode(nil, back, i, true)
		if !json.Valid(rows[i]) || !slices.Equal(got, want) || refused(t, err) != refused(t, wantErr) || !slices.Equal(first.Keys, second.Keys) {
			t.Fatalf("%s reads back as %v, %v, not %v, %v", rows[i], got, err, want, wantErr)
		}
	}
}

func FuzzJSON(f *testing.F) {
	f.Add(`{"features": [[1, -2.5e3], [0, null]], "labels": [0, [0.5, 0.5]], "counts": [1, 2], "a": {"b": [true]}}`, uint8(16))
	f.Add(`{"features": [{"a": "x\n", "b": 1}, {"B": 2, "a": true}], "ids": ["r", 2], "forecasts": [0.5, 1]}`, uint8(88))
	f.Add(`{"ids": [1], "labels": [true], "features": null}`, uint8(6))
	f.Fuzz(func(t *testing.T, body string, bits uint8) {
		options := fuzzedOptions(bits)
		table, err := readJSON(body, options)
		if refused(t, err) {
			return
		}
		var want, got map[string]any
		if err := json.Unmarshal([]byte(body), &want); err != nil {
			t.Fatalf("accepted what encoding/json refuses: %v", err)
		}
		rows, _ := want["features"].([]any)
		for i := range rows {
			if table.Dropped() == 0 {
				checkRow(t, table, i, rows[i])
			}
		}
		for _, name := range []string{"features", "labels", "counts", "ids", "forecasts"} {
			delete(want, name)
		}
		if _, envelope, _ := SplitJSON([]byte(body)); json.Unmarshal(envelope, &got) != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("the envelope is %s, want %v", envelope, want)
		}
		checkRead(t, table, options)
	})
}

// checkRow compares a row with what encoding/json made of it.
func checkRow(t *testing.T, table *Table, i int, decoded any) {
	compare := func(got cell, want any) {
		if number, ok := want.(float64); ok && got != numberCell(number) && !got.isLevel() {
			t.Fatalf("row %d holds %v, want %v", i, got.number(), want)
		}
		if text, ok := want.(string); ok && got != missingCell && table.levels[got.level()].text != cleanValue(text, table.plan.folds()) {
			t.Fatalf("row %d holds %q, want %q", i, table.levels[got.level()].text, want)
		}
	}
	switch decoded := decoded.(type) {
	case []any:
		for j, value := range decoded {
			compare(table.cellsOf(table.rows[i])[j], value)
		}
	case map[string]any:
		for name, value := range decoded {
			if column, _ := table.findColumn(nameKey(name)); table.columns[column].role == RoleFeature {
				compare(table.cellAt(table.rows[i], column), value)
			}
		}
	}
}

func FuzzLines(f *testing.F) {
	f.Add("{\"features\": [1, 2], \"label\": 1, \"id\": 3}\r\n\n{\"features\": {\"a\": 1.0, \"b\": \"x\"}, \"loss\": 1}", uint8(32))
	f.Fuzz(func(t *testing.T, text string, bits uint8) {
		options := fuzzedOptions(bits)
		table, err := mustLineReader(t, options).Read([]byte(text))
		refused(t, err)
		lines := strings.Split(strings.TrimPrefix(text, "\ufeff"), "\n")
		for i, r := range table.rows {
			var want map[string]any
			if err := json.Unmarshal([]byte(lines[r.place-1]), &want); err != nil {
				t.Fatalf("accepted what encoding/json refuses: %v", err)
			}
			checkRow(t, table, i, want["features"])
		}
		checkRead(t, table, options)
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
		if table, err := readCSV(text, options); !refused(t, err) {
			table.Columns()
			checkRead(t, table, options)
		}
	})
}

// FuzzCSVFields reads back what encoding/csv writes.
func FuzzCSVFields(f *testing.F) {
	f.Add("plain", "a,\"b\"\nc", 0.1, uint8(0))
	f.Fuzz(func(t *testing.T, first, second string, number float64, choice uint8) {
		if !utf8.ValidString(first+" "+second) || checkText(first+second) != nil || strings.Contains(first+second, "\r") ||
			math.IsNaN(number-number) {
			t.Skip()
		}
		var text bytes.Buffer
		writer, delimiter := csv.NewWriter(&text), delimiters[int(choice)%len(delimiters)]
		writer.Comma, writer.UseCRLF = rune(delimiter.char), choice&4 != 0 && !strings.Contains(first+second, "\n")
		if err := writer.WriteAll([][]string{{"a", "x", "b"}, {first, fmt.Sprint(number), second}, {second, "1", first}}); err != nil {
			t.Fatal(err)
		}
		options := fuzzedOptions(2)
		options.Categorical, options.Delimiter, options.Decimal = []string{"a", "b"}, delimiter.name, "point"
		table := mustCSV(t, text.String(), options)
		checkRow(t, table, 0, map[string]any{"a": first, "x": number, "b": second})
		checkRow(t, table, 1, map[string]any{"a": second, "x": 1.0, "b": first})
	})
}
