package table

import (
	"encoding/json"
	"errors"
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
