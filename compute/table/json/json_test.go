package json_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/compute/table/internal/tabletest"
	tablejson "github.com/regretd/regretd/compute/table/json"
)

func TestSplit(t *testing.T) {
	bulk, envelope, err := tablejson.Split([]byte(` {"a":0.5, "features" : [{"]":"}\""}] ,"ids":null,"terms":["x"],"l\u0061bels":[1]} `))
	got := fmt.Sprintf("%s|%s|%v|%s|%v", bulk.Features, bulk.Labels, bulk.IDs == nil, envelope, err)
	if want := `[{"]":"}\""}]|[1]|true|{"a":0.5,"terms":["x"]}|<nil>`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestJSONGivesTheSameTableAsCSV(t *testing.T) {
	read := tabletest.JSON(t, `{"features": [
		{"dose": 0.5, "fasted": true, "site": "Z\u00fcrich"}, {"dose": -1, "fasted": "False", "site": " Oslo"},
		{"dose": 1.50025e3, "fasted" : true, "SITE": "Oslo"}, {"dose": 2, "fasted": false, "site": "Zürich"}],
		"labels": ["no", "yes", "yes", "no"], "counts": [3, 1.2e3, 0, 7.0]}`, table.Options{})
	if diff := cmp.Diff(tabletest.TrialRows, tabletest.Dump(read)); diff != "" {
		t.Error(diff)
	}
}

func TestMalformedJSONIsASyntaxError(t *testing.T) {
	for body, mention := range map[string]string{
		``:                                                     "ends",
		`[[1]]`:                                                "expected a JSON object",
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
			_, err := tabletest.ReadJSON(body, table.Options{})
			tabletest.WantError[*compute.SyntaxError](t, err, mention)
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
			_, err := tabletest.ReadJSON(body, table.Options{SoftLabels: true})
			tabletest.WantError[*compute.InputError](t, err, mention)
		})
	}
}

func TestDoubtfulStringsAreNoted(t *testing.T) {
	const body = `{"features": [{"code": "1", "sex": "Male", "n": 3}, {"code": "2", "sex": "male", "n": 4}]}`
	for i, column := range tabletest.JSON(t, body, table.Options{}).Columns() {
		if want := []string{"in quotes", "fold_case", "counts"}[i]; !strings.Contains(column.Note, want) {
			t.Errorf("the note on %s is %q, want one about %q", column.Name, column.Note, want)
		}
	}
	const decimals = `{"features": [{"dose": "0.5"}, {"dose": "1"}]}`
	_, err := tabletest.ReadJSON(decimals, table.Options{})
	tabletest.WantError[*compute.InputError](t, err, "without quotes")
	if note := tabletest.JSON(t, decimals, table.Options{Online: true, Continues: true}).Columns()[0].Note; !strings.Contains(note, "in quotes") {
		t.Errorf("the note is %q", note)
	}
}

func TestClassesAreInferredOrMatched(t *testing.T) {
	for _, c := range []struct {
		labels string
		given  table.Classes
		want   string
	}{
		{`1, 0, 1`, table.Classes{}, "{2 []} [1 0 1]"},
		{`1, 1, null`, table.Classes{}, "{2 []} [1 1 -1]"},
		{`1, -1, 1`, table.Classes{}, "{2 []} [1 0 1]"},
		{`true, false, "TRUE"`, table.Classes{}, "{2 []} [1 0 1]"},
		{`"b", "a", "NA"`, table.Classes{}, "{2 [a b]} [1 0 -1]"},
		{`"10", "9", "9.0"`, table.Classes{}, "{2 [9 10]} [1 0 0]"},
		{`2, 0, [0.2, 0.3, 0.5]`, table.Classes{}, "{3 []} [2 0 -1]"},
		{`3, 0, 1`, table.Classes{Count: 5}, "{5 []} [3 0 1]"},
		{`"3", "1", "2"`, table.Classes{Count: 3}, "{3 [1 2 3]} [2 0 1]"},
		{`"a", "a", 7`, table.Named("7", "z", "a"), "{3 [7 z a]} [2 2 0]"},
		{`true, false, true`, table.Named("True", "False"), "{2 [True False]} [0 1 0]"},
	} {
		read := tabletest.JSON(t, `{"features": [[1], [1], [1]], "labels": [`+c.labels+`]}`, table.Options{Classes: c.given, SoftLabels: true})
		classes := []int{read.Label(0).Class, read.Label(1).Class, read.Label(2).Class}
		if got := fmt.Sprint(read.Classes(), classes); got != c.want {
			t.Errorf("%s gives %s, want %s", c.labels, got, c.want)
		}
	}
}

func TestALaterBatchNeverInfersClasses(t *testing.T) {
	_, err := tabletest.ReadJSON(`{"features": [[1], [1]], "labels": ["a", "b"]}`, table.Options{Online: true, Continues: true})
	tabletest.WantError[*compute.InputError](t, err, "list their names")
}

func TestLateLabelsHaveNoFeatures(t *testing.T) {
	options := table.Options{Online: true, Continues: true}
	fromJSON := tabletest.JSON(t, `{"ids": ["r7", 12345678901234567890], "labels": [1, 0]}`, options)
	options.ID, options.Label = "id", "y"
	for _, read := range []*table.Table{fromJSON, tabletest.CSV(t, "id,y\nr7,1\n12345678901234567890,0\n", options)} {
		got := fmt.Sprintln(read.HasFeatures(0), read.ID(0).Text, read.Label(0).Class, read.ID(1).Text)
		if want := "false r7 1 12345678901234567890\n"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestSparseRowsStayLinear(t *testing.T) {
	const rows = 50_000
	body := tabletest.SparseJSON(rows)
	read := tabletest.JSON(t, body, table.Options{Online: true})
	for i, got := range tabletest.Dump(read) {
		if want := fmt.Sprintf(`{"word %d":%d,"site":"s%d"}`, i, i, i%1000); got != want {
			t.Fatalf("row %d is %s, want %s", i, got, want)
		}
	}
	if read.Bytes() > 400*rows {
		t.Errorf("%d rows hold %d bytes", rows, read.Bytes())
	}
	_, err := tabletest.ReadJSON(strings.Replace(body, `"word 40000": 40000`, `"word 40000": x`, 1), table.Options{Online: true})
	tabletest.WantError[*compute.SyntaxError](t, err, "index 40000")
}

func TestLimits(t *testing.T) {
	for mention, body := range map[string]string{
		"counts sum":   `{"features": [[1], [1]], "counts": [5e15, 5e15]}`,
		"1024 bytes":   `{"features": [{"a": "` + strings.Repeat("x", table.MaxTextBytes+1) + `"}]}`,
		"256 bytes":    `{"features": [[1]], "ids": ["` + strings.Repeat("x", table.MaxIDBytes+1) + `"]}`,
		"4194304 rows": `{"features": [` + strings.Repeat("{},", table.MaxRows) + `{}]}`,
	} {
		_, err := tabletest.ReadJSON(body, table.Options{})
		tabletest.WantError[*compute.LimitError](t, err, mention)
	}
	_, err := table.ParseClasses("1000000")
	tabletest.WantError[*compute.LimitError](t, err, "100000")
}
