package exact

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/regretd/regretd/compute/internal/vec"
)

func TestConvolveMatchesDirectSums(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 7))
	var c convolver
	for range 150 {
		rounds, stride, earlier := 1+random.IntN(1+random.IntN(1500)), 1+random.IntN(3), random.IntN(1+random.IntN(1500))
		in := make([]float64, earlier*stride+3)
		vec.Fill(in, math.Inf(-1))
		for k, x := range logBinomials(earlier) {
			in[1+k*stride] = x
		}
		kernel, first := newBinomial(rounds, int64(rounds+earlier)), random.IntN(len(in)+rounds)
		out := make([]float64, 1+random.IntN(len(in)+rounds-first))
		c.convolve(out, in, first, kernel)
		for _, at := range []int{0, random.IntN(len(out)), random.IntN(len(out)), len(out) - 1} {
			var terms []float64
			for k := max(first+at-len(in)+1, 0); k <= min(first+at, rounds); k++ {
				terms = append(terms, kernel.logs[k]+in[first+at-k])
			}
			if want := floats.LogSumExp(terms); out[at] != want && !(math.Abs(out[at]-want) < 2e-12) {
				t.Fatalf("%d rounds after %d at stride %d: output %d is %v, want %v", rounds, earlier, stride, first+at, out[at], want)
			}
		}
	}
}
