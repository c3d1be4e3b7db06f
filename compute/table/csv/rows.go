package csv

import (
	"bytes"
	"context"
	"errors"
	"sync/atomic"
	"unicode/utf8"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/compute/table/internal/clean"
	"github.com/regretd/regretd/compute/table/internal/message"
	"github.com/regretd/regretd/compute/table/internal/numeral"
)

// cutLines cuts a text into chunks at line ends, checks that it is UTF-8, and
// counts the lines. Lone carriage returns become line feeds, in a copy.
func cutLines(ctx context.Context, exec compute.Executor, data []byte) ([]byte, []table.Chunk, error) {
	var chunks []table.Chunk
	for start := 0; start < len(data); {
		end := min(start+table.ChunkBytes, len(data))
		if length := bytes.IndexByte(data[end:], '\n'); length >= 0 {
			end += length + 1
		} else {
			end = len(data)
		}
		chunks, start = append(chunks, table.Chunk{Start: start, End: end}), end
	}
	var invalid, loneReturn atomic.Bool
	if err := exec.Run(ctx, len(chunks), func(_, i int) {
		text := data[chunks[i].Start:chunks[i].End]
		chunks[i].MostRows = bytes.Count(text, []byte("\n")) + 1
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
	for i := range chunks {
		chunks[i].Place, line = line, line+int32(chunks[i].MostRows-1)
	}
	return data, chunks, nil
}

// A chunkIndex is what is kept of a chunk beside its features.
type chunkIndex struct {
	// roleStarts holds, for each row in turn, where the fields with roles start.
	roleStarts []int
	// lastRow is where the last row starts.
	lastRow int
}

// readRows reads the lines below the header. If one of their chunks was cut
// inside a quoted field, it fails and all is read as one.
func (f *file) readRows(ctx context.Context, exec compute.Executor, lines []table.Chunk) error {
	f.numberSlots = make([]int32, len(f.fields))
	for i, field := range f.fields {
		if f.numberSlots[i] = -1; field.action == numberField {
			f.numberSlots[i] = int32(field.Slot)
		}
	}
	read := func(lines []table.Chunk) error {
		chunks := f.belowHeader(lines)
		f.chunks = make([]chunkIndex, len(chunks))
		return f.builder.ReadChunks(ctx, chunks, func(i int, w *table.RowWriter) (err error) {
			f.chunks[i], err = f.readChunk(w, chunks[i])
			return err
		}, compute.Options{Executor: exec})

	}
	err := read(lines)
	if last := lines[len(lines)-1]; errors.Is(err, errOpenQuote) {
		err = read([]table.Chunk{{End: last.End, MostRows: int(last.Place) + last.MostRows}})
	}
	if err == nil && f.builder.Len() == 0 {
		return compute.Inputf("the CSV has a header (%s) but no rows: send at least one", message.QuoteAll(f.names))
	}
	return err
}

func (f *file) belowHeader(lines []table.Chunk) (chunks []table.Chunk) {
	for _, p := range lines {
		if p.Start < f.body.pos {
			p.Start, p.Place = f.body.pos, f.body.line
		}
		if p.Start <= p.End {
			// One more than can be complete, for a last row that is not.
			p.MostRows = min(p.MostRows, (p.End-p.Start)/max(len(f.fields), 2)+1)
			chunks = append(chunks, p)
		}
	}
	return chunks
}

func (f *file) readChunk(w *table.RowWriter, chunk table.Chunk) (read chunkIndex, _ error) {
	if err := w.Reserve(chunk.MostRows * f.features); err != nil {
		return read, err
	}
	r := &fieldReader{data: f.body.data[:chunk.End], pos: chunk.Start, line: chunk.Place, delimiter: f.body.delimiter}
	read.roleStarts = make([]int, 0, chunk.MostRows*len(f.roles))
	var ahead lookahead
	for r.pos < len(r.data) {
		if r.skipBlank() {
			continue
		}
		line, roles := r.line, len(read.roleStarts)
		read.roleStarts, read.lastRow = read.roleStarts[:roles+len(f.roles)], r.pos
		if err := f.readRow(r, &ahead, w, w.DenseRow(), read.roleStarts[roles:]); err != nil {
			if errors.Is(err, errOpenQuote) && chunk.End < len(f.body.data) {
				return read, err
			}
			return read, lineError(line, err)
		}
		w.EndDenseRow(line)
	}
	return read, nil
}

func (f *file) readRow(r *fieldReader, ahead *lookahead, w *table.RowWriter, cells []table.Cell, roleStarts []int) error {
	more := true
	ahead.nextRow(f, r)
	for i := 0; i < len(f.fields); i++ {
		if !more {
			return f.errRagged(i)
		}
		if i = f.readPlainFields(r, ahead, w, cells, i); i == len(f.fields) {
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
			cells[field.Slot], err = f.numberOrWord(w, field.Column, text)
		case wordField:
			cells[field.Slot], err = w.Word(field.Column, text)
		case roleField:
			roleStarts[field.Slot] = start
		case unnamedField:
			if len(bytes.TrimFunc(text, clean.IsPadding)) > 0 {
				err = compute.Inputf("field %d holds %s, but its column has no name: name it in the header, or list the columns to use in terms", i+1, message.Quote(string(text)))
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
		} else if len(bytes.TrimFunc(text, clean.IsPadding)) > 0 {
			return f.errRagged(count)
		}
	}
	return nil
}

func (f *file) errRagged(fields int) error {
	if fields > len(f.fields) {
		return compute.Inputf("the row has more fields than the header's %d: name every column, and in a CSV quote values that hold a %q",
			len(f.fields), f.body.delimiter)
	}
	return compute.Inputf("the row has %d fields and the header has %d: complete it, or remove it if it is a note", fields, len(f.fields))
}

// numberOrWord reads a field that is not a plain number followed by a delimiter.
func (f *file) numberOrWord(w *table.RowWriter, column int32, text []byte) (table.Cell, error) {
	if value, end := numeral.Scan(text, 0, f.format.Mark, false); end > 0 && end == len(text) {
		return table.NumberCell(value), nil
	}
	if c, ok := w.Known(column, text); ok {
		return c, nil
	}
	if value, ok := f.format.Parse(string(text)); ok {
		return table.NumberCell(value), nil
	}
	return w.Word(column, text)
}

// errNotUTF8 names the first line of data that is not UTF-8.
func errNotUTF8(data []byte) error {
	number := 0
	for line := range bytes.Lines(data) {
		if number++; !utf8.Valid(line) {
			break
		}
	}
	return compute.Inputf("line %d is not valid UTF-8: save the file as UTF-8, or declare its charset, "+
		"as in Content-Type: text/csv; charset=windows-1252", number)
}
