package linalg

import (
	"context"
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/regretd/regretd/compute"
)

// The oracle is gonum's matrix product.
func TestBasisIsOrthogonalAndFindsTheNullSpace(t *testing.T) {
	const rows, size = 5000, 6
	random, a := compute.Random(1, 0), mat.NewDense(rows, size, nil)
	for i := range rows {
		x, y, z := random.NormFloat64(), random.NormFloat64(), random.NormFloat64()
		a.SetRow(i, []float64{x, 0, y, x - 2*y, x + 1e-3*z, 1})
	}
	byRows, err := QROf(context.Background(), compute.Parallel(3), rows, size, func(i int, row []float64) { copy(row, a.RawRowView(i)) })
	if err != nil {
		t.Fatal(err)
	}
	basis := byRows.Basis(1e-13, false)
	var images, products mat.Dense
	images.Mul(a, mat.NewDense(size, size, basis.Vectors.Data).T())
	products.Mul(images.T(), &images)
	for j, length := range basis.Lengths {
		if (length == 0) != (j == 1 || j == 3) {
			t.Errorf("column %d has length %g", j, length)
		}
		products.Set(j, j, products.At(j, j)-length*length)
	}
	if gap := mat.Norm(&products, math.Inf(1)); gap > 1e-9 {
		t.Errorf("the images are %g from orthogonal", gap)
	}
}

func ExampleQROf() {
	rows := [][]float64{{1, 2}, {2, 4}, {2, 4}}
	factor, _ := QROf(context.Background(), compute.Serial, len(rows), 2, func(i int, row []float64) { copy(row, rows[i]) })
	basis := factor.Basis(1e-13, false)
	fmt.Printf("lengths %.3f, null vector %.3f\n", basis.Lengths, basis.Vectors.Row(1))
	// Output: lengths [3.000 0.000], null vector [-2.000 1.000]
}
