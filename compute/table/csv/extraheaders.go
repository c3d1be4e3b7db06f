package csv

import (
	"bytes"
	"strings"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/compute/table/internal/clean"
	"github.com/regretd/regretd/compute/table/internal/message"
	"github.com/regretd/regretd/compute/table/internal/numeral"
)

// skipRows passes the rows under the header that the options leave out, and
// refuses any after them that are unlike the rest: a survey's questions, units.
func (f *file) skipRows() error {
	skipped := 0
	if skip := f.options.Skip; skip != nil {
		if *skip <= 0 {
			return nil
		}
		for r := &f.body; skipped < *skip && r.pos < len(r.data); skipped++ {
			if line := r.line; !r.skipBlank() {
				if err := r.readRecord(new(record)); err != nil {
					return lineError(line, err)
				}
			}
		}
		f.builder.Note("the rows start at line %d; those between it and the header were skipped", f.body.line)
	}
	records, odd := f.body.sample(), 0
	for odd < min(len(records), mostExtraHeaders) && f.unlikeRest(records[odd], records[odd+1:]) {
		odd++
	}
	switch {
	case odd == 0:
		return nil
	case f.options.DescribeOnly:
		f.body.pos, f.body.line = records[odd-1].end, records[odd-1].nextLine
		f.builder.Note("line %d is unlike the rows below it: if it is not data, send skip=%d", records[0].line, skipped+records[odd-1].ordinal)
		return nil
	}
	otherwise := "send skip=0"
	if skipped > 0 {
		otherwise = "move it further down"
	}
	return compute.Inputf("line %d (%s) is unlike the rows below it: if it is more of the header, leave it out with skip=%d; "+
		"if it is data, correct it or %s", records[0].line, message.QuoteAll(records[0].fields), skipped+records[odd-1].ordinal, otherwise)
}

const (
	mostExtraHeaders = 8
	// A row is unlike the rest if a row of data has less than this chance of being so
	// odd. A stream is sent batches without end, so it needs more evidence.
	oddChance, oddChanceInStream = 0.005, 1e-6
	// A word among numbers, a sentence among words, or a class of its own, is this
	// much rarer than a new level.
	strayFactor = 0.1
	// mostUsual ordinary cells settle that a row is data, however wide it is.
	mostUsual = 8
	// mostSearches bounds the searches of the whole file for one row's cells.
	mostSearches = 16
)

// unlikeRest reports whether a row's cells are words where the rest has numbers,
// or occur nowhere else where the rest repeats itself, in nearly all the columns
// that can tell. Unused columns count too.
func (f *file) unlikeRest(row record, rest []record) bool {
	chance, odd, usual := 1.0, 0, 0
	for j, text := range row.fields {
		if usual > mostUsual {
			return false
		}
		if f.builder.IsMissing(text) {
			continue
		}
		c := f.sampleColumn(rest, j)
		numeric := 2*c.numbers > c.filled && (j >= len(f.fields) || f.fields[j].action != wordField)
		// Good and Turing's estimate of the chance of a new value.
		novelty := float64(c.singles+1) / float64(c.filled+1)
		sentence := c.filled > 1 && wordCount(text) > c.mostWords+1
		switch {
		case numeric && !numeral.Is(text):
			chance, odd = chance*strayFactor*float64(c.filled-c.numbers+1)/float64(c.filled+1), odd+1
		case numeral.Is(text) && c.numbers > 0 || c.times[clean.Fold(text)] > 0:
			// A tick box is exported as its own caption, or else as nothing.
			if len(c.times) > 1 || c.filled == len(rest) {
				usual++
			}
		case novelty >= 0.5 && !sentence:
		case odd+usual < mostSearches && f.occursBelow(text, row.end):
			usual++
		default:
			chance, odd = chance*novelty, odd+1
			if sentence || j < len(f.fields) && f.fields[j].Role == table.RoleLabel {
				chance *= strayFactor
			}
		}
	}
	return odd > 3*usual && chance < oddChance && (chance < oddChanceInStream || !f.options.Continues)
}

// A columnSample describes the cells of one column in some records.
type columnSample struct {
	// times counts each text, and singles those that occur once.
	times                               map[string]int
	filled, numbers, singles, mostWords int
}

func (f *file) sampleColumn(records []record, j int) columnSample {
	c := columnSample{times: map[string]int{}}
	for _, r := range records {
		if j < len(r.fields) && !f.builder.IsMissing(r.fields[j]) {
			c.times[clean.Fold(r.fields[j])]++
			c.mostWords = max(c.mostWords, wordCount(r.fields[j]))
			if c.filled++; numeral.Is(r.fields[j]) {
				c.numbers++
			}
		}
	}
	for _, times := range c.times {
		if times == 1 {
			c.singles++
		}
	}
	return c
}

func wordCount(text string) int { return strings.Count(text, " ") + 1 }

// occursBelow reports whether a text is a whole field somewhere after from.
func (f *file) occursBelow(text string, from int) bool {
	bounds := func(side []byte, at int) bool {
		return len(side) == 0 || side[at] == f.body.delimiter || side[at] == '\n' || side[at] == '\r'
	}
	for before, after, found := bytes.Cut(f.body.data[from:], []byte(text)); found; before, after, found = bytes.Cut(after, []byte(text)) {
		if left := bytes.TrimRight(before, ` "`); bounds(left, len(left)-1) && bounds(bytes.TrimLeft(after, ` "`), 0) {
			return true
		}
	}
	return false
}
