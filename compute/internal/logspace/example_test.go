package logspace_test

import (
	"fmt"
	"math"

	"github.com/regretd/regretd/compute/internal/logspace"
)

func ExampleAdd() {
	never := math.Inf(-1)
	fmt.Printf("%.6f %v %v\n", logspace.Add(1000, 1000), logspace.Add(2, never), logspace.Add(never, never))
	// Output: 1000.693147 2 -Inf
}

func ExampleShares() {
	logs := []float64{1000, 1000 + math.Log(3)}
	logMean := logspace.Shares(logs)
	fmt.Printf("%.6f %.6f\n", logs, logMean)
	// Output: [0.250000 0.750000] 1000.693147
}
