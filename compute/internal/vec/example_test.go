package vec_test

import (
	"fmt"

	"github.com/regretd/regretd/compute/internal/vec"
)

func Example() {
	rows, weights := vec.Dense([]float64{1, 0, 1, 2}, 2, 2), vec.Dense([]float64{0, 0.5}, 2, 1)
	odds := vec.Zeros(2, 1)
	vec.MatMul(odds, rows, weights)
	vec.Exp(odds.Data, odds.Data)
	fmt.Printf("%.4f\n", odds.Data)
	// Output: [1.0000 2.7183]
}

func ExampleOrthogonalise() {
	x, along := []float64{3, 4, 5}, make([]float64, 2)
	vec.Orthogonalise(x, [][]float64{{0, 1, 0}, {0, 0, -1}}, along)
	fmt.Println(x, along)
	// Output: [3 0 0] [4 -5]
}
