package streams

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.uber.org/goleak"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/forecast"
	"github.com/regretd/regretd/compute/table"
	tablejson "github.com/regretd/regretd/compute/table/json"
	"github.com/regretd/regretd/server/store"
	"github.com/regretd/regretd/server/store/storetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var must = storetest.Must

func same[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func near[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateApprox(1e-9, 1e-12)); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

// A rig is a manager with a clock that the test moves.
type rig struct {
	*Manager
	t     testing.TB
	clock *atomic.Int64
}

func newRig(t testing.TB, config store.Config) *rig {
	r := &rig{t: t, clock: new(atomic.Int64)}
	r.clock.Store(1_800_000_000)
	return r.on(storetest.Open(t, config))
}

// on returns a rig with the same clock and nothing in memory.
func (r *rig) on(db *store.Store) *rig {
	now := func() time.Time { return time.Unix(r.clock.Load(), 0) }
	return &rig{New(db, Config{Now: now}, storetest.Quiet), r.t, r.clock}
}

func (r *rig) restart() { *r = *r.on(r.store) }

// replica returns a second process's rig, or the same one where there can be none.
func (r *rig) replica(config store.Config) *rig {
	if config.URL == "" {
		return r
	}
	return r.on(storetest.Open(r.t, config))
}

func parseSettings(t testing.TB, text string) (settings Settings) {
	t.Helper()
	must(t, json.Unmarshal([]byte(text), &settings))
	return settings
}

func (r *rig) create(name, settings string) {
	r.t.Helper()
	_, _, err := r.Create(r.t.Context(), name, parseSettings(r.t, settings))
	must(r.t, err)
}

func (r *rig) open(name string) *Stream {
	r.t.Helper()
	s, err := r.Open(r.t.Context(), Inline, name)
	must(r.t, err)
	return s
}

func readLines(options table.Options, lines []string) (*table.Table, error) {
	reader, err := tablejson.NewLineReader(options)
	if err != nil {
		return nil, err
	}
	return reader.Read([]byte(strings.Join(lines, "\n") + "\n"))
}

func (r *rig) try(ctx context.Context, run Runner, name string, lines ...string) (*Result, error) {
	s, err := r.Open(ctx, Inline, name)
	if err != nil {
		return nil, err
	}
	rows, err := readLines(s.Options(), lines)
	if err != nil {
		return nil, err
	}
	return s.Play(ctx, run, rows)
}

func (r *rig) play(name string, lines ...string) *Result {
	r.t.Helper()
	result, err := r.try(r.t.Context(), Inline, name, lines...)
	must(r.t, err)
	return result
}

func (r *rig) playOnce(name, key string, lines ...string) (*Result, error) {
	s := r.open(name)
	rows, err := readLines(s.Options(), lines)
	must(r.t, err)
	return s.PlayOnce(r.t.Context(), Inline, rows, Retry{key, Digest("", "", []byte(strings.Join(lines, "")))})
}

func (r *rig) totals(name string) Totals { return r.open(name).Summary().Totals }

// scored checks a stream's totals against a forecaster that saw the same rounds.
func (r *rig) scored(name string, want *forecast.Result) {
	r.t.Helper()
	got := r.totals(name)
	same(r.t, "totals", got, Totals{Learned: want.Learned, Loss: want.Loss, BaseLoss: got.BaseLoss, Dropped: got.Dropped})
}

func (r *rig) change(name, text string) error {
	var change Change
	must(r.t, json.Unmarshal([]byte(text), &change))
	return r.open(name).Change(r.t.Context(), Inline, change)
}

// copy makes a copy whose settings are the source's, overlaid with some JSON.
func (r *rig) copy(ctx context.Context, run Runner, name, from string, rounds int64, overlay string) error {
	source := r.open(from)
	settings := parseSettings(r.t, source.row.settings)
	must(r.t, json.Unmarshal([]byte(overlay), &settings))
	_, _, err := source.Copy(ctx, run, name, rounds, settings)
	return err
}

func (r *rig) rounds(name string) (lines []string) {
	r.t.Helper()
	must(r.t, r.open(name).Export(r.t.Context(), func(line []byte) error {
		lines = append(lines, strings.TrimSuffix(string(line), "\n"))
		return nil
	}))
	return lines
}

// snapshotSoon makes the stream's next commit take a snapshot.
func (r *rig) snapshotSoon(name string) {
	r.t.Helper()
	must(r.t, r.open(name).do(r.t.Context(), Inline, func(t *transaction, _ *call) error {
		t.replayTime = time.Hour
		return nil
	}))
}

// stateless is the oracle: one session that is never stored.
func stateless(t testing.TB, settings Settings, lines []string) *forecast.Result {
	t.Helper()
	session, err := forecast.NewLasting(settings.Settings)
	must(t, err)
	rows, err := readLines(session.Options(), lines)
	must(t, err)
	result, err := session.Play(t.Context(), rows, compute.Options{Executor: compute.Serial})
	must(t, err)
	return result
}

func randomFeatures(random *rand.Rand) string {
	return fmt.Sprintf(`{"dose":%v,"site":"s%d"}`, random.NormFloat64(), random.IntN(3))
}

// labelledLines returns rounds with the ids prefix0, prefix1 and so on.
func labelledLines(prefix string, count int) []string {
	random := compute.Random(1, uint64(count))
	lines := make([]string, count)
	for i := range lines {
		lines[i] = fmt.Sprintf(`{"features":%s,"label":%d,"id":"%s%d"}`, randomFeatures(random), random.IntN(2), prefix, i)
	}
	return lines
}
