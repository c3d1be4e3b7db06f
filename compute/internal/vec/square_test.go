package vec

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

func TestSquareKernelsMatchGonum(t *testing.T) {
	bothForms(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(7, 1))
		for size := SquareMultiple; size <= 128; size += SquareMultiple {
			square := make([]float64, size*size)
			want := mat.NewDense(size, size, nil)
			for _, factor := range []float64{1, -1, 1} {
				x := draws(random, size)
				AddOuter(square, factor, x)
				want.RankOne(want, factor, mat.NewVecDense(size, x), mat.NewVecDense(size, x))
			}
			got := mat.NewDense(size, size, square)
			if !mat.EqualApprox(got, want, 1e-13) || !mat.Equal(got, got.T()) {
				t.Fatalf("AddOuter of size %d is wrong or not symmetric", size)
			}

			x, vector, product := draws(random, size), draws(random, size), draws(random, size)
			support := []uint8{255}
			for i := range x {
				if random.IntN(3) == 0 {
					x[i] = 0
				} else {
					support = append(support, uint8(i))
				}
			}
			linear, quadratic := Project(product, square, vector, x, support)
			var wanted mat.VecDense
			wanted.MulVec(want, mat.NewVecDense(size, x))
			forms := []float64{floats.Dot(x, vector), floats.Dot(x, wanted.RawVector().Data)}
			if !floats.EqualApprox(product, wanted.RawVector().Data, 1e-12) || !floats.EqualApprox([]float64{linear, quadratic}, forms, 1e-11) {
				t.Fatalf("Project of size %d is wrong", size)
			}
		}
	})
}

func TestMatchMomentsIsAKalmanUpdateOfTheDiagonal(t *testing.T) {
	bothForms(t, func(t *testing.T) {
		// The product with x is observed to be 3, with a noise of variance 1.
		x, mean, variance := []float64{1, -2, 0, 0.5, 1}, []float64{0, 0, 5, 0, 0}, []float64{1, 0.5, 7, 4, 1}
		total := WeightedSquares(x, variance) + 1
		MatchMoments(x, mean, variance, 3/total, 1/total)
		wantMean, wantVariance := []float64{0.5, -0.5, 5, 1, 0.5}, []float64{5.0 / 6, 1.0 / 3, 7, 10.0 / 3, 5.0 / 6}
		if math.Abs(total-6) > 1e-15 || !floats.EqualApprox(mean, wantMean, 1e-15) || !floats.EqualApprox(variance, wantVariance, 1e-15) {
			t.Errorf("got %v, %v and %v", total, mean, variance)
		}
	})
}
