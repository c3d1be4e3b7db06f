package bayes

import (
	"math"

	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/softmax"
)

// pack returns the lower triangle of a square matrix.
func pack(square []float64, size int) []float64 {
	packed := make([]float64, 0, softmax.Triangle(size))
	for i := range size {
		packed = append(packed, square[i*size:][:i+1]...)
	}
	return packed
}

// A root is the Cholesky factor L of a matrix, with L⁻ᵀ and ln det L.
type root struct {
	lower, inverse vec.Matrix
	logVolume      float64
}

// newRoot factors a packed matrix, after raising its diagonal by enough to outweigh rounding.
func newRoot(packed []float64, size int) root {
	const lift = 1 + 1e-13
	for i := range size {
		packed[softmax.Packed(i, i)] *= lift
	}
	var cholesky softmax.Cholesky
	cholesky.Factor(packed, size)
	r, inverse := root{lower: vec.Zeros(size, size), inverse: vec.Zeros(size, size)}, vec.Zeros(size, size)
	for i := range size {
		row, solved := r.lower.Row(i), inverse.Row(i)
		copy(row, cholesky.L[softmax.Packed(i, 0):][:i+1])
		r.logVolume += math.Log(row[i])
		for j, entry := range row[:i] {
			vec.Axpy(solved[:j+1], -entry/row[i], inverse.Row(j))
		}
		solved[i] = 1 / row[i]
	}
	vec.Transpose(r.inverse, inverse)
	return r
}
