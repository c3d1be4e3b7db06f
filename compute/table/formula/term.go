package formula

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/regretd/regretd/compute"
)

// A Transform is what is done to a numeric column's values: the natural
// logarithm if Log is set, and then a power. The zero Transform does nothing.
type Transform struct {
	Log bool
	// Power is 0 for none, or from 2 to MaxPower.
	Power int
}

// A Factor is a column with a transform.
type Factor struct {
	// Column is empty for the wildcard ".", which stands for each column that
	// has no other role.
	Column string
	Transform
}

// A Term is a product of factors, in the order written. A main effect has one.
type Term []Factor

// Apply transforms a value of the factor's column. A value that has no finite
// result is a *compute.InputError.
func (f Factor) Apply(value float64) (float64, error) {
	result := value
	if f.Log {
		if value <= 0 {
			return 0, compute.Inputf("%s needs positive values, but column %s has %g: correct the cell, or use the column without log",
				f, show(f.Column), value)
		}
		result = math.Log(value)
	}
	for base, power := result, 1; power < f.Power; power++ {
		result *= base
	}
	if math.IsInf(result, 0) {
		return 0, compute.Inputf("%s overflows where column %s is %g: rescale the column", f, show(f.Column), value)
	}
	return result, nil
}

// Wrap writes the transform around a column's name, as in log(dose)^2.
func (t Transform) Wrap(name string) string {
	if t.Log {
		name = "log(" + name + ")"
	}
	if t.Power > 0 {
		name += "^" + strconv.Itoa(t.Power)
	}
	return name
}

// Transformed reports whether the transform does anything.
func (t Transform) Transformed() bool { return t != Transform{} }

// IsWildcard reports whether the factor is ".".
func (f Factor) IsWildcard() bool { return f.Column == "" }

// String writes the factor as [ParseTerm] reads it.
func (f Factor) String() string {
	if f.IsWildcard() {
		return "."
	}
	return f.Wrap(Quote(f.Column))
}

// String writes the term as [ParseTerm] reads it.
func (t Term) String() string { return strings.Join(t.texts(), ":") }

func (t Term) texts() []string {
	texts := make([]string, len(t))
	for i, f := range t {
		texts[i] = f.String()
	}
	return texts
}

// Key is the same for terms that differ only in the order of their factors.
func (t Term) Key() string { return strings.Join(slices.Sorted(slices.Values(t.texts())), ":") }

// Contains reports whether t is a higher term than other: a:b contains a, and
// a^2 contains a. No term contains itself.
func (t Term) Contains(other Term) bool {
	for _, f := range other {
		if !slices.ContainsFunc(t, func(g Factor) bool { return g.Column == f.Column && g.Log == f.Log && g.Power >= f.Power }) {
			return false
		}
	}
	return len(other) <= len(t) && t.Key() != other.Key()
}

var (
	identityPattern = regexp.MustCompile(`(?is)^I\((.+\^\s*[0-9]+)\s*\)$`)
	powerPattern    = regexp.MustCompile(`(?s)^(.+)\^\s*([0-9]+)$`)
	logPattern      = regexp.MustCompile(`(?is)^log\((.+)\)$`)
)

// ParseTerm reads an entry of a list of terms: factors joined by colons, each a
// column, log(column), a power of either, or ".". A name may hold spaces, and
// anything at all if it is in backticks.
//
// A text for which isColumn holds is that column, whatever it looks like, so a
// table may have a column called "area m^2". isColumn may be nil.
func ParseTerm(text string, isColumn func(name string) bool) (Term, error) {
	if isColumn == nil {
		isColumn = func(string) bool { return false }
	}
	if text = strings.TrimSpace(text); text != "" && isColumn(text) {
		return Term{{Column: text}}, nil
	}
	parts := split(text, ':', false)
	if len(parts) > MaxOrder {
		return nil, compute.Limitf("the term %s joins %d columns and the limit is %d", show(text), len(parts), MaxOrder)
	}
	var term Term
	for _, part := range parts {
		f, err := parseFactor(strings.TrimSpace(part), isColumn)
		if err != nil {
			return nil, err
		}
		if wildcard := strings.TrimSpace(part) == "."; f.Column == "" && !wildcard || slices.Contains(term, f) && !wildcard {
			return nil, compute.Inputf("the term %s has an empty or repeated column: write it as a:b, or a square as a^2", show(text))
		}
		term = append(term, f)
	}
	return term, nil
}

func parseFactor(text string, isColumn func(name string) bool) (f Factor, _ error) {
	if text == "." && !isColumn(text) {
		return f, nil
	}
	// peel matches the outermost layer of the text, and leaves what is inside.
	peel := func(pattern *regexp.Regexp) (match []string) {
		if !isQuoted(text) && !isColumn(text) {
			if match = pattern.FindStringSubmatch(text); match != nil {
				text = strings.TrimSpace(match[1])
			}
		}
		return match
	}
	peel(identityPattern)
	if match := peel(powerPattern); match != nil {
		if f.Power = parsePower(match[2]); f.Power == 0 {
			return f, compute.Inputf("the term %s needs a power from 2 to %d: if it is a column's name, put it in backticks", show(match[0]), MaxPower)
		}
	}
	f.Log = peel(logPattern) != nil
	if f.Column = text; !isColumn(text) {
		f.Column = Unquote(text)
	}
	return f, nil
}

// parsePower returns 0 unless text is a power that a factor may have.
func parsePower(text string) int {
	if power, err := strconv.Atoi(text); err == nil && power >= 2 && power <= MaxPower {
		return power
	}
	return 0
}

// Expand returns the distinct terms, each after the main effects that it brings:
// a:b brings a and b, and a^2 brings a. Columns are compared as they are spelt.
func Expand(terms []Term) ([]Term, error) {
	var all termSet
	for _, term := range terms {
		for _, f := range term {
			all.add(Term{{f.Column, Transform{Log: f.Log}}})
			all.add(Term{f})
		}
		if all.add(term); len(all.terms) > MaxTerms {
			return nil, errManyTerms()
		}
	}
	return append([]Term{}, all.terms...), nil
}

// A termSet holds distinct terms in the order they were added.
type termSet struct {
	terms []Term
	keys  map[string]bool
}

func (s *termSet) add(term Term) {
	if s.keys == nil {
		s.keys = map[string]bool{}
	}
	if key := term.Key(); !s.keys[key] {
		s.terms, s.keys[key] = append(s.terms, term), true
	}
}

func errManyTerms() error {
	return compute.Limitf("there are more terms than the limit of %d: use fewer columns or interactions", MaxTerms)
}
