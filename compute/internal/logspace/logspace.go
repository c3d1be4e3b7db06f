// Package logspace does arithmetic on numbers that are held as their logarithms.
package logspace

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/regretd/regretd/compute/internal/vec"
)

// Add returns ln(eᵃ + eᵇ).
func Add(a, b float64) float64 {
	if math.IsInf(a, -1) {
		return b
	}
	return max(a, b) + math.Log1p(math.Exp(-math.Abs(a-b)))
}

// Gamma returns ln Γ(x), for positive x.
func Gamma(x float64) float64 {
	value, _ := math.Lgamma(x)
	return value
}

// Shares replaces the logarithms of some numbers, not all 0, by each number's
// share of their sum. It returns the logarithm of their mean.
func Shares(logs []float64) (logMean float64) {
	top := floats.Max(logs)
	floats.AddConst(-top, logs)
	vec.Exp(logs, logs)
	sum := vec.Sum(logs)
	vec.Scale(logs, 1/sum, logs)
	return top + math.Log(sum/float64(len(logs)))
}
