package table

import (
	"slices"
	"strings"
)

// Role says what a column is used for.
type Role string

// The roles of a column. RoleIndex is the unnamed first one that R and pandas write.
const (
	RoleFeature   Role = "feature"
	RoleLabel     Role = "label"
	RoleCount     Role = "count"
	RoleID        Role = "id"
	RoleForecast  Role = "forecast"
	RoleSuccesses Role = "successes"
	RoleTrials    Role = "trials"
	RoleFailures  Role = "failures"
	RoleIgnored   Role = "ignored"
	RoleIndex     Role = "index"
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
	// Refused says that the Note would be an error without Options.Survey.
	Refused bool `json:"-"`
}

// Columns describes the columns of a finished table, in the
// order in which they came. It is nil if the rows are not named.
func (t *Table) Columns() []Column {
	if !t.Named() {
		return nil
	}
	var report []Column
	for _, c := range t.columns {
		if c.parent != noColumn {
			continue
		}
		i := len(report)
		report = append(report, Column{Name: c.name, Role: c.role, LevelCount: len(c.levels), Missing: int(c.missing), Note: c.note, Refused: c.refused})
		switch {
		case c.role != RoleFeature:
		case c.freeTexts > 0:
			report[i].Kind = Text
		case c.lists > 0 && c.levelCells > 0:
			report[i].Kind = Tags
		case c.lists > 0:
			report[i].Kind = Vector
		case c.numbers > 0 && c.levelCells > 0:
			report[i].Kind = Mixed
		case c.numbers > 0:
			report[i].Kind = Numeric
		case c.levelCells > 0:
			report[i].Kind = Categorical
		}
		if c.levelCells > 0 {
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
	for _, column := range t.FeatureColumns() {
		names = append(names, t.columns[column].name)
	}
	return names
}

// FeatureColumns returns the columns that are features, sorted by key.
func (t *Table) FeatureColumns() []int32 { return t.featureColumns() }

func (v *vocabulary) featureColumns() (columns []int32) {
	for i := range v.columns {
		if v.columns[i].role == RoleFeature {
			columns = append(columns, int32(i))
		}
	}
	slices.SortFunc(columns, func(a, b int32) int { return strings.Compare(v.columns[a].key, v.columns[b].key) })
	return columns
}
