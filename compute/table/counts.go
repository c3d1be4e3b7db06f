package table

// count returns the table with its columns' counts up to date.
func (b *Builder) count() *Table {
	if t := b.gather(); !b.counted {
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
