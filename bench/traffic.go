package main

import (
	"net/http"
	"sync/atomic"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"
)

// offer sends the calls in turn from at most so many clients, at a rate a second
// or, at 0, as fast as they are answered.
func (s service) offer(calls []call, rate int, clients uint64, duration time.Duration) *vegeta.Metrics {
	var sent atomic.Int64
	next := func(target *vegeta.Target) error {
		c := calls[int(sent.Add(1))%len(calls)]
		*target = vegeta.Target{Method: c.method, URL: s.URL + c.path, Body: c.body, Header: c.header()}
		return nil
	}
	client := &http.Client{Timeout: 2 * time.Minute, Transport: &http.Transport{MaxIdleConnsPerHost: int(clients)}}
	defer client.CloseIdleConnections()
	attacker := vegeta.NewAttacker(vegeta.Client(client), vegeta.MaxWorkers(clients), vegeta.MaxBody(0))
	metrics := new(vegeta.Metrics)
	for result := range attacker.Attack(next, vegeta.Rate{Freq: rate, Per: time.Second}, duration, "") {
		metrics.Add(result)
	}
	metrics.Close()
	return metrics
}

var (
	oneForecast = post("/predict", jsonType, []byte(`{"features": [[1, 0.2, -1.4]], "labels": [1]}`))
	tinyRegret  = post("/regret", jsonType, []byte(`{"features": [[1, 0], [0, 1]], "counts": [5, 8]}`))
)

// exactSum has two parameters and five times so many rounds.
func exactSum(count int) call {
	return post("/regret", jsonType, jsonOf(map[string]any{
		"features": [][]int{{1, 0}, {1, 1}, {1, 2}, {1, 3}, {1, 5}}, "counts": []int{1, 1, 1, 1, 1}, "repeat": count, "method": "exact",
	}))
}
