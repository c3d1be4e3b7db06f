package vec

import "slices"

// Resized returns a slice of length n with any contents, reusing x if it can.
func Resized[T any](x []T, n int) []T { return slices.Grow(x[:0], n)[:n] }

// Fill sets every element to value.
func Fill(dst []float64, value float64) {
	for i := range dst {
		dst[i] = value
	}
}

// Orthogonalise takes from x its part along each of the orthonormal axes, and
// adds the sizes of those parts to along unless that is nil. A second call
// removes the rounding of the first.
func Orthogonalise(x []float64, axes [][]float64, along []float64) {
	for i, axis := range axes {
		part := Dot(x, axis)
		if Axpy(x, -part, axis); along != nil {
			along[i] += part
		}
	}
}
