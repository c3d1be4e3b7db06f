package streams

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/server/store/storetest"
)

// lend gives a rig no memory of its own to speak of, and a lender with a limit.
func (r *rig) lend(own, limit int64) {
	r.cache = newCache(own, func(bytes int64) error {
		if bytes > limit {
			return compute.Limitf("too much")
		}
		return nil
	})
}

// sizes returns a stream's bytes after some lines, and the most that it reserved.
func sizes(t *testing.T, lines []string) (idle, peak int64) {
	r := newRig(t, storetest.SQLite(t))
	r.cache = newCache(0, func(bytes int64) error { peak = max(peak, bytes); return nil })
	r.create("s", `{}`)
	r.play("s", lines...)
	return r.cache.bytes, peak
}

func TestStreamsShareTooLittleMemory(t *testing.T) {
	lines := labelledLines("r", 60)
	idle, peak := sizes(t, lines)
	r := newRig(t, storetest.SQLite(t))
	r.lend(idle, 2*peak+2*idle)
	var writers sync.WaitGroup
	results := make([][]float64, 32)
	for i := range results {
		r.create(fmt.Sprint(i), `{}`)
		writers.Go(func() {
			for _, batch := range [][]string{lines[:30], lines[30:]} {
				result, err := r.try(t.Context(), Inline, fmt.Sprint(i), batch...)
				if err != nil {
					t.Error(err)
					return
				}
				results[i] = append(results[i], result.Forecasts...)
			}
		})
	}
	writers.Wait()
	want := stateless(t, r.open("0").Summary().Settings, lines)
	for _, got := range results {
		same(t, "forecasts", got, want.Forecasts)
	}
	if r.cache.bytes > idleShares*idle || r.cache.bytes != r.cache.idleBytes || len(r.cache.residents) != r.cache.idle.Len() {
		t.Errorf("%d streams hold %d bytes, of which %d are idle", len(r.cache.residents), r.cache.bytes, r.cache.idleBytes)
	}
}

func TestLargeStreamsStayLoadedUntilTheMemoryIsWanted(t *testing.T) {
	lines := labelledLines("r", 60)
	idle, _ := sizes(t, lines)
	r := newRig(t, storetest.SQLite(t))
	r.lend(idle*9/10, 1<<40)
	for _, name := range []string{"a", "b"} {
		r.create(name, `{}`)
		r.play(name, lines...)
	}
	never := func(context.Context, Work) error { return errors.New("it had to be loaded") }
	for _, name := range []string{"a", "b"} {
		_, err := r.Open(t.Context(), never, name)
		must(t, err)
	}
	r.Evict(1)
	same(t, "streams after eviction", len(r.cache.residents), 1)
}

func TestStreamThatCanNeverFitIsRefused(t *testing.T) {
	r := newRig(t, storetest.SQLite(t))
	r.create("s", `{}`)
	r.lend(1, 1)
	if _, err := r.try(t.Context(), Inline, "s", labelledLines("r", 5)...); !errors.As(err, new(*compute.LimitError)) {
		t.Errorf("got %v", err)
	}
}
