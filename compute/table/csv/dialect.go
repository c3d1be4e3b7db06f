package csv

import (
	"bytes"
	"slices"
	"strings"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/compute/table/internal/message"
	"github.com/regretd/regretd/compute/table/internal/numeral"
)

// delimiters are in order of preference: a comma is the likeliest to be part of
// a value, so it loses a tie to a tab or a semicolon.
var delimiters = []struct {
	name string
	char byte
}{{"tab", '\t'}, {"semicolon", ';'}, {"comma", ','}, {"pipe", '|'}}

// A dialect is a guess at a file's delimiter and header, with its first records as
// that delimiter splits them.
type dialect struct {
	delimiter byte
	records   []record
	// width is the commonest number of fields, and support how many have it.
	width, support int
	// header is an index in records.
	header int
}

// findDialect finds the delimiter and the header of a CSV.
func findDialect(data []byte, chosen string, b *table.Builder) (*dialect, error) {
	reader := fieldReader{data: data, line: 1}
	// Excel reads, and some programs write, a first line such as "sep=;".
	if line, _, ok := bytes.Cut(data, []byte("\n")); ok && len(line) < 10 {
		if named, ok := strings.CutPrefix(strings.Trim(string(line), "\"\r"), "sep="); ok {
			reader.pos, reader.line = len(line)+1, 2
			if chosen == "" {
				chosen = named
			}
		}
	}
	var best *dialect
	start := data[:min(len(data), sampleBytes)]
	for _, delimiter := range delimiters {
		if chosen != "" && chosen != delimiter.name && chosen != string(delimiter.char) ||
			chosen == "" && delimiter.char != ',' && bytes.IndexByte(start, delimiter.char) < 0 {
			continue
		}
		reader.delimiter = delimiter.char
		if d := newDialect(reader); best == nil || d.score() > best.score() {
			best = d
		}
	}
	switch {
	case best == nil:
		return nil, compute.Syntaxf("the delimiter is %s: use comma, semicolon, tab or pipe", message.Quote(chosen))
	case len(best.records) == 0:
		return nil, compute.Inputf("the CSV is empty: send a header and at least one row")
	}
	return best, best.findHeader(b)
}

func newDialect(reader fieldReader) *dialect {
	d := &dialect{delimiter: reader.delimiter, records: reader.sample()}
	support := map[int]int{}
	for _, r := range d.records {
		width := len(r.fields)
		if support[width]++; support[width] > d.support || support[width] == d.support && width > d.width {
			d.width, d.support = width, support[width]
		}
	}
	return d
}

// score ranks delimiters by how many lines they split alike. If none splits
// the lines, the comma is taken.
func (d *dialect) score() int {
	switch {
	case d.width > 1:
		return 1 + d.support
	case d.delimiter == ',':
		return 1
	}
	return 0
}

// findHeader passes over titles and comments. The header is the first line that
// is as full as the rows, unless the columns named in the options point elsewhere.
func (d *dialect) findHeader(b *table.Builder) error {
	d.header = d.firstFull()
	names := func(i int) bool { return slices.ContainsFunc(d.records[i].fields, b.Mentions) }
	if names(d.header) {
		return nil
	}
	for i := range d.records {
		if names(i) && (i < d.header || d.looksLikeNames(i)) {
			d.header = i
			return nil
		}
	}
	if second := d.afterPreamble(b); second > 0 {
		if !slices.ContainsFunc(d.records[second+1].fields, numeral.Is) {
			return compute.Inputf("the header could be line %d or line %d: remove the lines above it, or name a column in terms",
				d.records[d.header].line, d.records[second].line)
		}
		d.header = second
	}
	header := d.records[d.header]
	if slices.ContainsFunc(header.fields, numeral.Is) || len(d.records) > d.header+2 && d.recurring(d.header, d.header+1) == header.filled {
		return compute.Inputf("line %d (%s) looks like data, not a header: put the column names above it, as many as "+
			"there are fields; if it is the header, name a column in terms; if commas are decimal, set delimiter=semicolon",
			header.line, message.QuoteAll(header.fields))
	}
	return nil
}

// firstFull returns the first record that names every column with values.
func (d *dialect) firstFull() int {
	fullest := 0
	for _, r := range d.records {
		if len(r.fields) == d.width {
			fullest = max(fullest, r.filled)
		}
	}
	for i, r := range d.records {
		filled := r.filled
		if r.fields[0] == "" {
			filled++
		}
		last := i+1 == len(d.records)
		apart := !last && d.records[i+1].afterBlank
		switch {
		case strings.HasPrefix(r.fields[0], "# ") && !last:
		case filled >= fullest && (len(r.fields) <= d.width || !apart), d.lacksRowNames(i):
			return i
		case 2*filled > fullest && !apart:
			// Too full for a title: let the rows below be reported as ragged.
			return i
		}
	}
	return 0
}

// lacksRowNames reports the header of R's write.table, which has no field above
// the quoted row names.
func (d *dialect) lacksRowNames(i int) bool {
	header := d.records[i]
	if !header.firstQuoted || i+1 == len(d.records) || len(header.fields) != d.width-1 {
		return false
	}
	first := d.records[i+1]
	return first.firstQuoted && !first.afterBlank && len(first.fields) == d.width && first.fields[d.width-1] != "" &&
		!slices.ContainsFunc(d.records[i+2:], func(r record) bool { return r.fields[0] == first.fields[0] })
}

// recurring counts the fields of record i that come again in their own columns,
// from record from onwards.
func (d *dialect) recurring(i, from int) (count int) {
	for j, text := range d.records[i].fields {
		if text != "" && slices.ContainsFunc(d.records[from:], func(r record) bool { return j < len(r.fields) && r.fields[j] == text }) {
			count++
		}
	}
	return count
}

func (d *dialect) looksLikeNames(i int) bool {
	return !slices.ContainsFunc(d.records[i].fields, numeral.Is) && d.recurring(i, i+1) == 0
}

// afterPreamble finds a header below lines that are as wide as the table: it
// follows an empty line, and nothing in it or above it is like the rows below.
// It returns 0 if there is none.
func (d *dialect) afterPreamble(b *table.Builder) int {
	const longestPreamble = 8
	for i := d.header + 1; i < min(d.header+longestPreamble, len(d.records)-2); i++ {
		if r := d.records[i]; r.afterBlank {
			below := d.records[i+1]
			alike := slices.ContainsFunc(below.fields, numeral.Is) || d.recurring(i+1, i+2) > 0
			if alike && r.filled >= below.filled && d.looksLikeNames(i) && !slices.ContainsFunc(r.fields, b.IsMissing) &&
				(i-1 == d.header || d.recurring(i-1, i+1) == 0) {
				return i
			}
			break
		}
	}
	return 0
}
