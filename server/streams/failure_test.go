package streams

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/server/store"
	"github.com/regretd/regretd/server/store/storetest"
)

// checkOutage breaks storage during the second half of some rounds, and then
// sends them again. learned is the count that the failure must leave.
func checkOutage(t *testing.T, r *rig, learned int64, fail, restore func()) {
	lines := labelledLines("r", 4000)
	r.create("s", `{}`)
	r.play("s", lines[:2000]...)
	failing := func(ctx context.Context, work Work) error {
		fail()
		return Inline(ctx, work)
	}
	if _, err := r.try(t.Context(), failing, "s", lines[2000:]...); !errors.Is(err, store.ErrUnavailable) {
		t.Fatalf("got %v", err)
	}
	restore()
	storetest.Eventually(t, "it is ready", func() bool { return r.store.Ready(t.Context()) == nil })
	same(t, "learned after the failure", r.totals("s").Learned, learned)
	got, want := r.play("s", lines...), stateless(t, r.open("s").Summary().Settings, lines)
	same(t, "forecasts", got.Forecasts, want.Forecasts)
	r.scored("s", want)
}

func TestFullDisk(t *testing.T) {
	r := newRig(t, storetest.SQLite(t))
	var free func()
	checkOutage(t, r, 2000, func() { free = storetest.FillDisk(t, r.store) }, func() { free() })
}

func TestLinesAreNotDurableUntilTheirCommit(t *testing.T) {
	r := newRig(t, storetest.SQLite(t))
	r.create("s", `{}`)
	s := r.open("s")
	rows, err := readLines(s.Options(), labelledLines("r", 4*overlapRows))
	must(t, err)
	defer storetest.FillDisk(t, r.store)()
	_, durable, err := s.PlayLines(t.Context(), Inline, rows)
	must(t, err)
	if err := durable(); !errors.Is(err, store.ErrUnavailable) {
		t.Errorf("got %v", err)
	}
	same(t, "learned", r.totals("s").Learned, 0)
}

func TestLostDatabase(t *testing.T) {
	proxy := storetest.NewProxy(t, storetest.Postgres(t))
	checkOutage(t, newRig(t, proxy.Config), 2000, proxy.Cut, proxy.Restore)
}

func TestLostReplyToACommit(t *testing.T) {
	proxy := storetest.NewProxy(t, storetest.Postgres(t))
	checkOutage(t, newRig(t, proxy.Config), 4000, proxy.LoseCommit, func() {})
}

// Requests that are refused, cancelled or panic share transactions with good ones.
func TestFailedRequestsSpareTheRest(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		r := newRig(t, config)
		r.create("s", `{}`)
		broken := errors.New("as asked")
		runners := []Runner{
			func(context.Context, Work) error { return broken },
			func(ctx context.Context, work Work) error { return Inline(ctx, cancelled(work)) },
			func(ctx context.Context, work Work) error { _ = Inline(ctx, work); panic(broken) },
		}
		var writers sync.WaitGroup
		for _, run := range runners {
			writers.Go(func() {
				for range 15 {
					if _, err := r.try(t.Context(), run, "s", labelledLines("bad", 5)...); err == nil {
						t.Error("a broken request succeeded")
					}
				}
			})
		}
		for part := range slices.Chunk(labelledLines("good", 150), 50) {
			writers.Go(func() {
				for _, line := range part {
					if _, err := r.try(t.Context(), Inline, "s", line); err != nil {
						t.Error(err)
					}
				}
			})
		}
		writers.Wait()
		want := stateless(t, r.open("s").Summary().Settings, r.rounds("s"))
		same(t, "learned", want.Learned, 150)
		r.scored("s", want)
	})
}

func cancelled(work Work) Work {
	return func(ctx context.Context, exec compute.Executor) error {
		ctx, cancel := context.WithCancel(ctx)
		cancel()
		return work(ctx, exec)
	}
}

func TestUselessSnapshotIsRebuilt(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		r := newRig(t, config)
		lines := labelledLines("r", 50)
		for name, damage := range map[string]string{
			"missing": `DELETE FROM stream_snapshots WHERE data != $1`,
			"garbled": `UPDATE stream_snapshots SET data = $1`,
			"ids":     `UPDATE stream_ids SET data = $1`,
		} {
			r.create(name, `{}`)
			r.snapshotSoon(name)
			r.play(name, lines[:40]...)
			storetest.Exec(t, r.store, damage, []byte("garbled"))
			r.restart()
			r.open(name)
			r.restart() // This load uses the new snapshot.
			same(t, name, r.play(name, lines...).Forecasts, stateless(t, r.open(name).Summary().Settings, lines).Forecasts)
			same(t, "learned", r.totals(name).Learned, 50)
		}
	})
}

func TestDamagedRecordIsReported(t *testing.T) {
	for _, damage := range []string{
		`DELETE FROM stream_blocks WHERE start = 1`,
		`DELETE FROM stream_blocks WHERE start = 2`,
		`UPDATE stream_blocks SET data = CAST(replace(data, 'dose', 'rose') AS BLOB)`,
	} {
		r := newRig(t, storetest.SQLite(t))
		r.create("s", `{}`)
		for _, line := range labelledLines("r", 3) {
			r.play("s", line)
		}
		storetest.Exec(t, r.store, `DELETE FROM stream_snapshots`)
		storetest.Exec(t, r.store, damage)
		r.restart()
		if _, err := r.Open(t.Context(), Inline, "s"); !errors.Is(err, ErrDamaged) {
			t.Errorf("%s gave %v", damage, err)
		}
		must(t, r.Delete(t.Context(), "s"))
	}
}
