package dirichlet_test

import (
	"context"
	"fmt"
	"log"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/forecast/dirichlet"
	"github.com/regretd/regretd/compute/online"
)

func Example() {
	forecaster, err := dirichlet.New(2, 0.5)
	if err != nil {
		log.Fatal(err)
	}
	heads := online.Round{Features: []online.Feature{{Value: 1}}, Label: online.Label{Class: 1}}
	forecasts := make([]float64, 3*2)
	if _, err := forecaster.Play(context.Background(), []online.Round{heads, heads, heads}, forecasts, compute.Options{Executor: compute.Serial}); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.3f\n", forecasts)
	// Output: [0.500 0.500 0.250 0.750 0.167 0.833]
}
