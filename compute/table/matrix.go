package table

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/online"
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

// Matrix encodes a table that is not Online with some of the terms it was read
// with. Nil means all of them, and an empty list the intercept alone.
func (t *Table) Matrix(terms []string) (*Matrix, error) {
	m := &Matrix{Classes: t.classes.Count}
	var err error
	switch {
	case t.plan.Online:
		return nil, compute.Inputf("a table that was read for a forecaster has no matrix")
	case t.Named():
		err = t.fillNamed(m, terms)
	case terms != nil:
		err = errUnnamed()
	default:
		err = t.fillArrays(m)
	}
	if err == nil && t.plan.NeedLabels {
		err = t.fillMasses(m)
	}
	if err != nil {
		return nil, err
	}
	return m, nil
}

func (t *Table) newValues(m *Matrix, rows, columns int) (*mat.Dense, error) {
	switch {
	case rows == 0:
		return nil, compute.Inputf("every count is 0: give at least one round")
	case columns == 0:
		return nil, compute.Inputf("there are no features: add a term or the intercept")
	case rows*columns > MaxCells:
		return nil, compute.Limitf("%d distinct rows by %d columns is more than the limit of %d cells: use fewer terms or classes",
			rows, columns, MaxCells)
	}
	// Each row also has its count, its place in the merge and its slice of Rows.
	words := rows * (columns + 8)
	if m.Values != nil {
		words += len(m.Values.RawMatrix().Data)
	}
	if err := t.plan.afford(t.Bytes() + 8*int64(words)); err != nil {
		return nil, err
	}
	return mat.NewDense(rows, columns, nil), nil
}

func (t *Table) fillArrays(m *Matrix) (err error) {
	width := int(t.rows[0].width)
	if width > MaxWidth {
		return compute.Limitf("the rows have %d numbers and the limit is %d", width, MaxWidth)
	}
	distinct, err := t.merge(m, func(r row, _ []cell) []cell { return t.cellsOf(r) })
	if err != nil {
		return err
	}
	if m.Values, err = t.newValues(m, len(distinct), width); err != nil {
		return err
	}
	for i, source := range distinct {
		values := m.Values.RawRowView(i)
		for j, c := range t.cellsOf(t.rows[source]) {
			values[j] = c.number()
		}
	}
	for j := range width {
		m.Features = append(m.Features, Feature{Name: arrayName(j)})
	}
	return nil
}

// merge fills in Counts and RowOf, and returns the first row of each set that
// has the same cells in view, which may put them in the buffer it is given.
func (t *Table) merge(m *Matrix, view func(r row, buffer []cell) []cell) (distinct []int, _ error) {
	m.RowOf = make([]int32, len(t.rows))
	slots := make([]int32, 2<<bits.Len(uint(min(len(t.rows), MaxDistinctRows-1))))
	mask := uint64(len(slots) - 1)
	var hashes []uint64
	var cells, other []cell
	for i, r := range t.rows {
		if t.Count(i) == 0 {
			m.RowOf[i] = -1
			continue
		}
		cells = view(r, cells)
		hash := uint64(0)
		for _, c := range cells {
			hash = mix(hash, uint64(c))
		}
		slot := mix(0, hash)
		for ; slots[slot&mask] != 0; slot++ {
			if candidate := slots[slot&mask] - 1; hashes[candidate] == hash {
				if other = view(t.rows[distinct[candidate]], other); slices.Equal(cells, other) {
					break
				}
			}
		}
		if slots[slot&mask] == 0 {
			if len(distinct) == MaxDistinctRows {
				return nil, compute.Limitf("there are more than %d distinct rows: round the numbers, or use fewer terms or rows", MaxDistinctRows)
			}
			distinct, hashes, m.Counts = append(doubled(distinct), i), append(doubled(hashes), hash), append(doubled(m.Counts), 0)
			slots[slot&mask] = int32(len(distinct))
		}
		m.RowOf[i] = slots[slot&mask] - 1
		m.Counts[m.RowOf[i]] += t.Count(i)
	}
	return distinct, nil
}

func (t *Table) fillNamed(m *Matrix, texts []string) error {
	terms, err := t.matrixTerms(texts)
	if err != nil {
		return err
	}
	encoding := t.plan.Encoding
	if encoding.Missing != MissingCategory {
		encoding.Missing = ""
	}
	e := newEncoder(encoding, terms)
	if err := e.CheckWork(t, len(t.rows)); err != nil {
		return err
	}
	e.bind(t.vocabulary)
	distinct, err := t.merge(m, func(r row, cells []cell) []cell { return e.spread(cells, t, r) })
	if err != nil {
		return err
	}

	// One pass finds the features, so that too many are refused before they are built.
	e.Limit(min(MaxWidth, MaxCells/max(len(distinct), 1)), fmt.Sprintf("that is the limit for %d distinct rows, so %s", len(distinct), e.remedy))
	var features []online.Feature
	kinds := make([]online.Kind, MaxWidth)
	for _, source := range distinct {
		known := len(e.Keys)
		if features, _, err = e.Encode(features[:0], t, source, true); err != nil {
			return err
		}
		for _, feature := range features[len(features)-(len(e.Keys)-known):] {
			kinds[feature.Index] = feature.Kind
		}
	}
	if m.Values, err = t.newValues(m, len(distinct), len(e.Keys)); err != nil {
		return err
	}
	columnOf := t.describe(m, e, terms, kinds)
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

func (t *Table) matrixTerms(texts []string) ([]term, error) {
	if texts == nil {
		texts = t.plan.Terms
	}
	if texts != nil {
		return t.resolveTerms(texts)
	}
	terms := []term{}
	for _, column := range t.featureColumns() {
		terms = append(terms, term{t.columns[column].key})
	}
	if len(terms) > MaxWidth {
		return nil, compute.Limitf("there are %d columns and the limit is %d: choose some with terms", len(terms), MaxWidth)
	}
	return terms, nil
}

// describe fills in Features, and returns the column of each of e's features.
func (t *Table) describe(m *Matrix, e *Encoder, terms []term, kinds []online.Kind) []int {
	// A feature's rank is its term's, followed by its levels'. A number comes
	// first and a missing value last.
	termRanks, levelRanks := map[string]int{}, map[string]int{}
	for i, keys := range terms {
		termRanks[strings.Join(keys, keySeparator)] = i
	}
	firstLevels := map[string]bool{}
	for _, encoded := range e.Columns {
		column, _ := t.findColumn(encoded.Key)
		prefix, rank := encoded.Key+keySeparator, 0
		for _, level := range t.columns[column].levels {
			key := prefix + t.levels[level].text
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
		for factor := range slices.Chunk(strings.Split(key, keySeparator), 2) {
			level := strings.Join(factor, keySeparator)
			keys = append(keys, factor[0])
			ranks[i] = append(ranks[i], levelRanks[level])
			features[i].Reference = features[i].Reference || firstLevels[level]
		}
		ranks[i] = slices.Insert(ranks[i], 0, termRanks[strings.Join(keys, keySeparator)])
	}
	slices.SortFunc(order, func(a, b int) int { return slices.Compare(ranks[a], ranks[b]) })
	columnOf := make([]int, len(order))
	for column, index := range order {
		columnOf[index], m.Features = column, append(m.Features, features[index])
	}
	return columnOf
}

func (t *Table) fillMasses(m *Matrix) (err error) {
	if m.Masses, err = t.newValues(m, len(m.Counts), m.Classes); err != nil {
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
