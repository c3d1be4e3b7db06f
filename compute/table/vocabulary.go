package table

import (
	"sync/atomic"

	"github.com/regretd/regretd/compute"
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
	// hasMissing says that some named cell may be missing.
	hasMissing bool
}

type column struct {
	name, key string
	role      Role
	// asText says that even numbers in it are categories.
	asText bool
	// hasText says that a level has been met in it.
	hasText bool
	// member is the name as JSON, with its colon.
	member string
	// successor is the column that last followed it in a JSON object, and seenIn
	// is the last object that held it.
	successor int32
	seenIn    int

	// The rest is filled in once the whole table is read.
	numbers, texts, missing int
	// levels lists those that occur, sorted.
	levels []int32
	note   string
}

type level struct {
	text   string
	column int32
	// rows counts the rows that hold it.
	rows int32
}

const (
	// nameScope holds column names. A level's scope is its column.
	nameScope = -1
	noColumn  = -1
	// entryBytes is the memory that goes with a text, beside the text.
	entryBytes = 128
)

var vocabularies atomic.Uint64

func newVocabulary(p *plan) *vocabulary { return &vocabulary{serial: vocabularies.Add(1), plan: p} }

// admit checks a text that is about to be entered.
func (v *vocabulary) admit(text string) error {
	// Each text is entered as it was written and as it was cleaned.
	if len(v.levels) >= MaxLevels || len(v.known.entries) > 2*(MaxColumns+MaxLevels) {
		return compute.Limitf("there are more than %d distinct category values: leave out identifiers and free text with ignore", MaxLevels)
	}
	v.bytes += int64(entryBytes + len(text))
	return checkText(text)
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
	key := nameKey(name)
	index, ok := v.findColumn(key)
	if !ok {
		if index = int32(len(v.columns)); index == MaxColumns {
			return 0, errTooManyColumns()
		}
		added := column{name: cleanName(name), key: key, role: RoleIgnored, asText: v.plan.categorical[key], successor: noColumn}
		added.member = string(append(appendString(nil, added.name), ':'))
		if v.plan.uses(key) {
			added.role = RoleFeature
		}
		v.columns = append(doubled(v.columns), added)
		v.known.add(nameScope, key, cell(index))
		v.bytes += int64(entryBytes + 2*len(name))
	}
	if key != name {
		v.known.add(nameScope, name, cell(index))
	}
	return index, nil
}

func errTooManyColumns() error {
	return compute.Limitf("there are more than %d columns: send fewer at a time", MaxColumns)
}

// doubled makes room in a full slice. Append alone grows a long one by a
// quarter at a time, and leaves four times its size as garbage.
func doubled[T any](items []T) []T {
	if len(items) < cap(items) {
		return items
	}
	return append(make([]T, 0, 2*len(items)+8), items...)
}

func (v *vocabulary) findColumn(key string) (int32, bool) {
	index, ok := v.known.find(nameScope, []byte(key))
	return int32(index), ok
}

// textCell returns the level that a text names in a column, or missingCell.
func (v *vocabulary) textCell(column int32, written []byte) (cell, error) {
	if c, ok := v.known.find(column, written); ok {
		return c, nil
	}
	return v.addText(column, string(written))
}

func (v *vocabulary) addText(column int32, written string) (cell, error) {
	if err := v.admit(written); err != nil {
		return 0, within("column "+quote(v.columns[column].name), err)
	}
	text := cleanValue(written, v.plan.folds())
	c, ok := v.known.find(column, []byte(text))
	if !ok {
		if text == missingText {
			c, v.hasMissing = missingCell, true
		} else {
			if err := v.questionFirstText(column, text); err != nil {
				return 0, err
			}
			c = levelCell(len(v.levels))
			v.levels = append(doubled(v.levels), level{text: text, column: column})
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
	levels  []cell
}

// absorb adds another vocabulary's columns and levels.
func (v *vocabulary) absorb(other *vocabulary) (to translation, err error) {
	v.hasMissing = v.hasMissing || other.hasMissing
	to = translation{make([]int32, len(other.columns)), make([]cell, len(other.levels))}
	for i := range other.columns {
		if to.columns[i], err = v.columnNamed([]byte(other.columns[i].name)); err != nil {
			return to, err
		}
	}
	for i, l := range other.levels {
		if to.levels[i], err = v.textCell(to.columns[l.column], []byte(l.text)); err != nil {
			return to, err
		}
	}
	return to, nil
}
