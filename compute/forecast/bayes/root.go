package bayes

import "github.com/regretd/regretd/compute/softmax"

// pack returns the lower triangle of a square matrix.
func pack(square []float64, size int) []float64 {
	packed := make([]float64, 0, softmax.Triangle(size))
	for i := range size {
		packed = append(packed, square[i*size:][:i+1]...)
	}
	return packed
}

// newRoot factors a packed matrix, after raising its diagonal by enough to outweigh rounding.
func newRoot(packed []float64, size int) softmax.Root {
	const lift = 1 + 1e-13
	for i := range size {
		packed[softmax.Packed(i, i)] *= lift
	}
	return softmax.NewRoot(packed, size)
}
