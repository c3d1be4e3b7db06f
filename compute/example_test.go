package compute_test

import (
	"context"
	"fmt"
	"log"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/design"
	"github.com/regretd/regretd/compute/forecast"
	"github.com/regretd/regretd/compute/minimax"
	"github.com/regretd/regretd/compute/selection"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/compute/table/encode"
)

// Rank the models of a table that is made from Go values.
func Example() {
	trial, err := table.New(table.Values{
		"dose":     []float64{0, 1, 2, 0, 1, 2},
		"site":     []string{"Oslo", "Oslo", "Oslo", "Rome", "Rome", "Rome"},
		"cured":    []int{2, 9, 17, 3, 11, 18},
		"patients": []int{20, 20, 20, 20, 20, 20},
	}, table.Options{Successes: "cured", Trials: "patients", NeedLabels: true})
	if err != nil {
		log.Fatal(err)
	}
	result, err := selection.Rank(context.Background(), trial, selection.Request{}, compute.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Ranking[0].Terms)
	// Output: [dose]
}

// The minimax regret of a design with five rounds at each of four doses.
func Example_regret() {
	ctx := context.Background()
	doses := must(table.New(table.Values{"dose": []int{0, 1, 2, 3}, "n": []int{5, 5, 5, 5}}, table.Options{Count: "n"}))
	matrix := must(encode.NewMatrix(doses, nil))
	reduced := must(design.Reduce(ctx, matrix.Rows(), matrix.Counts, matrix.Classes))
	result := must(minimax.Regret(ctx, reduced, minimax.Request{}, compute.Options{}))
	fmt.Printf("%.6f nats, %s\n", result.Regret, result.Method)
	// Output: 3.486665 nats, exact
}

// Each row is forecast, and then learned if it has a label.
func Example_forecasts() {
	settings := forecast.Settings{Strategy: forecast.Dirichlet, Classes: table.Named("dry", "wet")}
	options := settings.Options()
	options.Label = "next"
	days := must(table.New(table.Values{"sky": []string{"grey", "blue", "grey"}, "next": []string{"wet", "dry", ""}}, options))
	result := must(forecast.Predict(context.Background(), settings, days, compute.Options{}))
	fmt.Println(result.Forecast(2))
	// Output: [0.25 0.75]
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
