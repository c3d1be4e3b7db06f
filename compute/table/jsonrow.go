package table

import (
	"slices"

	"github.com/regretd/regretd/compute"
)

// A rowScanner reads rows of JSON features into cells.
type rowScanner struct {
	scanner
	vocabulary *vocabulary
	cells      []cell
	layouts    []int32
	// previous is the last named row, and opener the column it began with.
	previous row
	opener   int32
	// objects counts named rows, from a start that no other scanner of this
	// vocabulary reaches.
	objects int
	// skipped is set on passing over a column that is not used.
	skipped bool
	scratch []byte
}

// row reads a list of numbers or an object of named values.
func (s *rowScanner) row(place int32) (row, error) {
	r := row{start: int32(len(s.cells)), layout: arrayLayout, place: place}
	var err error
	switch {
	case s.take('['):
		err = s.array()
	case s.take('{'):
		r.layout, err = s.object()
	default:
		err = s.unexpected("a row: a list of numbers or an object of named values")
	}
	r.width = int32(len(s.cells)) - r.start
	return r, err
}

func (s *rowScanner) array() error {
	for {
		s.peek()
		if c, end := shortJSONNumber(s.data, s.pos); end > 0 {
			s.cells, s.pos = append(s.cells, c), end+1
			continue
		}
		if value, end := scanNumber(s.data, s.pos, '.', true); end > s.pos {
			s.cells, s.pos = append(s.cells, numberCell(value)), end
		} else if s.takeNull() {
			s.cells = append(s.cells, missingCell)
		} else {
			return s.unexpected("a finite number (categories go in rows of named values)")
		}
		if !s.take(',') {
			return s.close(']')
		}
	}
}

// object reads the members of a named row and returns its layout.
func (s *rowScanner) object() (layout int32, err error) {
	s.objects++
	start, last := len(s.layouts), int32(noColumn)
	for more := s.peek() != '}'; more; more = s.take(',') {
		if last, err = s.column(last); err != nil {
			return 0, err
		}
		c := &s.vocabulary.columns[last]
		if c.seenIn == s.objects {
			return 0, errRepeated(c.name)
		}
		c.seenIn = s.objects
		if c.role == RoleFeature {
			var value cell
			value, err = s.value(last)
			s.cells, s.layouts = append(s.cells, value), append(doubled(s.layouts), last)
		} else {
			s.skipped, err = true, s.skip(3)
		}
		if err != nil {
			return 0, err
		}
	}
	if slices.Equal(s.layouts[start:], s.layouts[s.previous.layout:][:s.previous.width]) {
		s.layouts = s.layouts[:start]
	} else {
		s.previous = row{layout: int32(start), width: int32(len(s.layouts) - start)}
	}
	return s.previous.layout, s.close('}')
}

// column reads a member's name. Most often it is the one that followed the last
// column in the row before, which takes one comparison to confirm.
func (s *rowScanner) column(last int32) (int32, error) {
	v, guess := s.vocabulary, s.opener
	if last != noColumn {
		guess = v.columns[last].successor
	}
	if s.peek(); uint(guess) < uint(len(v.columns)) && s.takeWord(v.columns[guess].member) {
		return guess, nil
	}
	name, err := s.key()
	if err != nil {
		return 0, err
	}
	index, err := v.columnNamed(name)
	if last == noColumn {
		s.opener = index
	} else {
		v.columns[last].successor = index
	}
	return index, err
}

func (s *rowScanner) value(column int32) (cell, error) {
	v := s.vocabulary
	switch start := s.peek(); {
	case start == '-' || start-'0' < 10:
		from := s.pos
		if c, end := shortJSONNumber(s.data, from); end > 0 && !v.columns[column].asText {
			s.pos = end
			return c, nil
		}
		value, err := s.number()
		if err != nil || !v.columns[column].asText {
			return numberCell(value), err
		}
		s.scratch = appendCode(s.scratch[:0], s.data[from:s.pos], value)
		return v.textCell(column, s.scratch)
	case start == '"':
		text, err := s.text()
		if err != nil {
			return 0, err
		}
		return v.textCell(column, text)
	case s.takeWord("null"):
		v.hasMissing = true
		return missingCell, nil
	}
	if from := s.pos; s.takeWord("true") || s.takeWord("false") {
		return v.textCell(column, s.data[from:s.pos])
	}
	return 0, within("column "+quote(v.columns[column].name), s.unexpected("a finite number, a string, a boolean or null"))
}

// appendCode appends the text of a number that names something. A whole number
// too long for float64 keeps its digits.
func appendCode(out, written []byte, value float64) []byte {
	if (value >= exactMantissa || value <= -exactMantissa) && allDigits(string(written[1:])) {
		return append(out, written...)
	}
	return appendNumber(out, value)
}

// id reads a string or a whole number, or null for none.
func (s *scanner) id() (id ID, err error) {
	switch {
	case s.takeNull():
		return ID{}, nil
	case s.peek() == '"':
		var text []byte
		text, err = s.text()
		id.Text = string(text)
	case s.atNumber():
		from := s.pos
		var value float64
		if value, err = s.number(); err == nil && !isWhole(value) {
			return ID{}, compute.Syntaxf("an id is a string or a whole number, not %g", value)
		}
		var digits [24]byte
		id = ID{string(appendCode(digits[:0], s.data[from:s.pos], value)), true}
	default:
		err = s.unexpected("a string or a whole number")
	}
	if err != nil {
		return ID{}, err
	}
	if id.Text == "" {
		return ID{}, compute.Syntaxf("an id cannot be empty: use null for none")
	}
	return id, checkID(id.Text)
}

// label reads a name, an index, a boolean or null, or appends a vector of
// probabilities to soft.
func (s *scanner) label(soft *[]float64) (label writtenLabel, err error) {
	switch c := s.peek(); {
	case c == '[':
		start := len(*soft)
		*soft, err = s.numbers(*soft)
		label = writtenLabel{form: softForm, soft: (*soft)[start:]}
	case c == '"':
		label.form = textForm
		label.text, err = s.text()
	case s.atNumber():
		label.form = numberForm
		label.number, err = s.number()
	case s.takeWord("null"):
	default:
		from := s.pos
		if !s.takeWord("true") && !s.takeWord("false") {
			return label, s.unexpected("a class, a list of probabilities or null")
		}
		label = writtenLabel{form: textForm, text: s.data[from:s.pos]}
	}
	return label, err
}
