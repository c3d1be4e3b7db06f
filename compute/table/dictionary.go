package table

import (
	"encoding/binary"
	"hash/maphash"

	"github.com/regretd/regretd/compute/table/internal/swar"
)

// A dictionary maps a text within a scope to a cell. It is asked once for every
// cell of a categorical column, so a short text is hashed and compared as one
// word, which is several times quicker than a map.
type dictionary struct {
	// slots holds 1 + an index in entries. At most a third are in use.
	slots   []int32
	entries []entry
}

type entry struct {
	// digest is the text itself if it has at most 8 bytes, and else its hash.
	digest uint64
	text   string
	value  Cell
	scope  int32
}

// Up to roomySlots the slots are kept nearly empty: each collision among a few
// common words would be a mispredicted branch in every row.
const roomySlots = 4096

var hashSeed = maphash.MakeSeed()

func digestOf(text []byte) uint64 {
	switch {
	case len(text) > 8:
		return maphash.Bytes(hashSeed, text)
	case cap(text) >= 8:
		return binary.LittleEndian.Uint64(text[:8]) & (1<<(8*len(text)) - 1)
	}
	var word [8]byte
	copy(word[:], text)
	return binary.LittleEndian.Uint64(word[:])
}

func (d *dictionary) find(scope int32, text []byte) (Cell, bool) {
	if len(d.slots) == 0 {
		return 0, false
	}
	digest, mask := digestOf(text), uint64(len(d.slots)-1)
	for slot := swar.Mix(uint64(scope), digest); d.slots[slot&mask] != 0; slot++ {
		e := &d.entries[d.slots[slot&mask]-1]
		if e.digest == digest && e.scope == scope && len(e.text) == len(text) && (len(text) <= 8 || e.text == string(text)) {
			return e.value, true
		}
	}
	return 0, false
}

// add enters a text that is not there.
func (d *dictionary) add(scope int32, text string, value Cell) {
	d.entries = append(withRoom(d.entries), entry{digestOf([]byte(text)), text, value, scope})
	first := len(d.entries) - 1
	if entries := len(d.entries); max(3*entries, min(32*entries, roomySlots)) > len(d.slots) {
		d.slots, first = make([]int32, max(128, 2*len(d.slots))), 0
	}
	mask := uint64(len(d.slots) - 1)
	for i := first; i < len(d.entries); i++ {
		slot := swar.Mix(uint64(d.entries[i].scope), d.entries[i].digest)
		for d.slots[slot&mask] != 0 {
			slot++
		}
		d.slots[slot&mask] = int32(i + 1)
	}
}
