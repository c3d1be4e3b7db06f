package encode

import (
	"bytes"
	"cmp"
	"encoding/gob"
	"fmt"
	"iter"
	"math/bits"
	"slices"
	"sync"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/online"
	"github.com/regretd/regretd/compute/table"
)

// An Encoder turns rows into sparse features, round by round.
//
// What it gives depends only on its Encoding and the rows it has learned. A
// feature is numbered when it is first learned, in the order of its key among
// those new in that row. A column may hold numbers in some rows and words in
// others, and each gives its own features.
//
// Rows must keep the shape of those learned before: named, or a list of one
// length. A value is missing if it is null, or if the row lacks a column that is
// in the terms or that earlier rows had. With the zero Missing it simply gives
// no feature.
//
// Only KindOf may be called concurrently with the other methods.
type Encoder struct {
	encoding table.Encoding
	// precedent is how many rows it takes to fix the shape, or to make a column required.
	precedent int64
	// limit, if it is not 0, refuses features in place of evicting them.
	limit  int
	remedy string

	// mutex guards the columns for KindOf.
	mutex sync.Mutex
	state
	columnByKey map[string]int32
	// required counts the columns that every row must have.
	required int
	model    model

	familiar familiar
	row      scratch

	// undo holds the steps back to the last Mark, and marked the totals there.
	undo     []func()
	marked   totals
	checking bool
}

// state is what an Encoder has learned.
type state struct {
	Totals   totals
	Columns  []knownColumn
	Features dictionary
	// Literal lists the terms that were the names of columns in the first row.
	Literal []string
}

type totals struct {
	Rows int64
	// Width is that of the latest list of numbers, or namedWidth. Agreeing counts
	// the rows in a row that had it.
	Width    int32
	Agreeing int64
}

const namedWidth = -1

// maxUndo bounds the memory with which Check takes a batch back, at about 64 bytes a step.
const maxUndo = 1 << 21

// lastingPrecedent is enough rows that a few odd ones cannot set the rule for the rest.
const lastingPrecedent = 32

// NewEncoder returns an Encoder that has learned nothing.
func NewEncoder(encoding table.Encoding) (*Encoder, error) {
	canonical, err := encoding.Canonical()
	if err != nil {
		return nil, err
	}
	e := &Encoder{encoding: canonical, precedent: 1, columnByKey: map[string]int32{}}
	e.model.open = canonical.Terms == nil
	e.Features.reindex()
	return e, checkTerms(canonical.Terms)
}

// Last suits the Encoder to a stream, where no row may make the rows after it
// invalid. A shape or a column then becomes required only once many rows had it.
func (e *Encoder) Last() { e.precedent = lastingPrecedent }

// Limit refuses a row that takes the features past a number, and says what to do
// about it. Without a limit, the least used of MaxFeatures make way for new ones.
func (e *Encoder) Limit(features int, remedy string) { e.limit, e.remedy = max(features, 1), remedy }

// Encode appends the features of row i to out, in order of index, and if learn
// is set remembers them. It reports a row that MissingDrop keeps from being
// learned. After an error the Encoder is as it was.
func (e *Encoder) Encode(out []online.Feature, t *table.Table, i int, learn bool) (features []online.Feature, dropped bool, err error) {
	r, start := t.Row(i), len(out)
	width := int32(len(r.Cells))
	if r.Shape == table.NamedRow {
		width = namedWidth
	}
	e.row.novel, e.row.claims = e.row.novel[:0], e.row.claims[:0]
	switch {
	case r.Shape == table.LateLabel:
		err = compute.Inputf("features is missing: only a stream takes a label without its row")
	case width != e.Totals.Width && e.Totals.Agreeing >= e.precedent:
		err = compute.Inputf("the row has %s, but the rows learned so far have %s", shapeName(width), shapeName(e.Totals.Width))
	case r.Shape == table.ArrayRow:
		out, dropped, err = e.appendArray(out, r)
	default:
		out, dropped, err = e.appendNamed(out, t, r)
	}
	if learn = learn && !dropped; err == nil && (len(e.row.novel) > 0 || e.Features.crowded()) {
		err = e.number(out, start, learn)
	}
	if err != nil {
		return nil, false, t.Blame(i, err)
	}
	if learn {
		if e.Totals.Rows++; width != e.Totals.Width {
			e.Totals.Width, e.Totals.Agreeing = width, 0
		}
		if e.Totals.Agreeing++; len(e.row.claims) > 0 {
			e.learnColumns(t)
		}
	}
	if !e.checking {
		e.row.sort(out[start:])
	}
	return out, dropped, nil
}

func shapeName(width int32) string {
	if width == namedWidth {
		return "named values"
	}
	return fmt.Sprintf("a list of %d numbers", width)
}

// CheckWork refuses to encode so many rows of a table if filling in their absent
// values and interactions would far outgrow any table.
func (e *Encoder) CheckWork(t *table.Table, rows int) error {
	values := len(e.encoding.Terms)
	if e.encoding.Missing == table.MissingCategory {
		values += max(len(e.Columns), t.ColumnCount())
	}
	if rows*values > 4*table.MaxCells {
		return compute.Limitf("%d rows by %d terms is more than the limit of %d values: use fewer terms or rows", rows, values, 4*table.MaxCells)
	}
	return nil
}

// Check returns the error that encoding some rows in turn would give, and leaves
// the Encoder as it was. rows yields each row and whether to learn it. If there is
// an accept, it may refuse a row's features, which come in any order.
func (e *Encoder) Check(t *table.Table, rows iter.Seq2[int, bool], accept func(features []online.Feature, learn bool) error) error {
	// The lock keeps KindOf from seeing what is about to be taken back.
	e.mutex.Lock()
	defer e.mutex.Unlock()
	e.Mark()
	e.checking = true
	defer func() { e.Rewind(); e.checking = false }()
	var buffer []online.Feature
	for i, learn := range rows {
		features, dropped, err := e.Encode(buffer[:0], t, i, learn)
		if err != nil {
			return err
		}
		if len(e.undo) > maxUndo {
			return t.Blame(i, compute.Limitf("too many new features come in one batch: send fewer rows at a time"))
		}
		if buffer = features; accept != nil {
			if err := accept(features, learn && !dropped); err != nil {
				return t.Blame(i, err)
			}
		}
	}
	return nil
}

// lock guards a change of the columns, and returns the function that ends it.
func (e *Encoder) lock() (unlock func()) {
	if e.checking {
		return func() {}
	}
	e.mutex.Lock()
	return e.mutex.Unlock
}

// Mark sets the point that Rewind returns to. Check moves it.
func (e *Encoder) Mark() { e.undo, e.marked = nil, e.Totals }

// Rewind forgets the rows learned since Mark.
func (e *Encoder) Rewind() {
	defer e.lock()()
	for _, step := range slices.Backward(e.undo) {
		step()
	}
	if len(e.undo) > 0 {
		e.familiar = familiar{}
	}
	e.undo, e.Totals = nil, e.marked
}

// Bytes estimates the memory held.
func (e *Encoder) Bytes() int64 {
	return e.Features.bytes() + 2*entryBytes*int64(len(e.Columns)) + e.familiar.bytes()
}

// Growth estimates from above, for learning a table, the features that the
// Encoder will then have and the bytes that it will add.
func (e *Encoder) Growth(t *table.Table) (features int, bytes int64) {
	added := t.Breadth() + 1
	if !t.Named() && int32(added-1) == e.Totals.Width {
		added = 0
	}
	if len(e.encoding.Text) > 0 {
		added += int(t.Bytes()) / bytesPerWord
	}
	if len(e.encoding.Terms) > 0 {
		added += min(t.Len(), max(t.LevelCount()*t.LevelCount(), 1)) * len(e.encoding.Terms)
	}
	features = min(len(e.Features.Keys)+added, cmp.Or(e.limit, MaxFeatures))
	return features, (entryBytes + typicalKeyBytes) * int64(features-len(e.Features.Keys))
}

// Many distinct words take at least bytesPerWord each, and a key has about typicalKeyBytes.
const bytesPerWord, typicalKeyBytes = 5, 32

// MarshalBinary encodes what has been learned.
func (e *Encoder) MarshalBinary() ([]byte, error) {
	saved := e.state
	if saved.Totals.Rows == 0 {
		saved = state{} // Any columns were declared for a row that was not learned.
	}
	var out bytes.Buffer
	err := gob.NewEncoder(&out).Encode(saved)
	return out.Bytes(), err
}

// UnmarshalBinary restores what was learned into an Encoder with the same Encoding.
func (e *Encoder) UnmarshalBinary(data []byte) (err error) {
	var saved state
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&saved); err != nil {
		return err
	}
	defer e.lock()()
	e.state, e.familiar = saved, familiar{}
	e.Features.reindex()
	e.indexColumns()
	e.Mark()
	if e.Totals.Rows > 0 {
		err = e.compile()
	}
	return err
}

// scratch is the working space for one row.
type scratch struct {
	// novel lists the row's features that have no index yet.
	novel  []novelFeature
	claims []claim
	key    []byte
	words  []string
	// values holds the row's cell for each known column whose entry in seen is serial.
	values []table.Cell
	seen   []uint64
	serial uint64

	byIndex []online.Feature
	present [sortedByPlace / 64]uint64
}

// sortedByPlace is the index up to which a row is sorted without comparisons:
// each feature goes to its own place, and a bit marks it.
const sortedByPlace = 4096

// sort orders a row's features by index.
func (s *scratch) sort(features []online.Feature) {
	// A step down between neighbours makes steps negative.
	var all, steps, last int32
	for i := range features {
		index := features[i].Index
		all, steps, last = all|index, steps|(index-last), index
	}
	if steps >= 0 {
		return
	}
	if all >= sortedByPlace {
		slices.SortFunc(features, func(a, b online.Feature) int { return int(a.Index - b.Index) })
		return
	}
	if len(s.byIndex) <= int(all) {
		s.byIndex = make([]online.Feature, all+1)
	}
	for _, feature := range features {
		s.byIndex[feature.Index] = feature
		s.present[feature.Index>>6] |= 1 << (feature.Index & 63)
	}
	features = features[:0]
	for i, word := range s.present[:all>>6+1] {
		for s.present[i] = 0; word != 0; word &= word - 1 {
			features = append(features, s.byIndex[64*i+bits.TrailingZeros64(word)])
		}
	}
}
