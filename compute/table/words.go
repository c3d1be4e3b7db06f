package table

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// The functions here look at eight bytes at once, as a little-endian word. A
// mask has the top bit set in each byte that it picks. They have few branches
// to mispredict, which is what byte-by-byte reading of short fields spends its
// time on.

const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

func wordAt(data []byte, i int) uint64 { return binary.LittleEndian.Uint64(data[i : i+8]) }

// bytesEqual picks the bytes that equal c.
func bytesEqual(word uint64, c byte) uint64 {
	word ^= lowBits * uint64(c)
	return ^(word&^highBits + ^uint64(highBits) | word) & highBits
}

// firstBelow picks the first byte below c, which is at most 128. It may pick
// later bytes wrongly.
func firstBelow(word uint64, c byte) uint64 { return (word - lowBits*uint64(c)) &^ word & highBits }

// firstEqual is to bytesEqual what firstBelow is to a true comparison.
func firstEqual(word uint64, c byte) uint64 { return firstBelow(word^lowBits*uint64(c), 1) }

// firstByte returns the place of the first byte of a mask, or 8.
func firstByte(mask uint64) int { return bits.TrailingZeros64(mask) >> 3 }

// nonDigits picks the bytes above 9. After one above 137 it may pick a 9 too.
func nonDigits(values uint64) uint64 { return (values + lowBits*(127-9) | values) & highBits }

// eightDigits returns the number whose digits are the bytes, first byte first.
// Each step joins neighbours: into pairs, fours and then all eight.
func eightDigits(values uint64) uint64 {
	values = values * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	values = values * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
	return values * (10000<<32 + 1) >> 32
}

// splitDigits undoes eightDigits. The products and shifts divide each part of
// the word by 100 and by 10.
func splitDigits(number uint64) uint64 {
	fours := number/10000 | number%10000<<32
	hundreds := fours * 10486 >> 20 & 0x0000007f0000007f
	pairs := hundreds | (fours-100*hundreds)<<16
	tens := pairs * 103 >> 10 & 0x000f000f000f000f
	return tens | (pairs-10*tens)<<8
}

// shortNumber reads a plain decimal of up to eight bytes at data[start:] that
// is followed by the delimiter, and returns the delimiter's place. For anything
// else, and near either end of data, it returns 0 and scanNumber must decide.
func shortNumber(data []byte, start int, mark, delimiter byte) (cell, int) {
	if start < 8 || start+9 > len(data) {
		return 0, 0
	}
	ends := firstEqual(wordAt(data, start+1), delimiter)
	if ends == 0 {
		return 0, 0
	}
	length, negative := 1+firstByte(ends), 0
	if data[start] == '-' {
		negative = 1
	}
	// The word ends with the number, and what is before its digits becomes 0.
	values := (wordAt(data, start+length-8) ^ lowBits*'0') & (^uint64(0) << ((8 - length + negative) * 8 & 63))
	point := nonDigits(values) >> 7
	values ^= point * uint64(mark^'0')
	if values&(point*0xff)|point&(point-1)|point>>56 != 0 || length == negative {
		return 0, 0
	}
	// Digits before the point move up a byte to close the gap.
	before := (point - 1) &^ uint64(int64(point-1)>>63)
	mantissa := int64(eightDigits(values + values&before*0xff))
	decimals := point * 0x0706050403020100 >> 56 & 7
	return cell(math.Float64bits(float64(mantissa*int64(1-2*negative)) / powersOfTen[decimals])), start + length
}

// shortJSONNumber is shortNumber before a comma, without .5 and 007.
func shortJSONNumber(data []byte, start int) (cell, int) {
	c, end := shortNumber(data, start, '.', ',')
	if end == 0 {
		return 0, 0
	}
	if data[start] == '-' {
		start++
	}
	if data[start] == '.' || binary.BigEndian.Uint16(data[start:])-('0'<<8|'0') < 10 {
		return 0, 0
	}
	return c, end
}

// nextBracket returns the place of the next bracket or brace that is outside
// any JSON string, or the end of the data.
func nextBracket(data []byte, i int) int {
	// quoted is 1 inside a string.
	for quoted := uint64(0); i < len(data); {
		for ; i+8 <= len(data); i += 8 {
			word := wordAt(data, i)
			// Each byte's low bit is the parity of the quotes up to it.
			inside := (bytesEqual(word, '"')>>7 + quoted) * lowBits
			// The mask also lets through Y, _, y and DEL, which are not JSON outside strings.
			if bytesEqual(word&(lowBits*0xd9), 0x59)&^(inside<<7)|firstEqual(word, '\\') != 0 {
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
