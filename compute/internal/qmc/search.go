package qmc

import (
	"math"

	"github.com/regretd/regretd/compute/internal/vec"
)

// nextStep is one stage of the component-by-component search of Sloan, Kuo and
// Joe (2002). On smooth periodic integrands the mean squared error goes with
//
//	Σ_k pairs_k Π_j (1 + weight_j · B₂({k · step_j})),   B₂(x) = x² − x + 1/6,
//
// where pairs_k counts the pairs of points that are k apart. terms holds the
// summands for the steps so far, from k = 1. nextStep returns the best of some
// candidates, and multiplies the terms by its factors.
func nextStep(terms []float64, weight float64, candidates int, candidate func() float64) (best float64) {
	lags, factors := make([]float64, len(terms)), make([]float64, len(terms))
	for i := range lags {
		lags[i] = float64(i + 1)
	}
	setFactors := func(step float64) {
		vec.Kronecker(factors, lags, step, 0)
		vec.LessProduct(factors, factors, factors, factors)
		vec.Affine(factors, -weight, factors, 1+weight/6)
	}
	least := math.Inf(1)
	for range candidates {
		step := candidate()
		setFactors(step)
		if merit := vec.Dot(terms, factors); merit < least {
			best, least = step, merit
		}
	}
	setFactors(best)
	vec.Mul(terms, terms, factors)
	return best
}
