package design

import (
	"iter"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/regretd/regretd/compute/internal/twofold"
)

const (
	// maxDenominator limits the fineness of a lattice. The sufficient statistic
	// takes at least that many values a round, so a finer one saves nothing.
	maxDenominator = 1 << 20
	// maxLatticeDimension is past any lattice whose points can be visited.
	maxLatticeDimension = 32
	// exactly is the error of a small fraction held as a twofold.
	exactly = 1e-28
	// coincidence limits denominator² × doubt, which is about the chance that
	// an arbitrary number passes for a fraction.
	coincidence = 1e-5
	// maxNoise limits Group.Noise. Beyond it the doubt is that of values which
	// differ only in their last trusted digits, and those are meant to differ.
	maxNoise = 1e-9
)

// commonFractions writes the entries over one small denominator, within slack if
// it can and else within their doubts. It returns nil if there is none.
func commonFractions(entries iter.Seq2[int, coordinate], count int, slack float64) (numerators []int64, denominator int64, snapped bool) {
	denominator = commonDenominator(entries, slack, false)
	if snapped = denominator == 0; snapped {
		if denominator = commonDenominator(entries, slack, true); denominator == 0 {
			return nil, 0, false
		}
	}
	numerators = make([]int64, count)
	for i, x := range entries {
		numerators[i] = int64(math.Round(x.High * float64(denominator)))
	}
	return numerators, denominator, snapped
}

// commonDenominator returns 0 if there is no small one.
func commonDenominator(entries iter.Seq2[int, coordinate], slack float64, doubting bool) int64 {
	fits := func(x coordinate, denominator float64) bool {
		scaled := x.Times(twofold.Of(denominator))
		nearest := math.Round(scaled.High)
		miss := math.Abs(scaled.Minus(twofold.Of(nearest)).High) / denominator
		if nearest == 0 {
			return x.High == 0
		}
		return miss <= max(slack, exactly) || doubting && miss <= x.doubt && miss*denominator*denominator <= coincidence
	}
	common := 1.0
	for _, x := range entries {
		// The denominators of the continued fraction of x × common, in turn.
		previous, factor, rest := 0.0, 1.0, math.Abs(x.High)*common
		for !fits(x, common*factor) {
			rest = 1 / (rest - math.Floor(rest))
			previous, factor = factor, math.Floor(rest)*factor+previous
			if !(common*factor <= maxDenominator) {
				return 0
			}
		}
		common *= factor
	}
	return int64(common)
}

// smallLattice returns whole coordinates for the rows numerators/denominator,
// which include the unit vectors.
func smallLattice(numerators []int64, denominator int64, counts []int64) [][]int64 {
	dimension := len(numerators) / len(counts)
	axes := wholeAxes(numerators, denominator, dimension)
	shorten(axes)
	columns := make([][]float64, dimension)
	for k, axis := range axes {
		columns[k] = make([]float64, len(counts))
		for i := range counts {
			columns[k][i] = float64(dot(numerators[i*dimension:], axis) / denominator)
		}
	}
	narrow(columns, counts)
	lattice, entries := make([][]int64, len(counts)), make([]int64, len(numerators))
	for i := range lattice {
		lattice[i] = entries[i*dimension : (i+1)*dimension : (i+1)*dimension]
	}
	for k, column := range columns {
		sign := math.Copysign(1, floats.Sum(column))
		for i, x := range column {
			lattice[i][k] = int64(sign * x)
		}
	}
	return lattice
}

func dot(row []int64, axis []float64) (sum int64) {
	for k, x := range axis {
		sum += row[k] * int64(x)
	}
	return sum
}

// wholeAxes returns a triangular basis of the whole vectors whose product with
// every row is a multiple of denominator. Entries stay below 2^41, which
// float64 holds exactly.
func wholeAxes(numerators []int64, denominator int64, dimension int) [][]float64 {
	axes := make([][]float64, dimension)
	for k := range axes {
		axes[k] = make([]float64, dimension)
		axes[k][k] = 1
	}
	modulus, carry := float64(denominator), make([]float64, dimension)
	for row := range slices.Chunk(numerators, dimension) {
		// Of the axes so far, carry has the least product with the row: carried.
		clear(carry)
		carried := denominator
		for k, axis := range axes {
			product := (dot(row, axis)%denominator + denominator) % denominator
			if product == 0 {
				continue
			}
			divisor, ofCarry, ofAxis := bezout(carried, product)
			for j := range k + 1 {
				axis[j], carry[j] = float64(carried/divisor)*axis[j]-float64(product/divisor)*carry[j],
					math.Mod(float64(ofCarry)*carry[j]+float64(ofAxis)*axis[j], modulus)
				if j < k {
					axis[j] = math.Mod(axis[j], modulus)
				}
			}
			carried = divisor
		}
	}
	return axes
}

// bezout returns the greatest common divisor of a and b as ofA × a + ofB × b.
func bezout(a, b int64) (divisor, ofA, ofB int64) {
	if b == 0 {
		return a, 1, 0
	}
	divisor, ofB, ofA = bezout(b, a%b)
	return divisor, ofA, ofB - a/b*ofA
}

// shorten reduces a basis (Lenstra, Lenstra and Lovász 1982). Rounding can make
// it stop early, but every step keeps the lattice.
func shorten(axes [][]float64) {
	orthogonal := make([][]float64, len(axes))
	for k, steps := 0, 0; k < len(axes) && steps < 200*len(axes)*len(axes); steps++ {
		share := func(j int) float64 {
			return floats.Dot(axes[k], orthogonal[j]) / floats.Dot(orthogonal[j], orthogonal[j])
		}
		for j := k - 1; j >= 0; j-- {
			if multiple := math.Round(share(j)); math.Abs(multiple) <= maxDenominator {
				floats.AddScaled(axes[k], -multiple, axes[j])
			}
		}
		orthogonal[k] = append(orthogonal[k][:0], axes[k]...)
		last := 0.0
		for j := range k {
			last = share(j)
			floats.AddScaled(orthogonal[k], -last, orthogonal[j])
		}
		if k > 0 && floats.Dot(orthogonal[k], orthogonal[k]) < (0.9-last*last)*floats.Dot(orthogonal[k-1], orthogonal[k-1]) {
			axes[k], axes[k-1] = axes[k-1], axes[k]
			k--
		} else {
			k++
		}
	}
}

// narrow adds multiples of the columns to each other while that shrinks the
// range of the sufficient statistic, Σ count × |entry|, along one of them.
func narrow(columns [][]float64, counts []int64) {
	const maxSweeps = 20
	width := func(column, other []float64, multiple float64) (sum float64) {
		for i, count := range counts {
			sum += float64(count) * math.Abs(column[i]+multiple*other[i])
		}
		return sum
	}
	for sweep, changed := 0, true; changed && sweep < maxSweeps; sweep++ {
		changed = false
		for k, column := range columns {
			best := width(column, column, 0)
			for j, other := range columns {
				for _, multiple := range [...]float64{1, -1} {
					for ; j != k && math.Abs(multiple) <= maxDenominator; multiple *= 2 {
						trial := width(column, other, multiple)
						if trial >= best {
							break
						}
						floats.AddScaled(column, multiple, other)
						best, changed = trial, true
					}
				}
			}
		}
	}
}
