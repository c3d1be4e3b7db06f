// Package numeral reads and writes decimal numbers, correctly rounded.
//
// It reads a number and finds its end in one pass, under either decimal mark. With
// strconv.ParseFloat alone, a whole /predict or /audit request on 30 numeric columns
// took 1.2 to 1.6 times the CPU. Numbers of more than 19 digits still go to strconv.
package numeral

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/regretd/regretd/compute/table/internal/clean"
	"github.com/regretd/regretd/compute/table/internal/swar"
)

const (
	// exactDigits decimal digits always fit a uint64.
	exactDigits = 19
	// MaxExact is the first whole number whose successor float64 lacks.
	MaxExact = 1 << 53
)

// powersOfTen holds those that float64 represents exactly.
var powersOfTen = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11,
	1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22}

// powersOfFive holds those below 2^63.
var powersOfFive = func() (powers [28]uint64) {
	powers[0] = 1
	for i := 1; i < len(powers); i++ {
		powers[i] = 5 * powers[i-1]
	}
	return powers
}()

// Scan reads the decimal number at data[start:], correctly rounded, and
// returns where it ends. If there is none, or it overflows, the end is start.
// Unless strict, it allows what JSON does not: +1, .5, 5. and 007.
func Scan(data []byte, start int, mark byte, strict bool) (value float64, end int) {
	i, negative := start, false
	if i < len(data) && (data[i] == '-' || data[i] == '+' && !strict) {
		negative = data[i] == '-'
		i++
	}
	first, mantissa := i, uint64(0)
	for ; i < len(data) && data[i]-'0' < 10; i++ {
		mantissa = 10*mantissa + uint64(data[i]-'0')
	}
	digits, decimals := i-first, 0
	if strict && (digits == 0 || digits > 1 && data[first] == '0') {
		return 0, start
	}
	if i < len(data) && data[i] == mark {
		i++
		point := i
		for ; i+8 <= len(data) && nonDigits(swar.Load(data, i)^swar.LowBits*'0') == 0; i += 8 {
			mantissa = 1e8*mantissa + eightDigits(swar.Load(data, i)^swar.LowBits*'0')
		}
		for ; i < len(data) && data[i]-'0' < 10; i++ {
			mantissa = 10*mantissa + uint64(data[i]-'0')
		}
		if decimals = i - point; strict && decimals == 0 {
			return 0, start
		}
		digits += decimals
	}
	switch {
	case digits == 0:
		return 0, start
	case digits <= exactDigits && mantissa <= MaxExact && (i == len(data) || data[i]|0x20 != 'e'):
		// Both operands are exact, so the one rounding is correct (Clinger 1990).
		value = float64(int64(mantissa)) / powersOfTen[decimals]
	default:
		if value, i = finishNumber(data, first, i, mantissa, digits, decimals); math.IsInf(value, 0) {
			return 0, start
		}
	}
	if negative {
		value = -value
	}
	return value, i
}

// finishNumber handles exponents and long mantissas, given the digits in
// data[first:end]. The mantissa may have overflowed.
func finishNumber(data []byte, first, end int, mantissa uint64, digits, decimals int) (float64, int) {
	for i := first; i < end && (data[i] == '0' || data[i]-'0' >= 10); i++ {
		if data[i] == '0' {
			digits--
		}
	}
	exponent, end := scanExponent(data, end)
	switch power := exponent - decimals; {
	case digits > exactDigits:
	case mantissa <= MaxExact && power >= 0 && power < len(powersOfTen):
		return float64(mantissa) * powersOfTen[power], end
	case mantissa > 0 && power <= 0 && -power < len(powersOfFive):
		return divideByPowerOfTen(mantissa, -power), end
	}
	text := data[first:end]
	if bytes.IndexByte(text, ',') >= 0 {
		text = bytes.Replace(text, []byte(","), []byte("."), 1)
	}
	value, _ := strconv.ParseFloat(string(text), 64) // The one possible error comes with an infinity.
	return value, end
}

// scanExponent reads "e-12" at data[start:], if it is there.
func scanExponent(data []byte, start int) (exponent, end int) {
	if start+1 >= len(data) || data[start]|0x20 != 'e' {
		return 0, start
	}
	first, sign := start+1, 1
	switch data[first] {
	case '-':
		first, sign = first+1, -1
	case '+':
		first++
	}
	for end = first; end < len(data) && data[end]-'0' < 10; end++ {
		exponent = min(10*exponent+int(data[end]-'0'), 1<<27)
	}
	if end == first {
		return 0, start
	}
	return sign * exponent, end
}

// divideByPowerOfTen returns mantissa / 10^power, correctly rounded. It divides
// by 5^power in integers to get 62 bits or more, and sets the lowest if there is
// a remainder, which is all that rounding needs to know of the rest.
func divideByPowerOfTen(mantissa uint64, power int) float64 {
	up, down := bits.LeadingZeros64(mantissa), bits.LeadingZeros64(powersOfFive[power])
	mantissa <<= up
	quotient, remainder := bits.Div64(mantissa>>2, mantissa<<62, powersOfFive[power]<<down)
	if remainder != 0 {
		quotient |= 1
	}
	scale := math.Float64frombits(uint64(1023-62-up+down-power) << 52)
	return float64(int64(quotient)) * scale
}

// Parse reads the whole of text as a plain number.
func Parse(text string, mark byte) (float64, bool) {
	value, end := Scan([]byte(text), 0, mark, false)
	return value, end > 0 && end == len(text)
}

// A Format is how a file writes its numbers.
type Format struct {
	Mark byte
	// Declared says that the user chose the mark, so 1,234 has one meaning.
	Declared bool
}

// Parse reads a number as people write it: padded, with a typeset minus, or in
// groups of thousands where those cannot be decimals.
func (s Format) Parse(text string) (float64, bool) {
	text = strings.TrimFunc(text, clean.IsPadding)
	if rest, ok := strings.CutPrefix(text, "−"); ok {
		text = "-" + rest
	}
	if value, ok := Parse(text, s.Mark); ok {
		return value, true
	}
	whole, fraction, hasFraction := strings.Cut(text, string(rune(s.Mark)))
	unsigned := strings.TrimLeft(whole, "+-")
	groups := afterDigits(unsigned)
	separator, size := utf8.DecodeRuneInString(groups)
	if lead := len(unsigned) - len(groups); lead < 1 || lead > 3 || unsigned[0] == '0' || size == 0 ||
		!strings.ContainsRune(",. '’\u00a0\u202f\u2009", separator) || hasFraction && !AllDigits(fraction) {
		return 0, false
	}
	// 1,234 is a thousand times larger under one mark than under the other.
	if !s.Declared && !hasFraction && len(groups) == 4 && (separator == ',' || separator == '.') {
		return 0, false
	}
	for rest := groups; rest != ""; rest = rest[size+3:] {
		if len(rest) < size+3 || rest[:size] != groups[:size] || !AllDigits(rest[size:size+3]) {
			return 0, false
		}
	}
	return Parse(strings.ReplaceAll(text, groups[:size], ""), s.Mark)
}

// Is reports whether text is a number under either decimal mark.
func Is(text string) bool {
	_, point := Format{Mark: '.', Declared: true}.Parse(text)
	if point {
		return true
	}
	_, comma := Format{Mark: ',', Declared: true}.Parse(text)
	return comma
}

func IsWhole(value float64) bool { return value == math.Trunc(value) }

// Append appends the shortest JSON number that reads back as value.
func Append(out []byte, value float64) []byte {
	switch size := math.Abs(value); {
	case size < MaxExact && IsWhole(value):
		return strconv.AppendInt(out, int64(value), 10)
	case size < 1e-6 || size >= 1e21:
		return strconv.AppendFloat(out, value, 'e', -1, 64)
	case size < 1e7:
		// No two decimals of up to 15 digits are the same float, so one that
		// reads back is the shortest. This takes a third of strconv's time.
		if scaled := int64(size*1e8 + 0.5); float64(scaled)/1e8 == size {
			if value < 0 {
				out = append(out, '-')
			}
			return appendDecimals(strconv.AppendInt(out, scaled/1e8, 10), uint64(scaled%1e8))
		}
	}
	return strconv.AppendFloat(out, value, 'f', -1, 64)
}

// appendDecimals appends a point and eight decimals, less the zeros at the end.
func appendDecimals(out []byte, decimals uint64) []byte {
	values := splitDigits(decimals)
	out = binary.LittleEndian.AppendUint64(append(out, '.'), values|swar.LowBits*'0')
	return out[:len(out)-bits.LeadingZeros64(values)/8]
}

func AllDigits(text string) bool { return text != "" && afterDigits(text) == "" }

// afterDigits returns text without the digits that it starts with.
func afterDigits(text string) string {
	for text != "" && text[0]-'0' < 10 {
		text = text[1:]
	}
	return text
}
