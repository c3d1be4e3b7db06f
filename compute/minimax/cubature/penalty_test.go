package cubature

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/regretd/regretd/compute/design"
)

// byTrapezoids is the penalised volume by its definition, on a uniform grid over
// orthonormal contrasts of the classes. It suits logits of a modest scale.
func byTrapezoids(r reference, a float64) float64 {
	const half = 14
	width, rounds := len(r.Features[0]), 0.0
	size, step := width*(r.Classes-1), 6/math.Sqrt(2*a)/half
	// contrast returns the derivative of a row's logit for a class, in Helmert's coordinates.
	contrast := func(row []float64, class int) *mat.VecDense {
		v := mat.NewVecDense(size, nil)
		for k := max(class, 1); k < r.Classes; k++ {
			entry := 1 / math.Sqrt(float64(k*(k+1)))
			if k == class {
				entry *= -float64(k)
			}
			floats.ScaleTo(v.RawVector().Data[(k-1)*width:][:width], entry, row)
		}
		return v
	}
	for _, count := range r.Counts {
		rounds += float64(count)
	}
	sum, point, logits := 0.0, mat.NewVecDense(size, nil), make([]float64, r.Classes)
	for node := range int(math.Pow(2*half+1, float64(size))) {
		curvature := mat.NewSymDense(size, nil)
		for k := range size {
			point.SetVec(k, step*float64(node%(2*half+1)-half))
			curvature.SetSym(k, k, 2*a/rounds)
			node /= 2*half + 1
		}
		for cell, row := range r.Features {
			for class := range logits {
				logits[class] = mat.Dot(contrast(row, class), point)
			}
			floats.AddConst(-floats.LogSumExp(logits), logits)
			for k := range logits {
				for l := range k {
					pair := contrast(row, k)
					pair.SubVec(pair, contrast(row, l))
					curvature.SymRankOne(curvature, float64(r.Counts[cell])/rounds*math.Exp(logits[k]+logits[l]), pair)
				}
			}
		}
		sum += math.Exp(-a*mat.Dot(point, point)) * math.Sqrt(mat.Det(curvature))
	}
	return math.Log(sum) + float64(size)*math.Log(step)
}

func (r reference) penalised(t *testing.T, a float64) []design.Group {
	d, err := design.Penalised(t.Context(), r.Features, r.Counts, r.Classes, a)
	if err != nil {
		t.Fatal(err)
	}
	return d.Groups
}

func TestPenalisedMatchesItsDefinition(t *testing.T) {
	const a = 2
	for _, r := range []reference{
		{Features: [][]float64{{1.5}}, Counts: []int64{40}, Classes: 2},
		{Features: [][]float64{{1, 0}, {1, 1}, {1, -2}}, Counts: []int64{5, 50, 9}, Classes: 2},
		{Features: [][]float64{{1, 0, 0.3}, {1, 1, -1}, {1, -1, 0}, {0, 1, 1}}, Counts: []int64{5, 1, 9, 20}, Classes: 2},
		{Features: [][]float64{{1}, {-2}}, Counts: []int64{30, 7}, Classes: 3},
		{Features: [][]float64{{-1}, {0.5}}, Counts: []int64{30, 7}, Classes: 4},
	} {
		if got, want := volume(t, &r.penalised(t, a)[0], 1e-6), byTrapezoids(r, a); math.Abs(got.Value-want) > got.Error+1e-7 {
			t.Errorf("%+v: got %+v, want %v", r, got, want)
		}
	}
}

func TestPenalisedErrorsAreHonest(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 20 {
		r, a := awkward(random), math.Pow(10, 3-9*random.Float64())
		for _, g := range r.penalised(t, a) {
			fine := volume(t, &g, 1e-6)
			if coarse := volume(t, &g, 1e-3); math.Abs(coarse.Value-fine.Value) > coarse.Error+fine.Error {
				t.Errorf("%+v with a = %v: %+v and %+v", r, a, coarse, fine)
			}
		}
	}
}
