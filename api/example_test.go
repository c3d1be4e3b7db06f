package api_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/regretd/regretd/api"
	"github.com/regretd/regretd/server"
	"github.com/regretd/regretd/server/store"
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
	ctx, cancel := context.WithCancel(context.Background())
	logger, folder := slog.New(slog.DiscardHandler), must(os.MkdirTemp("", "regretd"))
	db := must(store.Open(ctx, store.Config{Dir: folder}, logger))
	config := server.Config{Spec: must(os.ReadFile("../openapi.yaml")), Workers: 2, Queue: 8}
	service := must(server.New(ctx, config, db, logger, prometheus.NewRegistry()))
	listener, served := must(new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")), make(chan error)
	go func() { served <- service.Serve(ctx, listener, time.Second) }()
	return "http://" + listener.Addr().String(), func() {
		cancel()
		must(0, errors.Join(<-served, db.Close(), os.RemoveAll(folder)))
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
