package json

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/compute/table/internal/message"
)

// A LineReader reads NDJSON, a buffer at a time, into one reused Table. A line is
//
//	{"features": [1, 0.5], "label": 1, "id": "r7", "count": 2.5}
//
// or, for a late label, has no features. Rows are not compared with each other,
// so that nothing depends on where a buffer ends: the encoder checks them.
type LineReader struct {
	builder *table.Builder
	scanner rowScanner
	soft    []float64
	lines   int32
	// rows counts those of this buffer, and counted those that have been given a count.
	rows, counted int
}

// exportedMembers are written beside a row in replies and in a stream's export,
// and are passed over so that an export can be read back.
var exportedMembers = []string{"forecast", "forecast_error", "loss", "status"}

// NewLineReader returns a reader at line 1. It sets Online and Continues.
func NewLineReader(options table.Options) (*LineReader, error) {
	options.Online, options.Continues = true, true
	b, err := table.NewBuilder(table.FromLines, options)
	if err != nil {
		return nil, err
	}
	return &LineReader{builder: b, scanner: rowScanner{out: &b.RowWriter}}, nil
}

// Read reads whole lines; the last need not end in a newline. At a bad line it
// returns the rows before it as well as the error. The Table is valid until the
// next call, and keeps no reference to lines.
func (r *LineReader) Read(lines []byte) (_ *table.Table, err error) {
	r.builder.Reset()
	r.rows, r.counted = 0, 0
	for line := range bytes.Lines(lines) {
		if r.lines++; r.lines == 1 {
			line = bytes.TrimPrefix(line, []byte("\ufeff"))
		}
		if err = table.CheckSize(r.rows+1, r.builder.Cells()+len(line)/2); err == nil {
			err = r.readLine(line)
		}
		if err != nil {
			err = message.Within("line "+strconv.Itoa(int(r.lines)), err)
			break
		}
	}
	r.scanner.data = nil
	return r.builder.Batch(r.rows), err
}

// A round is what one line holds.
type round struct {
	shape    table.Shape
	verbatim []byte
	id       table.ID
	// seen has a bit for each member that has come.
	seen uint8
}

const (
	featuresBit = 1 << iota
	labelBit
	idBit
	countBit
)

func (r *LineReader) readLine(line []byte) error {
	b, s := r.builder, &r.scanner
	s.data, s.pos = line, 0
	if s.peek(); s.pos == len(line) {
		return nil
	}
	if !utf8.Valid(line) {
		return compute.Syntaxf("the line is not valid UTF-8: encode it as UTF-8, or if it is gzip or .xlsx, say so in the headers")
	}
	read := round{shape: table.LateLabel}
	if err := s.each("{}", func(int) error { return r.readMember(&read) }); err != nil {
		return err
	}
	if err := s.end(); err != nil {
		return err
	}
	if read.seen&labelBit == 0 {
		_ = b.AddLabel(table.Label{}) // No label cannot be a wrong one.
	}
	if err := b.AddID(read.id); err != nil {
		return message.Within("id", err)
	}
	b.AddVerbatim(read.verbatim)
	b.EndRow(read.shape, r.lines)
	if read.shape == table.LateLabel && (read.id.Text == "" || !b.Batch(r.rows+1).Label(r.rows).Known()) {
		return compute.Syntaxf("features is missing: send a row, or the id and label of one sent earlier")
	}
	r.rows++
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
		if bit = featuresBit; read.seen&bit == 0 && !s.takeNull() {
			start := s.pos
			s.skipped = false
			if read.shape, err = s.row(); !s.skipped {
				read.verbatim = s.data[start:s.pos]
			}
		}
	case "label":
		var label table.Label
		if label, err = s.label(&r.soft); err == nil {
			bit, err = labelBit, r.builder.AddLabel(label)
		}
	case "id":
		bit = idBit
		read.id, err = s.id()
	case "count":
		if bit = countBit; !s.takeNull() {
			err = r.readCount()
		}
	default:
		if !slices.Contains(exportedMembers, string(name)) {
			return compute.Syntaxf("unknown member %s: a line has features, label, id and count", message.Quote(string(name)))
		}
		err = s.skip(1)
	}
	if err != nil {
		return message.Within(string(name), err)
	}
	if read.seen&bit != 0 {
		return errRepeated(message.Quote(string(name)))
	}
	read.seen |= bit
	return nil
}

// readCount also gives a count of 1 to the earlier rows that have none.
func (r *LineReader) readCount() error {
	count, err := r.scanner.number()
	for ; r.counted < r.rows; r.counted++ {
		_ = r.builder.AddNumber(table.RoleCount, 1) // That is a valid count.
	}
	r.counted++
	return cmp.Or(err, r.builder.AddNumber(table.RoleCount, count))
}

// ReadRows reads back rows that [table.Table.AppendRow] wrote, from any tables, as
// a table without labels. Like a [LineReader], it does not compare them.
func ReadRows(rows [][]byte, options table.Options) (*table.Table, error) {
	options.Online, options.Continues = true, true
	b, err := table.NewBuilder(table.FromJSON, options)
	if err != nil {
		return nil, err
	}
	s := rowScanner{out: &b.RowWriter}
	for i, text := range rows {
		s.data, s.pos = text, 0
		shape, err := s.row()
		if err = cmp.Or(err, s.end(), table.CheckSize(i+1, b.Cells())); err != nil {
			return nil, message.Within(message.Row(int32(i)), err)
		}
		b.EndRow(shape, int32(i))
	}
	return b.Batch(len(rows)), nil
}
