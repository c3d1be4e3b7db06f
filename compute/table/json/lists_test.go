package json_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/compute/table/internal/tabletest"
	tablejson "github.com/regretd/regretd/compute/table/json"
)

func TestListsAndTextSurviveEveryReader(t *testing.T) {
	const rows = 6000 // Enough for several parts.
	var written, want []string
	for i := range rows {
		written = append(written, fmt.Sprintf(`{"tags":["t%d"," x","x","NA"],"v":[%d,null,0.5],"title":"Row \"%d\", a  title","age":%s,"codes":[1,2.0],"no":[{}]}`,
			i/7, i, i, []string{"30", `"unknown"`}[i%2]))
		want = append(want, fmt.Sprintf(`{"tags":["t%d","x"],"v":[%d,null,0.5],"title":"Row \"%d\", a  title","age":%s,"codes":["1","2"]}`,
			i/7, i, i, []string{"30", `"unknown"`}[i%2]))
	}
	options := table.Options{Online: true, Continues: true}
	options.Text, options.Categorical, options.Ignore = []string{"Title"}, []string{"codes"}, []string{"no"}
	whole := tabletest.JSON(t, `{"features":[`+strings.Join(written, ",")+`]}`, options)
	lines, err := tabletest.LineReader(t, options).Read([]byte(`{"features":` + strings.Join(written, "}\n{\"features\":") + "}"))
	var stored [][]byte
	for i := range rows {
		stored = append(stored, whole.AppendRow(nil, i))
	}
	back, backErr := tablejson.ReadRows(stored, options)
	if err != nil || backErr != nil {
		t.Fatal(err, backErr)
	}
	for _, read := range []*table.Table{whole, lines, back} {
		if !slices.Equal(want, tabletest.Dump(read)) {
			t.Fatalf("got %s, want %s", tabletest.Dump(read)[rows-1], want[rows-1])
		}
		entry, _ := read.FindColumn("v[2]")
		if parent, ok := read.Parent(entry); !ok || read.ColumnName(parent) != "v" {
			t.Error("v[2] is not an entry of v")
		}
	}
	var kinds []string
	for _, column := range whole.Columns() {
		kinds = append(kinds, fmt.Sprint(column.Kind, column.Missing))
	}
	if diff := cmp.Diff([]string{"tags0", "vector0", "text0", "mixed0", "tags0", "0"}, kinds); diff != "" {
		t.Error(diff)
	}
}

func TestImpossibleListsAndWeights(t *testing.T) {
	options := table.Options{Online: true}
	options.Text, options.Missing = []string{"t"}, table.MissingError
	for body, mention := range map[string]string{
		`{"features":[{"t":"a","a":[1,"x"]}]}`:                       "mixes",
		`{"features":[{"t":"a","a":["x",null]}]}`:                    "mixes",
		`{"features":[{"t":"a","a":[[1]]}]}`:                         "in the list",
		`{"features":[{"t":["a"]}]}`:                                 "send one value",
		`{"features":[{"t":"a","a[0]":1,"a":[1]}]}`:                  "rename",
		`{"features":[{"t":"a","a":["x","y"]},{"t":"a"}]}`:           `"a" has no value`,
		`{"features":[{"t":"a"}],"counts":[0]}`:                      "above 0",
		`{"features":[{"t":"` + strings.Repeat("a", 70_000) + `"}]}`: "65536",
	} {
		_, err := tabletest.ReadJSON(body, options)
		tabletest.WantError[error](t, err, mention)
	}
}

func TestALinesCountIsItsWeight(t *testing.T) {
	reader := tabletest.LineReader(t, table.Options{})
	read, err := reader.Read([]byte(`{"features":[1]}` + "\n" + `{"count":0.25,"features":[1]}` + "\n" + `{"features":[1]}`))
	if got := fmt.Sprint(read.Weight(0), read.Weight(1), read.Weight(2), err); got != "1 0.25 1 <nil>" {
		t.Error(got)
	}
	read, err = reader.Read([]byte(`{"features":[1]}` + "\n" + `{"features":[1],"label":2}`))
	if read.Len() != 1 || read.Counted() || !errors.Is(err, table.ErrUnknownClass) {
		t.Error(read.Len(), read.Counted(), err)
	}
}
