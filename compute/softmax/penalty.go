package softmax

import "slices"

// A Penalty is added to the log likelihood before it is maximised:
//
//	−wᵀ Precision w / 2  +  Jeffreys · ln √det I(w)
//
// where I is the Fisher information. The zero value adds nothing.
type Penalty struct {
	// Precision is that of a Gaussian prior on the weights, packed, or nil.
	Precision []float64
	// Jeffreys is a power of Jeffreys' prior. At 1 the maximum is Firth's (1993) estimate.
	Jeffreys float64
}

// Ridge returns the penalty a‖θ‖², where θ has a vector of weights for every
// class, the first included.
func Ridge(a float64, dimension, classes int) Penalty {
	return ColumnRidge(slices.Repeat([]float64{2 * a}, dimension), classes)
}

// ColumnRidge returns the penalty Σ_j precisions[j] Σ_k θ_kj² / 2.
func ColumnRidge(precisions []float64, classes int) Penalty {
	diagonal := make([]float64, Triangle(len(precisions)))
	for j, precision := range precisions {
		diagonal[Packed(j, j)] = precision
	}
	return MatrixRidge(diagonal, len(precisions), classes)
}

// MatrixRidge returns the penalty Σ_k θ_kᵀ Λ θ_k / 2, for a packed matrix Λ. It
// treats every class alike. Of all the θ that give the weights w_k = θ_k − θ_0,
// those that sum to zero over the m classes pay least, so w has the precision
// (I − 11ᵀ/m) ⊗ Λ.
func MatrixRidge(matrix []float64, dimension, classes int) Penalty {
	size := dimension * (classes - 1)
	packed := make([]float64, 0, Triangle(size))
	for p := range size {
		for q := range p + 1 {
			i, j, share := p%dimension, q%dimension, -1/float64(classes)
			if p-i == q-j {
				share++
			}
			packed = append(packed, share*matrix[Packed(max(i, j), min(i, j))])
		}
	}
	return Penalty{Precision: packed}
}
