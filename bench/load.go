package main

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"syscall"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"
)

type load struct {
	Duration time.Duration `default:"10m" help:"How long to offer it."`
}

func (l load) Run(w rig) error {
	const periods, clients = 10, 1500
	table, counts := mixed.draw(3000), factors.draw(500)
	lesson := post("/predict", jsonType, mixed.draw(50).json(map[string]any{"stream": "s"}))
	calls := []call{
		exactSum(60), oneForecast, tinyRegret, lesson,
		post("/predict?label=y", csvType, table.csv()),
		post("/predict", ndjsonType, mixed.draw(10).ndjson()),
		post("/regret", jsonType, counts.json(map[string]any{"tolerance": 0.1})),
		post("/audit?label=y&tolerance=0.1", csvType, counts.csv()),
		post("/fit?label=y", csvType, table.csv()).compressed(),
		post("/fit?label=y", workbookType, counts.workbook()),
		post("/select?label=y", csvType, counts.csv()),
		get("/streams/s"), get("/streams/s/regret?last=200&timeout=0.05"), get("/metrics/streams"),
		post("/simulate", jsonType, []byte(`{"strategy": "dirichlet", "rounds": 2000}`)),
	}
	return w.with(func(s service) error {
		if err := errors.Join(s.makeStream("s", map[string]any{"retain": 100_000}), s.succeed(lesson)); err != nil {
			return err
		}
		capacity := int(s.offer(calls, 0, 8, 10*time.Second).Throughput)
		fmt.Printf("Capacity is %d requests a second.\n\n| After | Replies by status | 99th percentile | Memory | Goroutines |\n| --- | --- | --- | --- | --- |\n", capacity)
		for period := range time.Duration(periods) {
			done := make(chan *vegeta.Metrics)
			go func() { done <- s.offer(calls, 2*capacity, clients, l.Duration/periods) }()
			time.Sleep(l.Duration / periods * 9 / 10)
			memory, goroutines := s.gauge("process_resident_memory_bytes"), s.gauge("go_goroutines")
			metrics := <-done
			fmt.Printf("| %v | %v | %s | %.0f MiB | %.0f |\n", (period+1)*l.Duration/periods, metrics.StatusCodes, brief(metrics.Latencies.P99), memory/(1<<20), goroutines)
			if err := onlyServedOrShed(metrics); err != nil {
				return err
			}
		}

		// The signal comes when the last request has been sent and the queue is still full.
		const burst = 3 * time.Second
		done := make(chan *vegeta.Metrics)
		go func() { done <- s.offer(calls, 2*capacity, clients, burst) }()
		time.Sleep(burst + 100*time.Millisecond)
		waiting, began := s.gauge("regretd_pool_queue_length"), time.Now()
		if err := s.Stop(syscall.SIGTERM); err != nil {
			return fmt.Errorf("stopping: %w", err)
		}
		took, metrics := time.Since(began), <-done
		fmt.Printf("\nWith %.0f computations queued, SIGTERM gave exit status 0 after %s. Replies by status: %v.\n", waiting, brief(took), metrics.StatusCodes)
		return onlyServedOrShed(metrics)
	})
}

func onlyServedOrShed(metrics *vegeta.Metrics) error {
	if uint64(metrics.StatusCodes["200"]+metrics.StatusCodes["503"]) != metrics.Requests {
		return fmt.Errorf("some replies were neither 200 nor 503: %v", metrics.Errors)
	}
	return nil
}

// gauge reads a metric that has no labels, or gives −1.
func (s service) gauge(name string) float64 {
	var page bytes.Buffer
	if _, err := s.exchange(get("/metrics"), &page); err == nil {
		if found := regexp.MustCompile(`(?m)^` + name + ` (.*)$`).FindSubmatch(page.Bytes()); found != nil {
			value, _ := strconv.ParseFloat(string(found[1]), 64)
			return value
		}
	}
	return -1
}
