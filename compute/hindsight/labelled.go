package hindsight

import (
	"math"
	"slices"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/table/encode"
)

// Labelled is a table of rows and what was observed on them.
type Labelled struct {
	Dimension, Classes int
	// Rows holds Dimension finite numbers for each row. Rows may repeat, and
	// columns may depend on one another.
	Rows []float64
	// Masses holds Classes numbers for each row: how many of its rounds went to
	// each class. Soft labels give fractions.
	Masses []float64
}

// FromMatrix returns the labelled rows of a matrix, in its memory, and the feature that
// is in each column. It moves the reference levels behind the other features, in the
// matrix's Values and Unlabelled, so that they are the ones found to be aliased.
func FromMatrix(m *encode.Matrix) (table Labelled, featureOf []int, err error) {
	table = Labelled{len(m.Features), m.Classes, m.Values.RawMatrix().Data, m.Masses.RawMatrix().Data}
	if err := CheckSize(table.Len(), table.Dimension, table.Classes); err != nil {
		return Labelled{}, nil, m.Explain(err)
	}
	for _, reference := range []bool{false, true} {
		for j, feature := range m.Features {
			if feature.Reference == reference {
				featureOf = append(featureOf, j)
			}
		}
	}
	if !slices.IsSorted(featureOf) {
		before := make([]float64, table.Dimension)
		for _, row := range append(m.Rows(), m.Unlabelled...) {
			copy(before, row)
			for column, j := range featureOf {
				row[column] = before[j]
			}
		}
	}
	return table, featureOf, nil
}

// Len returns the number of rows.
func (l Labelled) Len() int { return len(l.Masses) / l.Classes }

// Row returns the features of row i.
func (l Labelled) Row(i int) []float64 { return l.Rows[i*l.Dimension:][:l.Dimension] }

// MassesOf returns the masses of row i.
func (l Labelled) MassesOf(i int) []float64 { return l.Masses[i*l.Classes:][:l.Classes] }

// BaseRateLoss returns the least loss of a forecast that ignores the features, and
// how many of the classes occur.
func (l Labelled) BaseRateLoss() (loss float64, classes int) {
	totals := make([]float64, l.Classes)
	for cell, mass := range l.Masses {
		totals[cell%l.Classes] += mass
	}
	totals = slices.DeleteFunc(totals, func(total float64) bool { return total == 0 })
	rounds := vec.Sum(totals)
	for _, total := range totals {
		loss -= total * math.Log(total/rounds)
	}
	return loss, len(totals)
}

// observedRows lists the rows that have any mass.
func (l Labelled) observedRows() []int {
	rows := make([]int, 0, l.Len())
	for i := range l.Len() {
		if slices.Max(l.MassesOf(i)) > 0 {
			rows = append(rows, i)
		}
	}
	return rows
}

func (l Labelled) checkShape() error {
	if l.Classes < 2 || l.Dimension < 0 || len(l.Masses)%l.Classes != 0 || len(l.Rows) != l.Len()*l.Dimension {
		return compute.Inputf("%d features and %d masses do not make rows of %d columns and %d classes",
			len(l.Rows), len(l.Masses), l.Dimension, l.Classes)
	}
	return CheckSize(l.Len(), l.Dimension, l.Classes)
}

func (l Labelled) checkValues() error {
	if !allFinite(l.Rows) || !allFinite(l.Masses) || slices.ContainsFunc(l.Masses, func(mass float64) bool { return mass < 0 }) {
		return compute.Inputf("features must be finite, and masses finite and not negative")
	}
	return nil
}

func allFinite(values []float64) bool {
	notFinite := func(x float64) bool { return x-x != 0 }
	// A finite sum is a quick proof.
	return !notFinite(vec.Sum(values)) || !slices.ContainsFunc(values, notFinite)
}
