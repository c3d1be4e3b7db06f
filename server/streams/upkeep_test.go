package streams

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/server/store"
	"github.com/regretd/regretd/server/store/storetest"
)

const probe = `{"features":{"dose":1,"site":"s1"}}`

// outdate makes a stream's snapshot look as if an earlier algorithm had written it.
func (r *rig) outdate(name string) {
	s := r.open(name)
	must(r.t, s.do(r.t.Context(), Inline, func(t *transaction, _ *call) error {
		t.mustSnapshot = true
		return nil
	}))
	stored, err := readSnapshot(r.t.Context(), r.store, s.row.id, 0)
	must(r.t, err)
	data, _, err := unseal(stored.data)
	must(r.t, err)
	storetest.Exec(r.t, r.store, `DELETE FROM stream_snapshots WHERE stream = $1`, s.row.id)
	storetest.Exec(r.t, r.store, `INSERT INTO stream_snapshots VALUES ($1, 0, $2)`,
		s.row.id, seal([]byte(strings.Replace(string(data), "session/", "earlier/", 1))))
	r.restart()
}

// impatient returns a request that gives up after a few slow steps of computing.
func impatient(t *testing.T, steps int) (context.Context, Runner) {
	ctx, cancel := context.WithCancel(t.Context())
	t.Cleanup(cancel)
	return ctx, func(ctx context.Context, work Work) error {
		if steps--; steps == 0 {
			cancel()
		}
		time.Sleep(stepTime)
		return Inline(ctx, work)
	}
}

// retry makes impatient requests until one succeeds. It fails if they get nowhere.
func retry(t *testing.T, request func(context.Context, Runner) error) {
	t.Helper()
	for attempt := range 100 {
		if err := request(impatient(t, 2)); !errors.Is(err, context.Canceled) {
			if must(t, err); attempt == 0 {
				t.Error("the first request was not interrupted")
			}
			return
		}
	}
	t.Fatal("no request finished")
}

func TestRebuildOutlivesItsRequestsAndProcesses(t *testing.T) {
	defer func(before time.Duration) { progressTime = before }(progressTime)
	storetest.Both(t, func(t *testing.T, config store.Config) {
		r := newRig(t, config)
		rigs := []*rig{r, r.replica(config)}
		lines := append(labelledLines("r", 7000), probe)
		for _, cause := range []string{"algorithm", "format"} {
			r.create(cause, `{}`)
			want, totals := r.play(cause, lines...), r.totals(cause)
			r.outdate(cause)
			if progressTime = time.Second; cause == "format" {
				progressTime = -time.Hour
				storetest.Exec(t, r.store, `DELETE FROM stream_snapshots`)
			}
			attempt := 0
			retry(t, func(ctx context.Context, run Runner) error {
				if attempt++; cause == "format" && attempt%3 == 0 {
					r.restart()
				}
				_, err := rigs[attempt%2].Open(ctx, run, cause)
				return err
			})
			r.restart()
			same(t, "forecasts", r.play(cause, lines...).Forecasts, want.Forecasts)
			same(t, "totals", r.totals(cause), totals)
		}
	})
}

func TestRetain(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		r := newRig(t, config)
		rigs := []*rig{r, r.replica(config)}
		r.create("whole", `{"label_window":3}`)
		r.create("trimmed", `{"label_window":3,"retain":500}`)
		lines := labelledLines("r", 12_000)
		for i := 0; i < len(lines); i += 600 {
			// One row waits for two batches, and one in vain.
			batch := append(slices.Clone(lines[i:i+600]), fmt.Sprintf(`{"id":%d,"label":1}`, i),
				fmt.Sprintf(`{"features":{"dose":2},"id":%d}`, i+1200), fmt.Sprintf(`{"features":{"dose":2},"id":%d}`, i+1))
			same(t, "results", rigs[i/600%2].play("trimmed", batch...), r.play("whole", batch...))
			if r.clock.Add(1); i%1800 == 0 {
				r.restart()
			}
		}
		kept, all, totals := r.rounds("trimmed"), r.rounds("whole"), r.totals("trimmed")
		if len(kept) < 500 || len(kept) > 5000 || int64(len(kept)) != totals.Learned-totals.Dropped {
			t.Errorf("%d rounds are kept, and the totals are %+v", len(kept), totals)
		}
		same(t, "the kept rounds", kept, all[len(all)-len(kept):])
		must(t, r.copy(t.Context(), Inline, "clone", "trimmed", AllRounds, `{}`))
		again := append(slices.Clone(lines[:50]), probe)
		for _, name := range []string{"trimmed", "clone"} {
			same(t, "dropped rounds sent again", r.play(name, again...), r.play("whole", again...))
		}

		// A new algorithm, or a rollback, can learn only what is kept.
		settings := r.open("trimmed").Summary().Settings
		must(t, r.copy(t.Context(), Inline, "earlier", "trimmed", totals.Dropped+100, `{}`))
		same(t, "after a rollback", r.play("earlier", probe).Forecast(0), stateless(t, settings, append(kept[:100:100], probe)).Forecast(100))
		if err := r.copy(t.Context(), Inline, "too early", "trimmed", 100, `{}`); !errors.As(err, new(*compute.InputError)) {
			t.Errorf("a rollback past the history gave %v", err)
		}
		r.outdate("trimmed")
		kept = r.rounds("trimmed")
		same(t, "after an upgrade", r.play("trimmed", probe).Forecast(0), stateless(t, settings, append(kept, probe)).Forecast(len(kept)))
		same(t, "loss after an upgrade", r.totals("trimmed").BaseLoss, totals.BaseLoss)

		must(t, r.change("whole", `{"retain":10}`))
		if left := len(r.rounds("whole")); left > 3000 {
			t.Errorf("%d rounds are left after the change", left)
		}
	})
}

func TestAddingAClass(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		r := newRig(t, config)
		other := r.replica(config)
		r.create("s", `{"label_window":5,"default_label":[0.75,0.25]}`)
		lines := append(labelledLines("r", 50), `{"features":{"dose":1},"label":[0.5,0.5]}`)
		first := other.play("s", append(lines, `{"features":{"dose":1},"id":"a"}`, `{"features":{"dose":1},"id":"b"}`)...)
		old := other.open("s")
		for _, classes := range []string{`["a","b","c"]`, `1`} {
			if err := r.change("s", `{"classes":`+classes+`}`); !blamesInput(err) {
				t.Errorf("%s gave %v", classes, err)
			}
		}
		must(t, r.change("s", `{"classes":3,"ignore":["site"]}`))

		rows, err := readLines(old.Options(), lines)
		must(t, err)
		if _, err := old.Play(t.Context(), Inline, rows); !errors.Is(err, store.ErrBusy) {
			t.Errorf("rows read under the old settings gave %v", err)
		}
		got := other.play("s", lines[0], `{"id":"a","label":2}`)
		same(t, "a past forecast", got.Forecast(0), append(first.Forecast(0), 0))
		near(t, "the loss of a class that was not forecast", got.Losses[1], -math.Log(0.5/(51+1.5)))
		r.clock.Add(5)
		r.restart()
		rounds := r.rounds("s")
		same(t, "forecast", r.play("s", probe).Forecast(0), stateless(t, r.open("s").Summary().Settings, append(rounds, probe)).Forecast(53))
	})
}

func TestCopies(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		r := newRig(t, config)
		// Each click comes 30 rows late.
		var lines []string
		for i, random := 0, compute.Random(0, 0); i < 3000; i++ {
			if lines = append(lines, fmt.Sprintf(`{"features":%s,"id":%d}`, randomFeatures(random), i)); i >= 30 && i%3 == 0 {
				lines = append(lines, fmt.Sprintf(`{"id":%d,"label":1}`, i-30))
			}
		}
		r.create("source", `{"label_window":2,"default_label":0}`)
		r.create("direct", `{"label_window":2,"default_label":0,"ignore":["site"]}`)
		for batch := range slices.Chunk(lines, 500) {
			r.play("source", batch...)
			r.play("direct", batch...)
			r.clock.Add(1)
		}
		retry(t, func(ctx context.Context, run Runner) error {
			if listed, _, _ := r.List(t.Context(), "", "", 9); len(listed) != 2 {
				t.Errorf("an unfinished copy is among %v", listed)
			}
			return r.copy(ctx, run, "trial", "source", AllRounds, `{"ignore":["site"]}`)
		})
		same(t, "totals under other settings", r.totals("trial"), r.totals("direct"))
		same(t, "forecast under other settings", r.play("trial", probe), r.play("direct", probe))

		for range 2 {
			must(t, r.copy(t.Context(), Inline, "earlier", "source", 1000, `{}`))
		}
		r.clock.Add(10)
		same(t, "rounds after a rollback", r.rounds("earlier"), r.rounds("source")[:1000])
		same(t, "learned after a rollback", r.totals("earlier").Learned, 1000)
		for _, name := range []string{"earlier", "source"} {
			if err := r.copy(t.Context(), Inline, name, "source", 999, `{}`); !errors.Is(err, ErrConflict) {
				t.Errorf("copying onto %s gave %v", name, err)
			}
		}

		ctx, run := impatient(t, 2)
		if err := r.copy(ctx, run, "trial 2", "source", 2000, `{}`); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
		for _, name := range []string{"source", "direct", "trial", "earlier", "trial 2"} {
			_ = r.Delete(t.Context(), name)
		}
		same(t, "blocks left", storetest.Number(t, r.store, `SELECT count(*) FROM stream_blocks`), 0)
	})
}
