package streams

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/table/csv"
	"github.com/regretd/regretd/server/store"
	"github.com/regretd/regretd/server/store/storetest"
)

func TestRestartsChangeNoBit(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		r := newRig(t, config)
		lines := labelledLines("r", 40)
		lines[7] = `{"features":{"dose":1e-300,"site":"a \"b\"\n"},"label":[0.25,0.75]}`
		lines[9] = `{"features":{"dose":1,"site":"s1"},"label":1,"count":2.5}`
		lines[8] = `{"features":{"dose":3,"site":"unlearned"}}`
		for _, strategy := range []string{"adaptive", "bayes", "dirichlet"} {
			r.create(strategy, `{"strategy":"`+strategy+`"}`)
			want := stateless(t, r.open(strategy).Summary().Settings, lines)
			var got []float64
			for i, batch := range slices.Collect(slices.Chunk(lines, 9)) {
				if i%2 == 1 {
					r.snapshotSoon(strategy)
				}
				got = append(got, r.play(strategy, batch...).Forecasts...)
				r.restart()
			}
			same(t, strategy, got, want.Forecasts)
			r.scored(strategy, want)
		}
	})
}

func TestInvalidRows(t *testing.T) {
	r := newRig(t, storetest.SQLite(t))
	r.create("s", `{}`)
	r.play("s", append(slices.Repeat([]string{`{"features":[1,2],"label":1}`}, 50), `{"features":[3,1],"id":"waits"}`)...)
	before := r.totals("s")
	lines := []string{`{"features":[1,2,3],"label":0,"id":"new"}`}
	for _, batch := range [][]string{lines, {`{"id":"waits","label":1}`, lines[0]}} {
		if _, err := r.try(t.Context(), Inline, "s", batch...); !errors.As(err, new(*compute.InputError)) {
			t.Errorf("%s gave %v", batch, err)
		}
		same(t, "totals", r.totals("s"), before)
	}

	s := r.open("s")
	rows, err := readLines(s.Options(), []string{`{"id":"waits","label":1}`, `{"id":"never","label":0}`, lines[0]})
	must(t, err)
	result, durable, err := s.PlayLines(t.Context(), Inline, rows)
	must(t, durable())
	if err == nil || !strings.Contains(err.Error(), "line 3") {
		t.Errorf("got %v", err)
	}
	same(t, "the lines before", result.Statuses, []Status{Learned, Held})
	r.restart()
	same(t, "learned", r.totals("s").Learned, 51)
}

// The rows that wait stop fitting once the stream has settled on another shape.
func TestWhatWasAcknowledgedStays(t *testing.T) {
	r := newRig(t, storetest.SQLite(t))
	for name, settings := range map[string]string{"plain": `{"label_window":10}`, "defaults": `{"label_window":10,"default_label":0}`} {
		r.create(name, settings)
		r.play(name, `{"features":[1],"id":"first"}`, `{"features":[1,2,3],"id":"a"}`, `{"features":[1,2,3],"id":"b"}`)
		r.play(name, slices.Repeat([]string{`{"features":{"x":1},"label":0}`}, 50)...)
		got := r.play(name, `{"id":"b","label":1}`, `{"id":"a","label":1}`, `{"id":"a","label":1}`, `{"id":"first","label":0}`)
		same(t, "statuses", got.Statuses, []Status{Learned, Learned, Duplicate, Learned})
		before, probe := r.totals(name), r.play(name, `{"features":{"x":1}}`)
		r.clock.Add(10)
		r.restart()
		same(t, "totals", r.totals(name), before)
		same(t, "rounds", len(r.rounds(name)), 53)
		same(t, "forecast", r.play(name, `{"features":{"x":1}}`), probe)
	}
}

// The oracle is the rate at which the test clicks.
func TestFirstWindowIsCalibrated(t *testing.T) {
	if testing.Short() {
		t.Skip("it plays tens of thousands of rounds")
	}
	r := newRig(t, storetest.SQLite(t))
	for _, rate := range []float64{0.02, 0.3} {
		name, random := fmt.Sprint(rate), compute.Random(3, 0)
		r.create(name, `{"label_window":40,"default_label":0}`)
		const seconds, each = 100, 200
		clicks := make([][]string, seconds+3)
		for second := range seconds {
			var lines []string
			for id := second * each; len(lines) < each; id++ {
				lines = append(lines, fmt.Sprintf(`{"features":{"ad":"ad%d"},"id":%d}`, id%3, id))
				if when := second + 1 + random.IntN(3); random.Float64() < rate {
					clicks[when] = append(clicks[when], fmt.Sprintf(`{"id":%d,"label":1}`, id))
				}
			}
			forecast := r.play(name, append(lines, clicks[second]...)...).Forecast(0)[1]
			if second >= 15 && math.Abs(math.Log(forecast/rate)) > 0.5 {
				t.Errorf("second %d has the forecast %v and the rate %v", second, forecast, rate)
			}
			r.clock.Add(1)
		}
	}
}

func TestATaughtForecasterOutweighsSlowClicks(t *testing.T) {
	r := newRig(t, storetest.SQLite(t))
	r.create("s", `{"default_label":0}`)
	r.play("s", labelledLines("past", 1000)...)
	before, lines := r.play("s", probe).Forecast(0)[1], []string(nil)
	for id := range 5000 {
		lines = append(lines, fmt.Sprintf(`{"features":{"dose":1},"id":%d}`, id))
	}
	r.play("s", append(lines, `{"id":4999,"label":1}`)...)
	if after := r.play("s", probe).Forecast(0)[1]; after < 0.95*before {
		t.Errorf("the forecast went from %v to %v", before, after)
	}
}

func TestRecentLoss(t *testing.T) {
	r := newRig(t, storetest.SQLite(t))
	r.create("s", `{}`)
	lines := labelledLines("r", 3010)
	r.snapshotSoon("s")
	losses := r.play("s", lines...).Losses
	r.restart()
	got, err := r.open("s").Describe(t.Context(), Inline, 1, 2)
	must(t, err)
	want, counts := Recent{Rounds: 1010}, [2]float64{}
	for i, line := range lines {
		label := strings.Count(line, `"label":1`)
		if i >= 2000 {
			want.Loss += losses[i] / 1010
			want.BaseLoss -= math.Log((counts[label]+0.5)/float64(i+1)) / 1010
		}
		counts[label]++
	}
	near(t, "recent", got.Recent, want)
	same(t, "weights on the page", len(got.Weights), 2)
}

func TestIdempotencyKey(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		r := newRig(t, config)
		r.create("s", `{"classes":["no","yes"]}`)
		lines := []string{`{"features":[1],"label":"yes"}`, `{"features":[2],"id":1}`, `{"id":2,"label":"no"}`}
		results := make([]*Result, 8)
		var retries sync.WaitGroup
		for i := range results {
			retries.Go(func() { results[i], _ = r.playOnce("s", "k\x00", lines...) })
		}
		retries.Wait()
		r.restart()
		again, err := r.playOnce("s", "k\x00", lines...)
		must(t, err)
		same(t, "results", results, slices.Repeat([]*Result{again}, len(results)))
		if _, err := r.playOnce("s", "k\x00", lines[:1]...); !errors.As(err, new(*compute.InputError)) {
			t.Errorf("another request gave %v", err)
		}
		same(t, "learned", r.totals("s").Learned, 1)

		r.clock.Add(int64(KeyLife.Seconds()))
		_, err = r.playOnce("s", "other", lines[:1]...)
		must(t, err)
		same(t, "replies kept", storetest.Number(t, r.store, `SELECT count(*) FROM stream_replies`), 1)
	})
}

func TestWritersShareAStream(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		rigs := []*rig{newRig(t, config), nil}
		rigs[1] = rigs[0].replica(config)
		rigs[0].create("s", `{}`)
		lines := labelledLines("r", 400)
		var writers sync.WaitGroup
		answers := make([][]float64, 8)
		for w := range answers {
			writers.Go(func() {
				// Two writers send each part.
				for batch := range slices.Chunk(lines[w/2*100:][:100], 4) {
					result, err := rigs[w%2].try(t.Context(), Inline, "s", batch...)
					if err != nil {
						t.Error(err)
						return
					}
					answers[w] = append(answers[w], result.Forecasts...)
				}
			})
		}
		writers.Wait()
		for w := 0; w < len(answers); w += 2 {
			same(t, "the two answers to a row", answers[w], answers[w+1])
		}
		same(t, "learned", rigs[1].totals("s").Learned, 400)
		replay := stateless(t, rigs[0].open("s").Summary().Settings, rigs[0].rounds("s"))
		same(t, "the loss of the rounds played again", replay.Loss, rigs[1].totals("s").Loss)
	})
}

// The oracle is the rate at which the test clicks.
func TestOnlyClicksReportBack(t *testing.T) {
	if testing.Short() {
		t.Skip("it plays tens of thousands of rounds")
	}
	storetest.Both(t, func(t *testing.T, config store.Config) {
		r := newRig(t, config)
		labeller := r.replica(config)
		r.create("ads", `{"label_window":3,"default_label":0}`)
		random, rates := compute.Random(2, 0), []float64{0.05, 0.3}
		var clicks []string
		for second := range 50 {
			var shown, clicked []string
			for i := range 400 {
				id := second*400 + i
				shown = append(shown, fmt.Sprintf(`{"features":{"ad":"ad%d"},"id":%d}`, i%2, id))
				if random.Float64() < rates[i%2] {
					clicked = append(clicked, fmt.Sprintf(`{"id":%d,"label":1}`, id))
				}
			}
			// Clicks come a second late, spread among the new rows.
			for _, click := range clicks {
				shown = slices.Insert(shown, random.IntN(len(shown)), click)
			}
			[]*rig{r, labeller}[second%2].play("ads", shown...)
			clicks = clicked
			if r.clock.Add(1); second%20 == 19 {
				r.restart()
			}
		}
		got := r.play("ads", `{"features":{"ad":"ad0"}}`, `{"features":{"ad":"ad1"}}`)
		for ad, rate := range rates {
			if forecast := got.Forecast(ad)[1]; math.Abs(forecast-rate) > 0.15*rate {
				t.Errorf("ad %d has the forecast %v and the rate %v", ad, forecast, rate)
			}
		}
		r.clock.Add(3)
		if totals := r.totals("ads"); totals.Learned != 20_000 || totals.Pending != 0 || totals.Expired != 0 {
			t.Errorf("totals %+v", totals)
		}
	})
}

func TestBatchLimit(t *testing.T) {
	r := newRig(t, storetest.SQLite(t))
	r.create("s", `{"strategy":"dirichlet","classes":200}`)
	lines := slices.Repeat([]string{`{"id":1,"label":0}`}, MaxBatchBytes/(8*200))
	if _, err := r.try(t.Context(), Inline, "s", lines...); !errors.As(err, new(*compute.LimitError)) {
		t.Errorf("got %v", err)
	}
}

// A row's stored text must mean what the row meant in the file it came from.
func TestCSVRowsReplayExactly(t *testing.T) {
	r := newRig(t, storetest.SQLite(t))
	const settings = `{"classes":["no","yes"],"categorical":["zip"],"ignore":["note"],"fold_case":true}`
	r.create("s", settings)
	s := r.open("s")
	options := s.Options()
	options.Label, options.ID = "y", "key"
	rows, err := csv.Read(t.Context(), []byte(
		"key;Zip;Dose;Flag;Town;note;y\n1;007;1,5;TRUE; Åre ;secret;yes\n2;7;NA;false;\"a\"\"b\";secret;no\n3;7,0;-0,1;true;åre;secret;yes\n"), options, compute.Options{Executor: compute.Serial})
	must(t, err)
	_, err = s.Play(t.Context(), Inline, rows)
	must(t, err)
	probes := []string{`{"features":{"zip":"007","dose":2,"flag":true,"town":"Åre"}}`, `{"features":{"zip":7,"town":"a\"b"}}`}
	before := r.play("s", probes...)

	rounds := r.rounds("s")
	if strings.Contains(strings.Join(rounds, ""), "secret") {
		t.Errorf("an ignored column was stored: %s", rounds)
	}
	r.create("copy", settings)
	r.play("copy", rounds...)
	r.restart()
	for _, name := range []string{"s", "copy"} {
		same(t, name, r.play(name, probes...).Forecasts, before.Forecasts)
	}
}

func TestListsAndTextReplayExactly(t *testing.T) {
	r := newRig(t, storetest.SQLite(t))
	r.create("s", `{"text":["title"],"experts":["old"]}`)
	var lines []string
	for i := range 60 {
		lines = append(lines, fmt.Sprintf(`{"features":{"tags":["t%d","u"],"v":[%d,0.5],"title":"Cheap \"w%d\" now","old":0.%d},"label":%d,"count":%d.5}`,
			i%4, i%7, i%5, 1+i%9, i%2, i%3))
	}
	want, got := stateless(t, r.open("s").Summary().Settings, lines), []float64(nil)
	for batch := range slices.Chunk(lines, 7) {
		got = append(got, r.play("s", batch...).Forecasts...)
		r.restart()
	}
	same(t, "forecasts", got, want.Forecasts)
	r.scored("s", want)
	same(t, "the export played again", stateless(t, r.open("s").Summary().Settings, r.rounds("s")), want)
}

func TestLongSnapshotsAndRepliesComeBackWhole(t *testing.T) {
	r := newRig(t, storetest.SQLite(t))
	r.create("s", `{"strategy":"dirichlet","classes":2000}`)
	var lines []string
	for i := range 800 {
		lines = append(lines, fmt.Sprintf(`{"features":[%d],"label":%[1]d}`, i))
	}
	r.snapshotSoon("s")
	first, err := r.playOnce("s", "key", lines...)
	must(t, err)
	r.restart()
	again, err := r.playOnce("s", "key", lines...)
	must(t, err)
	if !slices.Equal(again.Forecasts, first.Forecasts) || again.Learned != 800 {
		t.Error("the second reply is not the first")
	}
	for _, table := range []string{"stream_snapshots", "stream_replies"} {
		if parts := storetest.Number(t, r.store, `SELECT count(*) FROM `+table); parts < 2 {
			t.Errorf("%s has %d parts", table, parts)
		}
	}
	same(t, "bytes of the snapshot that was used", int64(r.cache.idle.Front().Value.(*resident).state.snapshotBytes),
		storetest.Number(t, r.store, `SELECT sum(length(data)) FROM stream_snapshots`))
}
