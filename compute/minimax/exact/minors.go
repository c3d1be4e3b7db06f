package exact

import (
	"math"
	"math/big"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/combin"

	"github.com/regretd/regretd/compute/design"
	"github.com/regretd/regretd/compute/internal/linalg"
)

const (
	// maxScale is the largest ratio of scales at which float64 still sees the
	// smaller. A direction of relative scale δ shows a Newton decrement of about
	// δ², which must stand clear of rounding.
	maxScale = 1e6
	// maxChainedScale limits a power of that ratio, since with more classes the
	// scales of different pairs of them can multiply. A stalled fit still shows
	// a decrement of about its inverse, which must be far above fitTolerance.
	maxChainedScale = 1e9
	// smallScale is a bound on the ratio that is not worth improving.
	smallScale = 1e3
	// maxMinorWork limits the operations spent on looking at every minor.
	maxMinorWork = 2e7
)

// findScale returns the rows' ratio of scales, or +Inf if it may be too large
// for float64. Only otherwise does a small Newton decrement mean that the
// supremum is near: with the rows 1 and 1e-20, the fit stalls once the first is
// saturated, while the second has yet to move.
func (p *problem) findScale() float64 {
	scale := p.minorRatio()
	if a := p.group.Penalty; a > 0 {
		// A row that is small beside the penalty cannot move, so its scale does not count.
		if longest := mat.Norm(p.group.Rows, math.Inf(1)) / math.Sqrt(a); longest <= maxScale {
			return min(scale, longest)
		}
	}
	return scale
}

// minorRatio returns the ratio of the rows' largest minor to the least that is
// not 0, or +Inf if it may be past the limits above.
func (p *problem) minorRatio() float64 {
	m := &p.model
	cells, dimension := len(m.Counts), m.Dimension
	limit := min(maxScale, math.Pow(maxChainedScale, 1/float64(min(m.Classes-1, dimension))))
	bound := p.latticeMinorBound()
	if bound <= min(limit, smallScale) {
		return bound
	}
	checked := func(scale float64) float64 {
		if scale > limit {
			return math.Inf(1)
		}
		return scale
	}
	if combin.GeneralizedBinomial(float64(cells), float64(dimension))*math.Pow(float64(dimension), 3) > maxMinorWork {
		return checked(bound)
	}

	least, most := math.Inf(1), math.Inf(-1)
	chosen, square := make([]int, dimension), linalg.NewElimination(dimension, 4*float64(dimension)*p.group.Noise)
	for subsets := combin.NewCombinationGenerator(cells, dimension); subsets.Next(); {
		square.Reset()
		for _, cell := range subsets.Combination(chosen) {
			square.Add(m.Row(cell))
		}
		// On a lattice, a minor that is less than 1 is 0.
		if square.Rank == dimension && (p.group.Lattice == nil || square.LogDet > -math.Ln2) {
			least, most = min(least, square.LogDet), max(most, square.LogDet)
		} else if !(square.Noise*bound < 0.5) && !p.dependent(chosen) {
			return math.Inf(1)
		}
	}
	return checked(math.Exp(most - least))
}

// latticeMinorBound applies Hadamard's inequality to the lattice's rows and to
// its columns. It is +Inf with no lattice.
func (p *problem) latticeMinorBound() float64 {
	if p.group.Lattice == nil {
		return math.Inf(1)
	}
	m := &p.model
	rows, columns := make([]float64, len(m.Counts)), make([]float64, m.Dimension)
	for cell := range rows {
		rows[cell] = floats.Norm(m.Row(cell), 2)
		for k, x := range m.Row(cell) {
			columns[k] = max(columns[k], math.Abs(x)*math.Sqrt(float64(m.Dimension)))
		}
	}
	slices.Sort(rows)
	return min(floats.Prod(rows[len(rows)-m.Dimension:]), floats.Prod(columns))
}

// dependent reports whether rows that are dependent but for rounding count as
// dependent: they do if they came rounded, and otherwise only if they truly are.
func (p *problem) dependent(cells []int) bool {
	if p.group.Noise > epsilon {
		return true
	}
	whole, err := p.whole()
	if err != nil {
		return false
	}
	rows := make([][]*big.Int, len(cells))
	for i, cell := range cells {
		rows[i] = whole[cell]
	}
	return design.Singular(rows)
}
