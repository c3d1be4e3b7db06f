package table

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/regretd/regretd/compute"
)

func readJSON(body string, options Options) (*Table, error) {
	bulk, _, err := SplitJSON([]byte(body))
	if err != nil {
		return nil, err
	}
	return ReadJSON(context.Background(), compute.Parallel(3), bulk, options)
}

func mustJSON(t testing.TB, body string, options Options) *Table {
	t.Helper()
	table, err := readJSON(body, options)
	if err != nil {
		t.Fatal(err)
	}
	return table
}

func TestSplitJSON(t *testing.T) {
	bulk, envelope, err := SplitJSON([]byte(` {"a":0.5, "features" : [{"]":"}\""}] ,"ids":null,"terms":["x"],"l\u0061bels":[1]} `))
	got := fmt.Sprintf("%s|%s|%v|%s|%v", bulk.Features, bulk.Labels, bulk.IDs == nil, envelope, err)
	if want := `[{"]":"}\""}]|[1]|true|{"a":0.5,"terms":["x"]}|<nil>`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestJSONGivesTheSameTableAsCSV(t *testing.T) {
	table := mustJSON(t, `{"features": [
		{"dose": 0.5, "fasted": true, "site": "Z\u00fcrich"}, {"dose": -1, "fasted": "False", "site": " Oslo"},
		{"dose": 1.50025e3, "fasted" : true, "SITE": "Oslo"}, {"dose": 2, "fasted": false, "site": "Zürich"}],
		"labels": ["no", "yes", "yes", "no"], "counts": [3, 1.2e3, 0, 7.0]}`, Options{})
	if diff := cmp.Diff(trialRows, dump(table)); diff != "" {
		t.Error(diff)
	}
}

func TestMalformedJSONIsASyntaxError(t *testing.T) {
	for body, mention := range map[string]string{
		``:                                                     "ends",
		`[[1]]`:                                                "expected {",
		`{"features": [[1],`:                                   "ends",
		`{"features": [[1]]} x`:                                "nothing more",
		`{"features": [[1],]}`:                                 "row 2",
		`{"features": [[1] [2]]}`:                              "comma",
		`{"features": [[1]}}`:                                  "brackets",
		`{"features": []}`:                                     "empty",
		`{"features": [[]]}`:                                   "number",
		`{"features": [1]}`:                                    "a row",
		`{"features": {"a": 1}}`:                               "a list",
		`{"labels": [1], "ids": ["a"]}`:                        "missing",
		`{"features": [[1e999]]}`:                              "1e999",
		`{"features": [[01]]}`:                                 "01",
		`{"features": [[NaN]]}`:                                "NaN",
		`{"features": [["1"]]}`:                                "named values",
		`{"features": [{"a": [1]}]}`:                           `"a"`,
		`{"features": [{"a": 1, "A": 2}]}`:                     "twice",
		`{"features": [{"a": "\x"}]}`:                          "escapes",
		"{\"features\": [{\"a\": \"\xff\"}]}":                  "UTF-8",
		`{"features": [[1]], "features": []}`:                  "twice",
		`{"features": [[1]], "a": 1e999}`:                      "1e999",
		`{"features": [[1]], "counts": [-1]}`:                  "not a count",
		`{"features": [[1]], "counts": [0.5]}`:                 "not a count",
		`{"features": [[1]], "counts": [9223372036854775808]}`: "not a count",
		`{"features": [[1]], "ids": [1.5]}`:                    "whole",
		`{"features": [[1]], "labels": [{}]}`:                  "a class",
		`{"features": ` + strings.Repeat("[", 100_000):         "nested",
		`{"other": ` + strings.Repeat("[", 100_000):            "nested",
	} {
		t.Run(mention, func(t *testing.T) {
			_, err := readJSON(body, Options{})
			wantError[*compute.SyntaxError](t, err, mention)
		})
	}
}

func TestImpossibleJSONIsAnInputError(t *testing.T) {
	for body, mention := range map[string]string{
		`{"features": [[1, 0], [1]]}`:                              "row 2 (index 1)",
		`{"features": [[1], {"a": 1}]}`:                            "all objects",
		`{"features": [[1], [null]]}`:                              "null",
		`{"features": [{"a": 1}, {"b": 1}]}`:                       `"b" has no value`,
		`{"features": [{"a": 1}, {"a": 2}, {"a": "3"}]}`:           "without quotes",
		`{"features": [{"a": "x"}, {"a": "y"}, {"a": 3}]}`:         "as a string",
		`{"features": [[1], [2]], "counts": [1]}`:                  "1 entries for 2 rows",
		`{"features": [[1]], "labels": [[0.7, 0.7]]}`:              "sum to 1.4",
		`{"features": [[1]], "labels": [[1.5, -0.5]]}`:             "1.5 is not a probability",
		`{"features": [[1], [1]], "labels": [[1, 0], [1, 0, 0]]}`:  "3 probabilities for 2",
		`{"features": [[1], [1]], "labels": [-1, 0]}`:              "mix -1 with 0",
		`{"features": [[1], [1]], "labels": [0, 2]}`:               "set classes",
		`{"features": [[1], [1]], "labels": [0, 0.5]}`:             "0.5 is not a class",
		`{"features": [[1], [1]], "labels": ["a", "a"]}`:           "list all the classes",
		`{"features": [[1], [1]], "labels": ["a", 1]}`:             "mix numbers with names",
		`{"features": [[1], [1]], "forecasts": [0.5, [0.5, 0.5]]}`: "the first has 1",
		`{"features": [[1]], "forecasts": [[0.5, 0.25, 0.25]]}`:    "for 2 classes",
	} {
		t.Run(mention, func(t *testing.T) {
			_, err := readJSON(body, Options{SoftLabels: true})
			wantError[*compute.InputError](t, err, mention)
		})
	}
}

func TestDoubtfulStringsAreNoted(t *testing.T) {
	const body = `{"features": [{"code": "1", "sex": "Male", "n": 3}, {"code": "2", "sex": "male", "n": 4}]}`
	for i, column := range mustJSON(t, body, Options{}).Columns() {
		if want := []string{"in quotes", "fold_case", "counts"}[i]; !strings.Contains(column.Note, want) {
			t.Errorf("the note on %s is %q, want one about %q", column.Name, column.Note, want)
		}
	}
	const decimals = `{"features": [{"dose": "0.5"}, {"dose": "1"}]}`
	_, err := readJSON(decimals, Options{})
	wantError[*compute.InputError](t, err, "without quotes")
	if note := mustJSON(t, decimals, Options{Online: true, Continues: true}).Columns()[0].Note; !strings.Contains(note, "in quotes") {
		t.Errorf("the note is %q", note)
	}
}

func TestClassesAreInferredOrMatched(t *testing.T) {
	for _, c := range []struct {
		labels string
		given  Classes
		want   string
	}{
		{`1, 0, 1`, Classes{}, "{2 []} [1 0 1]"},
		{`1, 1, null`, Classes{}, "{2 []} [1 1 -1]"},
		{`1, -1, 1`, Classes{}, "{2 []} [1 0 1]"},
		{`true, false, "TRUE"`, Classes{}, "{2 []} [1 0 1]"},
		{`"b", "a", "NA"`, Classes{}, "{2 [a b]} [1 0 -1]"},
		{`"10", "9", "9.0"`, Classes{}, "{2 [9 10]} [1 0 0]"},
		{`2, 0, [0.2, 0.3, 0.5]`, Classes{}, "{3 []} [2 0 -1]"},
		{`3, 0, 1`, Classes{Count: 5}, "{5 []} [3 0 1]"},
		{`"3", "1", "2"`, Classes{Count: 3}, "{3 [1 2 3]} [2 0 1]"},
		{`"a", "a", 7`, Named("7", "z", "a"), "{3 [7 z a]} [2 2 0]"},
		{`true, false, true`, Named("True", "False"), "{2 [True False]} [0 1 0]"},
	} {
		table := mustJSON(t, `{"features": [[1], [1], [1]], "labels": [`+c.labels+`]}`, Options{Classes: c.given, SoftLabels: true})
		classes := []int{table.Label(0).Class, table.Label(1).Class, table.Label(2).Class}
		if got := fmt.Sprint(table.Classes(), classes); got != c.want {
			t.Errorf("%s gives %s, want %s", c.labels, got, c.want)
		}
	}
}

func TestALaterBatchNeverInfersClasses(t *testing.T) {
	_, err := readJSON(`{"features": [[1], [1]], "labels": ["a", "b"]}`, Options{Online: true, Continues: true})
	wantError[*compute.InputError](t, err, "list their names")
}

func TestLateLabelsHaveNoFeatures(t *testing.T) {
	options := Options{Online: true, Continues: true}
	fromJSON := mustJSON(t, `{"ids": ["r7", 12345678901234567890], "labels": [1, 0]}`, options)
	options.ID, options.Label = "id", "y"
	for _, table := range []*Table{fromJSON, mustCSV(t, "id,y\nr7,1\n12345678901234567890,0\n", options)} {
		got := fmt.Sprintln(table.HasFeatures(0), table.ID(0).Text, table.Label(0).Class, table.ID(1).Text)
		if want := "false r7 1 12345678901234567890\n"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func sparseJSON(rows int) string {
	var body strings.Builder
	body.WriteString(`{"features": [`)
	for i := range rows {
		fmt.Fprintf(&body, `{"word %d": %d, "site": "s%d"}, `, i, i, i%1000)
	}
	return strings.TrimSuffix(body.String(), ", ") + "]}"
}

func TestSparseRowsStayLinear(t *testing.T) {
	const rows = 50_000
	body := sparseJSON(rows)
	table := mustJSON(t, body, Options{Online: true})
	for i, got := range dump(table) {
		if want := fmt.Sprintf(`{"word %d":%d,"site":"s%d"}`, i, i, i%1000); got != want {
			t.Fatalf("row %d is %s, want %s", i, got, want)
		}
	}
	if table.Bytes() > 400*rows {
		t.Errorf("%d rows hold %d bytes", rows, table.Bytes())
	}
	_, err := readJSON(strings.Replace(body, `"word 40000": 40000`, `"word 40000": x`, 1), Options{Online: true})
	wantError[*compute.SyntaxError](t, err, "index 40000")
}

func TestLimits(t *testing.T) {
	for mention, body := range map[string]string{
		"counts sum":   `{"features": [[1], [1]], "counts": [5e15, 5e15]}`,
		"1024 bytes":   `{"features": [{"a": "` + strings.Repeat("x", MaxTextBytes+1) + `"}]}`,
		"256 bytes":    `{"features": [[1]], "ids": ["` + strings.Repeat("x", MaxIDBytes+1) + `"]}`,
		"4194304 rows": `{"features": [` + strings.Repeat("{},", MaxRows) + `{}]}`,
	} {
		_, err := readJSON(body, Options{})
		wantError[*compute.LimitError](t, err, mention)
	}
	_, err := ParseClasses("1000000")
	wantError[*compute.LimitError](t, err, "100000")
}
