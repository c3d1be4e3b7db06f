package json_test

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/compute/table/internal/tabletest"
)

func TestLinesComeWithTheErrorAfterThem(t *testing.T) {
	reader := tabletest.LineReader(t, table.Options{Classes: table.Named("no", "yes"), SoftLabels: true, Encoding: table.Encoding{Ignore: []string{"secret"}}})
	read, err := reader.Read([]byte("\ufeff" + `{"features":[1,null],"label":"yes","id":7}` + "\r\n\r\n" +
		`{"label":[0.25,0.75],"features":{"a":"x","secret":[1]},"forecast":[0.5,0.5],"loss":0.1}` + "\n"))
	if diff := cmp.Diff([]string{`[1,null] 1`, `{"a":"x"} [0.25 0.75]`}, tabletest.Dump(read)); diff != "" || err != nil {
		t.Error(diff, err)
	}
	if got := string(read.ID(0).AppendJSON(nil)); got != "7" || read.ID(1).Text != "" {
		t.Errorf("the ids are %v and %v", read.ID(0), read.ID(1))
	}
	read, err = reader.Read([]byte(`{"id":"r1","label":"no"}` + "\n" + `{"features":[1],"label":"maybe"}` + "\n" + `{"features":[2]}`))
	tabletest.WantError[*compute.InputError](t, err, "line 5", "maybe")
	if diff := cmp.Diff([]string{"null 0"}, tabletest.Dump(read)); diff != "" {
		t.Error(diff)
	}
}

func TestMalformedLines(t *testing.T) {
	for line, mention := range map[string]string{
		`{"features":[1],"lable":1}`:           "lable",
		`{"features":[1],"label":1,"label":0}`: "twice",
		`{"features":[1]} {"features":[1]}`:    "nothing more",
		`{"features":[1]`:                      "ends",
		`{"label":1}`:                          "features is missing",
		`[1]`:                                  "expected {",
	} {
		_, err := tabletest.LineReader(t, table.Options{}).Read([]byte(line))
		tabletest.WantError[*compute.SyntaxError](t, err, "line 1", mention)
	}
}

func TestALineReaderForgetsOldNames(t *testing.T) {
	reader := tabletest.LineReader(t, table.Options{})
	for i := range 50_000 {
		row := fmt.Sprintf(`{"name %d":"value %d"}`, i, i)
		read, err := reader.Read([]byte(`{"features":` + row + `}`))
		if err != nil || tabletest.Dump(read)[0] != row || read.Bytes() > 8<<20 {
			t.Fatal(tabletest.Dump(read), read.Bytes(), err)
		}
	}
}

func TestAFamiliarLineAllocatesNothing(t *testing.T) {
	reader, line := tabletest.LineReader(t, table.Options{}), []byte(`{"features":{"x":0.25,"site":"Oslo"},"label":1}`)
	if allocations := testing.AllocsPerRun(10, func() { _, _ = reader.Read(line) }); allocations > 0 {
		t.Errorf("%g allocations a line", allocations)
	}
}
