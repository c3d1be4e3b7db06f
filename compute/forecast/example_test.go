package forecast_test

import (
	"context"
	"fmt"
	"log"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/forecast"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/compute/table/csv"
)

func Example() {
	ctx := context.Background()
	session, err := forecast.New(forecast.Settings{Strategy: forecast.Dirichlet, Classes: table.Named("dry", "wet")})
	if err != nil {
		log.Fatal(err)
	}
	options := session.Options()
	options.Label = "next"
	rows, err := csv.Read(ctx, []byte("sky,next\ngrey,wet\nblue,dry\ngrey,\n"), options, compute.Options{Executor: compute.Serial})
	if err != nil {
		log.Fatal(err)
	}
	result, err := session.Play(ctx, rows, compute.Options{Executor: compute.Serial})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Forecast(2), result.Learned)
	// Output: [0.25 0.75] 2
}
