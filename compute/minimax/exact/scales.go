package exact

import (
	"math"
	"math/big"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/combin"
)

const (
	// maxScale is the ratio of two minors up to which float64 sees the smaller.
	// A direction of relative scale δ shows a Newton decrement of about δ², which
	// must stand clear of the fitter's ridge.
	maxScale = 1e6
	// maxChainedScale limits that ratio's power, for with more classes the
	// scales of different pairs of them can multiply. A stalled fit still shows
	// a decrement of about its inverse, which must be far above fitTolerance.
	maxChainedScale = 1e9
	// smallScale is a bound on that ratio that is not worth improving.
	smallScale = 1e3
	// maxRoundedMinor is the size up to which a whole minor comes out within a half.
	maxRoundedMinor = 1e13
	// maxMinorWork limits the operations spent on looking at every minor.
	maxMinorWork = 5e7
)

// findScale returns the ratio of the largest minor of the rows to the least
// that is not 0, or +Inf if it may be too large. Only otherwise does a small Newton decrement mean that the
// supremum is near: with the rows 1 and 1e-20, the fit stalls once the first
// is saturated, while the second has yet to move.
func (p *problem) findScale() float64 {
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

	least, most := math.Inf(1), 0.0
	chosen, square := make([]int, dimension), make([]float64, dimension*dimension)
	for subsets := combin.NewCombinationGenerator(cells, dimension); subsets.Next(); {
		for i, cell := range subsets.Combination(chosen) {
			copy(square[i*dimension:], m.Row(cell))
		}
		minor, cancelled := absoluteMinor(square, dimension, 4*float64(dimension)*p.group.Noise)
		if bound < maxRoundedMinor {
			minor, cancelled = math.Round(minor), false
		}
		if minor > 0 {
			least, most = min(least, minor), max(most, minor)
		} else if cancelled && !p.dependent(chosen) {
			return math.Inf(1)
		}
	}
	return checked(most / least)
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

// absoluteMinor returns |det square|, which it overwrites. A difference that
// cancels to a share noise of its terms is taken for 0, and reported.
func absoluteMinor(square []float64, size int, noise float64) (minor float64, cancelled bool) {
	minor = 1
	for k := range size {
		pivot := k
		for i := k + 1; i < size; i++ {
			if math.Abs(square[i*size+k]) > math.Abs(square[pivot*size+k]) {
				pivot = i
			}
		}
		for j := k; j < size; j++ {
			square[k*size+j], square[pivot*size+j] = square[pivot*size+j], square[k*size+j]
		}
		if square[k*size+k] == 0 {
			return 0, cancelled
		}
		minor = max(minor*math.Abs(square[k*size+k]), math.SmallestNonzeroFloat64)
		for i := k + 1; i < size; i++ {
			factor := square[i*size+k] / square[k*size+k]
			for j := k + 1; j < size; j++ {
				before := square[i*size+j]
				square[i*size+j] -= factor * square[k*size+j]
				if math.Abs(square[i*size+j]) < noise*math.Abs(before) {
					square[i*size+j], cancelled = 0, true
				}
			}
		}
	}
	return minor, cancelled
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
		rows[i] = slices.Clone(whole[cell])
	}
	// Bareiss's elimination, in which every division is exact.
	previous := big.NewInt(1)
	for k := range rows {
		pivot := slices.IndexFunc(rows[k:], func(row []*big.Int) bool { return row[k].Sign() != 0 })
		if pivot < 0 {
			return true
		}
		rows[k], rows[k+pivot] = rows[k+pivot], rows[k]
		for _, row := range rows[k+1:] {
			for j := k + 1; j < len(row); j++ {
				x := new(big.Int).Mul(row[j], rows[k][k])
				row[j] = x.Sub(x, new(big.Int).Mul(row[k], rows[k][j])).Quo(x, previous)
			}
		}
		previous = rows[k][k]
	}
	return false
}
