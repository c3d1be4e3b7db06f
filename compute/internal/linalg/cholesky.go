package linalg

import (
	"math"

	"github.com/regretd/regretd/compute/internal/vec"
)

// Triangle returns the number of entries in a packed matrix of the given size.
func Triangle(size int) int { return size * (size + 1) / 2 }

// Packed returns the place of entry (i, j), j ≤ i, in a packed matrix.
func Packed(i, j int) int { return Triangle(i) + j }

// Unpack returns a packed symmetric matrix in full.
func Unpack(packed []float64, size int) vec.Matrix {
	full := vec.Zeros(size, size)
	for i := range size {
		for j, entry := range packed[Packed(i, 0):][:i+1] {
			full.Row(i)[j], full.Row(j)[i] = entry, entry
		}
	}
	return full
}

// MulPacked returns a packed symmetric matrix times x, in the memory of dst if
// that is large enough.
func MulPacked(dst, packed, x []float64) []float64 {
	dst = vec.Resized(dst, len(x))
	for i, factor := range x {
		row := packed[Packed(i, 0):][:i+1]
		dst[i] = vec.Dot(row, x)
		vec.Axpy(dst[:i], factor, row)
	}
	return dst
}

// PivotFloor is the share of a diagonal entry below which a pivot is rounding noise.
const PivotFloor = 0x1p-50

// A Cholesky holds the lower triangular L with LLᵀ = A in each lane. The zero
// value is ready for Factor. Vector instructions run across the lanes, or along
// the rows of L if there is only one lane.
type Cholesky struct {
	// L is packed.
	L           []float64
	size, lanes int
}

// Factor factors packed positive semi-definite matrices of the given size. A
// pivot lost to rounding is raised to 2⁻⁵⁰ of its diagonal entry, and at least
// to 1e-300, so a singular matrix gets the factor of a nearby regular one.
func (c *Cholesky) Factor(matrix []float64, size int) {
	c.size, c.lanes, c.L = size, len(matrix)/Triangle(size), vec.Resized(c.L, len(matrix))
	for i := range size {
		if c.lanes == 1 {
			row := c.row(i)
			copy(row, matrix[Packed(i, 0):])
			c.Forward(row[:i])
			row[i] = math.Sqrt(max(row[i]-vec.Dot(row[:i], row), PivotFloor*row[i], 1e-300))
			continue
		}
		for j := range i + 1 {
			dst, original := c.At(i, j), matrix[Packed(i, j)*c.lanes:]
			reduced := original
			for k := range j {
				vec.LessProduct(dst, reduced, c.At(i, k), c.At(j, k))
				reduced = dst
			}
			if j < i {
				vec.Div(dst, reduced, c.At(j, j))
			} else {
				vec.PivotRoot(dst, reduced, original, PivotFloor)
			}
		}
	}
}

// At returns entry (i, j) of L, j ≤ i, in every lane.
func (c *Cholesky) At(i, j int) []float64 { return c.L[Packed(i, j)*c.lanes:][:c.lanes] }

// row returns row i of L, when there is one lane.
func (c *Cholesky) row(i int) []float64 { return c.L[Packed(i, 0):][:i+1] }

// QR returns Lᵀ, when there is one lane.
func (c *Cholesky) QR() QR {
	upper := NewQR(c.size)
	for i := range c.size {
		for j, entry := range c.row(i) {
			upper.Row(j)[i] = entry
		}
	}
	return upper
}

// LogDet sets dst to ln det A in each lane.
func (c *Cholesky) LogDet(dst []float64) {
	clear(dst[:c.lanes])
	for i := range c.size {
		vec.AddLog(dst[:c.lanes], 2, c.At(i, i))
	}
}

// Solve replaces x by A⁻¹x.
func (c *Cholesky) Solve(x []float64) {
	c.Forward(x)
	c.Backward(x)
}

// SolveLane is Solve for one of many lanes. Here x holds that lane alone.
func (c *Cholesky) SolveLane(lane int, x []float64) {
	at := lane
	for i, rest := range x {
		for _, earlier := range x[:i] {
			rest, at = rest-c.L[at]*earlier, at+c.lanes
		}
		x[i], at = rest/c.L[at], at+c.lanes
	}
	for i := len(x) - 1; i >= 0; i-- {
		at -= c.lanes
		x[i] /= c.L[at]
		for j := i - 1; j >= 0; j-- {
			at -= c.lanes
			x[j] -= c.L[at] * x[i]
		}
	}
}

// Forward replaces x by L⁻¹x.
func (c *Cholesky) Forward(x []float64) {
	if c.lanes == 1 {
		for i := range min(c.size, len(x)) {
			row := c.row(i)
			x[i] = (x[i] - vec.Dot(x[:i], row)) / row[i]
		}
		return
	}
	for i := range c.size {
		entry := x[i*c.lanes:][:c.lanes]
		for j := range i {
			vec.LessProduct(entry, entry, c.At(i, j), x[j*c.lanes:])
		}
		vec.Div(entry, entry, c.At(i, i))
	}
}

// Backward replaces x by L⁻ᵀx.
func (c *Cholesky) Backward(x []float64) {
	for i := c.size - 1; i >= 0; i-- {
		if c.lanes == 1 {
			x[i] /= c.row(i)[i]
			vec.Axpy(x[:i], -x[i], c.row(i))
			continue
		}
		entry := x[i*c.lanes:][:c.lanes]
		for j := i + 1; j < c.size; j++ {
			vec.LessProduct(entry, entry, c.At(j, i), x[j*c.lanes:])
		}
		vec.Div(entry, entry, c.At(i, i))
	}
}
