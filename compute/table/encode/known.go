package encode

import (
	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/online"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/compute/table/internal/clean"
	"github.com/regretd/regretd/compute/table/internal/numeral"
)

// A knownColumn is one that the terms name, or that a learned row had.
type knownColumn struct {
	Name, Key string
	Holds     contents
	// Rows counts the learned rows that had it, until it is Required of every row.
	Rows     int64
	Required bool
}

// contents is the set of the sorts of value that a column has held.
type contents uint8

const (
	holdsNumbers contents = 1 << iota
	holdsWords
	// holdsCodes is for levels that look like numbers, such as "10001".
	holdsCodes
)

// A claim is what learning a row will change about one of the table's columns.
type claim struct {
	column  int32
	holds   contents
	counted bool
}

// KindOf says what a column has held. It is Categorical only for one of codes,
// whose numerals in a CSV are then levels, and Mixed for any other with words.
func (e *Encoder) KindOf(column string) table.Kind {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	index, known := e.columnByKey[clean.Key(column)]
	if !known {
		return ""
	}
	switch holds := e.Columns[index].Holds; {
	case holds == 0:
		return ""
	case holds == holdsNumbers:
		return table.Numeric
	case holds&(holdsCodes|holdsNumbers) == holdsCodes:
		return table.Categorical
	}
	return table.Mixed
}

func (e *Encoder) indexColumns() {
	clear(e.columnByKey)
	e.required = 0
	for i, c := range e.Columns {
		if e.columnByKey[c.Key] = int32(i); c.Required {
			e.required++
		}
	}
}

// knownColumn returns the Encoder's index of one of the table's columns, or noColumn.
func (e *Encoder) knownColumn(t *table.Table, column int32) int32 {
	if e.familiar.columns[column] == 0 {
		if index, known := e.columnByKey[t.ColumnKey(column)]; known {
			e.familiar.columns[column] = index + 1
		}
	}
	return e.familiar.columns[column] - 1
}

// claim notes a cell that adds a column, or a new sort of value to one.
func (e *Encoder) claim(t *table.Table, column, known int32, c table.Cell) error {
	var holds contents
	switch {
	case c.IsNumber():
		holds = holdsNumbers
	case c.IsLevel() && numeral.Is(t.LevelText(c.Level())):
		holds = holdsCodes
	case c != table.MissingCell:
		holds = holdsWords
	}
	if known != noColumn && holds&^e.Columns[known].Holds == 0 {
		return nil
	}
	if known == noColumn && e.encoding.Missing == table.MissingCategory && len(e.Columns)+len(e.row.claims) >= table.MaxWidth {
		return compute.Limitf("missing=category marks every absent column, and takes at most %d columns", table.MaxWidth)
	}
	e.row.claims = append(e.row.claims, claim{column: column, holds: holds})
	return nil
}

// learnColumns applies the row's claims.
func (e *Encoder) learnColumns(t *table.Table) {
	defer e.lock()()
	for _, claim := range e.row.claims {
		index := e.knownColumn(t, claim.column)
		if index == noColumn {
			// Past the limit a column still gives features, under its key for a name.
			if index = int32(len(e.Columns)); index == table.MaxColumns {
				continue
			}
			key := t.ColumnKey(claim.column)
			e.Columns, e.columnByKey[key] = append(e.Columns, knownColumn{Key: key}), index
			e.undo = append(e.undo, func() {
				e.Columns = e.Columns[:index]
				delete(e.columnByKey, key)
			})
		}
		c, before, required := &e.Columns[index], e.Columns[index], e.required
		e.undo = append(e.undo, func() { e.Columns[index], e.required = before, required })
		if c.Holds == 0 {
			c.Name = t.ColumnName(claim.column)
		}
		if c.Holds |= claim.holds; claim.counted {
			// A column that comes and goes is never required of a stream.
			if c.Rows++; e.precedent == 1 || c.Rows >= e.precedent && 10*c.Rows >= 9*e.Totals.Rows {
				c.Required = true
				e.required++
			}
		}
	}
}

// value returns the current row's cell in a known column. appendMissing finds them.
func (s *scratch) value(column int32) table.Cell {
	if s.seen[column] != s.serial {
		return table.MissingCell
	}
	return s.values[column]
}

// appendMissing applies the setting Missing to a row's null and absent values.
func (e *Encoder) appendMissing(out []online.Feature, t *table.Table, r table.Row) (_ []online.Feature, dropped bool, _ error) {
	row, missing := &e.row, e.encoding.Missing
	row.values, row.seen = lengthened(row.values, len(e.Columns)), lengthened(row.seen, len(e.Columns))
	row.serial++
	strict, present, lacking := missing == table.MissingError || missing == table.MissingDrop, 0, ""
	for j, column := range r.Columns {
		c, known := r.Cells[j], e.knownColumn(t, column)
		switch {
		case j > 0 && column == r.Columns[j-1]: // A tag, after the head of its list.
		case known == noColumn && !e.model.open:
		case c == table.MissingCell && strict:
			lacking = t.ColumnName(column)
		case c == table.MissingCell && known == noColumn && missing == table.MissingCategory:
			out = e.appendGap(out, t.ColumnKey(column))
		case known != noColumn && e.Columns[known].Required:
			present++
		case strict:
			row.claims = append(row.claims, claim{column: column, counted: true})
		}
		if known != noColumn && row.seen[known] != row.serial {
			row.values[known], row.seen[known] = c, row.serial
		}
	}
	if missing == table.MissingCategory || strict && lacking == "" && present < e.required {
		for i, c := range e.Columns {
			switch {
			case row.value(int32(i)) != table.MissingCell:
			case strict && c.Required:
				lacking = c.Name
			case !strict && e.model.hasMainEffect(c.Key):
				out = e.appendGap(out, c.Key)
			}
		}
	}
	if lacking != "" && missing == table.MissingError {
		return nil, false, table.ErrMissing(lacking)
	}
	return out, lacking != "", nil
}

// appendGap appends the level that marks a column's missing value.
func (e *Encoder) appendGap(out []online.Feature, column string) []online.Feature {
	e.row.key = append(append(e.row.key[:0], column...), keySeparator+gapLevel...)
	out, _ = e.appendKeyed(out, online.Indicator, 1, column)
	return out
}

// gapLevel reads as NA, but its space keeps it apart from a real level NA, since levels are trimmed.
const gapLevel = missingText + " "
