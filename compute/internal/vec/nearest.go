package vec

import (
	"bytes"
	"math"
)

const (
	// strata is the number of codes in a group, and of classes that Nearest
	// sorts indices into.
	strata = 8
	// wordBytes is how many bytes of a code lie together.
	wordBytes = 8
)

// A CodeBook holds up to 65,535 codes of up to 256 bytes, for searching by the
// sum of absolute differences. The zero value is empty and has width 0.
type CodeBook struct {
	// Width is the length of a code, a multiple of wordBytes.
	Width int
	// Codes holds groups of codes. A group has the first word of its even codes,
	// the first word of its odd ones, then their second words, and so on.
	Codes []byte
	// Tags has each code's index, or NoMatch in the spare places of a group.
	Tags []uint32
}

// A Match is a code's distance and index. Lower is nearer, and then earlier.
type Match uint32

// NoMatch stands where there are too few codes.
const NoMatch = math.MaxUint32

// Distance returns the sum of absolute differences.
func (m Match) Distance() int { return int(m >> 16) }

// Index returns the code's place in its book.
func (m Match) Index() int { return int(m & math.MaxUint16) }

// Matches holds the nearest code of each remainder of the index modulo 8, then
// the second nearest. That stands in for the 16 nearest, and needs no sorting.
type Matches [2 * strata]Match

// Best returns the nearest code of all.
func (m *Matches) Best() Match { return min(m[0], m[1], m[2], m[3], m[4], m[5], m[6], m[7]) }

// word returns the bytes of a code that start at an offset.
func (b *CodeBook) word(index, offset int) []byte {
	place := index%2*strata/2 + index%strata/2
	return b.Codes[(index/strata*b.Width+offset)*strata+place*wordBytes:][:wordBytes]
}

// Widen pads every code with fill until it has at least width bytes.
func (b *CodeBook) Widen(width int, fill byte) {
	if width <= b.Width {
		return
	}
	old := *b
	b.Width = (width + wordBytes - 1) / wordBytes * wordBytes
	b.Codes = bytes.Repeat([]byte{fill}, len(b.Tags)*b.Width)
	for group := range len(b.Tags) / strata {
		copy(b.Codes[group*strata*b.Width:], old.Codes[group*strata*old.Width:][:strata*old.Width])
	}
}

// Set stores a code at an index that is in use or the first unused.
func (b *CodeBook) Set(index int, code []byte) {
	if index == len(b.Tags) {
		b.Codes = append(b.Codes, make([]byte, strata*b.Width)...)
		for range strata {
			b.Tags = append(b.Tags, NoMatch)
		}
	}
	b.Tags[index] = uint32(index)
	for offset := 0; offset < b.Width; offset += wordBytes {
		copy(b.word(index, offset), code[offset:b.Width])
	}
}

// Map replaces the byte at one offset of every code.
func (b *CodeBook) Map(offset int, replace func(byte) byte) {
	for index := range b.Tags {
		code := &b.word(index, offset-offset%wordBytes)[offset%wordBytes]
		*code = replace(*code)
	}
}

// Nearest finds the codes nearest to one of the book's width.
func (b *CodeBook) Nearest(code []byte, matches *Matches) {
	code = code[:b.Width]
	if useAVX2 && len(b.Codes) > 0 {
		groups := len(b.Tags) / strata
		_ = b.Codes[groups*strata*b.Width-1]
		nearestAVX2((*uint32)(&matches[0]), &b.Codes[0], &b.Tags[0], groups, &code[0], b.Width)
		return
	}
	for i := range matches {
		matches[i] = NoMatch
	}
	for index, tag := range b.Tags {
		distance := 0
		for offset := 0; offset < b.Width; offset += wordBytes {
			for i, stored := range b.word(index, offset) {
				distance += int(max(stored, code[offset+i]) - min(stored, code[offset+i]))
			}
		}
		match, first, second := Match(uint32(distance)<<16|tag), &matches[index%strata], &matches[strata+index%strata]
		*first, *second = min(*first, match), min(*second, max(*first, match))
	}
}
