package hindsight

import (
	"math"

	"github.com/regretd/regretd/compute/internal/triangle"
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
	// stripHeight is the height of the strips that cover a matrix's upper triangle.
	stripHeight = 8
)

// curvature returns a basis for the Hessian that the blocks' roots describe, with
// the pinned parameters left out. It reports whether that matrix is well
// conditioned. If it is not, the basis comes from the Hessian's square root,
// which takes a few times as long and keeps twice the digits.
func (h *hindsight) curvature(pinned []int) (basis triangle.Basis, sound bool) {
	if factor := h.hessian(); h.err == nil {
		for _, parameter := range pinned {
			clear(factor.Row(parameter))
		}
		if clearColumns(factor, pinned); factor.Cholesky() {
			basis = factor.Basis(max(wellConditioned, h.tolerance), h.nested)
			if len(dependentParameters(basis)) == len(pinned) {
				return basis, true
			}
		}
	}
	factor := h.hessianRoot()
	clearColumns(factor, pinned)
	return factor.Basis(h.tolerance, h.nested), false
}

func clearColumns(factor triangle.Factor, columns []int) {
	for i := range factor.Rows {
		for _, column := range columns {
			factor.Row(i)[column] = 0
		}
	}
}

func dependentParameters(basis triangle.Basis) (parameters []int) {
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

func (s pairSums) of(part, k, l int) triangle.Factor {
	square := s.dimension * s.dimension
	start := (part*s.pairs + k*(k-1)/2 + l) * square
	return triangle.Factor{Matrix: vec.Dense(s.numbers[start:start+square], s.dimension, s.dimension)}
}

// sumPairs calls add with each block and each pair of classes that has weight on
// its rows. Add may overwrite weights and scratch, which has the shape of columns.
func (h *hindsight) sumPairs(add func(sum triangle.Factor, b *rowBlock, weights []float64, scratch vec.Matrix)) pairSums {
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

// hessian returns the upper triangle of the Hessian, not yet factored.
func (h *hindsight) hessian() triangle.Factor {
	n := h.dimension
	sums := h.sumPairs(func(sum triangle.Factor, b *rowBlock, weights []float64, weighted vec.Matrix) {
		b.weigh(weighted, weights)
		for top := 0; top < n; top += stripHeight {
			height := min(stripHeight, n-top)
			vec.MatMulAdd(
				vec.Matrix{Data: sum.Data[top*n+top:], Rows: height, Cols: n - top, Stride: n},
				vec.Dense(weighted.Data[top*b.size:], height, b.size),
				vec.Matrix{Data: b.rows.Data[top:], Rows: b.size, Cols: n - top, Stride: n})
		}
	})
	hessian := triangle.New(len(h.weights))
	for k := 1; k < h.classes; k++ {
		for l := range k {
			sum := sums.of(0, k, l)
			for part := 1; part < sums.parts; part++ {
				vec.Add(sum.Data, sum.Data, sums.of(part, k, l).Data)
			}
			for i := range n {
				for j := i; j < n; j++ {
					value, own, other := sum.Data[i*n+j], (k-1)*n, (l-1)*n
					hessian.Row(own + i)[own+j] += value
					if l > 0 {
						hessian.Row(other + i)[other+j] += value
						hessian.Row(other + i)[own+j] = -value
						hessian.Row(other + j)[own+i] = -value
					}
				}
			}
		}
	}
	return hessian
}

// hessianRoot returns the factor of the Hessian without forming it.
func (h *hindsight) hessianRoot() triangle.Factor {
	n := h.dimension
	sums := h.sumPairs(func(sum triangle.Factor, b *rowBlock, weights []float64, weighted vec.Matrix) {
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
	factor, err := triangle.Of(h.ctx, h.exec, len(rows), len(h.weights), func(i int, dst []float64) {
		r := rows[i]
		softmax.Contrast(dst, sums.of(0, r.k, r.l).Row(r.i), r.k, r.l)
	})
	if err != nil {
		h.err = err
		return triangle.New(len(h.weights))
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
