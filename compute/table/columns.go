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
	// Refused says that the Note would be an error without Options.DescribeOnly.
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
func (t *Table) FeatureColumns() (columns []int32) {
	for i := range t.columns {
		if t.columns[i].role == RoleFeature {
			columns = append(columns, int32(i))
		}
	}
	slices.SortFunc(columns, func(a, b int32) int { return strings.Compare(t.columns[a].key, t.columns[b].key) })
	return columns
}

// count returns the table with its columns' counts up to date.
func (b *Builder) count() *Table {
	if t := b.current(); !b.counted {
		t.countCells()
		b.counted = true
	}
	return &b.table
}

// countCells counts each column's cells of each sort, and lists its levels.
func (t *Table) countCells() {
	if !t.Named() {
		return
	}
	for i := range t.levels {
		t.levels[i].rows = 0
	}
	for i := range t.columns {
		c := &t.columns[i]
		c.numbers, c.levelCells, c.tags, c.lists, c.freeTexts, c.levels = 0, 0, 0, 0, 0, nil
	}
	// Every cell is counted as a number, for a whole run of rows with one layout.
	// Only those that are not are looked at singly.
	run, allNumbers := int32(0), !t.hasOthers && len(t.levels) == 0
	for i, r := range t.rows {
		if !allNumbers {
			t.countOthers(r)
		}
		if run++; i+1 == len(t.rows) || t.rows[i+1].layout != r.layout || t.rows[i+1].width != r.width {
			for _, column := range t.columnsOf(r) {
				t.columns[column].numbers += run
			}
			run = 0
		}
	}
	for i, l := range t.levels {
		if c := &t.columns[l.column]; l.rows > 0 {
			c.numbers, c.levelCells, c.levels = c.numbers-l.rows, c.levelCells+l.rows, append(c.levels, int32(i))
		}
	}
	for i := range t.columns {
		if c := &t.columns[i]; c.role == RoleFeature {
			// The count of missing cells includes the rows that were dropped for them.
			if t.dropped == 0 {
				c.missing = int32(len(t.rows)) - (c.numbers + c.levelCells - c.tags + c.lists + c.freeTexts)
			}
			if len(c.levels) > 1 {
				sortTexts(c.levels, t.LevelText)
			}
		}
	}
}

func (t *Table) countOthers(r row) {
	cells, levels := t.cellsOf(r), t.levels
	for j, cell := range cells {
		if cell.IsLevel() {
			levels[cell.Level()].rows++
		} else if !cell.IsNumber() {
			c := &t.columns[t.columnsOf(r)[j]]
			if c.numbers--; cell.IsText() {
				c.freeTexts++
			} else if cell.IsList() {
				c.lists, c.tags = c.lists+1, c.tags+int32(tagsAfter(cells[j:]))
			}
		}
	}
}

// tagsAfter returns the number of tags in the list that the first cell heads, if any.
func tagsAfter(cells []Cell) int {
	if head := cells[0]; head.IsList() && head.Len() > 0 && cells[1].IsLevel() {
		return head.Len()
	}
	return 0
}
