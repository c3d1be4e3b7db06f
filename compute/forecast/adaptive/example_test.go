package adaptive_test

import (
	"context"
	"fmt"
	"log"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/forecast/adaptive"
	"github.com/regretd/regretd/compute/online"
)

// The outcome is 1 from the year 2010 on. The year needs no scaling.
func Example() {
	row := func(year int) []online.Feature {
		return []online.Feature{{Index: 0, Kind: online.Numeric, Value: float64(year)}}
	}
	var rounds []online.Round
	for i := range 200 {
		age := i * 7 % 20
		rounds = append(rounds, online.Round{Features: row(2000 + age), Label: online.Label{Class: age / 10}})
	}
	rounds = append(rounds, online.Round{Features: row(2025), Label: online.Unlabelled})

	forecaster, err := adaptive.New(2)
	if err != nil {
		log.Fatal(err)
	}
	forecasts := make([]float64, 2*len(rounds))
	if _, err := forecaster.Play(context.Background(), rounds, forecasts, compute.Options{}); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("first: %.1f\n2025: %.1f\n", forecasts[:2], forecasts[len(forecasts)-2:])
	// Output:
	// first: [0.5 0.5]
	// 2025: [0.0 1.0]
}
