package table

import (
	"slices"
	"sync/atomic"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/table/internal/clean"
	"github.com/regretd/regretd/compute/table/internal/message"
)

// A vocabulary numbers a table's columns and the levels of its categories. Each
// worker that reads a table has its own, and they are merged at the end.
type vocabulary struct {
	// serial tells vocabularies apart. Within one, numbers never change meaning.
	serial  uint64
	plan    *plan
	columns []column
	levels  []level
	known   dictionary
	bytes   int64
	// texts holds the cells of free text, and textBytes their memory.
	texts     []string
	textBytes int64
	// stamp numbers the row being written. It is copied to each column and level that
	// the row holds, which finds repeats with no set to clear.
	stamp uint32
	// firstColumn is the column that the last named row began with.
	firstColumn int32
	// hasOthers says that some named cell may be neither a number nor a level.
	hasOthers bool
}

// A column is what a vocabulary knows of one name. Sparse rows can bring one each,
// so it is kept small.
type column struct {
	name, key string
	// member is the name as JSON, with its colon.
	member string
	role   Role
	// entries lists the columns of its vectors' entries, and parent is the reverse.
	entries []int32
	parent  int32
	// successor is the column that last followed it in a row.
	successor int32
	stamp     uint32
	entry     Entry
	hasLevel  bool

	// The rest is filled in once the whole table is read.
	refused bool
	// These count its cells of each sort. levelCells includes the tags.
	numbers, levelCells, tags, lists, freeTexts, missing int32
	// levels lists those that occur, sorted.
	levels []int32
	note   string
}

type level struct {
	text   string
	column int32
	// rows counts the rows that hold it.
	rows  int32
	stamp uint32
}

const (
	// nameScope holds column names. A level's scope is its column.
	nameScope = -1
	noColumn  = -1
	// entryBytes is the memory that goes with a text, beside the text.
	entryBytes = 128
)

var vocabularies atomic.Uint64

func newVocabulary(p *plan) *vocabulary {
	return &vocabulary{serial: vocabularies.Add(1), plan: p, stamp: 1}
}

// admit checks a new name or level against the limits, and counts its memory.
func (v *vocabulary) admit(text string) error {
	// Each text is entered as it was written and as it was cleaned.
	if len(v.levels) >= MaxLevels || len(v.known.entries) > 2*(MaxColumns+MaxLevels) {
		return compute.Limitf("there are more than %d distinct category values: leave out identifiers and free text with ignore", MaxLevels)
	}
	v.bytes += int64(entryBytes + len(text))
	return clean.Check(text)
}

// columnNamed returns the column that a name refers to, adding it if it is new.
func (v *vocabulary) columnNamed(written []byte) (int32, error) {
	if index, ok := v.known.find(nameScope, written); ok {
		return int32(index), nil
	}
	name := string(written)
	if err := v.admit(name); err != nil {
		return 0, err
	}
	key := clean.Key(name)
	index, ok := v.findColumn(key)
	if !ok {
		if index = int32(len(v.columns)); index == MaxColumns {
			return 0, ErrTooManyColumns
		}
		added := column{name: clean.Name(name), key: key, successor: noColumn, parent: noColumn}
		added.member = string(append(appendString(nil, added.name), ':'))
		if added.role = RoleFeature; !v.plan.uses(key) {
			added.role, added.entry = RoleIgnored, Unused
		} else if kind := v.plan.kinds[key]; kind == Categorical || kind == Text {
			added.entry = AsWritten
		}
		v.columns = append(withRoom(v.columns), added)
		v.known.add(nameScope, key, Cell(index))
		v.bytes += int64(entryBytes + 2*len(name))
	}
	if key != name {
		v.known.add(nameScope, name, Cell(index))
	}
	return index, nil
}

// ErrTooManyColumns is the error for more than MaxColumns.
var ErrTooManyColumns = compute.Limitf("there are more than %d columns: send fewer at a time", MaxColumns)

// withRoom makes room in a full slice. Append alone grows a long one by a
// quarter at a time, and leaves four times its size as garbage.
func withRoom[T any](items []T) []T {
	if len(items) < cap(items) {
		return items
	}
	return append(make([]T, 0, 2*len(items)+8), items...)
}

func (v *vocabulary) findColumn(key string) (int32, bool) {
	index, ok := v.known.find(nameScope, []byte(key))
	return int32(index), ok
}

// levelCell returns the level that a text names in a column, or MissingCell.
func (v *vocabulary) levelCell(column int32, written []byte) (Cell, error) {
	if c, ok := v.known.find(column, written); ok {
		return c, nil
	}
	return v.addLevel(column, string(written))
}

func (v *vocabulary) addLevel(column int32, written string) (Cell, error) {
	if err := v.admit(written); err != nil {
		return 0, message.Within("column "+message.Quote(v.columns[column].name), err)
	}
	text := v.plan.cleanValue(written)
	c, ok := v.known.find(column, []byte(text))
	if !ok {
		if text == "" {
			c, v.hasOthers = MissingCell, true
		} else {
			if err := v.checkQuotedFraction(column, text); err != nil {
				return 0, err
			}
			c = firstLevel + Cell(len(v.levels))
			v.levels = append(withRoom(v.levels), level{text: text, column: column})
		}
		v.known.add(column, text, c)
	}
	if text != written {
		v.known.add(column, written, c)
	}
	return c, nil
}

// A translation gives what another vocabulary's columns and levels are here.
type translation struct {
	columns []int32
	levels  []Cell
	// texts is added to a cell of free text.
	texts Cell
}

// merge adds another vocabulary's columns and levels.
func (v *vocabulary) merge(other *vocabulary) (to translation, err error) {
	v.hasOthers = v.hasOthers || other.hasOthers
	to = translation{make([]int32, len(other.columns)), make([]Cell, len(other.levels)), Cell(len(v.texts))}
	v.texts, v.textBytes = append(v.texts, other.texts...), v.textBytes+other.textBytes
	for i := range other.columns {
		if to.columns[i], err = v.columnNamed([]byte(other.columns[i].name)); err != nil {
			return to, err
		}
	}
	for i, c := range other.columns {
		if entry := &v.columns[to.columns[i]]; c.parent != noColumn {
			entry.parent, entry.role = to.columns[c.parent], RoleFeature
		}
	}
	for i, l := range other.levels {
		if to.levels[i], err = v.levelCell(to.columns[l.column], []byte(l.text)); err != nil {
			return to, err
		}
	}
	return to, nil
}

// clone returns a copy of a vocabulary that has columns and no levels.
func (v *vocabulary) clone() *vocabulary {
	c := newVocabulary(v.plan)
	c.columns, c.bytes = slices.Clone(v.columns), v.bytes
	c.known = dictionary{slices.Clone(v.known.slots), slices.Clone(v.known.entries)}
	return c
}

// declared returns the kind that the options give a column, if any.
func (v *vocabulary) declared(column int32) Kind { return v.plan.kinds[v.columns[column].key] }
