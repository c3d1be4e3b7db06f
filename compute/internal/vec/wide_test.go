package vec

import (
	"math"
	"slices"
	"testing"
)

// Pascal's triangle passes the range of float64, and has zeros beside it.
func TestWideSumsMakeBinomials(t *testing.T) {
	const rounds = 1500
	bothForms(t, func(t *testing.T) {
		row, next := make([]float64, rounds+6), make([]float64, rounds+6)
		row[1] = WideOne
		for range rounds {
			AddWide(next[1:], row[1:], row)
			row, next = next, row
		}
		logFactorial := func(n int) float64 { x, _ := math.Lgamma(float64(n + 1)); return x }
		for k := range rounds + 1 {
			if got, want := WideLog(row[k+1]), logFactorial(rounds)-logFactorial(k)-logFactorial(rounds-k); !(math.Abs(got-want) < 1e-11) {
				t.Fatalf("ln C(%d, %d) = %v, want %v", rounds, k, got, want)
			}
		}
		if slices.Max(row[rounds+2:]) != 0 || !math.IsInf(WideLog(0), -1) || WideSum(row[rounds/2], WideOne) != row[rounds/2] {
			t.Fatal("zero or a negligible term changed a sum")
		}
	})
}
