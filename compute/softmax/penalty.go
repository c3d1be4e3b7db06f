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

// ColumnRidge returns the penalty Σ_j precisions[j] Σ_k θ_kj² / 2, which treats
// every class alike. Of all the θ that give the weights w_k = θ_k − θ_0, those that
// sum to zero over the m classes pay least, so column j of w has the precision
// precisions[j] · (I − 11ᵀ/m).
func ColumnRidge(precisions []float64, classes int) Penalty {
	dimension := len(precisions)
	packed := make([]float64, Triangle(dimension*(classes-1)))
	for k := range classes - 1 {
		for j, precision := range precisions {
			for l := range k + 1 {
				packed[Packed(k*dimension+j, l*dimension+j)] = -precision / float64(classes)
			}
			packed[Packed(k*dimension+j, k*dimension+j)] += precision
		}
	}
	return Penalty{Precision: packed}
}
