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
	var c Cholesky
	c.Factor(packed, size)
	r := Root{Lower: vec.Zeros(size, size), Inverse: vec.Zeros(size, size)}
	c.Invert(r.Lower)
	vec.Transpose(r.Inverse, r.Lower)
	for i := range size {
		copy(r.Lower.Row(i), c.row(i))
		r.LogVolume += math.Log(c.row(i)[i])
	}
	return r
}

// Invert sets dst to L⁻¹, when there is one lane. The outer products of its rows sum to A⁻¹.
func (c *Cholesky) Invert(dst vec.Matrix) {
	for i := range c.size {
		row, solved := c.row(i), dst.Row(i)
		clear(solved)
		for j, entry := range row[:i] {
			vec.Axpy(solved[:j+1], -entry/row[i], dst.Row(j))
		}
		solved[i] = 1 / row[i]
	}
}
