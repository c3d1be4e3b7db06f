package encode

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
	"strings"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/online"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/compute/table/internal/message"
	"github.com/regretd/regretd/compute/table/terms"
)

// A binding remembers what one vocabulary's columns and levels are to an
// Encoder, so that a familiar cell costs an array look-up. Each entry is 1 + an
// index, 0 if it has not been found yet, or noColumn if it never will be.
type binding struct {
	serial       uint64
	bound        []boundColumn
	levelFeature []int32

	// The rest is scratch space for one row.
	values   []table.Cell
	novel    []novelFeature
	claims   []claim
	key      []byte
	unsorted []online.Feature
}

type boundColumn struct{ column, numberFeature int32 }

// A novelFeature is an entry of a row whose key has no index yet.
type novelFeature struct {
	key   string
	entry int
}

// A claim is a column that a row would add or give a kind.
type claim struct {
	column int32
	kind   table.Kind
}

func (e *Encoder) bind(t *table.Table) {
	if e.serial != t.Serial() {
		e.serial, e.bound, e.levelFeature = t.Serial(), nil, nil
	}
	e.bound = append(e.bound, make([]boundColumn, t.ColumnCount()-len(e.bound))...)
	e.levelFeature = append(e.levelFeature, make([]int32, t.LevelCount()-len(e.levelFeature))...)
}

func (e *Encoder) encodeNamed(out []online.Feature, t *table.Table, r table.Row, learn bool) (_ []online.Feature, dropped bool, err error) {
	if e.serial != t.Serial() || len(e.bound) < t.ColumnCount() || len(e.levelFeature) < t.LevelCount() {
		e.bind(t)
	}
	e.novel, e.claims = e.novel[:0], e.claims[:0]
	start, columns := len(out), r.Columns
	out = slices.Grow(out, len(r.Cells)+1)
	// The intercept's key sorts first, so it is always index 0.
	if e.intercept {
		if out = append(out, online.Feature{Kind: online.Intercept, Value: 1}); len(e.Keys) == 0 {
			e.novel = append(e.novel, novelFeature{"", start})
		}
	}
	// present counts the known columns that have a value.
	present, null := len(r.Cells), false
	for j, cells := 0, r.Cells; ; j++ {
		familiar := e.fillFamiliar(out[len(out):cap(out)], cells[j:], columns[j:])
		if out, j = out[:len(out)+familiar], j+familiar; j == len(cells) {
			break
		}
		c := cells[j]
		if c.IsList() || c.IsText() {
			return nil, false, compute.Inputf("column %s holds a list or text, which a model cannot use", message.Quote(t.ColumnName(columns[j])))
		}
		known := e.knownColumn(t, columns[j]) != noColumn
		if !known || c == table.MissingCell {
			present--
		}
		if known || !e.closed {
			null = null || c == table.MissingCell
			if out, err = e.appendCell(out, t, columns[j], c, learn); err != nil {
				return nil, false, err
			}
		}
	}
	if incomplete := e.missing != "" && (null || present < len(e.Columns)); incomplete || len(e.interactions) > 0 {
		if out, err = e.appendDerived(out, t, r, incomplete); err != nil {
			return nil, false, err
		}
		dropped = incomplete && e.missing == table.MissingDrop
	}
	learn = learn && !dropped
	if len(e.novel)+len(e.claims) > 0 {
		if err := e.number(out, t, learn); err != nil {
			return nil, false, err
		}
	}
	if learn {
		e.Width = namedWidth
	}
	if !e.checking {
		e.sort(out[start:])
	}
	return out, dropped, nil
}

// fillFamiliar fills in the features of cells for as long as the binding knows
// them, and returns how many it did.
func (b *binding) fillFamiliar(out []online.Feature, cells []table.Cell, columns []int32) int {
	out, columns = out[:len(cells)], columns[:len(cells)]
	bound, levelFeature := b.bound, b.levelFeature
	for j, c := range cells {
		var index int32
		switch {
		case c.IsNumber():
			index = bound[columns[j]].numberFeature
			out[j].Kind, out[j].Value = online.Numeric, c.Number()
		case c.IsLevel():
			index = levelFeature[c.Level()]
			out[j].Kind, out[j].Value = online.Indicator, 1
		}
		if index == 0 {
			return j
		}
		out[j].Index = index - 1
	}
	return len(cells)
}

// knownColumn returns the Encoder's column for one of the table's, or noColumn.
func (e *Encoder) knownColumn(t *table.Table, column int32) int32 {
	if e.bound[column].column == 0 {
		e.bindColumn(t, column)
	}
	return max(e.bound[column].column-1, noColumn)
}

func (e *Encoder) bindColumn(t *table.Table, column int32) {
	if index, ok := e.columnByKey[t.ColumnKey(column)]; ok {
		e.bound[column].column = index + 1
	} else if e.closed {
		e.bound[column].column = noColumn
	}
}

// appendCell appends the main effect of a cell that the binding does not know.
func (e *Encoder) appendCell(out []online.Feature, t *table.Table, column int32, c table.Cell, learn bool) ([]online.Feature, error) {
	known, fixed := e.knownColumn(t, column), table.Kind("")
	if known != noColumn {
		fixed = e.Columns[known].Kind
	}
	feature, kind := online.Feature{Kind: online.Indicator, Value: 1}, table.Categorical
	var memory *int32
	switch {
	case c == table.MissingCell:
		if e.missing != table.MissingCategory || known != noColumn {
			return out, nil
		}
		kind = ""
	case c.IsNumber():
		feature, kind, memory = online.Feature{Value: c.Number()}, table.Numeric, &e.bound[column].numberFeature
	default:
		memory = &e.levelFeature[c.Level()]
	}
	switch {
	case fixed == "" && learn:
		e.claims = append(e.claims, claim{column, kind})
	case fixed == table.Numeric && kind != fixed:
		return nil, compute.Inputf("column %s was learned as numbers, but this value is %s: send a number, or null if it is missing",
			message.Quote(t.ColumnName(column)), message.Quote(t.LevelText(c.Level())))
	case fixed == table.Categorical && kind != fixed:
		return nil, compute.Inputf("column %s was learned as categories, but this value is the number %g: send it as a string",
			message.Quote(t.ColumnName(column)), c.Number())
	}
	e.key = appendFactor(e.key[:0], t, t.ColumnKey(column), c)
	out, found := e.appendKeyed(out, feature)
	if found && memory != nil {
		*memory = out[len(out)-1].Index + 1
	}
	if !found && c.IsLevel() && t.Source() == table.FromCSV && t.Options().Continues && t.Options().FoldCase == nil {
		if learned, clash := e.otherSpelling(string(e.key)); clash {
			return nil, compute.Inputf("column %s has %s, but was learned with %s: spell them alike, or use a stream made with fold_case true "+
				"if they are one, or false if they differ", message.Quote(t.ColumnName(column)), message.Quote(t.LevelText(c.Level())), message.Quote(learned))
		}
	}
	return out, nil
}

// appendFactor extends a feature's key with a column and its value.
func appendFactor(key []byte, t *table.Table, column string, c table.Cell) []byte {
	if len(key) > 0 {
		key = append(key, terms.KeySeparator...)
	}
	key = append(append(key, column...), terms.KeySeparator...)
	switch {
	case c == table.MissingCell:
		return append(key, missingText...)
	case c.IsLevel():
		return append(key, t.LevelText(c.Level())...)
	}
	return key
}

// appendKeyed appends the feature whose key is e.key.
func (e *Encoder) appendKeyed(out []online.Feature, feature online.Feature) (_ []online.Feature, found bool) {
	if feature.Index, found = e.featureByKey[string(e.key)]; !found {
		e.novel = append(e.novel, novelFeature{string(e.key), len(out)})
	}
	return append(out, feature), found
}

// appendDerived appends what needs the whole row: the marks of its missing
// values, and its interactions.
func (e *Encoder) appendDerived(out []online.Feature, t *table.Table, r table.Row, incomplete bool) ([]online.Feature, error) {
	if incomplete && e.missing == table.MissingDrop && len(e.interactions) == 0 {
		return out, nil
	}
	if e.missing == table.MissingCategory && len(e.Columns) > table.MaxWidth {
		return nil, compute.Limitf("missing=category marks every absent column, and takes at most %d columns", table.MaxWidth)
	}
	if j := slices.Index(r.Cells, table.MissingCell); j >= 0 && !e.closed && e.missing == table.MissingError {
		return nil, table.ErrMissing(t.ColumnName(r.Columns[j]))
	}
	e.values = e.spread(e.values, t, r)
	for i, c := range e.values {
		switch {
		case c != table.MissingCell:
		case e.missing == table.MissingError:
			return nil, table.ErrMissing(e.Columns[i].Name)
		case e.missing == table.MissingCategory:
			e.key = appendFactor(e.key[:0], t, e.Columns[i].Key, c)
			out, _ = e.appendKeyed(out, online.Feature{Kind: online.Indicator, Value: 1})
		}
	}
	return e.appendInteractions(out, t)
}

// spread puts a row's value for each known column in buffer.
func (e *Encoder) spread(buffer []table.Cell, t *table.Table, r table.Row) []table.Cell {
	values := slices.Grow(buffer[:0], len(e.Columns))[:len(e.Columns)]
	for i := range values {
		values[i] = table.MissingCell
	}
	cells := r.Cells
	for j, column := range r.Columns {
		if known := e.knownColumn(t, column); known != noColumn {
			values[known] = cells[j]
		}
	}
	return values
}

func (e *Encoder) appendInteractions(out []online.Feature, t *table.Table) ([]online.Feature, error) {
interactions:
	for _, columns := range e.interactions {
		feature := online.Feature{Kind: online.Indicator, Value: 1}
		e.key = e.key[:0]
		for _, column := range columns {
			c := e.values[column]
			if c == table.MissingCell && e.missing != table.MissingCategory {
				continue interactions
			}
			if c.IsNumber() {
				feature.Kind, feature.Value = online.Numeric, feature.Value*c.Number()+0
			}
			if math.IsInf(feature.Value, 0) {
				return nil, compute.Inputf("an interaction with column %s overflows: rescale its columns", message.Quote(e.Columns[column].Name))
			}
			e.key = appendFactor(e.key, t, e.Columns[column].Key, c)
		}
		out, _ = e.appendKeyed(out, feature)
	}
	return out, nil
}

// number gives indices to a row's novel features, for good if learn is set.
func (e *Encoder) number(out []online.Feature, t *table.Table, learn bool) error {
	slices.SortFunc(e.novel, func(a, b novelFeature) int { return strings.Compare(a.key, b.key) })
	keyBytes := e.keyBytes
	for i, novel := range e.novel {
		out[novel.entry].Index = int32(len(e.Keys) + i)
		keyBytes += int64(len(novel.key))
	}
	switch {
	case !learn:
		return nil
	case len(e.Keys)+len(e.novel) > e.maxFeatures:
		return e.errTooMany()
	case keyBytes > MaxKeyBytes:
		return compute.Limitf("the features' names take more than %d MiB: leave out columns with many long values", MaxKeyBytes>>20)
	}
	for _, novel := range e.novel {
		e.featureByKey[novel.key], e.Keys = int32(len(e.Keys)), append(e.Keys, novel.key)
	}
	if e.keyBytes = keyBytes; !e.checking {
		e.mutex.Lock()
		defer e.mutex.Unlock()
	}
	for _, claim := range e.claims {
		name, known := t.ColumnName(claim.column), e.knownColumn(t, claim.column)
		if known == noColumn {
			known = e.addColumn(name, t.ColumnKey(claim.column))
		}
		e.Columns[known].Name, e.Columns[known].Kind = name, claim.kind
		e.mark.fixed = append(e.mark.fixed, known)
	}
	return nil
}

// sort orders a row by index. Where indices are small, each feature goes to its
// own place and a bit marks it, which takes no comparisons.
func (e *Encoder) sort(features []online.Feature) {
	const places = 512
	// A step down between neighbours makes steps negative.
	var all, steps, last int32
	for i := range features {
		index := features[i].Index
		all, steps, last = all|index, steps|(index-last), index
	}
	if steps >= 0 {
		return
	}
	if all >= places {
		slices.SortFunc(features, func(a, b online.Feature) int { return cmp.Compare(a.Index, b.Index) })
		return
	}
	if len(e.unsorted) <= int(all) {
		e.unsorted = make([]online.Feature, all+1)
	}
	var marks [places / 64]uint64
	for _, feature := range features {
		e.unsorted[feature.Index] = feature
		marks[feature.Index>>6] |= 1 << (feature.Index & 63)
	}
	features = features[:0]
	for i, word := range marks[:all>>6+1] {
		for ; word != 0; word &= word - 1 {
			features = append(features, e.unsorted[64*i+bits.TrailingZeros64(word)])
		}
	}
}
