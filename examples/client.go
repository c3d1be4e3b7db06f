// Examples chooses a model, fits it and predicts, through the Go client. Run it
// from the project's root.
package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"log"
	"net/http"
	"os"
	"strings"

	"github.com/regretd/regretd/api"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	client, err := api.NewClientWithResponses(cmp.Or(os.Getenv("REGRETD_URL"), "http://127.0.0.1:8080"), api.WithRequestEditorFn(addToken))
	if err != nil {
		return err
	}
	trial, err := os.ReadFile("examples/trial.csv")
	if err != nil {
		return err
	}

	selection, err := client.SelectWithBodyWithResponse(ctx, &api.SelectParams{Label: new("cured")}, "text/csv", bytes.NewReader(trial))
	if err != nil {
		return err
	}
	if selection.JSON200 == nil { // A refusal is a reply, not an error.
		return fmt.Errorf("/select: %s", selection.Body)
	}
	fmt.Println("best terms:", strings.Join(selection.JSON200.Ranking[0].Terms, " "))

	settings := &api.FitParams{Formula: new("cured ~ log(dose) + age + smoker + ward"), Reference: &api.Reference{"ward=west"}}
	fit, err := client.FitWithBodyWithResponse(ctx, settings, "text/csv", bytes.NewReader(trial))
	if err != nil {
		return err
	}
	if fit.JSON200 == nil {
		return fmt.Errorf("/fit: %s", fit.Body)
	}
	for _, weight := range fit.JSON200.Weights[1:] {
		if weight.OddsRatio != nil { // A reference level has none.
			fmt.Printf("odds ratio of %s: %.2f\n", weight.Name, (*weight.OddsRatio)[0])
		}
	}
	for _, forecast := range fit.JSON200.Forecasts {
		fmt.Printf("chance of a cure: %.2f\n", forecast[1])
	}
	return nil
}

func addToken(_ context.Context, request *http.Request) error {
	if token := os.Getenv("REGRETD_TOKEN"); token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	return nil
}
