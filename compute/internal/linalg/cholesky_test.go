package linalg

import (
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
)

func TestSolveLaneMatchesSolve(t *testing.T) {
	const size, lanes = 4, 5
	random := rand.New(rand.NewPCG(3, 3))
	draws := func(n int) []float64 {
		x := make([]float64, n)
		for i := range x {
			x[i] = random.Float64()
		}
		return x
	}
	matrices, sides := draws(Triangle(size)*lanes), draws(size*lanes)
	for i := range size {
		floats.AddConst(size, matrices[Packed(i, i)*lanes:][:lanes])
	}
	var c Cholesky
	c.Factor(matrices, size)
	solved := slices.Clone(sides)
	c.Solve(solved)
	for lane := range lanes {
		var got, want []float64
		for at := lane; at < len(sides); at += lanes {
			got, want = append(got, sides[at]), append(want, solved[at])
		}
		if c.SolveLane(lane, got); !floats.EqualApprox(got, want, 1e-14) {
			t.Errorf("lane %d: got %v, want %v", lane, got, want)
		}
	}
}
