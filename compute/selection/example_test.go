package selection_test

import (
	"context"
	"fmt"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/selection"
	"github.com/regretd/regretd/compute/table"
)

func ExampleRank() {
	var request selection.Request
	reading, _ := request.Reading(table.Options{Label: "cured", Count: "people"})
	trial, _ := table.New(table.Values{
		"dose":   []float64{1, 1, 2, 2, 3, 3, 2.5},
		"ward":   []string{"a", "b", "b", "a", "a", "b", "a"},
		"cured":  []string{"yes", "no", "yes", "no", "yes", "no", ""},
		"people": []float64{4, 16, 10, 10, 17, 3, 1},
	}, reading)
	result, _ := selection.Rank(context.Background(), trial, request, compute.Options{})
	fmt.Printf("%v %.1f\n", result.Ranking[0].Terms, result.Forecasts)
	// Output: [dose] [[0.3 0.7]]
}
