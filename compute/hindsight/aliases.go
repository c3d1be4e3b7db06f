package hindsight

import (
	"context"
	"math"
	"slices"

	"github.com/regretd/regretd/compute/design"
	"github.com/regretd/regretd/compute/internal/linalg"
)

// surelyIndependent is the share of a column that, left unexplained by earlier
// ones, cannot be rounding.
const surelyIndependent = 1e-7

// aliasedColumns marks the columns that depend on earlier ones by the rule that
// the minimax regret uses. That rule is exact and slow, so it is first given only
// the columns that take part in a near dependence which is not plain. If it
// confirms every one of those dependences, the other columns cannot matter.
func (l Labelled) aliasedColumns(ctx context.Context, rows []int, basis linalg.Basis, units []float64) ([]bool, error) {
	doubtful, involved := make([]bool, l.Dimension), make([]bool, l.Dimension)
	for j, length := range basis.Lengths {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		doubtful[j] = length <= surelyIndependent*basis.Gross[j]
		if doubtful[j] && !l.plainlyDependent(rows, basis.Vectors.Row(j)[:j+1], units) {
			for k, factor := range basis.Vectors.Row(j)[:j+1] {
				involved[k] = involved[k] || math.Abs(factor)*basis.Norms[k] > relativeRounding*basis.Gross[j]
			}
		}
	}
	if !slices.Contains(involved, true) {
		return doubtful, nil
	}
	aliased, err := l.dependents(ctx, rows, involved, doubtful)
	if err != nil || slices.Equal(aliased, doubtful) {
		return aliased, err
	}
	return l.dependents(ctx, rows, slices.Repeat([]bool{true}, l.Dimension), doubtful)
}

// plainlyDependent reports whether a combination of scaled columns, rounded to
// whole multiples of the table's own, is exactly zero on every row. So it is for
// the levels of a category.
func (l Labelled) plainlyDependent(rows []int, combination, units []float64) bool {
	var terms []columnTerm
	for column, factor := range combination {
		if whole := math.Round(factor * units[column] / units[len(combination)-1]); whole != 0 {
			terms = append(terms, columnTerm{column, whole})
		}
	}
	return !slices.ContainsFunc(rows, func(i int) bool { return sumTerms(terms, l.Row(i)) != 0 })
}

// dependents marks which chosen columns depend on earlier chosen ones. The others
// keep their marks.
func (l Labelled) dependents(ctx context.Context, rows []int, chosen, marks []bool) ([]bool, error) {
	var columns []int
	marks = slices.Clone(marks)
	for j := range chosen {
		if chosen[j] {
			columns, marks[j] = append(columns, j), true
		}
	}
	values, parts := make([]float64, 0, len(rows)*len(columns)), make([][]float64, len(rows))
	for i, row := range rows {
		for _, j := range columns {
			values = append(values, l.Row(row)[j])
		}
		parts[i] = values[i*len(columns):]
	}
	independent, err := design.IndependentColumns(ctx, parts)
	for _, index := range independent {
		marks[columns[index]] = false
	}
	return marks, err
}
