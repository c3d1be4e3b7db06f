package softmax

import "github.com/regretd/regretd/compute/internal/vec"

// Triangle returns the number of entries in a packed matrix of the given size.
func Triangle(size int) int { return size * (size + 1) / 2 }

// Packed returns the place of entry (i, j), j ≤ i, in a packed matrix.
func Packed(i, j int) int { return Triangle(i) + j }

// pivotFloor is the share of a diagonal entry below which a pivot is rounding noise.
const pivotFloor = 0x1p-50

// A Cholesky holds the lower triangular L with LLᵀ = A in each lane. The zero
// value is ready for Factor.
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
				vec.PivotRoot(dst, reduced, original, pivotFloor)
			}
		}
	}
}

// At returns entry (i, j) of L, j ≤ i, in every lane.
func (c *Cholesky) At(i, j int) []float64 { return c.L[Packed(i, j)*c.lanes:][:c.lanes] }

// LogDet sets dst to ln det A in each lane.
func (c *Cholesky) LogDet(dst []float64) {
	clear(dst[:c.lanes])
	for i := range c.size {
		vec.AddLog(dst[:c.lanes], 2, c.At(i, i))
	}
}

// Forward replaces x by L⁻¹x. Following it with Backward gives A⁻¹x.
func (c *Cholesky) Forward(x []float64) {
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
		entry := x[i*c.lanes:][:c.lanes]
		for j := i + 1; j < c.size; j++ {
			vec.LessProduct(entry, entry, c.At(j, i), x[j*c.lanes:])
		}
		vec.Div(entry, entry, c.At(i, i))
	}
}
