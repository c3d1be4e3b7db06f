package encode

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/online"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/compute/table/internal/swar"
	"github.com/regretd/regretd/compute/table/terms"
)

// A Matrix is a table encoded as numbers, with equal rows merged. It has the
// features that an [Encoder] would give: a column for every level that occurs.
type Matrix struct {
	// Values has a row for each distinct row with rounds, in order of appearance.
	Values *mat.Dense
	// Counts holds the rounds of each row, all positive.
	Counts  []int64
	Classes int
	// Masses holds the rounds of each row by class, soft labels in shares. It is
	// nil unless the table was read with NeedLabels.
	Masses *mat.Dense
	// RowOf gives the row that each of the table's went to, or −1 for a count of 0.
	RowOf []int32
	// Features describes the columns: the intercept, then each term's in turn
	// with its levels sorted.
	Features []Feature
}

// A Feature is a column of a Matrix.
type Feature struct {
	// Name is as in [Encoder.FeatureName].
	Name string
	Kind online.Kind
	// Reference marks a feature that holds a category's first sorted level.
	// Taking these last, and dropping each column that those before it span,
	// gives weights against the first levels.
	Reference bool
}

// Rows returns the rows of Values, sharing its memory.
func (m *Matrix) Rows() [][]float64 {
	rows := make([][]float64, len(m.Counts))
	for i := range rows {
		rows[i] = m.Values.RawRowView(i)
	}
	return rows
}

// NewMatrix encodes a table that is not Online with some of the terms it was read
// with. Nil means all of them, and an empty list the intercept alone.
func NewMatrix(t *table.Table, terms []string) (*Matrix, error) {
	m := &Matrix{Classes: t.Classes().Count}
	var err error
	switch {
	case t.Options().Online:
		return nil, compute.Inputf("a table that was read for a forecaster has no matrix")
	case t.Named():
		err = fillNamed(t, m, terms)
	case terms != nil:
		err = table.ErrUnnamed
	default:
		err = fillArrays(t, m)
	}
	if err == nil && t.Options().NeedLabels {
		err = fillMasses(t, m)
	}
	if err != nil {
		return nil, err
	}
	return m, nil
}

func newValues(t *table.Table, m *Matrix, rows, columns int) (*mat.Dense, error) {
	switch {
	case rows == 0:
		return nil, compute.Inputf("every count is 0: give at least one round")
	case columns == 0:
		return nil, compute.Inputf("there are no features: add a term or the intercept")
	case rows*columns > table.MaxCells:
		return nil, compute.Limitf("%d distinct rows by %d columns is more than the limit of %d cells: use fewer terms or classes",
			rows, columns, table.MaxCells)
	}
	// Each row also has its count, its place in the merge and its slice of Rows.
	words := rows * (columns + 8)
	if m.Values != nil {
		words += len(m.Values.RawMatrix().Data)
	}
	if err := t.Afford(8 * int64(words)); err != nil {
		return nil, err
	}
	return mat.NewDense(rows, columns, nil), nil
}

func fillArrays(t *table.Table, m *Matrix) (err error) {
	width := len(t.Row(0).Cells)
	if width > table.MaxWidth {
		return compute.Limitf("the rows have %d numbers and the limit is %d", width, table.MaxWidth)
	}
	distinct, err := merge(t, m, func(r table.Row, _ []table.Cell) []table.Cell { return r.Cells })
	if err != nil {
		return err
	}
	if m.Values, err = newValues(t, m, len(distinct), width); err != nil {
		return err
	}
	for i, source := range distinct {
		values := m.Values.RawRowView(i)
		for j, c := range t.Row(source).Cells {
			values[j] = c.Number()
		}
	}
	for j := range width {
		m.Features = append(m.Features, Feature{Name: arrayName(j)})
	}
	return nil
}

// merge fills in Counts and RowOf, and returns the first row of each set that
// has the same cells in view, which may put them in the buffer it is given.
func merge(t *table.Table, m *Matrix, view func(r table.Row, buffer []table.Cell) []table.Cell) (distinct []int, _ error) {
	m.RowOf = make([]int32, t.Len())
	slots := make([]int32, 2<<bits.Len(uint(min(t.Len(), MaxDistinctRows-1))))
	mask := uint64(len(slots) - 1)
	var hashes []uint64
	var cells, other []table.Cell
	for i := range t.Len() {
		if t.Count(i) == 0 {
			m.RowOf[i] = -1
			continue
		}
		cells = view(t.Row(i), cells)
		hash := uint64(0)
		for _, c := range cells {
			hash = swar.Mix(hash, uint64(c))
		}
		slot := swar.Mix(0, hash)
		for ; slots[slot&mask] != 0; slot++ {
			if candidate := slots[slot&mask] - 1; hashes[candidate] == hash {
				if other = view(t.Row(distinct[candidate]), other); slices.Equal(cells, other) {
					break
				}
			}
		}
		if slots[slot&mask] == 0 {
			if len(distinct) == MaxDistinctRows {
				return nil, compute.Limitf("there are more than %d distinct rows: round the numbers, or use fewer terms or rows", MaxDistinctRows)
			}
			distinct, hashes, m.Counts = append(distinct, i), append(hashes, hash), append(m.Counts, 0)
			slots[slot&mask] = int32(len(distinct))
		}
		m.RowOf[i] = slots[slot&mask] - 1
		m.Counts[m.RowOf[i]] += t.Count(i)
	}
	return distinct, nil
}

func fillNamed(t *table.Table, m *Matrix, texts []string) error {
	model, err := matrixTerms(t, texts)
	if err != nil {
		return err
	}
	encoding := t.Options().Encoding
	if encoding.Missing != table.MissingCategory {
		encoding.Missing = ""
	}
	e := newEncoder(encoding, model)
	if err := e.CheckWork(t, t.Len()); err != nil {
		return err
	}
	e.bind(t)
	distinct, err := merge(t, m, func(r table.Row, cells []table.Cell) []table.Cell { return e.spread(cells, t, r) })
	if err != nil {
		return err
	}

	// One pass finds the features, so that too many are refused before they are built.
	e.Limit(min(table.MaxWidth, table.MaxCells/max(len(distinct), 1)), fmt.Sprintf("that is the limit for %d distinct rows, so %s", len(distinct), e.remedy))
	var features []online.Feature
	kinds := make([]online.Kind, table.MaxWidth)
	for _, source := range distinct {
		known := len(e.Keys)
		if features, _, err = e.Encode(features[:0], t, source, true); err != nil {
			return err
		}
		for _, feature := range features[len(features)-(len(e.Keys)-known):] {
			kinds[feature.Index] = feature.Kind
		}
	}
	if m.Values, err = newValues(t, m, len(distinct), len(e.Keys)); err != nil {
		return err
	}
	columnOf := describe(t, m, e, model, kinds)
	for i, source := range distinct {
		if features, _, err = e.Encode(features[:0], t, source, false); err != nil {
			return err
		}
		values := m.Values.RawRowView(i)
		for _, feature := range features {
			values[columnOf[feature.Index]] = feature.Value
		}
	}
	return nil
}

func matrixTerms(t *table.Table, texts []string) ([]terms.Term, error) {
	if texts == nil {
		texts = t.Options().Terms
	}
	if texts != nil {
		return t.ResolveTerms(texts)
	}
	model := []terms.Term{}
	for _, column := range t.FeatureColumns() {
		model = append(model, terms.Term{t.ColumnKey(column)})
	}
	if len(model) > table.MaxWidth {
		return nil, compute.Limitf("there are %d columns and the limit is %d: choose some with terms", len(model), table.MaxWidth)
	}
	return model, nil
}

// describe fills in Features, and returns the column of each of e's features.
func describe(t *table.Table, m *Matrix, e *Encoder, model []terms.Term, kinds []online.Kind) []int {
	// A feature's rank is its term's, followed by its levels'. A number comes
	// first and a missing value last.
	termRanks, levelRanks := map[string]int{}, map[string]int{}
	for i, keys := range model {
		termRanks[strings.Join(keys, terms.KeySeparator)] = i
	}
	firstLevels := map[string]bool{}
	for _, encoded := range e.Columns {
		column, _ := t.FindColumn(encoded.Key)
		prefix, rank := encoded.Key+terms.KeySeparator, 0
		for _, level := range t.Levels(column) {
			key := prefix + t.LevelText(level)
			if _, occurs := e.featureByKey[key]; occurs {
				levelRanks[key], firstLevels[key] = rank, rank == 0
				rank++
			}
		}
		levelRanks[prefix+missingText] = rank + 1
	}
	ranks, order := make([][]int, len(e.Keys)), make([]int, len(e.Keys))
	features := make([]Feature, len(e.Keys))
	for i, key := range e.Keys {
		order[i], features[i] = i, Feature{Name: e.FeatureName(int32(i)), Kind: kinds[i]}
		if key == "" {
			continue
		}
		var keys []string
		for factor := range slices.Chunk(strings.Split(key, terms.KeySeparator), 2) {
			level := strings.Join(factor, terms.KeySeparator)
			keys = append(keys, factor[0])
			ranks[i] = append(ranks[i], levelRanks[level])
			features[i].Reference = features[i].Reference || firstLevels[level]
		}
		ranks[i] = slices.Insert(ranks[i], 0, termRanks[strings.Join(keys, terms.KeySeparator)])
	}
	slices.SortFunc(order, func(a, b int) int { return slices.Compare(ranks[a], ranks[b]) })
	columnOf := make([]int, len(order))
	for column, index := range order {
		columnOf[index], m.Features = column, append(m.Features, features[index])
	}
	return columnOf
}

func fillMasses(t *table.Table, m *Matrix) (err error) {
	if m.Masses, err = newValues(t, m, len(m.Counts), m.Classes); err != nil {
		return err
	}
	for i, merged := range m.RowOf {
		if merged < 0 {
			continue
		}
		masses, label, count := m.Masses.RawRowView(int(merged)), t.Label(i), float64(t.Count(i))
		for class, mass := range label.Soft {
			masses[class] += count * mass
		}
		if label.Soft == nil {
			masses[label.Class] += count
		}
	}
	return nil
}
