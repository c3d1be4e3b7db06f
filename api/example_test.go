package api_test

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/regretd/regretd/api"
	"github.com/regretd/regretd/server/launch"
)

func Example() {
	url, stop := startService() // Or the URL of a running one, such as "http://localhost:8080".
	defer stop()
	ctx, client := context.Background(), must(api.NewClientWithResponses(url))

	doses := [][]float64{{1, 0}, {1, 1}, {1, 2}, {1, 3}}
	regret := must(client.RegretWithResponse(ctx, nil, api.RegretRequest{Features: doses, Counts: &api.Counts{5, 5, 5, 5}}))
	fmt.Printf("regret %.4f by method %s\n", regret.JSON200.Regret, regret.JSON200.Method)

	played := must(client.PredictWithResponse(ctx, nil, api.PredictRequest{
		Strategy: new(api.Strategy("dirichlet")),
		Features: []map[string]any{{"device": "phone"}, {"device": "phone"}},
		Labels:   []any{true, nil},
	}))
	fmt.Println("forecasts", played.JSON200.Forecasts)

	// A refusal is a reply, not an error: JSON200 is nil and the problem says why.
	refused := must(client.RegretWithResponse(ctx, nil, api.RegretRequest{Features: doses, Counts: &api.Counts{5}}))
	fmt.Println(refused.ApplicationProblemJSONDefault.Status, refused.ApplicationProblemJSONDefault.Title)

	// Output:
	// regret 3.4867 by method exact
	// forecasts [[0.5 0.5] [0.25 0.75]]
	// 422 Unprocessable Entity
}

// startService serves on a free loopback port, with its state in a temporary folder.
func startService() (url string, stop func()) {
	folder := must(os.MkdirTemp("", "regretd"))
	service := must(launch.Serve(must(launch.Build(folder)), "--data", folder))
	return service.URL, func() { must(0, errors.Join(service.Stop(os.Interrupt), os.RemoveAll(folder))) }
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
