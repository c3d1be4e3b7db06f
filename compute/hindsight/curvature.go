package hindsight

import (
	"math"
	"slices"

	"github.com/regretd/regretd/compute/internal/linalg"
	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/softmax"
)

const (
	// leastPivot is the least share of a parameter's curvature, in square
	// roots, that must be its own for the Hessian itself to be factored.
	leastPivot = 1e-5
	// partNumbers bounds the memory spent on partial sums.
	partNumbers = 1 << 21
	// partWork is the number of multiplications worth a chunk of their own.
	partWork = 1 << 22
)

// curvature returns a basis for the Hessian that the blocks' roots describe, with
// the pinned parameters left out. It reports whether that matrix is well
// conditioned. If it is not, the basis comes from the Hessian's square root,
// which takes a few times as long and keeps twice the digits.
func (d *descent) curvature(pinned []int) (basis linalg.Basis, wellConditioned bool) {
	basis = d.hessianBasis(pinned)
	if len(dependentParameters(basis)) == len(pinned) {
		return basis, true
	}
	factor := d.hessianRoot()
	clearColumns(factor, pinned)
	return factor.Basis(d.tolerance, d.nested), false
}

// hessianBasis factors the Hessian itself.
func (d *descent) hessianBasis(pinned []int) linalg.Basis {
	hessian, size := d.hessian(), len(d.weights)
	for i := range size {
		for _, j := range pinned {
			hessian[softmax.Packed(max(i, j), min(i, j))] = 0
		}
	}
	var cholesky linalg.Cholesky
	cholesky.Factor(hessian, size)
	return cholesky.QR().Basis(max(leastPivot, d.tolerance), d.nested)
}

func clearColumns(factor linalg.QR, columns []int) {
	for i := range factor.Rows {
		for _, column := range columns {
			factor.Row(i)[column] = 0
		}
	}
}

func dependentParameters(basis linalg.Basis) (parameters []int) {
	for parameter, length := range basis.Lengths {
		if length == 0 {
			parameters = append(parameters, parameter)
		}
	}
	return parameters
}

// pairSums holds a square matrix for each part of the rows and each pair of
// classes l < k.
type pairSums struct {
	numbers                 []float64
	parts, pairs, dimension int
}

func (s pairSums) of(part, k, l int) linalg.QR {
	square := s.dimension * s.dimension
	start := (part*s.pairs + k*(k-1)/2 + l) * square
	return linalg.QR{Matrix: vec.Dense(s.numbers[start:start+square], s.dimension, s.dimension)}
}

// sumPairs calls add with each block and each pair of classes that has weight on
// its rows. Add may overwrite weights and scratch, which has the shape of columns.
func (d *descent) sumPairs(add func(sum linalg.QR, b *rowBlock, weights []float64, scratch vec.Matrix)) pairSums {
	s := pairSums{pairs: d.classes * (d.classes - 1) / 2, dimension: d.dimension}
	numbers, size := s.pairs*d.dimension*d.dimension, 0
	for i := range d.blocks {
		size = max(size, d.blocks[i].size)
	}
	s.parts = max(1, min(len(d.blocks), partNumbers/numbers, len(d.blocks)*size*numbers/(d.classes-1)/partWork))
	s.numbers = make([]float64, s.parts*numbers)
	d.run(s.parts*(d.classes-1), func(chunk int) {
		part, k := chunk%s.parts, d.classes-1-chunk/s.parts
		scratch := make([]float64, (d.dimension+1)*size)
		for index := len(d.blocks) * part / s.parts; index < len(d.blocks)*(part+1)/s.parts && d.ctx.Err() == nil; index++ {
			b := &d.blocks[index]
			weights := scratch[:b.size]
			for l := range k {
				if vec.Mul(weights, b.roots[k*b.size:], b.roots[l*b.size:]); vec.Sum(weights) > 0 {
					add(s.of(part, k, l), b, weights, vec.Dense(scratch[size:], d.dimension, b.size))
				}
			}
		}
	})
	return s
}

func (b *rowBlock) weigh(dst vec.Matrix, weights []float64) {
	for j := range dst.Rows {
		vec.Mul(dst.Row(j), b.columns[j], weights)
	}
}

// hessian returns the packed Hessian.
func (d *descent) hessian() []float64 {
	sums := d.sumPairs(func(sum linalg.QR, b *rowBlock, weights []float64, weighted vec.Matrix) {
		b.weigh(weighted, weights)
		vec.AddGram(sum.Data, slices.Collect(slices.Chunk(weighted.Data[:d.dimension*b.size], b.size)), b.columns)
	})
	size := softmax.Triangle(d.dimension)
	pairs := make([]float64, sums.pairs*size)
	for k := 1; k < d.classes; k++ {
		for l := range k {
			pair := pairs[softmax.Packed(k-1, l)*size:][:size]
			for part := range sums.parts {
				vec.Add(pair, pair, sums.of(part, k, l).Data)
			}
		}
	}
	return softmax.AssembleFisher(nil, pairs, d.dimension, d.classes, 1)
}

// hessianRoot returns the factor of the Hessian without forming it.
func (d *descent) hessianRoot() linalg.QR {
	n := d.dimension
	sums := d.sumPairs(func(sum linalg.QR, b *rowBlock, weights []float64, weighted vec.Matrix) {
		vec.Sqrt(weights, weights)
		b.weigh(weighted, weights)
		sum.Absorb(weighted)
	})
	d.run(d.classes-1, func(chunk int) {
		for l := range chunk + 1 {
			for part := 1; part < sums.parts; part++ {
				sums.of(0, chunk+1, l).Merge(sums.of(part, chunk+1, l))
			}
		}
	})
	type pairRow struct{ k, l, i int }
	var rows []pairRow
	// Later classes come first: their rows start with zeros, which cost nothing.
	for l := d.classes - 2; l >= 0; l-- {
		for k := l + 1; k < d.classes; k++ {
			for i := range n {
				if row := sums.of(0, k, l).Row(i); vec.Dot(row, row) > 0 {
					rows = append(rows, pairRow{k, l, i})
				}
			}
		}
	}
	factor, err := linalg.QROf(d.ctx, d.exec, len(rows), len(d.weights), func(i int, dst []float64) {
		r := rows[i]
		softmax.Contrast(dst, sums.of(0, r.k, r.l).Row(r.i), r.k, r.l)
	})
	if err != nil {
		d.err = err
		return linalg.NewQR(len(d.weights))
	}
	return factor
}

// gather returns the sum of a vector, of the size of the weights, from each block.
func (d *descent) gather(of func(b *rowBlock, dst []float64)) []float64 {
	size := len(d.weights)
	sums := make([]float64, (len(d.blocks)+1)*size)
	d.each(func(index int, b *rowBlock) { of(b, sums[(index+1)*size:][:size]) })
	for index := range d.blocks {
		vec.Add(sums[:size], sums, sums[(index+1)*size:])
	}
	return sums[:size]
}

// grossGradient returns what the gradient would be if nothing cancelled.
func (d *descent) grossGradient() []float64 {
	return d.gather(func(b *rowBlock, sums []float64) {
		gross := make([]float64, len(b.residuals))
		for i := range b.size {
			top := b.likeliest(b.roots, i)
			for cell := i; cell < len(gross); cell += b.size {
				if cell != top {
					gross[cell] = math.Abs(b.residuals[cell]) + b.masses[cell]
					gross[top] += gross[cell]
				}
			}
		}
		b.products(sums, gross, vec.AbsDot)
	})
}
