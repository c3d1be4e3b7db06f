package vec

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestParticleKernels(t *testing.T) {
	bothForms(t, func(t *testing.T) {
		const n = 4003
		random := rand.New(rand.NewPCG(7, 7))
		check := func(name string, got, want float64) {
			if !(math.Abs(got-want) <= 2e-10*math.Abs(want)) {
				t.Fatalf("%s gave %v, want %v", name, got, want)
			}
		}
		a, b, top, sum := draws(random, n), draws(random, n), make([]float64, n), make([]float64, n)
		Scale(a, 30, a)
		LogSumStart(top, sum, a)
		LogSumAdd(top, sum, b)
		powers, sums, below := slices.Clone(a), slices.Clone(sum), make([]float64, n)
		QuickExpShifted(powers, top, sums)
		check("the sum of QuickExpBelow", QuickExpBelow(below, a, 200), Sum(below))
		g, logs, slopes := slices.Clone(b), slices.Clone(sum), slices.Clone(sum)
		StretchTails(g, logs, slopes, 2, 0.1)
		for i := range n {
			check("LogSumAdd", sum[i]*math.Exp(top[i]), 1+math.Exp(a[i])+math.Exp(b[i]))
			check("QuickExpShifted", powers[i], math.Exp(a[i]-top[i]))
			check("its sum", sums[i], sum[i]+powers[i])
			check("QuickExpBelow", below[i], math.Exp(a[i]-200))
			check("StretchTails", g[i], 2*b[i]+0.1*b[i]*b[i]*b[i])
			check("its logs", logs[i], sum[i]+b[i]*b[i]/2)
			check("its slopes", slopes[i], sum[i]*(2+0.3*b[i]*b[i]))
		}
	})
}
