package crashtest

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/regretd/regretd/compute"
)

const streamName = "shared"

// A manner is how a writer sends its rows.
type manner int

const (
	retrying  manner = iota // with ids, again and again until acknowledged
	once                    // without ids, and never again
	labelLate               // with ids, and then the labels on their own
	manners
)

// A load is writers on one stream, and what they were told. Each row has a
// serial number among its features.
type load struct {
	t        *testing.T
	replicas []*replica
	stopping atomic.Bool
	writers  sync.WaitGroup
	serial   atomic.Int64
	replies  atomic.Int64

	mu           sync.Mutex
	acknowledged map[int64][]float64
	late, unsure map[int64]bool
}

type batch struct {
	Stream   string      `json:"stream"`
	Features [][]float64 `json:"features,omitempty"`
	Labels   []int       `json:"labels,omitempty"`
	IDs      []string    `json:"ids,omitempty"`
}

func startLoad(t *testing.T, replicas ...*replica) *load {
	replicas[0].expect("PUT", "/streams/"+streamName, `{"strategy": "adaptive", "classes": 2}`)
	l := &load{t: t, replicas: replicas, acknowledged: map[int64][]float64{}, late: map[int64]bool{}, unsure: map[int64]bool{}}
	t.Cleanup(func() {
		l.stopping.Store(true)
		l.writers.Wait()
	})
	for writer := range 2 * int(manners) {
		l.writers.Go(func() { l.write(writer) })
	}
	return l
}

func (l *load) write(writer int) {
	random, how := compute.Random(0, uint64(writer)), manner(writer)%manners
	// post returns the forecasts, or nil if there was no reply.
	post := func(b batch) [][]float64 {
		body, _ := json.Marshal(b)
		for !l.t.Failed() {
			got, err := l.replicas[random.IntN(len(l.replicas))].send("POST", "/predict", string(body))
			var answer struct{ Forecasts [][]float64 }
			if err == nil && json.Unmarshal(got.body, &answer) == nil {
				l.replies.Add(1)
				return answer.Forecasts
			}
			if refusal, ok := errors.AsType[*statusError](err); ok && refusal.status != http.StatusServiceUnavailable {
				l.t.Error(err)
			}
			if time.Sleep(5 * time.Millisecond); how == once {
				break
			}
		}
		return nil
	}
	for !l.stopping.Load() && !l.t.Failed() {
		b := batch{Stream: streamName}
		for range 1 + random.IntN(20) {
			serial := l.serial.Add(1)
			b.Features = append(b.Features, []float64{float64(serial), random.NormFloat64()})
			b.Labels = append(b.Labels, int(serial%2))
			if how != once {
				b.IDs = append(b.IDs, fmt.Sprint("r", serial))
			}
		}
		if how != labelLate {
			l.note(b, post(b), false)
			continue
		}
		l.note(b, post(batch{Stream: streamName, Features: b.Features, IDs: b.IDs}), true)
		post(batch{Stream: streamName, Labels: b.Labels, IDs: b.IDs})
	}
}

func (l *load) note(b batch, forecasts [][]float64, late bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i, row := range b.Features {
		if serial := int64(row[0]); forecasts == nil {
			l.unsure[serial] = true
		} else {
			l.acknowledged[serial], l.late[serial] = forecasts[i], late
		}
	}
}

type round struct {
	Features, Forecast []float64
	Label              int64
}

// check stops the writers. Every acknowledged round must be there once, as it
// was answered, and the forecasts must be those of a process that never died.
func (l *load) check(r *replica) {
	l.stopping.Store(true)
	l.writers.Wait()
	export := r.expect("GET", "/streams/"+streamName+"/rounds", "")
	rounds := decode[round](l.t, export)
	again := decode[round](l.t, r.expect("POST", "/predict", string(export.body), "Content-Type", "application/x-ndjson"))
	if len(again) != len(rounds) {
		l.t.Fatalf("%d rounds played again gave %d lines", len(rounds), len(again))
	}
	seen := map[int64]bool{}
	for i, got := range rounds {
		serial := int64(got.Features[0])
		switch {
		case seen[serial]:
			l.t.Fatalf("row %d was learned twice", serial)
		case got.Label != serial%2:
			l.t.Fatalf("row %d has the wrong label", serial)
		case !l.unsure[serial] && !slices.Equal(got.Forecast, l.acknowledged[serial]):
			l.t.Fatalf("row %d was told %v and has %v", serial, l.acknowledged[serial], got.Forecast)
		case !l.late[serial] && !slices.Equal(got.Forecast, again[i].Forecast):
			l.t.Fatalf("round %d has %v, and %v without crashes", i, got.Forecast, again[i].Forecast)
		}
		seen[serial] = true
	}
	for serial := range l.acknowledged {
		if !seen[serial] {
			l.t.Fatalf("row %d was acknowledged and lost", serial)
		}
	}
	totals := decode[struct{ Learned, Pending int }](l.t, r.expect("GET", "/streams/"+streamName, ""))[0]
	if totals.Learned != len(rounds) || totals.Pending != 0 || len(rounds) == 0 {
		l.t.Errorf("%d rounds, and the totals %+v", len(rounds), totals)
	}
	l.t.Logf("%d rounds, of which %d were acknowledged", len(rounds), len(l.acknowledged))
}
