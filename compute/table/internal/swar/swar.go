// Package swar searches eight bytes at once, as a little-endian word ("SIMD
// within a register"). A mask has the top bit set in each byte that it picks.
// Reading short fields byte by byte spends its time on mispredicted branches,
// and these functions have none.
package swar

import (
	"encoding/binary"
	"math/bits"
	"math/rand/v2"
)

// Words with the lowest and the highest bit of every byte.
const (
	LowBits  = 0x0101010101010101
	HighBits = 0x8080808080808080
)

// Load returns the eight bytes at data[i:].
func Load(data []byte, i int) uint64 { return binary.LittleEndian.Uint64(data[i : i+8]) }

// Equal picks the bytes that equal c.
func Equal(word uint64, c byte) uint64 {
	word ^= LowBits * uint64(c)
	return ^(word&^HighBits + ^uint64(HighBits) | word) & HighBits
}

// FirstBelow picks the first byte below c, which is at most 128. It may pick
// later bytes wrongly.
func FirstBelow(word uint64, c byte) uint64 { return (word - LowBits*uint64(c)) &^ word & HighBits }

// FirstEqual is to Equal what FirstBelow is to a true comparison.
func FirstEqual(word uint64, c byte) uint64 { return FirstBelow(word^LowBits*uint64(c), 1) }

// First returns the place of the first byte of a mask, or 8.
func First(mask uint64) int { return bits.TrailingZeros64(mask) >> 3 }

// Mix scrambles a word into a running hash.
func Mix(hash, word uint64) uint64 {
	high, low := bits.Mul64(word^secrets[0], secrets[1]+hash<<1)
	return high ^ low
}

// secrets keep anyone from choosing inputs that collide.
var secrets = [2]uint64{rand.Uint64(), rand.Uint64() | 1<<63 | 1}
