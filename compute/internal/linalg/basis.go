package linalg

import (
	"math"
	"slices"

	"github.com/regretd/regretd/compute/internal/vec"
)

// A Basis holds, for each column j of A, the combination v_j of columns that is
// column j less its projection on the earlier independent ones. The products
// A·v_j are orthogonal, so
//
//	(AᵀA)⁻¹ = Σ v_j v_jᵀ / Lengths[j]²
//
// on the independent columns, and the other v_j span the null space of A.
type Basis struct {
	// Vectors holds v_j in row j. Its entry j is 1 and later ones are 0.
	Vectors vec.Matrix
	// Lengths holds ‖A·v_j‖, or 0 where column j depends on earlier ones.
	Lengths []float64
	// Gross holds what that length would be if nothing cancelled. Rounding
	// errors are in proportion to it.
	Gross []float64
	// Norms holds the length of each column.
	Norms []float64
}

// Basis consumes f. A column is dependent if its length is at most tolerance
// times its gross length. If errors in A are not in proportion to each column, say
// that they are shared, and every column counts as long as the longest.
func (f QR) Basis(tolerance float64, sharedErrors bool) Basis {
	size := f.Rows
	numbers := make([]float64, size*(size+3))
	norms := numbers[2*size : 3*size]
	b := Basis{vec.Dense(numbers[3*size:], size, size), numbers[:size], numbers[size : 2*size], norms}
	for j := range size {
		vec.MulAdd(norms, f.Row(j), f.Row(j))
	}
	if vec.Sqrt(norms, norms); sharedErrors {
		copy(norms, slices.Repeat([]float64{slices.Max(norms)}, size))
	}
	for j := range size {
		vector := b.Vectors.Row(j)[:j+1]
		vector[j] = 1
		for k := range j {
			if row := f.Row(k); row[j] != 0 {
				vec.Axpy(vector[:k+1], -row[j]/row[k], b.Vectors.Row(k))
			}
		}
		b.Gross[j] = vec.AbsDot(vector, norms)
		if length := math.Abs(f.Row(j)[j]); length > tolerance*b.Gross[j] && length*length > tinySquare {
			b.Lengths[j] = length
		} else {
			f.dropPivot(j)
		}
	}
	return b
}

// Sensitivity returns for each entry of a null vector how far it can move when
// A times the vector moves by 1.
func (b Basis) Sensitivity() []float64 {
	sensitivity := make([]float64, len(b.Lengths))
	for j, length := range b.Lengths {
		if length == 0 {
			continue
		}
		for k, entry := range b.Vectors.Row(j)[:j+1] {
			sensitivity[k] += math.Abs(entry) / length
		}
	}
	return sensitivity
}
