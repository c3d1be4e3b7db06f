package encode_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/compute/table/encode"
	"github.com/regretd/regretd/compute/table/internal/tabletest"
)

func mustMatrix(t testing.TB, read *table.Table, terms []string) *encode.Matrix {
	t.Helper()
	m, err := encode.NewMatrix(read, terms)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// heads lists a matrix's features, with a star on those of a first level.
func heads(m *encode.Matrix) string {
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
	read := tabletest.CSV(t, text, table.Options{Label: "y", Count: "n", NeedLabels: true,
		Encoding: table.Encoding{Categorical: []string{"code"}, Missing: table.MissingCategory}})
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
		m := mustMatrix(t, read, c.terms)
		got := []string{heads(m), fmt.Sprint(m.Rows(), m.Counts, m.Masses.RawMatrix().Data, m.RowOf)}
		if diff := cmp.Diff([]string{c.heads, c.rest}, got); diff != "" {
			t.Error(c.terms, diff)
		}
	}
}

func TestListsOfNumbersAreUsedAsGiven(t *testing.T) {
	read := tabletest.JSON(t, `{"features": [[0, 2], [-0.0, 2], [1, 2]], "labels": [[0.25, 0.75], 0, 1], "counts": [4, 1, 1]}`,
		table.Options{NeedLabels: true, SoftLabels: true})
	m := mustMatrix(t, read, nil)
	if got, want := fmt.Sprint(m.Rows(), m.Counts, m.Masses.RawMatrix().Data), "[[0 2] [1 2]] [5 1] [2 3 0 1]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAColumnNameMayHoldAColon(t *testing.T) {
	read := tabletest.CSV(t, "ratio a:b,c\n1,2\n", table.Options{Encoding: table.Encoding{NoIntercept: true}})
	if got := heads(mustMatrix(t, read, read.Features())); got != "c ratio a:b" {
		t.Error(got)
	}
}

func TestOversizedExpansionsAreRefused(t *testing.T) {
	var text strings.Builder
	text.WriteString("a,b,c,d,e,f,g,h,i\n")
	for i := range 5000 {
		fmt.Fprintf(&text, "a%d,b%d,1e200,1e200,1,1,1,1,1\n", i%100, i/100)
	}
	read := tabletest.CSV(t, text.String(), table.Options{})
	_, err := encode.NewMatrix(read, []string{"a:b"})
	tabletest.WantError[*compute.LimitError](t, err, "fewer terms")
	_, err = encode.NewMatrix(read, []string{"a:b:c:d:e:f:g:h:i"})
	tabletest.WantError[*compute.LimitError](t, err, "joins 9 columns")
	_, err = encode.NewMatrix(read, []string{"c:d"})
	tabletest.WantError[*compute.InputError](t, err, "line 2", "overflows")
}
