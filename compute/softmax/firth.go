package softmax

import (
	"context"
	"math"
	"slices"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/internal/vec"
)

// Jeffreys' penalty has the gradient of some imagined rounds (Firth 1993; Kosmidis
// and Firth 2011). Row j gains h_jk/2 rounds of class k, where the leverage is
//
//	h_jk = T_j p_jk vᵀ I⁻¹ v,   v = (e_k − p_j) ⊗ a_j.
//
// The information of the real and imagined rounds together stands in for the
// Hessian, which would cost a factor of the parameters more. Alone it converges
// slowly under separation, so secants correct it, as in limited-memory BFGS.

// maxSecants is how many past steps correct the Hessian.
const maxSecants = 12

// firth is a Solver's state for Jeffreys' penalty.
type firth struct {
	// augmented is the evaluation with the imagined rounds.
	augmented Evaluation
	// axes holds the inverse of the information's Cholesky factor.
	axes []float64
	// The last of the secants is not yet a difference: it holds the last weights and gradient.
	secants []secant
}

// A secant is a change in the weights, and the fall in the gradient that came with it.
type secant struct{ move, fall []float64 }

// addJeffreys adds the penalty to an iterate, and evaluates the augmented table.
func (s *Solver) addJeffreys(ctx context.Context, exec compute.Executor, r *Regression, weights []float64, at *Iterate) error {
	f, size := &s.firth, len(weights)
	s.cholesky.Factor(s.at.Information, size)
	for p := range size {
		// A pivot is as inexact as the share of its diagonal entry that cancelled.
		pivot := s.cholesky.At(p, p)[0]
		at.Value += r.Jeffreys * math.Log(pivot)
		at.Noise += min(8*epsilon*s.at.Information[Packed(p, p)]/(pivot*pivot), 1e-8)
	}
	at.Inexact, f.axes = true, vec.Resized(f.axes, size*size)
	axes := vec.Dense(f.axes, size, size)
	s.cholesky.Invert(axes)
	return s.evaluate(ctx, exec, &f.augmented, r.Table, weights, Mean|Fisher, func(b *block) { b.addImagined(axes, r.Jeffreys) })
}

// addImagined adds the imagined rounds to the block's masses. The outer products
// of the rows of axes sum to I⁻¹.
func (b *block) addImagined(axes vec.Matrix, power float64) {
	clear(b.imagined)
	for p := range axes.Rows {
		b.setLogits(axes.Row(p))
		Dot(b.scratch, b.logits[b.rows:], b.probabilities[b.rows:])
		for class := range b.classes {
			vec.AddSquaredDifference(b.of(b.imagined, class), b.of(b.logits, class), b.scratch)
		}
	}
	vec.Mul(b.imagined, b.imagined, b.probabilities)
	vec.Scale(b.scratch, power/2, b.rounds)
	for class, masses := range b.masses {
		imagined := b.of(b.imagined, class)
		vec.Mul(imagined, imagined, b.scratch)
		vec.Add(b.rounds, b.rounds, imagined)
		vec.Add(imagined, imagined, masses)
		b.masses[class] = imagined
	}
}

// solve turns the gradient x at some weights into a step, by the two-loop
// recursion of Nocedal (1980) around the approximate Hessian's own solve.
func (f *firth) solve(x, weights []float64, approximate func(x []float64)) {
	if last := len(f.secants) - 1; last >= 0 {
		s := f.secants[last]
		vec.Sub(s.move, weights, s.move)
		vec.Sub(s.fall, s.fall, x)
		// The penalised likelihood is not concave everywhere.
		if !(vec.Dot(s.move, s.fall) > 0) {
			f.secants = nil
		}
	}
	f.secants = f.secants[max(len(f.secants)-maxSecants, 0):]
	past := f.secants
	f.secants = append(f.secants, secant{slices.Clone(weights), slices.Clone(x)})
	shares := make([]float64, len(past))
	for i, s := range slices.Backward(past) {
		shares[i] = vec.Dot(s.move, x) / vec.Dot(s.move, s.fall)
		vec.Axpy(x, -shares[i], s.fall)
	}
	approximate(x)
	for i, s := range past {
		vec.Axpy(x, shares[i]-vec.Dot(s.fall, x)/vec.Dot(s.move, s.fall), s.move)
	}
}
