package design

import (
	"context"
	"math/big"
)

// A source is what a group's rows were computed from.
type source struct {
	// rows are the group's features, of which only the kept columns matter.
	rows [][]float64
	kept []int
	// basis holds the row that is each unit vector.
	basis []int
	// doubts holds that of each entry of Rows, or is nil if all are exact.
	doubts []float64
}

// Whole returns the rows exactly, in whole coordinates of any size. Rows is a
// linear map of them, but for rounding, and a dependence that holds within Noise
// is exact in them. Without a Lattice it may look at every square block of rows,
// and refuses a large group or dependences that it cannot reconcile.
func (g *Group) Whole(ctx context.Context) ([][]*big.Int, error) { return g.whole(ctx, true) }

// WholeAsGiven is Whole at the cost of cells × dimension² operations on fractions. A
// dependence that holds only within Noise, and is no zero of Rows, is left so.
func (g *Group) WholeAsGiven(ctx context.Context) ([][]*big.Int, error) { return g.whole(ctx, false) }

func (g *Group) whole(ctx context.Context, snapped bool) ([][]*big.Int, error) {
	whole := make([][]*big.Int, g.Cells())
	if g.Lattice != nil {
		for i, row := range g.Lattice {
			for _, x := range row {
				whole[i] = append(whole[i], big.NewInt(x))
			}
		}
		return whole, nil
	}
	columns, err := g.fractions(ctx)
	if err != nil {
		return nil, err
	}
	rows := make([][]fraction, g.Cells())
	for i := range rows {
		rows[i] = make([]fraction, len(columns))
		for k, column := range columns {
			if g.Rows.At(i, k) != 0 {
				rows[i][k] = column[i]
			}
		}
	}
	if snapped {
		if err := g.snapDependences(ctx, rows); err != nil {
			return nil, err
		}
	}
	for k := range columns {
		common := big.NewInt(1)
		for _, row := range rows {
			if row[k].isZero() {
				row[k] = fraction{new(big.Rat)}
			}
			denominator := row[k].value.Denom()
			common.Mul(common, new(big.Int).Quo(denominator, new(big.Int).GCD(nil, nil, common, denominator)))
		}
		for i, row := range rows {
			x := new(big.Int).Quo(common, row[k].value.Denom())
			whole[i] = append(whole[i], x.Mul(x, row[k].value.Num()))
		}
	}
	return whole, nil
}

// fractions returns the columns of Rows without rounding. A group that Reduce
// did not make has nothing but Rows to go by.
func (g *Group) fractions(ctx context.Context) ([][]fraction, error) {
	from := g.source
	if from.rows == nil {
		for i := range g.Cells() {
			from.rows = append(from.rows, g.Rows.RawRowView(i))
		}
		for k := range g.Dimension() {
			from.kept = append(from.kept, k)
		}
	}
	e := exactElimination(ctx, from.rows, limitsOfReduce(0))
	e.pivots = make([]int, len(from.basis))
	for _, index := range from.kept {
		if !anyUses(from.rows, index) {
			continue
		}
		column := make([]fraction, g.Cells()+1)
		if err := e.charge(len(column)); err != nil {
			return nil, err
		}
		e.load(column, index)
		e.vectors = append(e.vectors, column)
	}
	for k, row := range from.basis {
		for other := k + 1; other < len(e.vectors); other++ {
			if e.vectors[k][row].isZero() || size(e.vectors[other][row]) > size(e.vectors[k][row]) {
				e.vectors[k], e.vectors[other] = e.vectors[other], e.vectors[k]
			}
		}
		if err := e.charge(e.setPivot(k, row)); err != nil {
			return nil, err
		}
	}
	return e.vectors[:g.Dimension()], nil
}
