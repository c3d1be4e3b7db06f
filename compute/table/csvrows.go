package table

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/regretd/regretd/compute"
)

// readRows reads the rows in pieces that are cut at line ends. If a cut falls
// inside a quoted field, the piece before it fails and all is read as one.
func (f *csvFile) readRows(ctx context.Context, exec compute.Executor) (*Table, error) {
	fresh := func() *vocabulary {
		v := newVocabulary(f.plan)
		v.columns, v.bytes = slices.Clone(f.header.columns), f.header.bytes
		v.known = dictionary{slices.Clone(f.header.known.slots), slices.Clone(f.header.known.entries)}
		return v
	}
	pieces := f.cut(pieceBytes)
	t, err := readPieces(ctx, exec, pieces, fresh, f.readPiece)
	if errors.Is(err, errOpenQuote) {
		pieces = f.cut(len(f.body.data))
		t, err = readPieces(ctx, exec, pieces, fresh, f.readPiece)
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
	t.byLine = true
	t.tally()
	return t, nil
}

func (f *csvFile) cut(size int) (pieces []piece) {
	data, line := f.body.data, f.body.line
	for start := f.body.pos; start < len(data) || pieces == nil; {
		end := min(start+size, len(data))
		if length := bytes.IndexByte(data[end:], '\n'); length >= 0 {
			end += length + 1
		} else {
			end = len(data)
		}
		lines := bytes.Count(data[start:end], []byte("\n"))
		// One more than can be complete, for a last row that is not.
		rows := min(lines, (end-start)/max(len(f.fields), 2)) + 1
		pieces = append(pieces, piece{start: start, end: end, place: line, mostRows: rows, mostCells: rows * f.stride})
		start, line = end, line+int32(lines)
	}
	return pieces
}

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

func (f *csvFile) readRow(r *fieldReader, v *vocabulary, cells []cell) error {
	data, mark, delimiter := r.data, f.spelling.mark, r.delimiter
	more := true
	for i := range f.fields {
		field := &f.fields[i]
		if !more {
			return f.errRagged(i)
		}
		if field.action == numberField && mark != delimiter {
			if value, end := scanNumber(data, r.pos, mark, false); end > r.pos && end < len(data) && data[end] == delimiter {
				cells[field.slot], r.pos = numberCell(value), end+1
				continue
			}
		}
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
