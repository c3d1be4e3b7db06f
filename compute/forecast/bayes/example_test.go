package bayes_test

import (
	"context"
	"fmt"
	"log"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/forecast/bayes"
	"github.com/regretd/regretd/compute/online"
)

func Example() {
	forecaster, err := bayes.New(2, 0.5, 0.01, 0)
	if err != nil {
		log.Fatal(err)
	}
	heads := online.Round{Features: []online.Feature{{Value: 1}}, Label: online.Label{Class: 1}}
	forecasts := make([]float64, 3*2)
	bound, err := forecaster.Play(context.Background(), []online.Round{heads, heads, heads}, forecasts, compute.Options{Executor: compute.Serial})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.3f %v\n", forecasts, bound < 1e-4)
	// Output: [0.500 0.500 0.363 0.637 0.285 0.715] true
}
