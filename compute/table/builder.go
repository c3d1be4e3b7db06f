package table

import (
	"fmt"
	"math"
	"strings"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/table/internal/message"
	"github.com/regretd/regretd/compute/table/internal/numeral"
)

// Source is what a table is read from. It decides how a row is named in errors,
// and how far values are trusted to be what they seem.
type Source uint8

// FromLines is NDJSON. FromCSV covers whatever people type into a spreadsheet.
const (
	FromValues Source = iota
	FromJSON
	FromLines
	FromCSV
)

// A Builder makes a Table. Every reader uses one, as [New] does.
//
// Features go in through its RowWriter or through ReadChunks. Labels, ids and the
// like go in by the Add methods, each called for every row in order or for none.
type Builder struct {
	RowWriter
	table  Table
	labels labelList
	// In a table of tallies, successes holds those of each row, and others its trials
	// or failures.
	successes, others []float64
	// joined says that the rows came from ReadChunks, and counted that the columns'
	// counts are up to date.
	joined, counted bool
}

// NewBuilder returns a Builder with no rows, or an error if the options are invalid.
func NewBuilder(source Source, options Options) (*Builder, error) {
	p, err := newPlan(source, options)
	if err != nil {
		return nil, err
	}
	b := &Builder{RowWriter: RowWriter{v: newVocabulary(p), last: noColumn}, table: Table{source: source, classes: p.Classes, cells: make([][]Cell, 1)}}
	if b.labels.plan = p; p.Continues || p.Classes.Names != nil {
		b.labels.matcher, err = newClassMatcher(p.Classes, p)
	}
	return b, err
}

// Expect asks Options.Afford for the memory to read so many bytes of text. A cell
// of two bytes takes eight, and its row twenty more, up to the limits on both.
func (b *Builder) Expect(bytes int) error {
	const perByte, most = 8, 304 << 20
	return b.v.plan.afford(min(perByte*int64(bytes), most))
}

// Len returns the number of rows so far.
func (b *Builder) Len() int { return len(b.current().rows) }

// Place names row i for a message.
func (b *Builder) Place(i int) string { return b.current().Place(i) }

// IsMissing reports whether a trimmed text stands for a missing value.
func (b *Builder) IsMissing(text string) bool { return b.v.plan.missing[text] }

// UsesEveryColumn reports whether all columns without another role are features.
func (b *Builder) UsesEveryColumn() bool { return b.v.plan.everyColumn }

// Note adds to the table's Notes.
func (b *Builder) Note(format string, args ...any) {
	b.table.notes = append(b.table.notes, fmt.Sprintf(format, args...))
}

// AddLabel gives the next row its label.
func (b *Builder) AddLabel(label Label) error {
	if b.labels.codes == nil {
		b.labels.codes = make([]int32, 0, b.Len())
	}
	return b.labels.add(label)
}

// AddID gives the next row its id, which may be the zero ID.
func (b *Builder) AddID(id ID) error {
	if len(id.Text) > MaxIDBytes {
		return compute.Limitf("the id %s is longer than the limit of %d bytes", message.Quote(id.Text), MaxIDBytes)
	}
	if strings.IndexByte(id.Text, 0) >= 0 {
		return compute.Inputf("the id %s holds a NUL character: remove it", message.Quote(id.Text))
	}
	b.table.ids = append(withRoom(b.table.ids), id)
	return nil
}

// AddNumber gives the next row its count, its successes, trials or failures, or
// the next probability of its forecast. NaN is a missing value.
func (b *Builder) AddNumber(role Role, value float64) error {
	t, isCount := &b.table, numeral.IsWhole(value) && value >= 0 && value < 1<<63
	switch tally := role != RoleCount && role != RoleForecast; {
	case math.IsNaN(value) && !tally:
		return compute.Inputf("the %s is missing: fill it in or remove the row", role)
	case role == RoleForecast:
		t.forecasts = append(withRoom(t.forecasts), value)
	case role == RoleCount && b.v.plan.Online:
		if value <= 0 || value > MaxRounds {
			return b.errValue("%g is not a row's weight: give a number above 0 and below 2^53", value)
		}
		t.counts = append(withRoom(t.counts), value)
	case !isCount && !math.IsNaN(value):
		return b.errValue("%g is not a count: give a whole frequency from 0 up, below 2^63", value)
	case role == RoleCount:
		t.counts = append(withRoom(t.counts), value)
	case role == RoleSuccesses:
		b.successes = append(withRoom(b.successes), value)
	default:
		b.others = append(withRoom(b.others), value)
	}
	return nil
}

// errValue reports a number out of range. JSON has a schema, which that breaks.
func (b *Builder) errValue(format string, args ...any) error {
	if source := b.table.source; source == FromJSON || source == FromLines {
		return compute.Syntaxf(format, args...)
	}
	return compute.Inputf(format, args...)
}

// AddVerbatim gives the next row the JSON that its features came as, which
// [Table.AppendRow] then copies. It is empty for a row with unused columns.
func (b *Builder) AddVerbatim(features []byte) {
	t := &b.table
	if len(t.writtenEnds) == 0 {
		t.writtenEnds = append(t.writtenEnds, 0)
	}
	t.written = append(t.written, features...)
	t.writtenEnds = append(t.writtenEnds, int32(len(t.written)))
}

// current returns the table, brought up to date with the builder's own RowWriter.
func (b *Builder) current() *Table {
	t := &b.table
	if !b.joined {
		t.vocabulary, t.rows, t.cells[0], t.layouts = b.v, b.rows, b.cells, b.layouts
	}
	return t
}

// Batch returns the first rows of a table that Continues, without comparing them
// with each other. The Table is valid until Reset.
func (b *Builder) Batch(rows int) *Table {
	t := b.current()
	t.rows, t.labels, t.soft = t.rows[:rows], b.labels.codes, b.labels.soft
	return t
}

// keptBytes is the most vocabulary that Reset keeps.
const keptBytes = 4 << 20

// Reset empties the builder for another Batch. It keeps its memory, and unless
// they have grown many, the numbers of its columns and levels.
func (b *Builder) Reset() {
	v, t := b.v, &b.table
	if v.bytes > keptBytes || v.stamp > math.MaxInt32 {
		v = newVocabulary(v.plan)
		b.v = v
	}
	v.texts, v.textBytes, v.stamp = v.texts[:0], 0, v.stamp+1
	b.rows, b.cells, b.layouts = b.rows[:0], b.cells[:0], b.layouts[:0]
	b.start, b.layoutStart, b.last, b.previous = 0, 0, noColumn, row{}
	b.labels.codes, b.labels.soft = b.labels.codes[:0], b.labels.soft[:0]
	t.ids, t.counts, t.written, t.writtenEnds = t.ids[:0], t.counts[:0], t.written[:0], t.writtenEnds[:0]
}

// Finish checks the table as a whole, infers its classes and refuses or drops
// the rows with missing values. The Builder must not be used again.
func (b *Builder) Finish() (*Table, error) {
	t := b.current()
	if err := t.checkShape(); err != nil {
		return nil, err
	}
	b.count()
	for _, step := range []func() error{b.checkStrayRows, t.checkNames, t.checkKinds, b.finishLabels,
		t.checkCounts, t.checkForecasts, t.inspectColumns, t.handleMissing} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return t, t.splitTallies()
}
