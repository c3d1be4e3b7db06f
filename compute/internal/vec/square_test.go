package vec

import (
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

			factors := draws(random, random.IntN(size))
			rows, sparse := make([]int32, len(factors)), make([]float64, size)
			for i, factor := range factors {
				rows[i] = random.Int32N(int32(size))
				sparse[rows[i]] += factor
			}
			var product mat.VecDense
			product.MulVec(want, mat.NewVecDense(size, sparse))
			sum := draws(random, size)
			SumRows(sum, square, rows, factors)
			if !floats.EqualApprox(sum, product.RawVector().Data, 1e-12) {
				t.Fatalf("SumRows of size %d is wrong", size)
			}
		}
	})
}
