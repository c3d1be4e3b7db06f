package table

import (
	"slices"
	"strconv"

	"github.com/regretd/regretd/compute/table/internal/numeral"
)

// A Suggestion is a guess at the roles of a table's columns, for a person to confirm.
type Suggestion struct {
	Label, Count string
	// Trials, if set, says that Label counts successes out of this column.
	Trials string
	// Ignore lists the columns that would be refused as features.
	Ignore []string
}

var (
	labelNames  = []string{"label", "target", "outcome", "response", "y"}
	trialsNames = append([]string{"trials", "total"}, countNames...)
)

// A profile is what Suggest knows of one column.
type profile struct {
	index int32
	// values holds its distinct cells, up to one more than MaxShownLevels.
	values []Cell
	// counts says that every row has a whole number that is not negative.
	counts bool
}

func (t *Table) profile(column int32) profile {
	p := profile{index: column, counts: true}
	for _, r := range t.rows {
		c := t.cellAt(r, column)
		p.counts = p.counts && c.IsNumber() && c.Number() >= 0 && numeral.IsWhole(c.Number())
		if c != MissingCell && len(p.values) <= MaxShownLevels && !slices.Contains(p.values, c) {
			p.values = append(p.values, c)
		}
		if !p.counts && len(p.values) > MaxShownLevels {
			break
		}
	}
	return p
}

// NumericLevels returns the values of a numeric column in order, if they are few
// and whole, as those of a label are.
func (t *Table) NumericLevels(name string) (levels []string) {
	column, found := t.FindColumn(name)
	if !found || len(t.columns) > maxInspectedColumns {
		return nil
	}
	var numbers []float64
	for i, c := range t.profile(column).values {
		if i == MaxShownLevels || !c.IsNumber() || !numeral.IsWhole(c.Number()) {
			return nil
		}
		numbers = append(numbers, c.Number())
	}
	slices.Sort(numbers)
	for _, number := range numbers {
		levels = append(levels, strconv.FormatFloat(number, 'f', -1, 64))
	}
	return levels
}

// Suggest guesses the roles in a table of named rows that was read with
// Options.DescribeOnly. The count is a column so named, or the last of whole numbers
// when the others cross as in a frequency table. The label is a column so named,
// or else the last with few values.
func (t *Table) Suggest() (s Suggestion) {
	var free []profile
	features := t.FeatureColumns()
	slices.Sort(features)
	for i, column := range features {
		if t.columns[column].refused {
			s.Ignore = append(s.Ignore, t.ColumnName(column))
		} else if i >= len(features)-maxInspectedColumns {
			free = append(free, t.profile(column))
		}
	}
	named := func(names []string) func(profile) bool {
		return func(p profile) bool { return slices.Contains(names, t.ColumnKey(p.index)) }
	}
	without := func(places ...int) (rest []profile) {
		for i, p := range free {
			if !slices.Contains(places, i) {
				rest = append(rest, p)
			}
		}
		return rest
	}

	count := slices.IndexFunc(free, func(p profile) bool { return p.counts && named(trialsNames)(p) })
	isNamed := count >= 0
	if !isNamed {
		count = len(free) - 1
	}
	if count >= 0 && free[count].counts {
		for _, i := range []int{count - 1, count + 1} {
			if i >= 0 && i < len(free) && t.isTally(free[i], free[count]) && t.crosses(without(i, count)) {
				s.Label, s.Trials = t.ColumnName(free[i].index), t.ColumnName(free[count].index)
				return s
			}
		}
		if named(countNames)(free[count]) || len(free) > 2 && len(free[count].values) > 2 && t.crosses(without(count)) {
			s.Count, free = t.ColumnName(free[count].index), without(count)
		}
	}

	label := slices.IndexFunc(free, named(labelNames))
	for i := len(free) - 1; label < 0 && i >= 0 && len(free) > 1; i-- {
		values := free[i].values
		if len(values) == 2 || len(values) > 2 && len(values) <= manyValues && (s.Count != "" || !values[0].IsNumber()) {
			label = i
		}
	}
	if label >= 0 {
		s.Label = t.ColumnName(free[label].index)
	}
	return s
}

// isTally reports whether one column could count successes out of another.
func (t *Table) isTally(successes, trials profile) bool {
	return successes.counts && len(successes.values) > 2 && !slices.ContainsFunc(t.rows, func(r row) bool {
		return t.cellAt(r, successes.index).Number() > t.cellAt(r, trials.index).Number()
	})
}

// crosses reports whether the rows are mostly distinct combinations of some
// columns' values, and hold a good share of all that there could be.
func (t *Table) crosses(columns []profile) bool {
	combinations := 1
	for _, p := range columns {
		if combinations *= max(len(p.values), 1); len(p.values) > manyValues || combinations > 4*len(t.rows) {
			return false
		}
	}
	seen := map[int]bool{}
	for _, r := range t.rows {
		combination := 0
		for _, p := range columns {
			combination = combination*(len(p.values)+1) + slices.Index(p.values, t.cellAt(r, p.index)) + 1
		}
		seen[combination] = true
	}
	return len(columns) > 0 && 10*len(seen) >= 9*len(t.rows)
}
