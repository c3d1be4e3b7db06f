package streams

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/server/store/storetest"
)

func (r *rig) history(name string, last int64, timeout time.Duration) (rows *table.Table, weights []float64, omitted string) {
	r.t.Helper()
	h, err := r.History(r.t.Context(), Inline, name, last, timeout, func(int64) error { return nil })
	must(r.t, err)
	rows, weights, err = h.Table(r.t.Context(), nil, compute.Options{})
	must(r.t, err)
	return rows, weights, strings.Join(h.Omitted, " ")
}

func TestHistoryIsATable(t *testing.T) {
	r := newRig(t, storetest.SQLite(t))
	r.create("s", `{"classes":["no","yes"]}`)
	given := r.play("s", `{"features":{"x":1},"id":7,"count":0.5}`, `{"features":{"x":0},"label":"no"}`,
		`{"features":{"x":2},"label":"no"}`, `{"features":{"x":3},"label":[0.5,0.5]}`)
	r.play("s", `{"id":7,"label":"yes"}`)
	same(t, "the last round", r.rounds("s")[3], `{"features":{"x":1},"label":"yes","count":0.5,"id":7,"forecast":[0.5,0.5]}`)

	rows, weights, omitted := r.history("s", 3, time.Minute)
	same(t, "weights", weights, []float64{1, 1, 0.5})
	same(t, "omitted", omitted, "")
	for i, row := range []int{2, 3, 0} {
		same(t, "forecast", rows.Forecast(i), given.Forecast(row))
		same(t, "label", rows.Label(i).Mass(1), float64(i)/2)
	}
}

func TestHistorySaysWhatItLeftOut(t *testing.T) {
	r := newRig(t, storetest.SQLite(t))
	lines := []string{`{"features":{"age":"unknown"},"label":0}`}
	for i := range 40 {
		lines = append(lines, fmt.Sprintf(`{"features":{"age":%d,"a, b":"%s","tags":["t"],"v":[1,2],"title":"a b"},"label":%d}`, i, []string{"x", "X"}[i%2], i%2))
	}
	for name, settings := range map[string]string{"all": `{"text":["title"]}`, "terms": `{"terms":["age","a, b","tags","unseen"]}`} {
		r.create(name, settings)
		r.play(name, lines...)
		rows, _, omitted := r.history(name, 0, time.Minute)
		same(t, "features", rows.Features(), []string{"a, b", "age"})
		if rows.Len() != 40 || !strings.Contains(omitted, "1 of the rounds") || !strings.Contains(omitted, "tags") {
			t.Errorf("%s has %d rounds, and omits: %s", name, rows.Len(), omitted)
		}
	}

	r.create("long", `{}`)
	for _, line := range labelledLines("r", 2*historyBlocks) {
		r.play("long", line)
	}
	if rows, _, omitted := r.history("long", 0, time.Microsecond); rows.Len() != historyBlocks || !strings.Contains(omitted, "no time") {
		t.Errorf("%d rounds, and omitted: %s", rows.Len(), omitted)
	}
}
