package streams

import (
	"database/sql"
	"encoding/json"
	"errors"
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
	r.play(name, `{"features":{"site":"a"},"label":"no","id":"last"}`)
}

func addFixture(t *testing.T, path string) {
	config := storetest.SQLite(t)
	r, want := newRig(t, config), map[string]recollection{}
	for name := range fixtureStreams {
		fillFixture(r, name)
		want[name] = recollection{r.totals(name), r.rounds(name)}
	}
	text, err := json.MarshalIndent(want, "", "\t")
	must(t, err)
	source, err := sql.Open("sqlite", filepath.Join(config.Dir, "regretd.db"))
	must(t, err)
	_, err = source.ExecContext(t.Context(), `VACUUM INTO $1`, path+".db")
	must(t, errors.Join(err, source.Close()))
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
		t.Run(filepath.Base(path), func(t *testing.T) { checkFixture(t, strings.TrimSuffix(path, ".db")) })
	}
}

func checkFixture(t *testing.T, path string) {
	database, err := os.ReadFile(path + ".db")
	must(t, err)
	text, err := os.ReadFile(path + ".json")
	must(t, err)
	var want map[string]recollection
	must(t, json.Unmarshal(text, &want))
	config := store.Config{Dir: t.TempDir()}
	must(t, os.WriteFile(filepath.Join(config.Dir, "regretd.db"), database, 0o600))

	r := newRig(t, config)
	for name, settings := range fixtureStreams {
		r.create(name, settings)
		same(t, name, recollection{r.totals(name), r.rounds(name)}, want[name])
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
	}
}
