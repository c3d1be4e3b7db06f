package streams

import (
	"slices"
	"testing"

	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/server/store/storetest"
)

func TestFingerprintFindsItsEntry(t *testing.T) {
	for _, head := range []int64{IDWindow, numberMask, numberMask + 2, 1 << 40} {
		for _, number := range []int64{head - 1, head - 2, head - IDWindow} {
			same(t, "number", hashID(1, "id").at(number).number(head), number)
		}
	}
}

func TestIndexForgetsOnlyOldClosedRows(t *testing.T) {
	s, err := newState(t.Context(), streamRow{settings: `{"classes":2}`})
	must(t, err)
	add := func(kind event, id string) {
		s.apply(&entry{event: kind, id: table.ID{Text: id}, forecast: []float64{0.5, 0.5}}, hashID(0, id))
		s.index(s.newIDs[len(s.newIDs)-1:])
	}
	add(waiting, "waits")
	add(learned, "old")
	add(learned, "edge")
	s.head += IDWindow - 1
	s.index(slices.Repeat(s.newIDs[2:], 100)) // so many that it must grow
	for id, want := range map[string]int{"waits": 1, "old": 0, "edge": 1} {
		same(t, id, len(slices.Collect(s.ids.find(hashID(0, id)))), want)
	}
}

func TestCollidingIDsStayApart(t *testing.T) {
	r := newRig(t, storetest.SQLite(t))
	r.create("s", `{}`)
	stream, seen := r.open("s").row.salt, map[fingerprint]string{}
	var first, second string
	for id := []byte("aaaaaa"); first == ""; {
		for i := 0; ; i++ {
			if id[i]++; id[i] <= 'z' {
				break
			}
			id[i] = 'a'
		}
		second = string(id)
		hash := hashID(stream, second)
		first, seen[hash] = seen[hash], second
	}
	lines := []string{`{"features":[1],"label":1,"id":"` + first + `"}`, `{"features":[1],"id":"` + second + `"}`}
	same(t, "together", r.play("s", lines...).Statuses, []Status{Learned, Pending})
	same(t, "again", r.play("s", lines...).Statuses, []Status{Duplicate, Pending})
}
