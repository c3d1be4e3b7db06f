package hindsight

import (
	"math"
	"slices"

	"github.com/regretd/regretd/compute/internal/linalg"
	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/softmax"
)

const (
	// wellConditioned is the least share of a parameter's curvature, in square
	// roots, that must be its own for the Hessian itself to be factored.
	wellConditioned = 1e-5
	// partNumbers bounds the memory spent on partial sums.
	partNumbers = 1 << 21
	// partWork is the number of multiplications worth a chunk of their own.
	partWork = 1 << 22
)

// curvature returns a basis for the Hessian that the blocks' roots describe, with
// the pinned parameters left out. It reports whether that matrix is well
// conditioned. If it is not, the basis comes from the Hessian's square root,
// which takes a few times as long and keeps twice the digits.
func (h *hindsight) curvature(pinned []int) (basis linalg.Basis, sound bool) {
	basis = h.hessianBasis(pinned, 0, max(wellConditioned, h.tolerance))
	if len(dependentParameters(basis)) == len(pinned) {
		return basis, true
	}
	factor := h.hessianRoot()
	clearColumns(factor, pinned)
	return factor.Basis(h.tolerance, h.nested), false
}

// hessianBasis factors the Hessian itself, with its diagonal raised by a share.
func (h *hindsight) hessianBasis(pinned []int, share, tolerance float64) linalg.Basis {
	hessian, size := h.hessian(), len(h.weights)
	for i := range size {
		hessian[softmax.Packed(i, i)] *= 1 + share
		for _, j := range pinned {
			hessian[softmax.Packed(max(i, j), min(i, j))] = 0
		}
	}
	var cholesky linalg.Cholesky
	cholesky.Factor(hessian, size)
	return cholesky.QR().Basis(tolerance, h.nested)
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
func (h *hindsight) sumPairs(add func(sum linalg.QR, b *rowBlock, weights []float64, scratch vec.Matrix)) pairSums {
	s := pairSums{pairs: h.classes * (h.classes - 1) / 2, dimension: h.dimension}
	numbers, size := s.pairs*h.dimension*h.dimension, 0
	for i := range h.blocks {
		size = max(size, h.blocks[i].size)
	}
	s.parts = max(1, min(len(h.blocks), partNumbers/numbers, len(h.blocks)*size*numbers/(h.classes-1)/partWork))
	s.numbers = make([]float64, s.parts*numbers)
	h.run(s.parts*(h.classes-1), func(chunk int) {
		part, k := chunk%s.parts, h.classes-1-chunk/s.parts
		scratch := make([]float64, (h.dimension+1)*size)
		for index := len(h.blocks) * part / s.parts; index < len(h.blocks)*(part+1)/s.parts && h.ctx.Err() == nil; index++ {
			b := &h.blocks[index]
			weights := scratch[:b.size]
			for l := range k {
				if vec.Mul(weights, b.roots[k*b.size:], b.roots[l*b.size:]); vec.Sum(weights) > 0 {
					add(s.of(part, k, l), b, weights, vec.Dense(scratch[size:], h.dimension, b.size))
				}
			}
		}
	})
	return s
}

func (b *rowBlock) weigh(dst vec.Matrix, weights []float64) {
	for j := range dst.Rows {
		vec.Mul(dst.Row(j), b.columns.Row(j), weights)
	}
}

// hessian returns the packed Hessian.
func (h *hindsight) hessian() []float64 {
	sums := h.sumPairs(func(sum linalg.QR, b *rowBlock, weights []float64, weighted vec.Matrix) {
		b.weigh(weighted, weights)
		vec.AddGram(sum.Data, vectorsOf(weighted), vectorsOf(b.columns))
	})
	size := softmax.Triangle(h.dimension)
	pairs := make([]float64, sums.pairs*size)
	for k := 1; k < h.classes; k++ {
		for l := range k {
			pair := pairs[softmax.Packed(k-1, l)*size:][:size]
			for part := range sums.parts {
				vec.Add(pair, pair, sums.of(part, k, l).Data)
			}
		}
	}
	return softmax.AssembleFisher(nil, pairs, h.dimension, h.classes, 1)
}

func vectorsOf(m vec.Matrix) [][]float64 {
	return slices.Collect(slices.Chunk(m.Data[:m.Rows*m.Cols], m.Cols))
}

// hessianRoot returns the factor of the Hessian without forming it.
func (h *hindsight) hessianRoot() linalg.QR {
	n := h.dimension
	sums := h.sumPairs(func(sum linalg.QR, b *rowBlock, weights []float64, weighted vec.Matrix) {
		vec.Sqrt(weights, weights)
		b.weigh(weighted, weights)
		sum.Absorb(weighted)
	})
	h.run(h.classes-1, func(chunk int) {
		for l := range chunk + 1 {
			for part := 1; part < sums.parts; part++ {
				sums.of(0, chunk+1, l).Merge(sums.of(part, chunk+1, l))
			}
		}
	})
	type pairRow struct{ k, l, i int }
	var rows []pairRow
	// Later classes come first: their rows start with zeros, which cost nothing.
	for l := h.classes - 2; l >= 0; l-- {
		for k := l + 1; k < h.classes; k++ {
			for i := range n {
				if row := sums.of(0, k, l).Row(i); vec.Dot(row, row) > 0 {
					rows = append(rows, pairRow{k, l, i})
				}
			}
		}
	}
	factor, err := linalg.QROf(h.ctx, h.exec, len(rows), len(h.weights), func(i int, dst []float64) {
		r := rows[i]
		softmax.Contrast(dst, sums.of(0, r.k, r.l).Row(r.i), r.k, r.l)
	})
	if err != nil {
		h.err = err
		return linalg.NewQR(len(h.weights))
	}
	return factor
}

// gather returns Σ cell ⊗ row over the blocks, for the cells and rows that of gives.
func (h *hindsight) gather(of func(b *rowBlock) (cells []float64, rows vec.Matrix)) []float64 {
	size := len(h.weights)
	sums := make([]float64, (len(h.blocks)+1)*size)
	h.each(func(index int, b *rowBlock) {
		cells, rows := of(b)
		vec.MatMul(vec.Dense(sums[(index+1)*size:], h.classes-1, h.dimension), b.later(cells), rows)
	})
	for index := range h.blocks {
		vec.Add(sums[:size], sums, sums[(index+1)*size:])
	}
	return sums[:size]
}

// grossGradient returns what the gradient would be if nothing cancelled.
func (h *hindsight) grossGradient() []float64 {
	return h.gather(func(b *rowBlock) ([]float64, vec.Matrix) {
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
		return gross, b.absoluteRows()
	})
}

func (b *rowBlock) absoluteRows() vec.Matrix {
	absolute := b.rows
	absolute.Data = make([]float64, len(b.rows.Data))
	for i, value := range b.rows.Data {
		absolute.Data[i] = math.Abs(value)
	}
	return absolute
}
