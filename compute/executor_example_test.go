package compute_test

import (
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/regretd/regretd/compute"
)

// Each chunk has its own stream and its own place for a result, so the digits
// do not depend on the number of cores.
func ExampleExecutor() {
	estimatePi := func(exec compute.Executor) float64 {
		const chunks, draws, seed = 16, 10_000, 7
		shares := make([]float64, chunks)
		err := exec.Run(context.Background(), chunks, func(_, i int) {
			random := compute.Random(seed, uint64(i))
			for range draws {
				if math.Hypot(random.Float64(), random.Float64()) < 1 {
					shares[i] += 1.0 / draws
				}
			}
		})
		if err != nil {
			panic(err)
		}
		return 4 * floats.Sum(shares) / chunks
	}
	serial := estimatePi(compute.Serial)
	fmt.Printf("%.1f %v\n", serial, serial == estimatePi(compute.Parallel(4)))
	// Output: 3.1 true
}
