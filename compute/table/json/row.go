package json

import (
	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/compute/table/internal/message"
	"github.com/regretd/regretd/compute/table/internal/numeral"
)

// A rowScanner reads rows of JSON features into a table.
type rowScanner struct {
	scanner
	out *table.RowWriter
	// skipped is set on passing over a column that is not used.
	skipped bool
	scratch []byte
}

// row reads a list of numbers or an object of named values.
func (s *rowScanner) row() (table.Shape, error) {
	switch {
	case s.take('['):
		return table.ArrayRow, s.array()
	case s.take('{'):
		return table.NamedRow, s.object()
	}
	return 0, s.unexpected("a row: a list of numbers or an object of named values")
}

func (s *rowScanner) array() error {
	for {
		s.peek()
		if value, end := numeral.ScanShortJSON(s.data, s.pos); end > 0 {
			s.out.Append(table.NumberCell(value))
			s.pos = end + 1
			continue
		}
		if value, end := numeral.Scan(s.data, s.pos, '.', true); end > s.pos {
			s.out.Append(table.NumberCell(value))
			s.pos = end
		} else if s.takeNull() {
			s.out.Append(table.MissingCell)
		} else {
			return s.unexpected("a finite number (categories go in rows of named values)")
		}
		if !s.take(',') {
			return s.close(']')
		}
	}
}

func (s *rowScanner) object() (err error) {
	for more := s.peek() != '}'; more; more = s.take(',') {
		column, member := s.out.GuessColumn()
		if s.peek(); member == "" || !s.takeWord(member) {
			name, err := s.key()
			if err == nil {
				column, err = s.out.Column(name)
			}
			if err != nil {
				return err
			}
		}
		switch entry := s.out.Enter(column); entry {
		case table.Repeated:
			err = errRepeated(s.out.Name(column))
		case table.Unused:
			s.skipped, err = true, s.skip(3)
		default:
			err = s.value(column, entry)
		}
		if err != nil {
			return err
		}
	}
	return s.close('}')
}

// value reads the value of the column just entered.
func (s *rowScanner) value(column int32, entry table.Entry) error {
	switch {
	case s.atNumber() && entry == table.AnyValue:
		c, err := s.numberCell()
		s.out.Set(c)
		return err
	case s.peek() == '[':
		return s.list(entry)
	case s.takeNull():
		s.out.Set(s.out.Missing())
		return nil
	}
	word, err := s.word("a finite number, a string, a boolean, a list or null")
	if err != nil {
		return message.Within("column "+s.out.Name(column), err)
	}
	c, err := s.out.Word(column, word)
	s.out.Set(c)
	return err
}

func (s *rowScanner) numberCell() (table.Cell, error) {
	if value, end := numeral.ScanShortJSON(s.data, s.pos); end > 0 {
		s.pos = end
		return table.NumberCell(value), nil
	}
	value, err := s.number()
	return table.NumberCell(value), err
}

// list reads tags or a vector.
func (s *rowScanner) list(entry table.Entry) error {
	if err := s.out.BeginList(); err != nil {
		return err
	}
	return s.each("[]", func(int) error {
		switch {
		case s.atNumber() && entry == table.AnyValue:
			c, err := s.numberCell()
			if err != nil {
				return err
			}
			return s.out.AddEntry(c)
		case s.takeNull():
			return s.out.AddEntry(table.MissingCell)
		}
		word, err := s.word("a string or a finite number in the list")
		if err != nil {
			return err
		}
		return s.out.AddTag(word)
	})
}

// word reads a string, a boolean or a number as text, valid until the next call.
func (s *rowScanner) word(wanted string) ([]byte, error) {
	if s.peek() == '"' {
		return s.text()
	}
	from := s.pos
	switch {
	case s.atNumber():
		value, err := s.number()
		s.scratch = appendCode(s.scratch[:0], s.data[from:s.pos], value)
		return s.scratch, err
	case s.takeWord("true") || s.takeWord("false"):
		return s.data[from:s.pos], nil
	}
	return nil, s.unexpected(wanted)
}

// appendCode appends the text of a number that names something. A whole number
// too long for float64 keeps its digits.
func appendCode(out, written []byte, value float64) []byte {
	if (value >= numeral.MaxExact || value <= -numeral.MaxExact) && numeral.AllDigits(string(written[1:])) {
		return append(out, written...)
	}
	return numeral.Append(out, value)
}

// id reads a string or a whole number, or null for none.
func (s *scanner) id() (id table.ID, err error) {
	switch {
	case s.takeNull():
		return table.ID{}, nil
	case s.peek() == '"':
		var text []byte
		text, err = s.text()
		id.Text = string(text)
	case s.atNumber():
		from := s.pos
		var value float64
		if value, err = s.number(); err == nil && !numeral.IsWhole(value) {
			return table.ID{}, compute.Syntaxf("an id is a string or a whole number, not %g", value)
		}
		var digits [24]byte
		id = table.ID{Text: string(appendCode(digits[:0], s.data[from:s.pos], value)), Number: true}
	default:
		err = s.unexpected("a string or a whole number")
	}
	if err != nil {
		return table.ID{}, err
	}
	if id.Text == "" {
		return table.ID{}, compute.Syntaxf("an id cannot be empty: use null for none")
	}
	return id, nil
}

// label reads a name, an index, a boolean, null or a vector of probabilities,
// which it puts in soft.
func (s *scanner) label(soft *[]float64) (label table.Label, err error) {
	switch from := s.pos; {
	case s.peek() == '[':
		if *soft, err = s.numbers((*soft)[:0]); *soft == nil {
			*soft = []float64{}
		}
		label.Soft = *soft
	case s.peek() == '"':
		label.Text, err = s.text()
	case s.atNumber():
		label.IsNumber = true
		label.Number, err = s.number()
	case s.takeWord("true") || s.takeWord("false"):
		label.Text = s.data[from:s.pos]
	case !s.takeNull():
		err = s.unexpected("a class, a list of probabilities or null")
	}
	return label, err
}
