package table

import (
	"slices"
	"strings"
)

// Role says what a column is used for.
type Role string

// The roles of a column. RoleIndex is the unnamed first one that R and pandas write.
const (
	RoleFeature  Role = "feature"
	RoleLabel    Role = "label"
	RoleCount    Role = "count"
	RoleID       Role = "id"
	RoleForecast Role = "forecast"
	RoleIgnored  Role = "ignored"
	RoleIndex    Role = "index"
)

// MaxShownLevels is the most levels that a Column lists.
const MaxShownLevels = 50

// A Column says how one column was read.
type Column struct {
	Name string `json:"name"`
	Role Role   `json:"role"`
	// Kind is that of a feature with at least one value.
	Kind Kind `json:"kind,omitempty"`
	// Levels holds the first of a category's LevelCount values, sorted.
	Levels     []string `json:"levels,omitempty"`
	LevelCount int      `json:"level_count,omitempty"`
	// Missing counts a feature's rows without a value, dropped ones included.
	Missing int `json:"missing,omitempty"`
	// Note points out a reading that may not be the one that was meant.
	Note string `json:"note,omitempty"`
}

// Columns describes the columns of a table from [ReadCSV] or [ReadJSON], in the
// order in which they came. It is nil if the rows are not named.
func (t *Table) Columns() []Column {
	if !t.Named() {
		return nil
	}
	report := make([]Column, len(t.columns))
	for i := range t.columns {
		c := &t.columns[i]
		report[i] = Column{Name: c.name, Role: c.role, LevelCount: len(c.levels), Missing: c.missing, Note: c.note}
		switch {
		case c.numbers > 0:
			report[i].Kind = Numeric
		case c.texts > 0:
			report[i].Kind = Categorical
			report[i].Levels = t.levelTexts(c.levels[:min(len(c.levels), MaxShownLevels)])
		}
	}
	return report
}

func (t *Table) levelTexts(levels []int32) []string {
	texts := make([]string, len(levels))
	for i, level := range levels {
		texts[i] = t.levels[level].text
	}
	return texts
}

// Features returns the names of the columns that are features, sorted.
func (t *Table) Features() []string {
	var names []string
	for _, column := range t.featureColumns() {
		names = append(names, t.columns[column].name)
	}
	return names
}

func (v *vocabulary) featureColumns() (columns []int32) {
	for i := range v.columns {
		if v.columns[i].role == RoleFeature {
			columns = append(columns, int32(i))
		}
	}
	slices.SortFunc(columns, func(a, b int32) int { return strings.Compare(v.columns[a].key, v.columns[b].key) })
	return columns
}
