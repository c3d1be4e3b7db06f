package encode

import (
	"errors"
	"slices"
	"strings"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/compute/table/formula"
	"github.com/regretd/regretd/compute/table/internal/clean"
	"github.com/regretd/regretd/compute/table/internal/message"
)

// A column is one of a Frame's. It sorts the rows into groups: one for all its
// numbers or one for each level, and then one for its missing values. Only groups
// that occur among the labelled rows count.
type column struct {
	name string
	// levels holds the table's levels of a category, sorted.
	levels []int32
	// numbers holds a numeric column's values, with 1 where one is missing.
	numbers []float64
	// groups holds each row's group. It is nil if every row has a number.
	groups []int32
	// texts holds each group's level, which is empty for the numbers.
	texts []string
	// reference is the group that the others are measured from, or −1.
	reference int
}

// fillColumns copies the frame's rows out of the table, into columns.
func (f *Frame) fillColumns() error {
	rows := len(f.sources)
	// Until numberGroups, a row's group is 0 for a number, or 1 + its level's
	// place, or one more than any level's if it is missing.
	places := make([]int32, f.table.LevelCount())
	for _, c := range f.columns {
		for place, level := range c.levels {
			places[level] = int32(1 + place)
		}
		if len(c.levels) == 0 {
			c.numbers = make([]float64, rows)
		}
	}
	buffer := make([]table.Cell, len(f.columns))
	for row, source := range f.sources {
		for j, cell := range f.cells(int(source), buffer) {
			c := f.columns[j]
			if cell.IsNumber() {
				c.numbers[row] = cell.Number()
				continue
			}
			if c.groups == nil {
				c.groups = make([]int32, rows)
			}
			if cell.IsLevel() {
				c.groups[row] = places[cell.Level()]
			} else if c.groups[row] = int32(1 + len(c.levels)); c.numbers != nil {
				c.numbers[row] = 1
			}
		}
	}
	for _, c := range f.columns {
		if err := f.numberGroups(c); err != nil {
			return err
		}
	}
	return nil
}

// numberGroups renumbers a column's groups to those that the labelled rows have.
func (f *Frame) numberGroups(c *column) error {
	if c.reference = -1; c.groups == nil {
		c.texts = []string{""}
		return nil
	}
	texts := []string{""}
	for _, level := range c.levels {
		texts = append(texts, f.table.LevelText(level))
	}
	texts = append(texts, missingText)
	occurs, renumbered := make([]bool, len(texts)), make([]int32, len(texts))
	for _, group := range c.groups[:f.Rows] {
		occurs[group] = true
	}
	for group, text := range texts {
		if occurs[group] {
			renumbered[group], c.texts = int32(len(c.texts)), append(c.texts, text)
		}
	}
	if slices.Contains(occurs[1:len(texts)-1], true) {
		c.reference = 0
	}
	for row, group := range c.groups {
		if !occurs[group] {
			what := "the level " + message.Quote(texts[group])
			switch group {
			case 0:
				what = "a number"
			case int32(len(texts) - 1):
				what = "a missing value"
			}
			return f.table.Blame(f.Source(row), compute.Inputf("column %s has %s, which no labelled row has, so this row cannot be forecast: "+
				"correct the value, remove the row, or leave the column out with ignore", message.Quote(c.name), what))
		}
		c.groups[row] = renumbered[group]
	}
	return nil
}

// setReferences applies the table's list of reference levels. One for a column
// that these terms do not use is passed over.
func (f *Frame) setReferences() error {
	done := map[int32]bool{}
	for _, text := range f.table.Options().Reference {
		name, level, err := formula.ParseReference(text)
		if err != nil {
			return err
		}
		index, found := f.table.FindColumn(name)
		switch {
		case !found:
			return compute.Inputf("reference: there is no column %s; the features are %s", message.Quote(name), message.QuoteAll(f.table.Features()))
		case clean.Key(name) == clean.Key(formula.Unquote(f.table.Options().Label)):
			return compute.Inputf("reference: column %s is the label: put its reference class first in classes", message.Quote(name))
		case done[index]:
			return compute.Inputf("reference: column %s is listed twice: give it one level", message.Quote(name))
		}
		if done[index] = true; f.slots[index] == noColumn {
			continue
		}
		c := f.columns[f.slots[index]]
		if c.numbers != nil {
			return compute.Inputf("reference: column %s holds numbers, so it has no levels: list it in categorical, or write factor(%s)",
				message.Quote(c.name), formula.Quote(c.name))
		}
		if c.reference = slices.Index(c.texts, clean.Name(level)); c.reference < 0 {
			c.reference = slices.IndexFunc(c.texts, func(text string) bool { return strings.EqualFold(text, clean.Name(level)) })
		}
		if c.reference < 0 {
			return compute.Inputf("reference: no labelled row has the level %s in column %s: use one of %s",
				message.Quote(level), message.Quote(c.name), message.QuoteAll(c.texts))
		}
	}
	return nil
}

// A category is a column's name with its number of levels.
type category struct {
	name   string
	levels int
}

// widest returns the category with the most levels.
func (f *Frame) widest() (most category) {
	for _, c := range f.columns {
		if len(c.levels) > most.levels {
			most = category{c.name, len(c.levels)}
		}
	}
	return most
}

// blame names the category in a *compute.LimitError, if it is large enough to be the cause.
func (c category) blame(err error) error {
	const manyLevels = 5
	if limit, ok := errors.AsType[*compute.LimitError](err); ok && c.levels >= manyLevels {
		return compute.Limitf("%s; column %s has the most levels, %d", limit.Detail, message.Quote(c.name), c.levels)
	}
	return err
}
