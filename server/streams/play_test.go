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
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/compute/table/csv"
	tablejson "github.com/regretd/regretd/compute/table/json"
	"github.com/regretd/regretd/server/store"
	"github.com/regretd/regretd/server/store/storetest"
)

func TestRestartsChangeNoBit(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		r := newRig(t, config)
		lines := labelledLines("r", 40)
		lines[7] = `{"features":{"dose":1e-300,"site":"a \"b\"\n"},"label":[0.25,0.75]}`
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
			same(t, "totals", r.totals(strategy), Totals{Learned: want.Learned, Loss: want.Loss})
		}
	})
}

func TestInvalidRows(t *testing.T) {
	r := newRig(t, storetest.SQLite(t))
	r.create("s", `{}`)
	r.play("s", `{"features":[1,2],"label":1}`, `{"features":[3,1],"id":"waits"}`)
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
	result, err := s.PlayLines(t.Context(), Inline, rows)
	if err == nil || !strings.Contains(err.Error(), "line 3") {
		t.Errorf("got %v", err)
	}
	same(t, "the lines before", result.Statuses, []Status{Learned, Unknown})
	r.restart()
	same(t, "learned", r.totals("s").Learned, 2)
}

func TestWaitingRowThatNoLongerFits(t *testing.T) {
	r := newRig(t, storetest.SQLite(t))
	r.create("s", `{}`)
	r.play("s", `{"features":{"x":"word"},"id":"a"}`)
	r.play("s", `{"features":{"x":1},"id":"b"}`, `{"features":{"x":2},"id":"c"}`)
	got := r.play("s", `{"id":"b","label":1}`, `{"id":"a","label":1}`, `{"id":"a","label":1}`)
	same(t, "statuses", got.Statuses, []Status{Learned, Conflict, Conflict})

	r.create("defaults", `{"label_window":10,"default_label":0}`)
	r.play("defaults", `{"features":{"x":1},"id":"a"}`)
	r.play("defaults", `{"features":{"x":"word"},"id":"b"}`, `{"features":{"x":"word"},"id":"c"}`, `{"id":"c","label":1}`)
	r.clock.Add(10)
	same(t, "totals", r.totals("defaults"), Totals{Learned: 1, Loss: math.Ln2, Late: 1, Defaulted: 1, Expired: 2})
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

func TestHistoryIsATable(t *testing.T) {
	r := newRig(t, storetest.SQLite(t))
	r.create("s", `{"classes":["no","yes"]}`)
	if _, err := r.open("s").History(t.Context()); !errors.As(err, new(*compute.InputError)) {
		t.Errorf("an empty history gave %v", err)
	}
	given := r.play("s", `{"features":{"x":1},"id":7}`, `{"features":{"x":2},"label":"no"}`, `{"features":{"x":3},"label":[0.5,0.5]}`)
	r.play("s", `{"id":7,"label":"yes"}`)
	same(t, "the last round", r.rounds("s")[2], `{"features":{"x":1},"label":"yes","id":7,"forecast":[0.5,0.5]}`)

	s := r.open("s")
	bulk, err := s.History(t.Context())
	must(t, err)
	history, err := tablejson.Read(t.Context(), bulk, table.Options{Classes: s.Summary().Settings.Classes, SoftLabels: true}, compute.Options{Executor: compute.Serial})
	must(t, err)
	for i, row := range []int{1, 2, 0} {
		same(t, "forecast", history.Forecast(i), given.Forecast(row))
		same(t, "label", history.Label(i).Mass(1), float64(i)/2)
	}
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
