package crashtest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

const streamName = "shared"

// A manner is how a writer sends its rows.
type manner int

const (
	retrying   manner = iota // with ids, again and again until acknowledged
	once                     // without ids, and never again
	keyed                    // without ids, again and again under an Idempotency-Key
	labelLate                // with ids, and then the labels on their own
	labelEarly               // the labels on their own, and then the rows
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

	upkeep
}

type row struct {
	Serial int64    `json:"serial"`
	Dose   float64  `json:"dose"`
	Tags   []string `json:"tags"`
	Title  string   `json:"title"`
}

type batch struct {
	Stream   string    `json:"stream"`
	Features []row     `json:"features,omitempty"`
	Counts   []float64 `json:"counts,omitempty"`
	Labels   []int     `json:"labels,omitempty"`
	IDs      []string  `json:"ids,omitempty"`
}

func startLoad(t *testing.T, replicas ...*replica) *load {
	replicas[0].expect("PUT", "/streams/"+streamName, `{"text": ["title"]}`)
	l := &load{t: t, replicas: replicas, acknowledged: map[int64][]float64{}, late: map[int64]bool{}, unsure: map[int64]bool{}}
	t.Cleanup(func() {
		l.stopping.Store(true)
		l.writers.Wait()
	})
	for how := range manners {
		l.writers.Go(func() { l.write(how) })
	}
	l.startUpkeep()
	return l
}

func (l *load) going() bool { return !l.stopping.Load() && !l.t.Failed() }

// try makes a request of any replica, and returns nil if there was no reply.
func (l *load) try(method, path, body string, headers ...string) []byte {
	got, err := l.replicas[rand.N(len(l.replicas))].send(method, path, body, headers...)
	refusal, refused := errors.AsType[*statusError](err)
	switch {
	case err == nil, refused && refusal.status == http.StatusNotFound && method == "DELETE":
		l.replies.Add(1)
		return append([]byte{}, got.body...)
	case refused && refusal.status != http.StatusServiceUnavailable:
		l.t.Errorf("%s %s: %v", method, path, err)
	}
	time.Sleep(10 * time.Millisecond)
	return nil
}

// insist makes a request until it is answered, or the test has failed.
func (l *load) insist(method, path, body string, headers ...string) (reply []byte) {
	for reply == nil && !l.t.Failed() {
		reply = l.try(method, path, body, headers...)
	}
	return reply
}

// post returns a batch's forecasts, or nil if there was no reply.
func (l *load) post(b batch, how manner) [][]float64 {
	send, headers := l.insist, []string(nil)
	switch how {
	case once:
		send = l.try
	case keyed:
		headers = []string{"Idempotency-Key", fmt.Sprint(b.Features[0].Serial)}
	}
	body, _ := json.Marshal(b)
	var answer struct{ Forecasts [][]float64 }
	_ = json.Unmarshal(send("POST", "/predict", string(body), headers...), &answer) // it fails if there was no reply
	return answer.Forecasts
}

func countOf(serial int64) float64 { return 0.5 + float64(serial%3)/2 }

// newBatch returns up to so many labelled rows with ids.
func (l *load) newBatch(stream string, most int) batch {
	b := batch{Stream: stream}
	for range 1 + rand.N(most) {
		serial := l.serial.Add(1)
		b.Features = append(b.Features, row{serial, rand.NormFloat64(), []string{"all", fmt.Sprint("t", serial%5)}, fmt.Sprint("the w", serial%7)})
		b.Labels, b.Counts, b.IDs = append(b.Labels, int(serial%2)), append(b.Counts, countOf(serial)), append(b.IDs, fmt.Sprint("r", serial))
	}
	return b
}

func (l *load) write(how manner) {
	for l.going() {
		b := l.newBatch(streamName, 20)
		labels := batch{Stream: streamName, Labels: b.Labels, IDs: b.IDs}
		switch how {
		case once, keyed:
			b.IDs = nil
		case labelEarly:
			l.post(labels, how)
			fallthrough
		case labelLate:
			b.Labels = nil
		}
		if l.note(b, l.post(b, how), how == labelLate); how == labelLate {
			l.post(labels, how)
		}
	}
}

func (l *load) note(b batch, forecasts [][]float64, late bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i, row := range b.Features {
		if serial := row.Serial; forecasts == nil {
			l.unsure[serial] = true
		} else {
			l.acknowledged[serial], l.late[serial] = forecasts[i], late
		}
	}
}

type round struct {
	Features row
	Forecast []float64
	Count    float64
	Label    int64
}

// check stops the writers. Every acknowledged round must be there once, as it
// was answered, and the forecasts must be those of a process that never died.
func (l *load) check(r *replica) {
	l.stopping.Store(true)
	l.writers.Wait()
	export := r.expect("GET", "/streams/"+streamName+"/rounds", "")
	rounds := decode[round](l.t, export)
	again := decode[round](l.t, r.expect("POST", "/predict?text=title", string(export.body), "Content-Type", lines))
	if len(again) != len(rounds) {
		l.t.Fatalf("%d rounds played again gave %d lines", len(rounds), len(again))
	}
	seen := map[int64]bool{}
	for i, got := range rounds {
		serial := got.Features.Serial
		switch {
		case seen[serial]:
			l.t.Fatalf("row %d was learned twice", serial)
		case got.Label != serial%2 || cmp.Or(got.Count, 1) != countOf(serial):
			l.t.Fatalf("row %d has the wrong label or count", serial)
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
	totals := decode[struct{ Learned, Pending, Held int }](l.t, r.expect("GET", "/streams/"+streamName, ""))[0]
	if totals.Learned != len(rounds) || totals.Pending+totals.Held != 0 || len(rounds) == 0 {
		l.t.Errorf("%d rounds, and the totals %+v", len(rounds), totals)
	}
	l.checkUpkeep(r, export.body)
	l.t.Logf("%d rounds, of which %d were acknowledged", len(rounds), len(l.acknowledged))
}
