package vec

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSamplingKernelsMatchTheirDefinitions(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 9))
	const n = 103
	units, signed, wide, counts := make([]float64, n), make([]float64, n), draws(random, n), make([]float64, n)
	for i := range units {
		units[i], signed[i], wide[i], counts[i] = random.Float64(), 2*random.Float64()-1, 20*wide[i], float64(random.IntN(4))
	}
	spare := func() []float64 { return slices.Clone(counts) }
	// Each kernel's dst begins as a copy of units.
	cases := map[string]struct {
		kernel func(dst []float64)
		oracle func(unit, signed, wide, count float64) float64
	}{
		"SoftplusRise":   {func(dst []float64) { SoftplusRise(dst, wide, signed, -1) }, func(_, s, w, _ float64) float64 { return max(math.Log1p(math.Exp(-w))-math.Log1p(math.Exp(-s)), 0) }},
		"Affine":         {func(dst []float64) { Affine(dst, 3, wide, 2) }, func(_, _, w, _ float64) float64 { return 3*w + 2 }},
		"Kronecker":      {func(dst []float64) { Kronecker(dst, counts, 0.37, 0.8) }, func(_, _, _, c float64) float64 { return math.Mod(0.37*c+0.8, 1) }},
		"QuarterTangent": {func(dst []float64) { QuarterTangent(dst, units) }, func(u, _, _, _ float64) float64 { return math.Tan(math.Pi * u / 2) }},
		"Polar x":        {func(dst []float64) { Polar(dst, spare(), wide, signed) }, func(_, s, w, _ float64) float64 { return w * math.Cos(math.Pi*s) }},
		"Polar y":        {func(dst []float64) { Polar(spare(), dst, wide, signed) }, func(_, s, w, _ float64) float64 { return w * math.Sin(math.Pi*s) }},
		"SechCauchy":     {func(dst []float64) { SechCauchy(dst, wide, 2, 0.5, 3, 4) }, func(_, _, w, _ float64) float64 { return 1/math.Cosh(w/2) + 3/(16+w*w) }},
		"Sift mass":      {func(dst []float64) { Sift(dst, spare(), spare(), signed) }, func(u, s, _, _ float64) float64 { return max(u-s*s, 0) }},
		"Sift passed": {func(dst []float64) { Sift(slices.Clone(units), spare(), dst, signed) }, func(u, s, _, c float64) float64 {
			return u + pick(c > max(u-s*s, 0), 1, 0)
		}},
		"AddDeviance": {func(dst []float64) { AddDeviance(dst, counts, units, 5) }, func(u, _, _, c float64) float64 {
			return u + 5*u - c - c*math.Log(5*u/max(c, 1))
		}},
		"LogOrHalfGap": {func(dst []float64) { LogOrHalfGap(dst, units, signed, 0.2, 3, 4) }, func(u, s, _, _ float64) float64 {
			return pick(s < 0.2, 1.5*(u-1/u), 4*math.Log(u))
		}},
		"MinorResidual": {func(dst []float64) { MinorResidual(dst, spare(), counts, units, 5) }, func(u, _, _, c float64) float64 {
			return pick(u > 0.5, 0, c-5*u)
		}},
		"MajorResidual": {func(dst []float64) { MajorResidual(dst, wide, signed) }, func(u, s, w, _ float64) float64 { return pick(s > 0.5, w, u) }},
	}
	bothForms(t, func(t *testing.T) {
		for name, c := range cases {
			got := slices.Clone(units)
			c.kernel(got)
			for i := range got {
				if want := c.oracle(units[i], signed[i], wide[i], counts[i]); !(math.Abs(got[i]-want) <= 1e-12*(1+math.Abs(want))) {
					t.Fatalf("%s: element %d is %v, want %v", name, i, got[i], want)
				}
			}
		}
	})
}
