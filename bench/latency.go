package main

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"slices"
	"sync"
	"time"
)

type latency struct{}

// percentiles times an action every few milliseconds for a while.
func percentiles(duration time.Duration, action func() error) (string, error) {
	var times []time.Duration
	for end := time.Now().Add(duration); time.Now().Before(end); time.Sleep(3 * time.Millisecond) {
		began := time.Now()
		if err := action(); err != nil {
			return "", err
		}
		times = append(times, time.Since(began))
	}
	slices.Sort(times)
	return brief(times[len(times)/2]) + " | " + brief(times[len(times)*99/100]), nil
}

func (latency) Run(w rig) error {
	const each = 4 * time.Second
	return w.with(func(s service) error {
		if err := s.makeStream("s", map[string]any{}); err != nil {
			return err
		}
		body, lines := io.Pipe()
		defer lines.Close()
		response, err := http.Post(s.URL+"/predict", ndjsonType, body)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		replies := bufio.NewReader(response.Body)
		ways := []struct {
			name   string
			action func() error
		}{
			{"JSON request", func() error { return s.succeed(oneForecast) }},
			{"NDJSON line", func() error {
				if _, err := io.WriteString(lines, `{"features": [1, 0.2, -1.4], "label": 1}`+"\n"); err != nil {
					return err
				}
				_, err := replies.ReadBytes('\n')
				return err
			}},
			{"Durable round", func() error {
				return s.succeed(post("/predict", jsonType, []byte(`{"stream": "s", "features": [[1, 0.2, -1.4]], "labels": [1]}`)))
			}},
		}

		fmt.Println("| One forecast | Pool | Median | 99th percentile |\n| --- | --- | --- | --- |")
		var heavy sync.WaitGroup
		defer heavy.Wait()
		for _, state := range []string{"idle", "saturated"} {
			if state == "saturated" {
				heavy.Go(func() { s.offer([]call{exactSum(400)}, 0, uint64(3*runtime.NumCPU()), each*time.Duration(len(ways))) })
			}
			for _, way := range ways {
				figures, err := percentiles(each, way.action)
				if err != nil {
					return err
				}
				fmt.Printf("| %s | %s | %s |\n", way.name, state, figures)
			}
		}
		return nil
	})
}
