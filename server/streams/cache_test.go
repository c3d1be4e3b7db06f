package streams

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/server/store/storetest"
)

// sizes returns a stream's bytes after some lines, and the most that it reserved.
func sizes(t *testing.T, lines []string) (idle, peak int64) {
	r := newRig(t, storetest.SQLite(t))
	r.cache = newCache(DefaultMemory, nil)
	r.create("s", `{}`)
	_, err := r.try(t.Context(), func(ctx context.Context, work Work) error {
		peak = r.cache.bytes
		return Inline(ctx, work)
	}, "s", lines...)
	must(t, err)
	return r.cache.bytes, peak
}

func TestStreamsShareTooLittleMemory(t *testing.T) {
	lines := labelledLines("r", 60)
	idle, peak := sizes(t, lines)
	r := newRig(t, storetest.SQLite(t))
	r.cache = newCache((peak+idle)/2, nil)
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
	if r.cache.bytes > r.cache.limit() || r.cache.reserved != 0 || len(r.cache.residents) != r.cache.idle.Len() {
		t.Errorf("%d streams hold %d bytes, of which %d are reserved", len(r.cache.residents), r.cache.bytes, r.cache.reserved)
	}
}

func TestLargeStreamsStayLoadedUntilTheMemoryIsWanted(t *testing.T) {
	lines := labelledLines("r", 60)
	idle, _ := sizes(t, lines)
	r := newRig(t, storetest.SQLite(t))
	for _, name := range []string{"a", "b"} {
		r.create(name, `{}`)
		r.play(name, lines...)
	}
	never := func(context.Context, Work) error { return errors.New("it had to be loaded") }
	for _, name := range []string{"a", "b"} {
		_, err := r.Open(t.Context(), never, name)
		must(t, err)
	}
	r.cache.own = idle // they are now borrowing
	r.Evict(1)
	same(t, "streams after eviction", len(r.cache.residents), 1)
}

func TestTooLargeAStreamLoadsButCannotGrow(t *testing.T) {
	r := newRig(t, storetest.SQLite(t))
	r.create("s", `{}`)
	r.cache = newCache(1, nil)
	r.open("s")
	if _, err := r.try(t.Context(), Inline, "s", labelledLines("r", 5)...); !errors.As(err, new(*compute.LimitError)) {
		t.Errorf("got %v", err)
	}
}

func TestAReservationIsWaitedForRatherThanEvictedFor(t *testing.T) {
	r := newRig(t, storetest.SQLite(t))
	r.create("s", `{}`)
	r.open("s")
	c := r.cache
	c.own, c.idle.Front().Value.(*resident).keepUntil = 10<<20/shares, time.Time{}
	first, second := c.acquire(1), c.acquire(2)
	must(t, c.reserve(first, 6<<20))
	if err := c.reserve(second, 6<<20); !errors.Is(err, errNoMemory) || c.idle.Len() != 1 {
		t.Errorf("got %v, with %d streams idle", err, c.idle.Len())
	}
	c.settle(first, 0, 0)
	must(t, c.reserve(second, 10<<20))
	same(t, "idle streams", c.idle.Len(), 0)
}
