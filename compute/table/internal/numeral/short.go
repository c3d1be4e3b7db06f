package numeral

import (
	"encoding/binary"

	"github.com/regretd/regretd/compute/table/internal/swar"
)

// nonDigits picks the bytes above 9. After one above 137 it may pick a 9 too.
func nonDigits(values uint64) uint64 { return (values + swar.LowBits*(127-9) | values) & swar.HighBits }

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

// ScanShort reads a plain decimal of up to eight bytes at data[start:] that
// is followed by the delimiter, and returns the delimiter's place. For anything
// else, and near either end of data, it returns 0 and Scan must decide.
func ScanShort(data []byte, start int, mark, delimiter byte) (float64, int) {
	if start < 8 || start+9 > len(data) {
		return 0, 0
	}
	ends := swar.FirstEqual(swar.Load(data, start+1), delimiter)
	if ends == 0 {
		return 0, 0
	}
	length, negative := 1+swar.First(ends), 0
	if data[start] == '-' {
		negative = 1
	}
	// The word ends with the number, and what is before its digits becomes 0.
	values := (swar.Load(data, start+length-8) ^ swar.LowBits*'0') & (^uint64(0) << ((8 - length + negative) * 8 & 63))
	point := nonDigits(values) >> 7
	values ^= point * uint64(mark^'0')
	if values&(point*0xff)|point&(point-1)|point>>56 != 0 || length == negative {
		return 0, 0
	}
	// Digits before the point move up a byte to close the gap.
	before := (point - 1) &^ uint64(int64(point-1)>>63)
	mantissa := int64(eightDigits(values + values&before*0xff))
	decimals := point * 0x0706050403020100 >> 56 & 7
	return float64(mantissa*int64(1-2*negative)) / powersOfTen[decimals], start + length
}

// ScanShortJSON is ScanShort before a comma, without .5 and 007.
func ScanShortJSON(data []byte, start int) (float64, int) {
	value, end := ScanShort(data, start, '.', ',')
	if end == 0 {
		return 0, 0
	}
	if data[start] == '-' {
		start++
	}
	if data[start] == '.' || binary.BigEndian.Uint16(data[start:])-('0'<<8|'0') < 10 {
		return 0, 0
	}
	return value, end
}
