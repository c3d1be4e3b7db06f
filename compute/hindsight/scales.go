package hindsight

import (
	"context"
	"math"
	"math/big"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/softmax"
)

// Where a column holds values of very different sizes, a direction can be lost in
// the rounding of the large ones and still decide the loss of the small. Such a
// fit checks each direction that it gives up, and is refused if one matters.
//
// Past tyingSpread even that check can be deceived. The fit is then in doubt if a tie
// between rows rests on such a column, or if it ends with no proof of a minimum. A
// small table in doubt is confirmed in multiple precision, and a large one is refused.

const (
	// wideSpread is the ratio within a column from which directions are checked.
	wideSpread = 1e7
	// plainMove is the share of its terms above which a change in a logit is no tie.
	plainMove = 1e-6
	// hiddenFall is the fall in the loss that the rounding of a slope may hide.
	hiddenFall = 1e-9
	// tyingSpread is the ratio from which two rows can agree to 13 digits only because
	// they share an outlier. confirmWork bounds rows × parameters² for a check of that.
	tyingSpread, confirmWork = 1e11, 20_000
)

func errWide() error {
	return compute.Limitf("the best fit depends on values in one column that are more than %g times apart, which floating point cannot resolve here: "+
		"correct any outliers, round tiny values to 0, or take logarithms", wideSpread)
}

// checkNull refuses a wide fit if a direction that it takes for null moves two
// remaining cells of a row apart, however small the row. It puts the fit in doubt
// if an extreme column could hide that.
func (d *descent) checkNull(direction weightChange) {
	if !d.wide || d.err != nil {
		return
	}
	weights := slices.Clone(direction.weights)
	for k, doubt := range direction.doubts {
		if math.Abs(weights[k]) <= doubt {
			weights[k] = 0
		}
	}
	if vec.Sum(d.measure(func(b *rowBlock) float64 { return b.moved(weights) })) > 0 && d.err == nil {
		d.err = errWide()
	}
	for _, j := range d.extreme {
		d.doubtful = d.doubtful || vec.Sum(d.measure(func(b *rowBlock) float64 { return b.tiedThrough(j, direction) })) > 0
	}
}

// tiedThrough counts the remaining cells that column j's part of a null direction
// moves against an observed one of their row, so that other columns must undo it.
func (b *rowBlock) tiedThrough(j int, direction weightChange) (count float64) {
	weights, doubts := make([]float64, b.classes), make([]float64, b.classes)
	for class := 1; class < b.classes; class++ {
		weights[class], doubts[class] = direction.weights[(class-1)*len(b.columns)+j], direction.doubts[(class-1)*len(b.columns)+j]
	}
	for i, x := range b.columns[j] {
		anchor := b.anchor(i) / b.size
		for class, weight := range weights {
			if x != 0 && b.stage[class*b.size+i] <= 0 && math.Abs(weight-weights[anchor]) > doubts[class]+doubts[anchor] {
				count++
			}
		}
	}
	return count
}

// moved counts the remaining cells that a direction plainly moves against an
// observed one of their row.
func (b *rowBlock) moved(direction []float64) (count float64) {
	if b.penalty > 0 {
		return 0
	}
	b.project(b.drift, direction)
	for i := range b.size {
		terms := func(cell int) (sum float64) {
			for j := 0; cell >= b.size && j < len(b.columns); j++ {
				sum += math.Abs(b.columns[j][i] * direction[(cell/b.size-1)*len(b.columns)+j])
			}
			return sum
		}
		anchor := b.anchor(i)
		for cell := i; cell < len(b.drift); cell += b.size {
			if move := math.Abs(b.drift[cell] - b.drift[anchor]); b.stage[cell] <= 0 && move > 0 && move > plainMove*(terms(cell)+terms(anchor)) {
				count++
			}
		}
	}
	return count
}

// checkLastStep refuses a wide fit whose last step had to leave out a direction
// along which the loss may still fall.
func (d *descent) checkLastStep() {
	d.each(func(_ int, b *rowBlock) { b.evaluate(d.floor) })
	basis, _ := d.curvature(d.null.parameters)
	gross, sensitivity := d.grossGradient(), basis.Sensitivity()
	for j, length := range basis.Lengths {
		switch {
		case d.err != nil || slices.Contains(d.null.parameters, j):
		case length == 0:
			d.checkNull(d.nullDirection(basis, sensitivity, j))
		case d.roundingHidesStep(basis.Vectors.Row(j), length, gross):
			d.err = errWide()
		}
	}
}

// roundingHidesStep reports whether the rounding of the slope along a vector could hide a
// fall in the loss, or a step too long to prove that the minimum is near.
func (d *descent) roundingHidesStep(vector []float64, length float64, gross []float64) bool {
	doubt := relativeRounding * vec.AbsDot(vector, gross) / length
	if doubt*doubt > hiddenFall {
		return true
	}
	step := make([]float64, len(vector))
	vec.Scale(step, doubt/length, vector)
	return floats.Norm(step, 1) > driftingMove/2 && d.setDrift(step) > driftingMove
}

// confirm refuses a loss that is in doubt, unless a fit in multiple precision agrees.
// That needs a small table with hard labels.
func (c *Coordinates) confirm(ctx context.Context, loss float64) error {
	table, size := c.source, c.Parameters()
	if table.Len()*size*size > confirmWork || slices.ContainsFunc(table.Masses, func(mass float64) bool { return mass != float64(int64(mass)) }) {
		return errWide()
	}
	if want, err := preciseLoss(ctx, table, c.Aliased); err != nil || math.Abs(loss-want) <= 1e-7*max(1, want) {
		return err
	}
	return errWide()
}

// confirmFromZero refuses a penalised loss if a descent from zero finds a lower one.
// The minimum is unique, but rounding can stop a descent short on one path to it.
func (c *Coordinates) confirmFromZero(ctx context.Context, exec compute.Executor, loss float64, parameters int) error {
	d, err := c.descend(ctx, exec, make([]float64, parameters))
	if err == nil && d.loss() < loss-1e-7*max(1, loss) {
		return errWide()
	}
	// One that fails says nothing against the first.
	return ctx.Err()
}

// preciseLoss returns the best loss of a table with whole masses, in multiple precision.
func preciseLoss(ctx context.Context, table Labelled, aliased []bool) (float64, error) {
	rows, counts := make([][]*big.Int, table.Len()), make([]int64, table.Len())
	for j, r := range table.ranges(table.observedRows()) {
		_, exponent := math.Frexp(r.least)
		for i := 0; i < len(rows) && !aliased[j]; i++ {
			x := big.NewFloat(table.Row(i)[j])
			whole, _ := x.SetMantExp(x, 53-exponent).Int(nil)
			rows[i] = append(rows[i], whole)
		}
	}
	dimension := len(rows[0])
	statistic := make([]big.Int, dimension*(table.Classes-1))
	for cell, mass := range table.Masses {
		i, class := cell/table.Classes, cell%table.Classes
		counts[i] += int64(mass)
		for j := 0; class > 0 && j < dimension; j++ {
			sum := &statistic[(class-1)*dimension+j]
			sum.Add(sum, new(big.Int).Mul(rows[i][j], big.NewInt(int64(mass))))
		}
	}
	value, err := softmax.NewPreciseFitter(rows, counts, table.Classes).Supremum(ctx, statistic)
	return -value, err
}
