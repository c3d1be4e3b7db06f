package table_test

import (
	"math"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/compute/table/internal/tabletest"
)

func TestValuesGiveTheSameTableAsCSV(t *testing.T) {
	read, err := table.New(table.Values{
		"dose": []float64{0.5, -1, 1500.25, 2}, "site": []string{"Zürich", "Oslo", " Oslo", "Zürich"},
		"fasted": []bool{true, false, true, false}, "cured": []string{"no", "yes", "yes", "no"}, "n": []int{3, 1200, 0, 7},
	}, tabletest.TrialOptions)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(tabletest.TrialRows, tabletest.Dump(read)); diff != "" {
		t.Error(diff)
	}
}

func TestValuesOfEveryType(t *testing.T) {
	options := table.Options{Label: "y", ID: "id", Count: "w", Online: true, SoftLabels: true}
	options.Categorical, options.Text = []string{"code"}, []string{"title"}
	read, err := table.New(table.Values{
		"code": []int64{1<<62 + 1, 2}, "id": []int{7, 8}, "tags": [][]string{{"b", "a", "b"}, nil}, "title": []string{"Hello, there", ""},
		"v": [][]float64{{1, math.NaN()}, {2, 3}}, "w": []float64{0.5, 2}, "x": []float64{math.NaN(), 1}, "y": [][]float64{{0.25, 0.75}, nil},
	}, options)
	if err != nil {
		t.Fatal(err)
	}
	want := []string{
		`{"code":"4611686018427387905","tags":["b","a"],"title":"Hello, there","v":[1,null],"x":null} [0.25 0.75] ×0.5`,
		`{"code":"2","tags":[],"title":null,"v":[2,3],"x":1} ×2`,
	}
	if diff := cmp.Diff(want, tabletest.Dump(read)); diff != "" || read.ID(1).Text != "8" {
		t.Error(diff, read.ID(1))
	}
}

func TestBadValuesAreRefused(t *testing.T) {
	for mention, values := range map[string]table.Values{
		"[]float32":      {"x": []float32{1}, "y": []int{1}},
		"one a row":      {"x": []int{1, 2}, "y": []int{1}},
		"infinite":       {"x": []float64{math.Inf(1)}, "y": []int{1}},
		"has no value":   {"x": []float64{math.NaN()}, "y": []int{1}},
		"no rows":        {"x": []int{}, "y": []int{}},
		`no column "y"`:  {"x": []int{1}},
		"only a forecas": {"x": [][]float64{{1}}, "y": []int{1}},
	} {
		_, err := table.New(values, table.Options{Label: "y"})
		tabletest.WantError[error](t, err, mention)
	}
}
