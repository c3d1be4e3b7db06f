package streams

import (
	"iter"
	"math/bits"

	"github.com/cespare/xxhash/v2"

	"github.com/regretd/regretd/compute"
)

// A mark holds part of an id's hash above the low bits of its entry's number.
// It is a hint, never 0, that is always checked against the entry itself.
type mark uint64

// numberMask leaves 35 bits of hash, so in a full index about one new id in
// 10,000 costs a needless read.
const numberMask = 1<<28 - 1

// hashID returns the mark of an id at entry 0. The stream's own id is the salt.
func hashID(stream int64, id string) mark {
	return mark(compute.Subseed(uint64(stream), xxhash.Sum64String(id)))&^numberMask | (numberMask + 1)
}

func (m mark) at(number int64) mark { return m | mark(number&numberMask) }

// number returns the latest entry before head that the mark can stand for.
func (m mark) number(head int64) int64 { return head - 1 - (head-1-int64(m))&numberMask }

// An index is a hash table of marks, with linear probing. At 10 to 16 bytes an
// id, it holds millions where a map of the ids themselves could not.
type index struct {
	slots []mark
	used  int
}

func newIndex(marks int) index { return index{slots: make([]mark, 2*marks+2)} }

func (x *index) hasRoom(more int) bool { return 5*(x.used+more) < 4*len(x.slots) }

func (x *index) home(m mark) int {
	slot, _ := bits.Mul64(uint64(m&^numberMask), uint64(len(x.slots)))
	return int(slot)
}

func (x *index) next(slot int) int {
	if slot++; slot == len(x.slots) {
		return 0
	}
	return slot
}

// add needs room.
func (x *index) add(m mark) {
	slot := x.home(m)
	for ; x.slots[slot] != 0; slot = x.next(slot) {
		if x.slots[slot] == m {
			return
		}
	}
	x.slots[slot] = m
	x.used++
}

// find yields the marks with a hash.
func (x *index) find(hash mark) iter.Seq[mark] {
	return func(yield func(mark) bool) {
		for slot := x.home(hash); x.slots[slot] != 0; slot = x.next(slot) {
			if m := x.slots[slot]; m&^numberMask == hash && !yield(m) {
				return
			}
		}
	}
}

// reserve makes room for more marks, dropping those not to keep if it must grow.
func (x *index) reserve(more int, keep func(mark) bool) {
	if x.hasRoom(more) {
		return
	}
	kept := x.slots[:0]
	for _, m := range x.slots {
		if m != 0 && keep(m) {
			kept = append(kept, m)
		}
	}
	*x = newIndex(len(kept) + more)
	for _, m := range kept {
		x.add(m)
	}
}
