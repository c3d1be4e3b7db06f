package table

import (
	"bytes"

	"github.com/regretd/regretd/compute"
)

// mostTried values with a point or a comma are searched for one that is plain.
const mostTried = 10_000

// findSpelling finds the decimal mark from the first number that can be read in
// only one way. Numbers that disagree with it are refused when they are reached.
func (f *csvFile) findSpelling() (spelling, error) {
	switch f.plan.Decimal {
	case "point", ".":
		return spelling{'.', true}, nil
	case "comma", ",":
		return spelling{',', true}, nil
	case "":
	default:
		return spelling{}, compute.Syntaxf("decimal is %s: use point or comma", quote(f.plan.Decimal))
	}
	r := f.body
	holds := func(c byte) bool { return bytes.IndexByte(r.data[r.pos:], c) >= 0 }
	if r.delimiter == ',' {
		// Decimal commas would be quoted, which is rare enough not to search far for.
		if r.data = r.data[:min(len(r.data), r.pos+sampleBytes)]; !holds('"') {
			return spelling{mark: '.'}, nil
		}
	} else if !holds(',') && (r.delimiter != ';' || !holds('.')) {
		return spelling{mark: '.'}, nil
	}
	var doubt error
	for column, tried := 0, 0; r.pos < len(r.data) && tried < mostTried; column++ {
		field, err := r.field()
		if err != nil {
			break
		}
		if column < len(f.fields) && f.fields[column].holdsNumbers() && startsNumber(field) && bytes.ContainsAny(field, ".,") {
			tried++
			text := string(bytes.TrimFunc(field, isPadding))
			_, point := spelling{'.', true}.parse(text)
			_, comma := spelling{',', true}.parse(text)
			switch {
			case point && !comma:
				return spelling{mark: '.'}, nil
			case comma && !point:
				return spelling{mark: ','}, nil
			case point && doubt == nil && (r.delimiter == ';' || bytes.IndexByte(field, ',') >= 0):
				doubt = compute.Inputf("line %d: in column %s, %s could have decimals or thousands: set decimal=point or decimal=comma",
					r.line, quote(f.names[column]), quote(text))
			}
		}
		if !r.more() {
			column = -1
		}
	}
	return spelling{mark: '.'}, doubt
}

// startsNumber is a quick test that rules out most words.
func startsNumber(field []byte) bool {
	return len(field) > 0 && (field[0] <= '9' || field[0] >= 0x80)
}
