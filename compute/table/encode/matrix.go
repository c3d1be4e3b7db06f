package encode

import (
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/online"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/compute/table/formula"
)

// A Matrix is a table encoded as rows of numbers, with equal rows merged: R's
// model matrix, but with a column for every level that occurs.
type Matrix struct {
	// Values has a row for each distinct row with rounds, in order of appearance.
	Values *mat.Dense
	// Counts holds the rounds of each row, all positive.
	Counts  []int64
	Classes int
	// Masses holds the rounds of each row by class, soft labels in shares. It is
	// nil unless the table was read with NeedLabels.
	Masses *mat.Dense
	// Unlabelled holds the rows to forecast, in order, if the table was read with KeepUnlabelled.
	Unlabelled [][]float64
	// RowOf gives the row that each of the table's went to, or −1 if it has a
	// count of 0 or is one of the Unlabelled.
	RowOf []int32
	// Terms holds the terms and those that they bring.
	Terms []formula.Term
	// Features describes the columns: the intercept, then each term's in turn
	// with its levels sorted.
	Features []Feature
	// Notes names rows to forecast that have a combination of levels which no
	// labelled row has. The interaction is 0 on them.
	Notes []string

	widest category
}

// Rows returns the rows of Values, sharing its memory.
func (m *Matrix) Rows() [][]float64 {
	rows := make([][]float64, len(m.Counts))
	for i := range rows {
		rows[i] = m.Values.RawRowView(i)
	}
	return rows
}

// Explain adds to a *compute.LimitError that a later step finds the column with
// the most levels, which is the usual cause. It returns any other error as it is.
func (m *Matrix) Explain(err error) error { return m.widest.blame(err) }

// NewMatrix encodes a table with some of its terms, which are as for [NewFrame].
func NewMatrix(t *table.Table, terms []string) (*Matrix, error) {
	f, err := NewFrame(t, terms)
	if err != nil {
		return nil, err
	}
	m := &Matrix{Counts: f.Counts, Classes: t.Classes().Count, RowOf: f.RowOf, Terms: f.Terms, widest: f.widest()}
	if err := m.describe(f); err != nil {
		return nil, err
	}
	width := len(m.Features)
	if err := f.afford(width, len(f.columns)+len(f.Masses)); err != nil {
		return nil, err
	}
	values := make([]float64, len(f.sources)*width)
	if err := fillRows(values, f, width); err != nil {
		return nil, err
	}
	m.Values = mat.NewDense(f.Rows, width, values[:f.Rows*width])
	m.Unlabelled = slices.Collect(slices.Chunk(values[f.Rows*width:], width))
	if f.Masses != nil {
		m.Masses = mat.NewDense(f.Rows, m.Classes, nil)
		for class, masses := range f.Masses {
			m.Masses.SetCol(class, masses)
		}
	}
	return m, nil
}

// describe fills in Features and Notes, and refuses too many features before they are built.
func (m *Matrix) describe(f *Frame) error {
	if f.Intercept {
		m.Features = []Feature{{Name: InterceptName, Kind: online.Intercept, Term: -1}}
	}
	limit := min(table.MaxWidth, table.MaxCells/len(f.sources))
	for i, term := range f.Terms {
		if len(m.Features)+f.Width(term) > limit {
			return m.Explain(compute.Limitf("the rows expand to more than %d features, which is the limit for %d distinct rows: "+
				"use fewer terms, or leave out columns with many values", limit, len(f.sources)))
		}
		for _, feature := range f.describe(term) {
			feature.Term = i
			m.Features = append(m.Features, feature)
		}
		if row := slices.Index(f.groupingOf(term).groups, -1); row >= 0 {
			m.Notes = append(m.Notes, fmt.Sprintf("%s is the first row to forecast with a combination of %s that no labelled row has; "+
				"that interaction adds nothing to such a row", f.table.Place(f.Source(row)), term))
		}
	}
	if len(m.Features) == 0 {
		return compute.Inputf("there are no features: add a term or the intercept")
	}
	return nil
}

// fillRows writes every term's features into rows of the given width, a few rows
// at a time so that they stay in cache.
func fillRows(values []float64, f *Frame, width int) error {
	terms := f.Terms
	if f.Intercept {
		terms = slices.Concat([]formula.Term{nil}, terms) // the empty product is 1
	}
	groupings := make([]*grouping, len(terms))
	for i, term := range terms {
		groupings[i] = f.groupingOf(term)
	}
	var buffer [256]float64
	for start := 0; start < len(f.sources); start += len(buffer) {
		products, first := buffer[:min(len(buffer), len(f.sources)-start)], start*width
		for i, g := range groupings {
			if err := f.multiply(products, terms[i], start); err != nil {
				return err
			}
			for row, product := range products {
				if g.groups == nil {
					values[first+row*width] = product
				} else if group := g.groups[start+row]; group >= 0 {
					values[first+row*width+int(group)] = product
				}
			}
			first += len(g.combinations)
		}
	}
	return nil
}
