package json

import (
	"encoding/json"
	"strings"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/compute/table/internal/message"
	"github.com/regretd/regretd/compute/table/internal/numeral"
	"github.com/regretd/regretd/compute/table/internal/swar"
)

// A scanner reads JSON strictly, without allocating. The text is valid UTF-8.
type scanner struct {
	data []byte
	pos  int
}

// endsPlainString marks the bytes that a JSON string cannot hold as they are.
var endsPlainString = func() (set [256]bool) {
	for c := range set {
		set[c] = c < ' ' || c == '"' || c == '\\'
	}
	return set
}()

// peek skips white space and returns the next byte, or 0 at the end.
func (s *scanner) peek() byte {
	for ; s.pos < len(s.data); s.pos++ {
		if c := s.data[s.pos]; c > ' ' || c != ' ' && c != '\n' && c != '\r' && c != '\t' {
			return c
		}
	}
	return 0
}

// take consumes the next byte if it is c.
func (s *scanner) take(c byte) bool {
	if s.peek() != c {
		return false
	}
	s.pos++
	return true
}

// takeWord consumes word if it comes next, with no space before it.
func (s *scanner) takeWord(word string) bool {
	end := s.pos + len(word)
	if end > len(s.data) || string(s.data[s.pos:end]) != word {
		return false
	}
	s.pos = end
	return true
}

func (s *scanner) takeNull() bool { return s.peek() == 'n' && s.takeWord("null") }

// unexpected reports what stands where something else was wanted.
func (s *scanner) unexpected(wanted string) error {
	if s.peek(); s.pos == len(s.data) {
		return compute.Syntaxf("expected %s, but the JSON ends", wanted)
	}
	const shown = 24
	found := strings.ToValidUTF8(string(s.data[s.pos:min(s.pos+shown, len(s.data))]), "")
	return compute.Syntaxf("expected %s, but found %s", wanted, message.Quote(found))
}

// end checks that only white space is left.
func (s *scanner) end() error {
	if s.peek(); s.pos < len(s.data) {
		return s.unexpected("nothing more")
	}
	return nil
}

func (s *scanner) atNumber() bool {
	c := s.peek()
	return c == '-' || c-'0' < 10
}

func (s *scanner) number() (float64, error) {
	s.peek()
	value, end := numeral.Scan(s.data, s.pos, '.', true)
	if end == s.pos {
		return 0, s.unexpected("a finite number")
	}
	s.pos = end
	return value, nil
}

// text reads a string. The result may share memory with the input.
func (s *scanner) text() ([]byte, error) {
	if s.peek() != '"' {
		return nil, s.unexpected("a string")
	}
	data, start := s.data, s.pos
	end := start + 1
	for ; end+8 <= len(data); end += 8 {
		word := swar.Load(data, end)
		if stops := swar.FirstEqual(word, '"') | swar.FirstEqual(word, '\\') | swar.FirstBelow(word, ' '); stops != 0 {
			end += swar.First(stops)
			break
		}
	}
	for end < len(data) && !endsPlainString[data[end]] {
		end++
	}
	if end < len(data) && data[end] == '"' {
		s.pos = end + 1
		return data[start+1 : end], nil
	}
	end = skipString(data, start)
	var unescaped string
	if json.Unmarshal(data[start:end], &unescaped) != nil {
		return nil, s.unexpected("a closed string with valid escapes")
	}
	s.pos = end
	return []byte(unescaped), nil
}

// skipString returns the end of the string that opens at start, or of the data.
func skipString(data []byte, start int) int {
	for i := start + 1; i < len(data); i++ {
		switch data[i] {
		case '"':
			return i + 1
		case '\\':
			i++
		}
	}
	return len(data)
}

// key reads a member's name and its colon.
func (s *scanner) key() ([]byte, error) {
	name, err := s.text()
	if err == nil && !s.take(':') {
		err = s.unexpected("a colon")
	}
	return name, err
}

// each calls read with the index of each entry of the list or object that comes
// next. The brackets are "[]" or "{}".
func (s *scanner) each(brackets string, read func(i int) error) error {
	if !s.take(brackets[0]) {
		return s.unexpected(brackets[:1])
	}
	if s.take(brackets[1]) {
		return nil
	}
	for i := 0; ; i++ {
		if err := read(i); err != nil {
			return err
		}
		if !s.take(',') {
			return s.close(brackets[1])
		}
	}
}

func (s *scanner) close(bracket byte) error {
	if s.take(bracket) {
		return nil
	}
	return s.unexpected("a comma or " + string(bracket))
}

// numbers appends a list of at most table.MaxCells numbers to values.
func (s *scanner) numbers(values []float64) ([]float64, error) {
	err := s.each("[]", func(int) error {
		value, err := s.number()
		if values = append(values, value); len(values) > table.MaxCells {
			return compute.Limitf("there are more than %d probabilities: send fewer rows", table.MaxCells)
		}
		return err
	})
	return values, err
}

// skip checks and passes over any value that is depth containers deep.
func (s *scanner) skip(depth int) (err error) {
	switch c := s.peek(); {
	case (c == '[' || c == '{') && depth >= MaxDepth:
		return errTooDeep()
	case c == '[':
		return s.each("[]", func(int) error { return s.skip(depth + 1) })
	case c == '{':
		return s.members(func([]byte) error { return s.skip(depth + 1) })
	case c == '"':
		_, err = s.text()
	case s.atNumber():
		_, err = s.number()
	case !s.takeWord("true") && !s.takeWord("false") && !s.takeWord("null"):
		err = s.unexpected("a value")
	}
	return err
}

// members calls read with each name of the object that comes next, and refuses
// a name that comes twice.
func (s *scanner) members(read func(name []byte) error) error {
	seen := map[string]bool{}
	return s.each("{}", func(i int) error {
		name, err := s.key()
		switch {
		case err != nil:
			return err
		case seen[string(name)]:
			return errRepeated(message.Quote(string(name)))
		case i >= table.MaxWidth:
			return compute.Syntaxf("an object other than a row has more than %d members", table.MaxWidth)
		}
		seen[string(name)] = true
		return read(name)
	})
}

func errTooDeep() error { return compute.Syntaxf("the JSON is nested more than %d deep", MaxDepth) }

func errRepeated(quoted string) error {
	return compute.Syntaxf("the name %s comes twice in one object: give it once", quoted)
}
