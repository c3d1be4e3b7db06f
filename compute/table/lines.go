package table

import (
	"bytes"
	"unicode/utf8"

	"github.com/regretd/regretd/compute"
)

// A LineReader reads NDJSON, a buffer at a time, into one reused Table. A line is
//
//	{"features": [1, 0.5], "label": 1, "id": "r7"}
//
// or, for a late label, has no features. Rows are not compared with each other,
// so that nothing depends on where a buffer ends: an [Encoder] checks them.
type LineReader struct {
	table   Table
	scanner rowScanner
	matcher *classMatcher
	lines   int32
}

// keptBytes is the most vocabulary that a LineReader carries between buffers.
const keptBytes = 4 << 20

// exportedMembers are written beside a row in replies and in a stream's export,
// and are passed over so that an export can be read back.
var exportedMembers = setOf([]string{"forecast", "forecast_error", "loss", "status"})

// NewLineReader returns a reader at line 1. It sets Online and Continues.
func NewLineReader(options Options) (*LineReader, error) {
	options.Online, options.Continues = true, true
	p, err := newJSONPlan(options)
	if err != nil {
		return nil, err
	}
	p.doubtsQuotes = true
	matcher, err := newClassMatcher(p.Classes, p.folds())
	if err != nil {
		return nil, err
	}
	r := &LineReader{table: Table{vocabulary: newVocabulary(p), cells: make([][]cell, 1), byLine: true, classes: p.Classes}, matcher: matcher}
	r.scanner.vocabulary = r.table.vocabulary
	return r, nil
}

// Read reads whole lines; the last need not end in a newline. At a bad line it
// returns the rows before it as well as the error. The Table is valid until the
// next call, and keeps no reference to lines.
func (r *LineReader) Read(lines []byte) (*Table, error) {
	t, s := &r.table, &r.scanner
	if t.bytes > keptBytes {
		t.vocabulary = newVocabulary(t.plan)
		s.vocabulary = t.vocabulary
	}
	t.rows, t.labels, t.soft, t.ids = t.rows[:0], t.labels[:0], t.soft[:0], t.ids[:0]
	t.written, t.writtenEnds = t.written[:0], append(t.writtenEnds[:0], 0)
	s.cells, s.layouts, s.previous = s.cells[:0], s.layouts[:0], row{}
	var err error
	for line := range bytes.Lines(lines) {
		if r.lines++; r.lines == 1 {
			line = bytes.TrimPrefix(line, []byte("\ufeff"))
		}
		if err = r.readLine(line); err != nil {
			err = within(t.placeName(r.lines), err)
			break
		}
	}
	t.cells[0], t.layouts, s.data = s.cells, s.layouts, nil
	return t, err
}

// A round is what one line holds.
type round struct {
	row   row
	label int32
	id    ID
	// seen has a bit for each of features, label and id.
	seen uint8
}

func (r *LineReader) readLine(line []byte) error {
	t, s := &r.table, &r.scanner
	s.data, s.pos = line, 0
	if s.peek(); s.pos == len(line) {
		return nil
	}
	if !utf8.Valid(line) {
		return compute.Syntaxf("the line is not valid UTF-8: encode it as UTF-8")
	}
	if err := checkSize(len(t.rows)+1, len(s.cells)+len(line)/2); err != nil {
		return err
	}
	read := round{row: row{layout: absentLayout, place: r.lines}, label: noLabel}
	if err := s.each("{}", func(int) error { return r.readMember(&read) }); err != nil {
		return err
	}
	if err := s.end(); err != nil {
		return err
	}
	if read.row.layout == absentLayout && (read.id.Text == "" || read.label == noLabel) {
		return compute.Syntaxf("features is missing: send a row, or the id and label of one sent earlier")
	}
	t.rows, t.labels, t.ids = append(t.rows, read.row), append(t.labels, read.label), append(t.ids, read.id)
	t.writtenEnds = append(t.writtenEnds, int32(len(t.written)))
	return nil
}

func (r *LineReader) readMember(read *round) error {
	s := &r.scanner
	name, err := s.key()
	if err != nil {
		return err
	}
	var bit uint8
	switch string(name) {
	case "features":
		if bit = 1; !s.takeNull() {
			start := s.pos
			s.skipped = false
			if read.row, err = s.row(r.lines); !s.skipped {
				r.table.written = append(r.table.written, s.data[start:s.pos]...)
			}
		}
	case "label":
		bit = 2
		read.label, err = r.readLabel()
	case "id":
		bit = 4
		read.id, err = s.id()
	default:
		if !exportedMembers[string(name)] {
			return compute.Syntaxf("unknown member %s: a line has features, label and id", quote(string(name)))
		}
		err = s.skip(1)
	}
	if err != nil {
		return within(string(name), err)
	}
	if read.seen&bit != 0 {
		return errRepeated(string(name))
	}
	read.seen |= bit
	return nil
}

func (r *LineReader) readLabel() (int32, error) {
	t := &r.table
	start := int32(len(t.soft))
	label, err := r.scanner.label(&t.soft)
	switch {
	case err != nil || label.form == absentForm:
		return noLabel, err
	case label.form == softForm:
		return softLabel(start), checkSoft(t.plan, label.soft, t.classes.Count)
	case label.form == numberForm:
		return r.matcher.ofNumber(label.number)
	}
	if class, ok := r.matcher.index[string(label.text)]; ok {
		return class, nil
	}
	return r.matcher.ofText(cleanValue(string(label.text), t.plan.folds()))
}

// ReadRows reads back rows that [Table.AppendRow] wrote, from any tables, as a
// table without labels. Like a [LineReader], it does not compare them.
func ReadRows(rows [][]byte, options Options) (*Table, error) {
	r, err := NewLineReader(options)
	if err != nil {
		return nil, err
	}
	t, s := &r.table, &r.scanner
	t.byLine, t.plan.doubtsQuotes, t.rows = false, false, make([]row, len(rows))
	for i, text := range rows {
		s.data, s.pos = text, 0
		if t.rows[i], err = s.row(int32(i)); err == nil {
			err = s.end()
		}
		if err == nil {
			err = checkSize(i+1, len(s.cells))
		}
		if err != nil {
			return nil, within(rowName(int32(i)), err)
		}
	}
	t.cells[0], t.layouts, s.data = s.cells, s.layouts, nil
	return t, nil
}
