package table

import (
	"slices"
	"strings"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/table/internal/message"
	"github.com/regretd/regretd/compute/table/internal/numeral"
)

// MostlyWords reports whether a column has a few numbers among more words. It is
// then a category, whose numbers a reader of text must read again as they were
// spelt. One batch of many is never judged by what it happens to hold.
func (b *Builder) MostlyWords(column int32) bool {
	t := b.count()
	c := &t.columns[column]
	if c.numbers == 0 || t.declared(column) != "" || t.plan.Continues {
		return false
	}
	numbers, words := c.numbers, int32(0)
	for _, index := range c.levels {
		// Codes for a missing value, such as ".", are neither.
		if l := t.levels[index]; numeral.Is(l.text) {
			numbers += l.rows
		} else if !gapPattern.MatchString(l.text) {
			words += l.rows
		}
	}
	return words > numbers
}

// checkKinds refuses a column that holds both numbers and texts.
func (t *Table) checkKinds() error {
	for i := range t.columns {
		c := &t.columns[i]
		if t.plan.DescribeOnly || c.levelCells == c.tags || c.numbers == 0 && t.declared(int32(i)) != Numeric {
			continue
		}
		// A stream takes each cell as it comes, short of a number it cannot read.
		unreadable := func(cell Cell) bool { return cell.IsLevel() && numeral.Is(t.LevelText(cell.Level())) }
		matches := Cell.IsLevel
		if t.plan.Continues && t.declared(int32(i)) != Numeric {
			if matches = unreadable; !t.byLine() || !slices.ContainsFunc(t.levelTexts(c.levels), numeral.Is) {
				continue
			}
		}
		if c.numbers > 0 && c.numbers < c.levelCells && !t.byLine() {
			row, found := t.findCell(int32(i), Cell.IsNumber)
			return compute.Inputf("%s: column %s holds categories, but this value is the number %g: "+
				"send it as a string, or list the column in categorical", t.Place(row), message.Quote(c.name), found.Number())
		}
		row, found := t.findCell(int32(i), matches)
		text, remedy := t.levels[found.Level()].text, "correct it, list it in na= if it means missing"
		switch {
		case numeral.Is(text) && t.byLine():
			remedy = "say which mark is the decimal one with decimal=point or decimal=comma"
			if numeral.AllDigits(strings.TrimPrefix(text, "-")) {
				text += ".0…" // Cleaning took its zeros off.
			}
		case t.source == FromCSV && row == 0:
			remedy += ", leave the row out with skip= if it is not data"
		case numeral.Is(text):
			remedy = "send it as a number, without quotes"
		}
		return compute.Inputf("%s: column %s holds numbers, but this value is %s: %s, or list the column in categorical",
			t.Place(row), message.Quote(c.name), message.Quote(text), remedy)
	}
	return nil
}

// checkQuotedFraction refuses a fraction in quotes where NDJSON would learn it as a
// level, since no reply says how a column was read. Whole numbers are usual codes.
func (v *vocabulary) checkQuotedFraction(column int32, text string) error {
	c := &v.columns[column]
	if v.plan.source == FromLines && !c.hasLevel && strings.ContainsAny(text, ".,") && numeral.Is(text) {
		if kind := v.plan.fixedKind(c.key); kind == "" || kind == Numeric {
			return compute.Inputf("column %s has a number in quotes, %s: send it without quotes%s", message.Quote(c.name), message.Quote(text), orCategories)
		}
	}
	c.hasLevel = true
	return nil
}
