package softmax

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/regretd/regretd/compute/internal/linalg"
	"github.com/regretd/regretd/compute/internal/vec"
)

// A Penalty is added to the log likelihood before it is maximised:
//
//	−wᵀ Precision w / 2  +  Jeffreys · ln √det I(w)
//
// where I is the Fisher information. The zero value adds nothing.
//
// To add a smooth, convex penalty, give it a field here and its terms in [Penalty.AddTo],
// which is all that a Solver needs. A Fitter takes Precision alone, in penalise below.
// Jeffreys' penalty depends on the rows, and is in firth.go.
type Penalty struct {
	// Precision is that of a Gaussian prior on the weights, packed, or nil.
	Precision []float64
	// Jeffreys is a power of Jeffreys' prior. At 1 the maximum is Firth's (1993) estimate.
	Jeffreys float64
}

// AddTo adds the penalty at some weights, apart from Jeffreys', to the log likelihood
// in e and to whichever derivatives e holds.
func (p Penalty) AddTo(e *Evaluation, weights []float64) {
	if p.Precision == nil {
		return
	}
	e.pull = linalg.MulPacked(e.pull, p.Precision, weights)
	e.LogLikelihood -= vec.Dot(e.pull, weights) / 2
	vec.Sub(e.Gradient, e.Gradient, e.pull)
	vec.Add(e.Information, e.Information, p.Precision)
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

// SetPenalty makes later fits maximise the log likelihood less a Gaussian penalty.
// Jeffreys' penalty needs the labels of each row, so only a [Solver] takes it.
func (f *Fitter) SetPenalty(penalty Penalty) {
	f.precision = linalg.Unpack(penalty.Precision, min(f.parameters, len(penalty.Precision)))
}

// penalise takes the Gaussian penalty from the values and gradients, and adds its curvature.
func (f *Fitter) penalise(weights, gradients []float64) {
	lanes := len(f.searches)
	f.pulls = vec.Resized(f.pulls, len(weights)+lanes)
	pulls, costs := f.pulls[:len(weights)], f.pulls[len(weights):]
	vec.MatMul(vec.Dense(pulls, f.parameters, lanes), f.precision, vec.Dense(weights, f.parameters, lanes))
	vec.Sub(gradients, gradients, pulls)
	Dot(costs, pulls, weights)
	vec.Axpy(f.values[:lanes], -0.5, costs)
	for i := range f.parameters {
		for j, entry := range f.precision.Row(i)[:i+1] {
			floats.AddConst(entry, f.batch.Fisher[Packed(i, j)*lanes:][:lanes])
		}
	}
}
