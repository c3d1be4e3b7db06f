package table

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"unicode/utf8"

	"github.com/regretd/regretd/compute"
)

// cutLines cuts a text into pieces at line ends, checks that it is UTF-8, and
// counts the lines. Lone carriage returns become line feeds, in a copy.
func cutLines(ctx context.Context, exec compute.Executor, data []byte) ([]byte, []piece, error) {
	var pieces []piece
	for start := 0; start < len(data); {
		end := min(start+pieceBytes, len(data))
		if length := bytes.IndexByte(data[end:], '\n'); length >= 0 {
			end += length + 1
		} else {
			end = len(data)
		}
		pieces, start = append(pieces, piece{start: start, end: end}), end
	}
	var invalid, loneReturn atomic.Bool
	if err := exec.Run(ctx, len(pieces), func(_, i int) {
		text := data[pieces[i].start:pieces[i].end]
		pieces[i].mostRows = bytes.Count(text, []byte("\n")) + 1
		if !utf8.Valid(text) {
			invalid.Store(true)
		}
		if returns := bytes.Count(text, []byte("\r")); returns > 0 && returns != bytes.Count(text, []byte("\r\n")) {
			loneReturn.Store(true)
		}
	}); err != nil {
		return nil, nil, err
	}
	switch {
	case loneReturn.Load():
		return cutLines(ctx, exec, bytes.ReplaceAll(bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n")))
	case invalid.Load():
		return nil, nil, errNotUTF8(data)
	}
	line := int32(1)
	for i := range pieces {
		pieces[i].place, line = line, line+int32(pieces[i].mostRows-1)
	}
	return data, pieces, nil
}

// readRows reads the lines below the header. If one of their pieces was cut
// inside a quoted field, it fails and all is read as one.
func (f *csvFile) readRows(ctx context.Context, exec compute.Executor, lines []piece) (*Table, error) {
	pieces := f.belowHeader(lines)
	t, err := readPieces(ctx, exec, f, pieces)
	if errors.Is(err, errOpenQuote) {
		last := lines[len(lines)-1]
		pieces = f.belowHeader([]piece{{end: last.end, mostRows: int(last.place) + last.mostRows}})
		t, err = readPieces(ctx, exec, f, pieces)
	}
	if err != nil {
		return nil, err
	}
	if len(t.rows) == 0 {
		return nil, compute.Inputf("the CSV has a header (%s) but no rows: send at least one", quoteAll(f.names))
	}
	for i := range pieces {
		f.lastRow = max(f.lastRow, pieces[i].lastRow)
	}
	t.byLine, t.fromCSV = true, true
	t.tally()
	return t, nil
}

func (f *csvFile) belowHeader(lines []piece) (pieces []piece) {
	for _, p := range lines {
		if p.start < f.body.pos {
			p.start, p.place = f.body.pos, f.body.line
		}
		if p.start <= p.end {
			// One more than can be complete, for a last row that is not.
			p.mostRows = min(p.mostRows, (p.end-p.start)/max(len(f.fields), 2)+1)
			pieces = append(pieces, p)
		}
	}
	return pieces
}

func (f *csvFile) newVocabulary() *vocabulary {
	v := newVocabulary(f.plan)
	v.columns, v.bytes = slices.Clone(f.header.columns), f.header.bytes
	v.known = dictionary{slices.Clone(f.header.known.slots), slices.Clone(f.header.known.entries)}
	return v
}

func (f *csvFile) mostCells(p *piece) int { return p.mostRows * f.stride }

func (f *csvFile) readPiece(p *piece) error {
	r := &fieldReader{data: f.body.data[:p.end], pos: p.start, line: p.place, delimiter: f.body.delimiter}
	p.layouts = slices.Clone(f.layout)
	for r.pos < len(r.data) {
		if r.skipBlank() {
			continue
		}
		start, line := len(p.cells), r.line
		p.cells, p.lastRow = p.cells[:start+f.stride], r.pos
		if err := f.readRow(r, p.vocabulary, p.cells[start:]); err != nil {
			if errors.Is(err, errOpenQuote) && p.end < len(f.body.data) {
				return err
			}
			return lineError(line, err)
		}
		p.rows = append(p.rows, row{start: int32(start), width: int32(len(f.layout)), place: line})
	}
	return nil
}

// readPlainFields reads fields from the first given for as long as they are
// bare numbers or familiar words before a delimiter, and returns where it stops.
func (f *csvFile) readPlainFields(r *fieldReader, v *vocabulary, cells []cell, first int) int {
	data, pos, mark, delimiter := r.data, r.pos, f.spelling.mark, r.delimiter
	i := first
	for ; i < len(f.fields) && pos < len(data); i++ {
		field := &f.fields[i]
		var c cell
		var end int
		switch {
		case data[pos] <= '9' && field.action == numberField && mark != delimiter:
			if c, end = shortNumber(data, pos, mark, delimiter); end == 0 {
				var value float64
				if value, end = scanNumber(data, pos, mark, false); end == pos || end == len(data) || data[end] != delimiter {
					end = 0
				}
				c = numberCell(value)
			}
		case data[pos] > '"' && (field.action == numberField || field.action == textField):
			end = fieldEnd(data, pos, delimiter)
			var known bool
			if c, known = v.known.find(field.column, data[pos:end]); !known || end == len(data) || data[end] != delimiter {
				end = 0
			}
		}
		if end == 0 {
			break
		}
		cells[field.slot], pos = c, end+1
	}
	r.pos = pos
	return i
}

func (f *csvFile) readRow(r *fieldReader, v *vocabulary, cells []cell) error {
	more := true
	for i := 0; i < len(f.fields); i++ {
		if !more {
			return f.errRagged(i)
		}
		if i = f.readPlainFields(r, v, cells, i); i == len(f.fields) {
			break
		}
		field := &f.fields[i]
		start := r.pos
		text, err := r.field()
		if err != nil {
			return err
		}
		switch field.action {
		case numberField:
			cells[field.slot], err = f.numberOrText(v, field.column, text)
		case textField:
			cells[field.slot], err = v.textCell(field.column, text)
		case deferredField:
			cells[field.slot] = cell(start)
		case unnamedField:
			if len(bytes.TrimFunc(text, isPadding)) > 0 {
				err = compute.Inputf("field %d holds %s, but its column has no name: name it in the header", i+1, quote(string(text)))
			}
		case skipField:
		}
		if err != nil {
			return err
		}
		more = r.more()
	}
	for count := len(f.fields) + 1; more; count, more = count+1, r.more() {
		if text, err := r.field(); err != nil {
			return err
		} else if len(bytes.TrimFunc(text, isPadding)) > 0 {
			return f.errRagged(count)
		}
	}
	return nil
}

func (f *csvFile) errRagged(fields int) error {
	if fields > len(f.fields) {
		return compute.Inputf("the row has more fields than the header's %d: name every column, and quote values that hold a %q",
			len(f.fields), f.body.delimiter)
	}
	return compute.Inputf("the row has %d fields and the header has %d: complete it, or remove it if it is a note", fields, len(f.fields))
}

// numberOrText reads a field that is not a plain number followed by a delimiter.
func (f *csvFile) numberOrText(v *vocabulary, column int32, text []byte) (cell, error) {
	if value, end := scanNumber(text, 0, f.spelling.mark, false); end > 0 && end == len(text) {
		return numberCell(value), nil
	}
	if c, ok := v.known.find(column, text); ok {
		return c, nil
	}
	written := string(text)
	if value, ok := f.spelling.parse(written); ok {
		return numberCell(value), nil
	}
	return v.addText(column, written)
}
