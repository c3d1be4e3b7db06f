package table

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/regretd/regretd/compute"
)

func mustMatrix(t testing.TB, table *Table, terms []string) *Matrix {
	t.Helper()
	m, err := table.Matrix(terms)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// heads lists a matrix's features, with a star on those of a first level.
func heads(m *Matrix) string {
	var names []string
	for _, feature := range m.Features {
		if names = append(names, feature.Name); feature.Reference {
			names[len(names)-1] += "*"
		}
	}
	return strings.Join(names, " ")
}

func TestMatrix(t *testing.T) {
	const text = "Site,x,code,y,n\nb,2,10,0,1\na,3,9,1,2\nb,2,10,1,4\nc,5,8,0,0\nb,,9,1,8\n"
	table := mustCSV(t, text, Options{Label: "y", Count: "n", NeedLabels: true,
		Encoding: Encoding{Categorical: []string{"code"}, Missing: MissingCategory}})
	for _, c := range []struct {
		terms       []string
		heads, rest string
	}{
		{nil, "(intercept) code=9* code=10 Site=a* Site=b x x=NA",
			"[[1 0 1 0 1 2 0] [1 1 0 1 0 3 0] [1 1 0 0 1 0 1]] [5 2 8] [1 4 0 2 0 8] [0 1 0 -1 2]"},
		{[]string{}, "(intercept)", "[[1]] [15] [1 14] [0 0 0 -1 0]"},
		{[]string{"site"}, "(intercept) Site=a* Site=b", "[[1 0 1] [1 1 0]] [13 2] [1 12 0 2] [0 1 0 -1 0]"},
		{[]string{"X:site", "site:x"}, "(intercept) x x=NA Site=a* Site=b Site=a:x* Site=b:x Site=b:x=NA",
			"[[1 2 0 0 1 0 2 0] [1 3 0 1 0 3 0 0] [1 0 1 0 1 0 0 1]] [5 2 8] [1 4 0 2 0 8] [0 1 0 -1 2]"},
	} {
		m := mustMatrix(t, table, c.terms)
		got := []string{heads(m), fmt.Sprint(m.Rows(), m.Counts, m.Masses.RawMatrix().Data, m.RowOf)}
		if diff := cmp.Diff([]string{c.heads, c.rest}, got); diff != "" {
			t.Error(c.terms, diff)
		}
	}
}

func TestListsOfNumbersAreUsedAsGiven(t *testing.T) {
	table := mustJSON(t, `{"features": [[0, 2], [-0.0, 2], [1, 2]], "labels": [[0.25, 0.75], 0, 1], "counts": [4, 1, 1]}`,
		Options{NeedLabels: true, SoftLabels: true})
	m := mustMatrix(t, table, nil)
	if got, want := fmt.Sprint(m.Rows(), m.Counts, m.Masses.RawMatrix().Data), "[[0 2] [1 2]] [5 1] [2 3 0 1]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAColumnNameMayHoldAColon(t *testing.T) {
	table := mustCSV(t, "ratio a:b,c\n1,2\n", Options{Encoding: Encoding{NoIntercept: true}})
	if got := heads(mustMatrix(t, table, table.Features())); got != "c ratio a:b" {
		t.Error(got)
	}
}

func TestOversizedExpansionsAreRefused(t *testing.T) {
	var text strings.Builder
	text.WriteString("a,b,c,d,e,f,g,h,i\n")
	for i := range 5000 {
		fmt.Fprintf(&text, "a%d,b%d,1e200,1e200,1,1,1,1,1\n", i%100, i/100)
	}
	table := mustCSV(t, text.String(), Options{})
	_, err := table.Matrix([]string{"a:b"})
	wantError[*compute.LimitError](t, err, "fewer terms")
	_, err = table.Matrix([]string{"a:b:c:d:e:f:g:h:i"})
	wantError[*compute.LimitError](t, err, "joins 9 columns")
	_, err = table.Matrix([]string{"c:d"})
	wantError[*compute.InputError](t, err, "line 2", "overflows")
}
