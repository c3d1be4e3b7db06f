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

// A heading is the start of a file, read with one delimiter.
type heading struct {
	delimiter byte
	records   []record
	// width is the commonest number of fields, and support how many have it.
	width, support int
	// header is an index in records.
	header int
}

// findHeading finds the delimiter and the header of a CSV.
func findHeading(data []byte, chosen string, b *table.Builder) (*heading, error) {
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
	var best *heading
	start := data[:min(len(data), sampleBytes)]
	for _, delimiter := range delimiters {
		if chosen != "" && chosen != delimiter.name && chosen != string(delimiter.char) ||
			chosen == "" && delimiter.char != ',' && bytes.IndexByte(start, delimiter.char) < 0 {
			continue
		}
		reader.delimiter = delimiter.char
		if h := newHeading(reader); best == nil || h.score() > best.score() {
			best = h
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

func newHeading(reader fieldReader) *heading {
	h := &heading{delimiter: reader.delimiter, records: reader.sample()}
	support := map[int]int{}
	for _, r := range h.records {
		width := len(r.fields)
		if support[width]++; support[width] > h.support || support[width] == h.support && width > h.width {
			h.width, h.support = width, support[width]
		}
	}
	return h
}

// score ranks delimiters by how many lines they split alike. If none splits
// the lines, the comma is taken.
func (h *heading) score() int {
	switch {
	case h.width > 1:
		return 1 + h.support
	case h.delimiter == ',':
		return 1
	}
	return 0
}

// findHeader passes over titles and comments. The header is the first line that
// is as full as the rows, unless the columns named in the options point elsewhere.
func (h *heading) findHeader(b *table.Builder) error {
	h.header = h.firstFull()
	names := func(i int) bool { return slices.ContainsFunc(h.records[i].fields, b.Mentions) }
	if names(h.header) {
		return nil
	}
	for i := range h.records {
		if names(i) && (i < h.header || h.looksLikeNames(i)) {
			h.header = i
			return nil
		}
	}
	if second := h.afterPreamble(b); second > 0 {
		if !slices.ContainsFunc(h.records[second+1].fields, numeral.Is) {
			return compute.Inputf("the header could be line %d or line %d: remove the lines above it, or name a column in terms",
				h.records[h.header].line, h.records[second].line)
		}
		h.header = second
	}
	header := h.records[h.header]
	if slices.ContainsFunc(header.fields, numeral.Is) || len(h.records) > h.header+2 && h.recurring(h.header, h.header+1) == header.filled {
		return compute.Inputf("line %d (%s) looks like data, not a header: put the column names above it, as many as "+
			"there are fields; if it is the header, name a column in terms; if commas are decimal, set delimiter=semicolon",
			header.line, message.QuoteAll(header.fields))
	}
	return nil
}

// firstFull returns the first record that names every column with values.
func (h *heading) firstFull() int {
	fullest := 0
	for _, r := range h.records {
		if len(r.fields) == h.width {
			fullest = max(fullest, r.filled)
		}
	}
	for i, r := range h.records {
		filled := r.filled
		if r.fields[0] == "" {
			filled++
		}
		last := i+1 == len(h.records)
		apart := !last && h.records[i+1].afterBlank
		switch {
		case strings.HasPrefix(r.fields[0], "# ") && !last:
		case filled >= fullest && (len(r.fields) <= h.width || !apart), h.lacksRowNames(i):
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
func (h *heading) lacksRowNames(i int) bool {
	header := h.records[i]
	if !header.firstQuoted || i+1 == len(h.records) || len(header.fields) != h.width-1 {
		return false
	}
	first := h.records[i+1]
	return first.firstQuoted && !first.afterBlank && len(first.fields) == h.width && first.fields[h.width-1] != "" &&
		!slices.ContainsFunc(h.records[i+2:], func(r record) bool { return r.fields[0] == first.fields[0] })
}

// recurring counts the fields of record i that come again in their own columns,
// from record from onwards.
func (h *heading) recurring(i, from int) (count int) {
	for j, text := range h.records[i].fields {
		if text != "" && slices.ContainsFunc(h.records[from:], func(r record) bool { return j < len(r.fields) && r.fields[j] == text }) {
			count++
		}
	}
	return count
}

func (h *heading) looksLikeNames(i int) bool {
	return !slices.ContainsFunc(h.records[i].fields, numeral.Is) && h.recurring(i, i+1) == 0
}

// afterPreamble finds a header below lines that are as wide as the table: it
// follows an empty line, and nothing in it or above it is like the rows below.
// It returns 0 if there is none.
func (h *heading) afterPreamble(b *table.Builder) int {
	const longestPreamble = 8
	for i := h.header + 1; i < min(h.header+longestPreamble, len(h.records)-2); i++ {
		if r := h.records[i]; r.afterBlank {
			below := h.records[i+1]
			alike := slices.ContainsFunc(below.fields, numeral.Is) || h.recurring(i+1, i+2) > 0
			if alike && r.filled >= below.filled && h.looksLikeNames(i) && !slices.ContainsFunc(r.fields, b.IsMissing) &&
				(i-1 == h.header || h.recurring(i-1, i+1) == 0) {
				return i
			}
			break
		}
	}
	return 0
}
