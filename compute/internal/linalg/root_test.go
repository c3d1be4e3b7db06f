package linalg

import (
	"fmt"
	"math"
)

func ExampleNewRoot() {
	root := NewRoot([]float64{4, 2, 17}, 2)
	fmt.Printf("%v %v %.6f\n", root.Lower.Data, root.Inverse.Data, math.Exp(root.LogVolume))
	// Output: [2 0 1 4] [0.5 -0.125 0 0.25] 8.000000
}
