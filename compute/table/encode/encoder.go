package encode

import (
	"bytes"
	"encoding/gob"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/online"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/compute/table/internal/clean"
	"github.com/regretd/regretd/compute/table/terms"
)

// An Encoder turns rows into sparse features, round by round.
//
// What it gives depends only on its Encoding and the rows it has learned. A
// feature is numbered when it is first learned, in the order of its key among
// those new in that row. The first learned value fixes a column's kind, and the
// first learned row fixes whether rows are named or how long they are.
//
// A value is missing if it is null, or if a row lacks a column that is in the
// terms or has been learned. With the zero Missing it simply gives no feature.
//
// Only KindOf may be called concurrently with the other methods.
type Encoder struct {
	missing   table.Missing
	intercept bool
	// closed says that the columns are those of the terms, and never grow.
	closed       bool
	interactions [][]int32
	maxFeatures  int
	remedy       string

	// mutex guards columns and columnByKey for KindOf.
	mutex sync.Mutex
	encoderState
	columnByKey  map[string]int32
	featureByKey map[string]int32
	keyBytes     int64

	binding
	spellings spellings
	mark      mark
	checking  bool
}

// encoderState is what an Encoder has learned.
type encoderState struct {
	// Width is that of a list of numbers, namedWidth, or 0 before any row.
	Width   int32
	Columns []encodedColumn
	// Keys describes each named feature by its columns' keys and values in
	// turn. A number's value is empty, and so is the intercept's key.
	Keys []string
}

const namedWidth = -1

type encodedColumn struct {
	Name, Key string
	Kind      table.Kind
}

// NewEncoder returns an Encoder that has learned nothing.
func NewEncoder(encoding table.Encoding) (*Encoder, error) {
	canonical, err := encoding.Canonical()
	if err != nil {
		return nil, err
	}
	var model []terms.Term
	if canonical.Terms != nil {
		if model, err = terms.Parse(canonical.Terms, func(string) bool { return false }); err != nil {
			return nil, err
		}
	}
	return newEncoder(encoding, model), nil
}

func newEncoder(encoding table.Encoding, model []terms.Term) *Encoder {
	e := &Encoder{
		missing: encoding.Missing, intercept: !encoding.NoIntercept, closed: model != nil,
		maxFeatures: MaxFeatures, remedy: "use fewer terms, or leave out columns with many values",
		columnByKey: map[string]int32{}, featureByKey: map[string]int32{},
	}
	for _, keys := range model {
		if len(keys) == 1 {
			e.addColumn(keys[0], keys[0])
			continue
		}
		columns := make([]int32, len(keys))
		for i, key := range keys {
			columns[i] = e.columnByKey[key]
		}
		e.interactions = append(e.interactions, columns)
	}
	return e
}

// Limit lowers the number of features that may be learned, and says what to do
// about a row that passes it.
func (e *Encoder) Limit(features int, remedy string) {
	e.maxFeatures, e.remedy = min(e.maxFeatures, features), remedy
}

func (e *Encoder) addColumn(name, key string) int32 {
	index := int32(len(e.Columns))
	e.Columns, e.columnByKey[key] = append(e.Columns, encodedColumn{Name: name, Key: key}), index
	return index
}

// KindOf returns the kind that a column has been learned with, if any.
func (e *Encoder) KindOf(column string) table.Kind {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if index, ok := e.columnByKey[clean.Key(column)]; ok {
		return e.Columns[index].Kind
	}
	return ""
}

// Encode appends the features of row i to out, in order of index, and if learn
// is set remembers them. It reports a row that table.MissingDrop keeps from being
// learned. After an error the Encoder is as it was.
func (e *Encoder) Encode(out []online.Feature, t *table.Table, i int, learn bool) (features []online.Feature, dropped bool, err error) {
	r := t.Row(i)
	switch {
	case r.Shape == table.LateLabel:
		err = compute.Inputf("features is missing: only a stream takes a label without its row")
	case r.Shape == table.ArrayRow:
		out, dropped, err = e.encodeArray(out, t, r, learn)
	case e.Width > 0:
		err = compute.Inputf("the row has named values, but the rows learned so far are lists of %d numbers", e.Width)
	default:
		out, dropped, err = e.encodeNamed(out, t, r, learn)
	}
	if err != nil {
		return nil, false, t.Blame(i, err)
	}
	return out, dropped, nil
}

func (e *Encoder) encodeArray(out []online.Feature, t *table.Table, r table.Row, learn bool) (_ []online.Feature, dropped bool, _ error) {
	switch {
	case t.Options().NamesColumns():
		return nil, false, table.ErrUnnamed
	case e.Width == namedWidth:
		return nil, false, compute.Inputf("the row is a list of numbers, but the rows learned so far have named values")
	case e.Width != 0 && e.Width != int32(len(r.Cells)):
		return nil, false, compute.Inputf("the row has %d numbers, but the rows learned so far have %d", int32(len(r.Cells)), e.Width)
	case learn && len(r.Cells) > e.maxFeatures:
		return nil, false, e.errTooMany()
	}
	out = slices.Grow(out, len(r.Cells))
	for j, c := range r.Cells {
		switch {
		case c != table.MissingCell:
			out = append(out, online.Feature{Index: int32(j), Value: c.Number()})
		case e.missing == table.MissingDrop:
			dropped = true
		case e.missing != "":
			return nil, false, table.ErrNull
		}
	}
	if learn && !dropped {
		e.Width = int32(len(r.Cells))
	}
	return out, dropped, nil
}

func (e *Encoder) errTooMany() error {
	return compute.Limitf("the rows expand to more than %d features: %s", e.maxFeatures, e.remedy)
}

// CheckWork refuses to encode so many rows of a table if filling in their absent
// values and interactions would far outgrow any table.
func (e *Encoder) CheckWork(t *table.Table, rows int) error {
	columns := len(e.Columns) + len(e.interactions)
	if !e.closed {
		if e.missing != table.MissingCategory {
			return nil
		}
		columns = max(columns, t.ColumnCount())
	}
	if rows*columns > 4*table.MaxCells {
		return compute.Limitf("%d rows by %d terms is more than the limit of %d values: use fewer terms or rows", rows, columns, 4*table.MaxCells)
	}
	return nil
}

// Check returns the error that encoding some rows in turn would give, and
// leaves the Encoder as it was. Each yields a row and whether to learn it. If
// there is an accept, it may refuse a row's features, which come in any order.
func (e *Encoder) Check(t *table.Table, each func(yield func(i int, learn bool) bool), accept func(features []online.Feature, learn bool) error) error {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	e.Mark()
	e.checking = true
	defer func() { e.checking = false; e.rewind() }()
	var scratch []online.Feature
	for i, learn := range each {
		features, dropped, err := e.Encode(scratch[:0], t, i, learn)
		if err != nil {
			return err
		}
		if scratch = features; accept != nil {
			if err := accept(features, learn && !dropped); err != nil {
				return t.Blame(i, err)
			}
		}
	}
	return nil
}

// A mark is how much an Encoder had learned.
type mark struct {
	width         int32
	columns, keys int
	// fixed lists the columns that have since been given a kind.
	fixed []int32
}

// Mark sets the point that Rewind returns to. Check moves it.
func (e *Encoder) Mark() { e.mark = mark{e.Width, len(e.Columns), len(e.Keys), e.mark.fixed[:0]} }

// Rewind forgets the rows learned since Mark.
func (e *Encoder) Rewind() {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	e.rewind()
}

func (e *Encoder) rewind() {
	m := e.mark
	if e.Width = m.width; len(m.fixed) == 0 && len(e.Columns) == m.columns && len(e.Keys) == m.keys {
		return
	}
	for _, column := range m.fixed {
		e.Columns[column].Kind = ""
	}
	for _, column := range e.Columns[m.columns:] {
		delete(e.columnByKey, column.Key)
	}
	for _, key := range e.Keys[m.keys:] {
		delete(e.featureByKey, key)
		e.keyBytes -= int64(len(key))
	}
	e.spellings.forget(e.Keys, m.keys)
	e.Columns, e.Keys, e.binding = e.Columns[:m.columns], e.Keys[:m.keys], binding{}
	e.Mark()
}

// InterceptName is the name of the feature that is always 1.
const InterceptName = "(intercept)"

// FeatureName names a learned feature, as in "age", "class=crew:age" or, for
// the first of a list of numbers, "x0".
func (e *Encoder) FeatureName(index int32) string {
	if e.Width != namedWidth {
		return arrayName(int(index))
	}
	if e.Keys[index] == "" {
		return InterceptName
	}
	var names []string
	for factor := range slices.Chunk(strings.Split(e.Keys[index], terms.KeySeparator), 2) {
		name := e.Columns[e.columnByKey[factor[0]]].Name
		if factor[1] != "" {
			name += "=" + factor[1]
		}
		names = append(names, name)
	}
	return strings.Join(names, ":")
}

func arrayName(index int) string { return "x" + strconv.Itoa(index) }

// Bytes estimates the memory held.
func (e *Encoder) Bytes() int64 {
	return e.keyBytes + entryBytes*int64(len(e.Keys)+len(e.Columns)+len(e.spellings.first)) + 4*int64(cap(e.levelFeature)) + 16*int64(cap(e.bound))
}

// MarshalBinary encodes what has been learned.
func (e *Encoder) MarshalBinary() ([]byte, error) {
	var out bytes.Buffer
	err := gob.NewEncoder(&out).Encode(e.encoderState)
	return out.Bytes(), err
}

// UnmarshalBinary restores what was learned into an Encoder with the same Encoding.
func (e *Encoder) UnmarshalBinary(data []byte) error {
	var state encoderState
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&state); err != nil {
		return err
	}
	e.mutex.Lock()
	defer e.mutex.Unlock()
	e.encoderState, e.binding, e.spellings, e.keyBytes = state, binding{}, spellings{}, 0
	clear(e.columnByKey)
	clear(e.featureByKey)
	for i, column := range e.Columns {
		e.columnByKey[column.Key] = int32(i)
	}
	for i, key := range e.Keys {
		e.featureByKey[key] = int32(i)
		e.keyBytes += int64(len(key))
	}
	return nil
}

// Last suits the Encoder to a stream.
func (e *Encoder) Last() { e.remedy = "make a stream that ignores the columns with many values" }

// Growth estimates, for learning a table, the features that the Encoder will
// then have and the bytes that it will add.
func (e *Encoder) Growth(t *table.Table) (features int, bytes int64) {
	features = min(len(e.Keys)+t.Breadth()+1, e.maxFeatures)
	return features, entryBytes * int64(features-len(e.Keys))
}
