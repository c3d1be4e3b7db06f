package streams

import (
	"iter"
	"math/bits"

	"github.com/cespare/xxhash/v2"

	"github.com/regretd/regretd/compute"
)

// A fingerprint holds part of an id's hash above the low bits of its entry's number.
// It is a hint, never 0, that is always checked against the entry itself.
type fingerprint uint64

// numberMask leaves 35 bits of hash, so in a full index about one new id in
// 10,000 costs a needless read.
const numberMask = 1<<28 - 1

// hashID returns the fingerprint of an id at entry 0.
func hashID(salt int64, id string) fingerprint {
	return fingerprint(compute.Subseed(uint64(salt), xxhash.Sum64String(id)))&^numberMask | (numberMask + 1)
}

func (f fingerprint) at(number int64) fingerprint { return f | fingerprint(number&numberMask) }

// number returns the latest entry before head that the fingerprint can stand for.
func (f fingerprint) number(head int64) int64 { return head - 1 - (head-1-int64(f))&numberMask }

// An index is a hash table of fingerprints, with linear probing. At 10 to 16 bytes an
// id, it holds millions where a map of the ids themselves could not.
type index struct {
	slots []fingerprint
	used  int
}

func newIndex(fingerprints int) index { return index{slots: make([]fingerprint, 2*fingerprints+2)} }

func (x *index) hasRoom(more int) bool { return 5*(x.used+more) < 4*len(x.slots) }

func (x *index) home(f fingerprint) int {
	slot, _ := bits.Mul64(uint64(f&^numberMask), uint64(len(x.slots)))
	return int(slot)
}

func (x *index) next(slot int) int {
	if slot++; slot == len(x.slots) {
		return 0
	}
	return slot
}

// add needs room.
func (x *index) add(f fingerprint) {
	slot := x.home(f)
	for ; x.slots[slot] != 0; slot = x.next(slot) {
		if x.slots[slot] == f {
			return
		}
	}
	x.slots[slot] = f
	x.used++
}

// find yields the fingerprints with a hash.
func (x *index) find(hash fingerprint) iter.Seq[fingerprint] {
	return func(yield func(fingerprint) bool) {
		for slot := x.home(hash); x.slots[slot] != 0; slot = x.next(slot) {
			if f := x.slots[slot]; f&^numberMask == hash && !yield(f) {
				return
			}
		}
	}
}

// reserve makes room for more fingerprints, dropping those not to keep if it must grow.
func (x *index) reserve(more int, keep func(fingerprint) bool) {
	if x.hasRoom(more) {
		return
	}
	kept := x.slots[:0]
	for _, f := range x.slots {
		if f != 0 && keep(f) {
			kept = append(kept, f)
		}
	}
	*x = newIndex(len(kept) + more)
	for _, f := range kept {
		x.add(f)
	}
}
