package json

import (
	"encoding/json"
	"unicode/utf8"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/compute/table/internal/message"
	"github.com/regretd/regretd/compute/table/internal/swar"
)

// MaxEnvelopeBytes bounds what a JSON request holds beside its Bulk.
const MaxEnvelopeBytes = 1 << 20

// Bulk holds the members of a JSON request that have an entry a row, as raw and
// still unchecked JSON. An absent or null one is nil.
type Bulk struct {
	Features, Labels, Counts, IDs, Forecasts []byte

	// chunks cuts Features between rows.
	chunks []table.Chunk
}

func (b *Bulk) member(name []byte) *[]byte {
	switch string(name) {
	case "features":
		return &b.Features
	case "labels":
		return &b.Labels
	case "counts":
		return &b.Counts
	case "ids":
		return &b.IDs
	case "forecasts":
		return &b.Forecasts
	}
	return nil
}

// Names lists the members that are present.
func (b *Bulk) Names() (names []string) {
	for _, name := range [...]string{"features", "labels", "counts", "ids", "forecasts"} {
		if *b.member([]byte(name)) != nil {
			names = append(names, name)
		}
	}
	return names
}

// Split walks a request's top-level object once. It returns the bulk
// members, which share memory with body, and a valid JSON object of the others.
func Split(body []byte) (bulk Bulk, envelope []byte, err error) {
	if !utf8.Valid(body) {
		return Bulk{}, nil, compute.Syntaxf("the JSON is not valid UTF-8: encode it as UTF-8")
	}
	s := &scanner{data: body}
	if s.peek() != '{' {
		return Bulk{}, nil, s.unexpected(`a JSON object such as {"features": […], "labels": […]} (send a CSV as text/csv)`)
	}
	envelope = append(make([]byte, 0, 128), '{')
	err = s.members(func(name []byte) (err error) {
		if member := bulk.member(name); member != nil {
			var chunks []table.Chunk
			if *member, chunks, err = s.bulkList(); member == &bulk.Features {
				bulk.chunks = chunks
			}
		} else {
			envelope, err = s.appendMember(envelope, name)
		}
		if err != nil {
			return message.Within(message.Quote(string(name)), err)
		}
		return nil
	})
	if err == nil {
		err = s.end()
	}
	if err != nil {
		return Bulk{}, nil, message.Within("the request's JSON object", err)
	}
	return bulk, append(envelope, '}'), nil
}

// appendMember checks the next value and adds it to the envelope.
func (s *scanner) appendMember(envelope, name []byte) ([]byte, error) {
	start := s.pos
	if err := s.skip(1); err != nil {
		return nil, err
	}
	if len(envelope)+len(name)+s.pos-start > MaxEnvelopeBytes {
		return nil, compute.Syntaxf("the members other than features, labels, counts, ids and forecasts "+
			"take more than %d bytes: check this one's spelling", MaxEnvelopeBytes)
	}
	if len(envelope) > 1 {
		envelope = append(envelope, ',')
	}
	quoted, _ := json.Marshal(string(name)) // A string always encodes.
	envelope = append(append(envelope, quoted...), ':')
	return append(envelope, s.data[start:s.pos]...), nil
}

// bulkList passes over a list or null, checking only its nesting.
func (s *scanner) bulkList() ([]byte, []table.Chunk, error) {
	if s.takeNull() {
		return nil, nil, nil
	}
	if s.peek() != '[' {
		return nil, nil, s.unexpected("a list with an entry a row")
	}
	start := s.pos
	chunks, err := cutList(s.data[start:])
	if err != nil {
		return nil, nil, err
	}
	s.pos += chunks[len(chunks)-1].End + 1
	if s.data[s.pos-1] != ']' {
		return nil, nil, compute.Syntaxf("the list's brackets do not match")
	}
	return s.data[start:s.pos], chunks, nil
}

// cutList finds the end of the list that data starts with, and cuts it into
// chunks after rows that are lists or objects. A chunk's text leaves out the
// bracket or comma on each side.
func cutList(data []byte) (chunks []table.Chunk, err error) {
	current, depth := table.Chunk{Start: 1}, 1
	for i := 1; ; {
		if i = nextBracket(data, i); i == len(data) {
			return nil, compute.Syntaxf("the JSON ends inside this list")
		}
		if opens := data[i]&2 != 0; opens {
			if depth == 1 {
				current.MostRows++
			}
			if depth++; depth >= MaxDepth {
				return nil, errTooDeep()
			}
		} else if depth--; depth == 0 {
			current.End = i
			return append(chunks, current), nil
		}
		if i++; depth == 1 && i-current.Start >= table.ChunkBytes {
			if after := (scanner{data, i}); after.take(',') {
				current.End = i
				chunks = append(chunks, current)
				current = table.Chunk{Start: after.pos, Place: current.Place + int32(current.MostRows)}
			}
		}
	}
}

// nextBracket returns the place of the next bracket or brace that is outside
// any JSON string, or the end of the data.
func nextBracket(data []byte, i int) int {
	// quoted is 1 inside a string.
	for quoted := uint64(0); i < len(data); {
		for ; i+8 <= len(data); i += 8 {
			word := swar.Load(data, i)
			// Each byte's low bit is the parity of the quotes up to it.
			inside := (swar.Equal(word, '"')>>7 + quoted) * swar.LowBits
			// The mask also lets through Y, _, y and DEL, which are not JSON outside strings.
			if swar.Equal(word&(swar.LowBits*0xd9), 0x59)&^(inside<<7)|swar.FirstEqual(word, '\\') != 0 {
				break
			}
			quoted = inside >> 56 & 1
		}
		for end := min(i+8, len(data)); i < end; i++ {
			switch c := data[i]; {
			case c == '"':
				quoted ^= 1
			case c == '\\':
				i += int(quoted)
			case quoted == 0 && (c|0x20 == '{' || c|0x20 == '}'):
				return i
			}
		}
	}
	return len(data)
}
