package csv

import (
	"bytes"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/table/internal/clean"
	"github.com/regretd/regretd/compute/table/internal/message"
	"github.com/regretd/regretd/compute/table/internal/numeral"
)

// mostTried values with a point or a comma are searched for one that is plain.
const mostTried = 10_000

// findFormat finds the decimal mark from the first number that can be read in
// only one way. Numbers that disagree with it are refused when they are reached.
func (f *file) findFormat() (numeral.Format, error) {
	switch f.options.Decimal {
	case "point", ".":
		return numeral.Format{Mark: '.', Declared: true}, nil
	case "comma", ",":
		return numeral.Format{Mark: ',', Declared: true}, nil
	case "":
	default:
		return numeral.Format{}, compute.Syntaxf("decimal is %s: use point or comma", message.Quote(f.options.Decimal))
	}
	r := f.body
	holds := func(c byte) bool { return bytes.IndexByte(r.data[r.pos:], c) >= 0 }
	if r.delimiter == ',' {
		// Decimal commas would be quoted, which is rare enough not to search far for.
		if r.data = r.data[:min(len(r.data), r.pos+sampleBytes)]; !holds('"') {
			return numeral.Format{Mark: '.'}, nil
		}
	} else if !holds(',') && (r.delimiter != ';' || !holds('.')) {
		return numeral.Format{Mark: '.'}, nil
	}
	var ambiguity error
	for column, tried := 0, 0; r.pos < len(r.data) && tried < mostTried; column++ {
		field, err := r.field()
		if err != nil {
			break
		}
		if column < len(f.fields) && f.fields[column].holdsNumbers() && startsNumber(field) && bytes.ContainsAny(field, ".,") {
			tried++
			text := string(bytes.TrimFunc(field, clean.IsPadding))
			_, point := numeral.Format{Mark: '.', Declared: true}.Parse(text)
			_, comma := numeral.Format{Mark: ',', Declared: true}.Parse(text)
			switch {
			case point && !comma:
				return numeral.Format{Mark: '.'}, nil
			case comma && !point:
				return numeral.Format{Mark: ','}, nil
			case point && ambiguity == nil && (r.delimiter == ';' || bytes.IndexByte(field, ',') >= 0):
				ambiguity = compute.Inputf("line %d: in column %s, %s could have decimals or thousands: set decimal=point or decimal=comma",
					r.line, message.Quote(f.names[column]), message.Quote(text))
			}
		}
		if !r.more() {
			column = -1
		}
	}
	return numeral.Format{Mark: '.'}, ambiguity
}

// startsNumber is a quick test that rules out most words.
func startsNumber(field []byte) bool {
	return len(field) > 0 && (field[0] <= '9' || field[0] >= 0x80)
}
