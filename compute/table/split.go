package table

import (
	"unicode/utf8"

	"github.com/regretd/regretd/compute"
)

// MaxEnvelopeBytes bounds what a JSON request holds beside its Bulk.
const MaxEnvelopeBytes = 1 << 20

// Bulk holds the members of a JSON request that have an entry a row, as raw and
// still unchecked JSON. An absent or null one is nil.
type Bulk struct {
	Features, Labels, Counts, IDs, Forecasts []byte

	// pieces cuts Features between rows.
	pieces []piece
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

// SplitJSON walks a request's top-level object once. It returns the bulk
// members, which share memory with body, and a valid JSON object of the others.
func SplitJSON(body []byte) (bulk Bulk, envelope []byte, err error) {
	if !utf8.Valid(body) {
		return Bulk{}, nil, compute.Syntaxf("the JSON is not valid UTF-8: encode it as UTF-8")
	}
	s := &scanner{data: body}
	envelope = append(make([]byte, 0, 128), '{')
	err = s.members(func(name []byte) (err error) {
		if member := bulk.member(name); member != nil {
			var pieces []piece
			if *member, pieces, err = s.bulkList(); member == &bulk.Features {
				bulk.pieces = pieces
			}
		} else {
			envelope, err = s.appendMember(envelope, name)
		}
		if err != nil {
			return within(quote(string(name)), err)
		}
		return nil
	})
	if err == nil {
		err = s.end()
	}
	if err != nil {
		return Bulk{}, nil, within("the request's JSON object", err)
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
	envelope = append(appendString(envelope, string(name)), ':')
	return append(envelope, s.data[start:s.pos]...), nil
}

// bulkList passes over a list or null, checking only its nesting.
func (s *scanner) bulkList() ([]byte, []piece, error) {
	if s.takeNull() {
		return nil, nil, nil
	}
	if s.peek() != '[' {
		return nil, nil, s.unexpected("a list with an entry a row")
	}
	start := s.pos
	pieces, err := cutList(s.data[start:])
	if err != nil {
		return nil, nil, err
	}
	s.pos += pieces[len(pieces)-1].end + 1
	if s.data[s.pos-1] != ']' {
		return nil, nil, compute.Syntaxf("the list's brackets do not match")
	}
	return s.data[start:s.pos], pieces, nil
}

// cutList finds the end of the list that data starts with, and cuts it into
// pieces after rows that are lists or objects. A piece's text leaves out the
// bracket or comma on each side.
func cutList(data []byte) (pieces []piece, err error) {
	current, depth := piece{start: 1}, 1
	for i := 1; ; {
		if i = nextBracket(data, i); i == len(data) {
			return nil, compute.Syntaxf("the JSON ends inside this list")
		}
		if opens := data[i]&2 != 0; opens {
			if depth == 1 {
				current.mostRows++
			}
			if depth++; depth >= MaxDepth {
				return nil, errTooDeep()
			}
		} else if depth--; depth == 0 {
			current.end = i
			return append(pieces, current), nil
		}
		if i++; depth == 1 && i-current.start >= pieceBytes {
			if after := (scanner{data, i}); after.take(',') {
				current.end = i
				pieces = append(pieces, current)
				current = piece{start: after.pos, place: current.place + int32(current.mostRows)}
			}
		}
	}
}
