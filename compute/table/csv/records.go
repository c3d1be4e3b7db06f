package csv

import (
	"bytes"
	"errors"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/compute/table/internal/clean"
	"github.com/regretd/regretd/compute/table/internal/message"
	"github.com/regretd/regretd/compute/table/internal/swar"
)

// A fieldReader reads CSV fields. Lines end in LF or CRLF.
type fieldReader struct {
	data      []byte
	pos       int
	line      int32
	delimiter byte
	// quoted says whether the last field was.
	quoted  bool
	scratch []byte
}

// errOpenQuote may only mean that a chunk was cut inside a quoted field.
var errOpenQuote = errors.New("a quoted field is not closed")

func (r *fieldReader) skipSpaces() {
	for r.pos < len(r.data) && r.data[r.pos] == ' ' {
		r.pos++
	}
}

// field reads up to the next delimiter or line end. The text is valid until
// the next call.
func (r *fieldReader) field() ([]byte, error) {
	r.skipSpaces()
	data, start := r.data, r.pos
	if r.quoted = start < len(data) && data[start] == '"'; r.quoted {
		return r.quotedField()
	}
	r.pos = fieldEnd(data, start, r.delimiter)
	return data[start:r.pos], nil
}

// fieldEnd returns the end of a field that is not quoted.
func fieldEnd(data []byte, end int, delimiter byte) int {
	for ; end+8 <= len(data); end += 8 {
		word := swar.Load(data, end)
		if stops := swar.FirstEqual(word, delimiter) | swar.FirstBelow(word, '\r'+1); stops != 0 {
			end += swar.First(stops)
			break
		}
	}
	for end < len(data) && data[end] != delimiter && data[end] != '\n' && data[end] != '\r' {
		end++
	}
	return end
}

func (r *fieldReader) quotedField() ([]byte, error) {
	start := r.pos + 1
	end, doubled := start, false
	for {
		length := bytes.IndexByte(r.data[end:], '"')
		if length < 0 {
			return nil, errOpenQuote
		}
		if end += length; end+1 == len(r.data) || r.data[end+1] != '"' {
			break
		}
		end, doubled = end+2, true
	}
	text := r.data[start:end]
	r.pos = end + 1
	if r.skipSpaces(); !r.atFieldEnd(r.pos) {
		return nil, compute.Inputf("text follows the closing quote of %s: quote the whole field and double the quotes inside it", message.Quote(string(text)))
	}
	r.line += int32(bytes.Count(text, []byte("\n")))
	if doubled {
		r.scratch = r.scratch[:0]
		for i := 0; i < len(text); i++ {
			if r.scratch = append(r.scratch, text[i]); text[i] == '"' {
				i++
			}
		}
		return r.scratch, nil
	}
	return text, nil
}

func (r *fieldReader) atFieldEnd(pos int) bool {
	return pos == len(r.data) || r.data[pos] == r.delimiter || r.data[pos] == '\n' || r.data[pos] == '\r'
}

// more passes the end of a field and reports whether the record has another.
func (r *fieldReader) more() bool {
	if r.pos == len(r.data) {
		return false
	}
	c := r.data[r.pos]
	if r.pos++; c == r.delimiter {
		return true
	}
	if c == '\r' {
		r.pos++
	}
	r.line++
	return false
}

// skipBlank passes over a line that holds only delimiters, spaces, empty quotes
// and rules such as "-----", and reports whether there was one.
func (r *fieldReader) skipBlank() bool {
	rest := r.data[r.pos:]
	for len(rest) > 0 && rest[0] != '\n' {
		switch c := rest[0]; {
		case c == r.delimiter || c == ' ' || c == '\t' || c == '\r':
			rest = rest[1:]
		case c == '"' && len(rest) > 1 && rest[1] == '"' && (len(rest) == 2 || rest[2] != '"'), c == 0xc2 && rest[1] == 0xa0:
			rest = rest[2:]
		case (c == '-' || c == '=') && len(rest) > 2 && rest[1] == c && rest[2] == c:
			rest = bytes.TrimLeft(rest, "-=")
		default:
			return false
		}
	}
	r.pos = min(len(r.data)-len(rest)+1, len(r.data))
	r.line++
	return true
}

// A record is one of the first lines of a file, kept to find its dialect.
type record struct {
	// fields are trimmed, and filled counts those that are not empty.
	fields []string
	filled int
	// line is where it starts; end and nextLine are where the next one may.
	line, nextLine int32
	end            int
	// ordinal counts the rows sampled up to and including it, blank ones too.
	ordinal int
	// afterBlank says that an empty line came just before it.
	afterBlank  bool
	firstQuoted bool
	err         error
}

// A sample stops at sampleRecords or, once it has three, at sampleBytes.
const (
	sampleRecords = 64
	sampleBytes   = 64 << 10
)

// sample reads the first records that are not blank. A line that is not CSV
// counts as one field, since it may be a title or have another delimiter.
func (r fieldReader) sample() (records []record) {
	ordinal, limit := 0, r.pos+sampleBytes
	for afterBlank := false; r.pos < len(r.data) && len(records) < sampleRecords && (r.pos < limit || len(records) < 3); {
		if ordinal++; r.skipBlank() {
			afterBlank = true
			continue
		}
		start := r.pos
		next := record{line: r.line, ordinal: ordinal, afterBlank: afterBlank}
		if next.err = r.readRecord(&next); next.err != nil {
			text, _, _ := bytes.Cut(r.data[start:], []byte("\n"))
			r.pos, r.line = min(start+len(text)+1, len(r.data)), next.line+1
			next.fields, next.filled = []string{string(text[:min(len(text), table.MaxTextBytes)])}, 1
		}
		next.end, next.nextLine = r.pos, r.line
		records, afterBlank = append(records, next), false
	}
	return records
}

func (r *fieldReader) readRecord(into *record) error {
	for more := true; more; more = r.more() {
		text, err := r.field()
		if err != nil {
			return err
		}
		if len(into.fields) == table.MaxColumns {
			return table.ErrTooManyColumns
		}
		if len(into.fields) == 0 {
			into.firstQuoted = r.quoted
		}
		text = bytes.TrimFunc(text, clean.IsPadding)
		if into.fields = append(into.fields, string(text)); len(text) > 0 {
			into.filled++
		}
	}
	return nil
}
