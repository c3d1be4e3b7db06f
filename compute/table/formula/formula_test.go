package formula

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/regretd/regretd/compute"
)

func ExampleParse() {
	f, _ := Parse("cured ~ log(dose) * factor(site) + I(age^2)")
	fmt.Println(f.Label, f.TermTexts(), f.Categorical)
	// Output: cured [log(dose) site log(dose):site age^2] [site]
}

func describe(f Formula) string {
	text := strings.Join(f.TermTexts(), " ")
	if f.Terms == nil {
		text = "all"
	}
	for _, column := range f.Ignore {
		text += " -" + column
	}
	if f.NoIntercept {
		text += " -1"
	}
	return text
}

// The terms are those of R's terms(), in the order written.
var formulas = map[string]string{
	"y ~ a + b":                "a b",
	"y~a b":                    "a b",
	"y ~ a   (b c)*d":          "a b c d b:d c:d",
	"y ~ a*b*c - a:b:c":        "a b a:b c a:c b:c",
	"y ~ a*b - b:A":            "a b",
	"y ~ (a+b):(a+c)":          "a a:c b:a b:c",
	"y ~ a:b*c":                "a:b c a:b:c",
	"y ~ 1":                    "",
	"y ~ a - 1":                "a -1",
	"y ~ -1 + a":               "a -1",
	"y ~ 0 + a":                "a -1",
	"~ .":                      "all",
	"y ~ . - a - b + b":        "all -a",
	"y ~ . - a + factor(a)":    "all",
	"y ~ . - a + log(a)":       ". log(a) -a",
	"y ~ (. - a) * b":          ". b .:b -a",
	"y ~ .*.":                  ". .:.",
	"y ~ I(log(x) ^ 2):z":      "log(x)^2:z",
	"y ~ `a, b`:`c``d` + x.1":  "`a, b`:`c``d` x.1",
	"cbind(s, n - s) ~ größe ": "größe",
}

func TestParse(t *testing.T) {
	for text, want := range formulas {
		if f, err := Parse(text); err != nil || describe(f) != want {
			t.Errorf("%s: got %q, %v; want %q", text, describe(f), err, want)
		}
	}
	for text, want := range map[string][4]string{
		"`my y` ~ a": {"my y"}, "factor(y) ~ a": {"y"}, "cbind(s,f)~a": {"", "s", "f"}, "cbind(s, n-s)~a": {"", "s", "", "n"},
	} {
		if f, _ := Parse(text); [4]string{f.Label, f.Successes, f.Failures, f.Trials} != want {
			t.Errorf("%s: got %+v", text, f)
		}
	}
}

func TestParseNamesTheBadPart(t *testing.T) {
	for text, part := range map[string]string{
		"a + b": "~ must follow", "y ~": "at the end", "y ~ a +": "at the end", "y ~ (a": "not closed", "y ~ a)": `")"`,
		"y ~ poly(x, 2)": "poly(x", "y ~ a/b": "/b", "y ~ (1|g)": "1|g", "y ~ x^2": "I(x^2)", "y ~ I(x+1)": "+1",
		"y ~ I(x^0.5)": "0.5", "y ~ log(x, 2)": ", 2", "y ~ `a": "backtick", "y ~ 2": "number", "y ~ a ~ b": "~ b",
		"y ~ a*b - a": "brings", "y ~ a + factor(a)": "factor", "y ~ y": "both sides", "y ~ .*a - b": "(. - a)",
		"cbind(s, n - f) ~ a": "cbind", "y ~ a %in% b": "%in%", "y ~ (. - a) + .": "same columns",
	} {
		_, err := Parse(text)
		if _, ok := errors.AsType[*compute.SyntaxError](err); !ok || !strings.Contains(err.Error(), part) {
			t.Errorf("%s: got %v, want a syntax error with %s", text, err, part)
		}
	}
}

func TestParseLimits(t *testing.T) {
	var groups []string
	for i := range 8 {
		groups = append(groups, fmt.Sprintf("(a%[1]d+b%[1]d+c%[1]d+d%[1]d)", i))
	}
	for _, text := range []string{
		strings.Join(groups, "*"), strings.Repeat("(", 99) + "a", "a:b:c:d:e:f:g:h:i", strings.Repeat("a ", maxLength),
	} {
		_, err := Parse("y~" + text)
		if _, ok := errors.AsType[*compute.LimitError](err); !ok {
			t.Errorf("%.40s: got %v", text, err)
		}
	}
}

func TestParseTerm(t *testing.T) {
	isColumn := func(name string) bool { return slices.Contains([]string{"area m^2", "log(p)", "Q1: age"}, name) }
	for text, want := range map[string]Term{
		" my col : b ":      {{Column: "my col"}, {Column: "b"}},
		"LOG( x )^2:i(z^3)": {{"x", Transform{true, 2}}, {"z", Transform{Power: 3}}},
		"log(`a:b`):`x^2`":  {{"a:b", Transform{Log: true}}, {Column: "x^2"}},
		"weight (kg)^2":     {{"weight (kg)", Transform{Power: 2}}},
		"area m^2:log(p)":   {{Column: "area m^2"}, {Column: "log(p)"}},
		"log(area m^2)":     {{"area m^2", Transform{Log: true}}},
		"Q1: age":           {{Column: "Q1: age"}},
		"it`s:a`s":          {{Column: "it`s"}, {Column: "a`s"}},
		".:`.`":             {{}, {Column: "."}},
	} {
		if got, err := ParseTerm(text, isColumn); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %#v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "a:", "a:a", "``", "x^1", "x^10", "log( )"} {
		if got, err := ParseTerm(text, nil); err == nil {
			t.Errorf("%q was read as %v", text, got)
		}
	}
}

func TestExpandAndContains(t *testing.T) {
	term, _ := ParseTerm("log(x)^2:site", nil)
	all, _ := Expand([]Term{term, {{Column: "site"}}})
	if got := fmt.Sprint(all); got != "[log(x) log(x)^2 site log(x)^2:site]" {
		t.Fatal(got)
	}
	if !term.Contains(all[0]) || !all[1].Contains(all[0]) || all[0].Contains(all[1]) || term.Contains(term) || term.Contains(Term{{Column: "x"}}) {
		t.Error("wrong hierarchy")
	}
}

func TestApply(t *testing.T) {
	if got, err := (Factor{"x", Transform{true, 3}}).Apply(math.Exp(-2)); err != nil || math.Abs(got+8) > 1e-14 {
		t.Error(got, err)
	}
	for value, f := range map[float64]Factor{0: {"x", Transform{Log: true}}, 1e200: {"x", Transform{Power: 2}}} {
		if _, err := f.Apply(value); err == nil {
			t.Errorf("%s took %g", f, value)
		}
	}
}

func TestLists(t *testing.T) {
	for text, want := range map[string][]string{
		"":                           {},
		"a, b,,c":                    {"a", "b", "c"},
		"`a, b`:`c,d`,Region (E, U)": {"`a, b`:`c,d`", "Region (E, U)"},
		"size (cm,it`s,b`s,`c":       {"size (cm", "it`s", "b`s", "`c"},
		"race=`a,b`,x=1":             {"race=`a,b`", "x=1"},
	} {
		if got := SplitList(text); !slices.Equal(got, want) {
			t.Errorf("%s: got %q", text, got)
		}
	}
	if column, level, err := ParseReference("`a=b` = >=65"); column != "a=b" || level != ">=65" || err != nil {
		t.Error(column, level, err)
	}
	if _, _, err := ParseReference("white"); err == nil {
		t.Error("a level needs its column")
	}
}

// FuzzParse checks that whatever is accepted is written out as a list that reads
// back to the same terms, and that every refusal has a kind.
func FuzzParse(f *testing.F) {
	for text := range formulas {
		f.Add(text)
	}
	f.Add("log(`a:b`)^2:c (d)")
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := Parse(text)
		var syntax *compute.SyntaxError
		var limit *compute.LimitError
		if err != nil && !errors.As(err, &syntax) && !errors.As(err, &limit) {
			t.Fatalf("an error of the wrong kind: %v", err)
		}
		if term, err := ParseTerm(text, nil); err == nil {
			parsed.Terms = append(parsed.Terms, term)
		}
		entries := SplitList(strings.Join(parsed.TermTexts(), ","))
		if len(entries) != len(parsed.Terms) {
			t.Fatalf("%q split into %q", parsed.TermTexts(), entries)
		}
		for i, entry := range entries {
			if back, err := ParseTerm(entry, nil); err != nil || !slices.Equal(back, parsed.Terms[i]) {
				t.Fatalf("%#v came back as %#v, %v", parsed.Terms[i], back, err)
			}
		}
	})
}
