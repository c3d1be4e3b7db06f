package table

import (
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/table/formula"
	"github.com/regretd/regretd/compute/table/internal/clean"
	"github.com/regretd/regretd/compute/table/internal/message"
	"github.com/regretd/regretd/compute/table/internal/numeral"
)

// Classes is a number of classes, perhaps with their names in order. In JSON it
// is the list of names if there is one, and otherwise the number.
type Classes struct {
	Count int
	Names []string
}

// Named returns the classes with the given names.
func Named(names ...string) Classes { return Classes{Count: len(names), Names: names} }

// ParseClasses reads a number or a comma-separated list of names, which may be in
// backticks.
func ParseClasses(text string) (Classes, error) {
	count, err := strconv.Atoi(strings.TrimSpace(text))
	if err == nil || errors.Is(err, strconv.ErrRange) {
		return Classes{Count: count}, checkClassCount(count)
	}
	classes := Named(strings.Split(text, ",")...)
	if strings.Contains(text, "`") {
		classes = Named(formula.SplitList(text)...)
	}
	for i, name := range classes.Names {
		classes.Names[i] = formula.Unquote(name)
	}
	return classes, classes.Check("")
}

// Check returns an error unless c is zero or describes two or more classes, none of
// them named by a spelling of a missing value. Those are na, as in Encoding.NA.
func (c Classes) Check(na ...string) error {
	missing := usualMissing
	if na != nil {
		missing = setOf(na)
	}
	if c.Count == 0 && c.Names == nil {
		return nil
	}
	if c.Names != nil && len(c.Names) != c.Count {
		return compute.Syntaxf("classes has %d names for %d classes", len(c.Names), c.Count)
	}
	if err := checkClassCount(c.Count); err != nil {
		return err
	}
	_, err := c.index(&plan{missing: missing})
	return err
}

func checkClassCount(count int) error {
	switch {
	case count < 2:
		return compute.Syntaxf("classes must be a number from 2 up, or a list of two or more names")
	case count > MaxClasses:
		return compute.Limitf("there are %d classes and the limit is %d", count, MaxClasses)
	}
	return nil
}

// index maps each name, as a label would be read, to its class.
func (c Classes) index(p *plan) (map[string]int32, error) {
	if c.Names == nil {
		return nil, nil
	}
	index := make(map[string]int32, len(c.Names))
	for class, name := range c.Names {
		if err := clean.Check(name); err != nil {
			return nil, message.Within("classes", err)
		}
		text := p.cleanValue(name)
		if text == "" {
			return nil, compute.Inputf("classes: %s means a missing label and cannot name a class; rename it, or set na to the cells that do mean missing", message.Quote(name))
		}
		if _, repeated := index[text]; repeated {
			return nil, compute.Syntaxf("classes lists %s twice: name each class once", message.Quote(name))
		}
		index[text] = int32(class)
	}
	return index, nil
}

// MarshalJSON writes the names, or else the count.
func (c Classes) MarshalJSON() ([]byte, error) {
	if c.Names != nil {
		return json.Marshal(c.Names)
	}
	return json.Marshal(c.Count)
}

// UnmarshalJSON reads a whole number, or a list of strings, numbers or booleans.
func (c *Classes) UnmarshalJSON(data []byte) error {
	var count float64
	if json.Unmarshal(data, &count) == nil && numeral.IsWhole(count) {
		*c = Classes{Count: int(max(min(count, 1e9), -1))}
		return nil
	}
	invalid := compute.Syntaxf("classes must be a whole number or a list of names")
	var list []any
	if json.Unmarshal(data, &list) != nil {
		return invalid
	}
	names := make([]string, len(list))
	for i, entry := range list {
		switch entry := entry.(type) {
		case string:
			names[i] = entry
		case float64:
			names[i] = string(numeral.Append(nil, entry))
		case bool:
			names[i] = strconv.FormatBool(entry)
		default:
			return invalid
		}
	}
	*c = Named(names...)
	return nil
}

// A classMatcher gives the class of each hard label.
type classMatcher struct {
	classes              Classes
	index                map[string]int32
	sawZero, sawMinusOne bool
}

func newClassMatcher(classes Classes, p *plan) (*classMatcher, error) {
	index, err := classes.index(p)
	return &classMatcher{classes: classes, index: index}, err
}

// ofText takes a cleaned label.
func (m *classMatcher) ofText(text string) (int32, error) {
	if class, ok := m.index[text]; ok {
		return class, nil
	}
	value, isNumber := labelNumber(text)
	switch {
	case m.index != nil:
		remedy := "correct it or add it to classes"
		if slices.ContainsFunc(m.classes.Names, func(name string) bool { return strings.EqualFold(name, text) }) {
			remedy = "correct its case or set fold_case to true"
		}
		return 0, errUnknownClass("%s is not one of the classes (%s): %s", message.Quote(text), message.QuoteAll(m.classes.Names), remedy)
	case !isNumber:
		return 0, errUnknownClass("%s is a name, but the %d classes have none: list their names in classes", message.Quote(text), m.classes.Count)
	}
	return m.ofNumber(value)
}

func (m *classMatcher) ofNumber(value float64) (int32, error) {
	if m.index != nil {
		return m.ofText(string(numeral.Append(nil, value)))
	}
	m.sawZero, m.sawMinusOne = m.sawZero || value == 0, m.sawMinusOne || value == -1
	switch {
	case m.sawZero && m.sawMinusOne:
		return 0, errMixedNegatives
	case value == -1 && m.classes.Count == 2:
		return 0, nil
	case !numeral.IsWhole(value):
		return 0, compute.Inputf("%g is not a class: give a whole index, or a vector with a probability for each class", value)
	case value < 0 || value >= float64(m.classes.Count):
		return 0, errUnknownClass("%g is not an index of %d classes, counting from 0: set classes to their number or their names",
			value, m.classes.Count)
	}
	return int32(value), nil
}

var errMixedNegatives = compute.Inputf("the labels mix -1 with 0: use 0 and 1, or -1 and 1, or list the classes")

// ErrUnknownClass is in the error for a label that is not one of the classes.
var ErrUnknownClass = errors.New("unknown class")

func errUnknownClass(format string, args ...any) error {
	return message.Tag(compute.Inputf(format, args...), ErrUnknownClass)
}
