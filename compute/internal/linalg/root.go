package linalg

import (
	"math"

	"github.com/regretd/regretd/compute/internal/vec"
)

// A Root is the Cholesky factor L of one matrix, written out in full.
type Root struct {
	// Lower is L, and Inverse is L⁻ᵀ.
	Lower, Inverse vec.Matrix
	// LogVolume is ln det L.
	LogVolume float64
}

// NewRoot factors a packed matrix as [Cholesky.Factor] does.
func NewRoot(packed []float64, size int) Root {
	var cholesky Cholesky
	cholesky.Factor(packed, size)
	return cholesky.Root()
}

// Root writes out the factor, when there is one lane.
func (c *Cholesky) Root() Root {
	size := c.size
	r, inverse := Root{Lower: vec.Zeros(size, size), Inverse: vec.Zeros(size, size)}, vec.Zeros(size, size)
	for i := range size {
		row, solved := r.Lower.Row(i), inverse.Row(i)
		copy(row, c.row(i))
		r.LogVolume += math.Log(row[i])
		for j, entry := range row[:i] {
			vec.Axpy(solved[:j+1], -entry/row[i], inverse.Row(j))
		}
		solved[i] = 1 / row[i]
	}
	vec.Transpose(r.Inverse, inverse)
	return r
}
