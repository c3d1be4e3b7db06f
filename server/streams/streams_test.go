package streams

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/server/store"
	"github.com/regretd/regretd/server/store/storetest"
)

func TestCreate(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		r := newRig(t, config)
		for _, step := range []struct {
			name, settings string
			created        bool
			err            error
		}{
			{"a", `{}`, true, nil},
			{"a", `{"strategy":"adaptive","classes":2,"label_window":86400,"default_label":null}`, false, nil},
			{"a", `{"classes":3}`, false, ErrConflict},
			{"a", `{"label_window":5}`, false, ErrConflict},
			{"a", `{"default_label":0}`, false, ErrConflict},
			{"A", `{"default_label":0}`, true, nil},
			{"A", `{"default_label":false}`, false, nil},
			{`é <b>'; DROP--`, `{"classes":["no","yes"],"default_label":"no"}`, true, nil},
		} {
			summary, created, err := r.Create(t.Context(), step.name, parseSettings(t, step.settings))
			if created != step.created || !errors.Is(err, step.err) || err == nil && summary.Name != step.name {
				t.Errorf("%+v gave %v, %v", step, created, err)
			}
		}
	})
}

func TestBadNamesAndSettings(t *testing.T) {
	r := newRig(t, storetest.SQLite(t))
	for _, name := range []string{"", "..", "a/b", "a\x00", "a\nb", "\xff", strings.Repeat("n", MaxNameBytes+1)} {
		if _, _, err := r.Create(t.Context(), name, Settings{}); !errors.As(err, new(*compute.SyntaxError)) {
			t.Errorf("making %q gave %v", name, err)
		}
		if _, err := r.Open(t.Context(), Inline, name); !errors.Is(err, ErrNotFound) {
			t.Errorf("opening %q gave %v", name, err)
		}
	}
	for settings, cause := range map[string]string{
		`{"strategy":"minimax"}`: "minimax",
		`{"label_window":-1}`:    "label_window",
		`{"label_window":1e300}`: "label_window",
		`{"default_label":2}`:    "default_label",
	} {
		if _, _, err := r.Create(t.Context(), "s", parseSettings(t, settings)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s gave %v", settings, err)
		}
	}
}

func TestStreamLimit(t *testing.T) {
	r := newRig(t, storetest.SQLite(t))
	r.create("first", `{}`)
	storetest.Exec(t, r.store, `
		WITH RECURSIVE n(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < $1)
		INSERT INTO streams (id, name, settings, created_at) SELECT -i, i, '', 0 FROM n`, MaxStreams)
	r.create("first", `{}`)
	if _, _, err := r.Create(t.Context(), "more", Settings{}); !errors.As(err, new(*compute.LimitError)) {
		t.Errorf("got %v", err)
	}
}

func TestListPages(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		r := newRig(t, config)
		want := []string{"a", "b", "c", "d"}
		for _, name := range slices.Backward(want) {
			r.create(name, `{}`)
		}
		r.play("d", labelledLines("r", 3)...)
		first, next, err := r.List(t.Context(), "", "", 2)
		must(t, err)
		second, last, err := r.List(t.Context(), "", next, 2)
		must(t, err)
		var got []string
		for _, summary := range slices.Concat(first, second) {
			got = append(got, summary.Name)
		}
		same(t, "names", got, want)
		same(t, "the page after the last", last, "")
		same(t, "totals", second[1].Totals, r.totals("d"))
		for text, count := range map[string]int{"c": 1, "C": 0, "%": 0, "\x00": 0} {
			found, _, err := r.List(t.Context(), text, "", 9)
			must(t, err)
			same(t, "names that contain "+text, len(found), count)
		}
	})
}

func TestDeleteLeavesNothing(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		r := newRig(t, config)
		other, lines := r.replica(config), labelledLines("r", 1000)
		r.create("s", `{}`)
		r.snapshotSoon("s")
		r.play("s", lines...)
		old := other.open("s")
		must(t, r.Delete(t.Context(), "s"))
		for _, name := range []string{"streams", "stream_blocks", "stream_snapshots", "stream_ids"} {
			same(t, "rows of "+name, storetest.Number(t, r.store, "SELECT count(*) FROM "+name), 0)
		}
		if err := r.Delete(t.Context(), "s"); !errors.Is(err, ErrNotFound) {
			t.Errorf("deleting again gave %v", err)
		}

		r.create("s", `{"classes":3}`)
		same(t, "status in the new stream", other.play("s", lines[0]).Statuses, []Status{Learned})
		rows, err := readLines(old.Options(), lines[:1])
		must(t, err)
		_, err = old.Play(t.Context(), Inline, rows)
		for _, err := range []error{err, old.Export(t.Context(), func([]byte) error { return nil })} {
			if !errors.Is(err, ErrNotFound) {
				t.Errorf("the old handle gave %v", err)
			}
		}
	})
}
