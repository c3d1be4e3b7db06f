package streams

import (
	"encoding/json"
	"flag"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/regretd/regretd/server/store"
	"github.com/regretd/regretd/server/store/storetest"
)

var newFixture = flag.String("new-fixture", "", "a `name` under which to add a database of this version to testdata")

// A recollection is what a fixture's stream held when it was written.
type recollection struct {
	Totals Totals
	Rounds []string
}

var fixtureStreams = map[string]string{
	"counts": `{"strategy":"dirichlet","classes":["no","yes"],"label_window":60}`,
	"clicks": `{"strategy":"adaptive","classes":["no","yes"],"label_window":60,"default_label":"no"}`,
}

var keyedLines = []string{`{"features":{"site":"a"},"label":"no","id":"last"}`}

// fillFixture writes every kind of entry, on both sides of a snapshot.
func fillFixture(r *rig, name string) {
	now := r.clock.Load()
	r.create(name, fixtureStreams[name])
	r.clock.Store(now - 60)
	r.play(name, `{"features":{"site":"a"},"id":"lapses"}`, `{"features":{"site":"a"},"id":"late"}`, `{"id":"late","label":"yes"}`)
	r.clock.Store(now)
	r.snapshotSoon(name)
	r.play(name, `{"features":{"site":"a"},"label":"yes","id":7}`, `{"features":{"site":"b"},"label":[0.25,0.75]}`,
		`{"features":{"site":"a"},"id":"waits"}`, `{"features":{"site":"é"},"id":"behind"}`, `{"id":"behind","label":"yes"}`)
	_, err := r.playOnce(name, "key", keyedLines...)
	must(r.t, err)
	r.play(name, `{"id":"early","label":"yes"}`, `{"id":"met","label":"no"}`, `{"features":{"site":"b"},"id":"met","count":2.5}`)
}

func addFixture(t *testing.T, path string) {
	want := map[string]recollection{}
	fill := func(config store.Config) store.Config {
		r := newRig(t, config)
		for name := range fixtureStreams {
			fillFixture(r, name)
			want[name] = recollection{r.totals(name), r.rounds(name)}
		}
		return config
	}
	must(t, store.Backup(t.Context(), fill(storetest.SQLite(t)), path+".db"))
	must(t, os.WriteFile(path+".sql", storetest.Dump(t, fill(storetest.Postgres(t))), 0o644))
	text, err := json.MarshalIndent(want, "", "\t")
	must(t, err)
	must(t, os.WriteFile(path+".json", append(text, '\n'), 0o644))
}

// The fixtures are databases that earlier versions wrote. They are never remade.
func TestEarlierDatabasesOpen(t *testing.T) {
	if *newFixture != "" {
		addFixture(t, filepath.Join("testdata", *newFixture))
	}
	paths, err := filepath.Glob("testdata/*.db")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no fixtures: %v", err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			storetest.Both(t, func(t *testing.T, config store.Config) { checkFixture(t, strings.TrimSuffix(path, ".db"), config) })
		})
	}
}

func checkFixture(t *testing.T, path string, config store.Config) {
	read := func(extension string) []byte {
		data, err := os.ReadFile(path + extension)
		must(t, err)
		return data
	}
	var want map[string]recollection
	must(t, json.Unmarshal(read(".json"), &want))
	if config.URL == "" {
		must(t, os.WriteFile(filepath.Join(config.Dir, "regretd.db"), read(".db"), 0o600))
	} else {
		storetest.Load(t, config, read(".sql"))
	}

	r := newRig(t, config)
	for name, settings := range fixtureStreams {
		r.create(name, settings)
		totals := r.totals(name)
		if want[name].Totals.BaseLoss == 0 && totals.BaseLoss > 0 { // format 1 did not keep it
			totals.BaseLoss = 0
		}
		same(t, name, recollection{totals, r.rounds(name)}, want[name])
		r.restart()
		if totals.Held > 0 { // format 1 had neither held labels nor keys
			again, err := r.playOnce(name, "key", keyedLines...)
			must(t, err)
			same(t, name+": a repeated request", again.Statuses, []Status{Learned})
			same(t, name+": a held label", r.play(name, `{"features":{"site":"a"},"id":"early"}`).Statuses, []Status{Learned})
		}
		got := r.play(name, `{"id":7,"label":"yes"}`, `{"id":"last","label":"yes"}`, `{"id":"behind","label":"yes"}`, `{"id":"waits","label":"yes"}`)
		same(t, name+": statuses", got.Statuses, []Status{Duplicate, Conflict, Duplicate, Learned})

		probe := `{"features":{"site":"a"}}`
		forecast := r.play(name, probe).Forecast(0)
		rounds := r.rounds(name)
		replayed := stateless(t, r.open(name).Summary().Settings, append(rounds, probe)).Forecast(len(rounds))
		// The snapshot may be from another kind of CPU.
		if math.Abs(forecast[1]-replayed[1]) > 1e-6 {
			t.Errorf("%s forecasts %v, and its rounds give %v", name, forecast, replayed)
		}
		must(t, r.change(name, `{"classes":["no","yes","maybe"]}`))
		same(t, name+": rounds after a class is added", len(r.rounds(name)), len(rounds))
	}
}
