package crashtest

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

const lines = "application/x-ndjson"

// upkeep is what the writers that trim, change and copy streams were told.
type upkeep struct {
	// trimmed has as lines the rows sent to a stream that keeps few, and given their forecasts.
	trimmed bytes.Buffer
	given   [][]float64
	// grown counts the rows sent to a stream that gains classes.
	grown, classes int
	copies         []export
}

// An export stands for a copy's rounds.
type export struct {
	bytes int
	hash  [sha256.Size]byte
}

func (l *load) startUpkeep() {
	l.insist("PUT", "/streams/trimmed", `{"retain": 100, "text": ["title"]}`)
	l.insist("PUT", "/streams/growing", `{"text": ["title"]}`)
	l.classes = 2
	for _, step := range []func(){l.writeTrimmed, l.writeGrowing, l.copyShared} {
		l.writers.Go(func() {
			for l.going() {
				step()
			}
		})
	}
}

// writeTrimmed sends lines, enough of them to be committed in the background. The
// first answer to each is the one that counts, even in a reply that was cut short.
func (l *load) writeTrimmed() {
	b := l.newBatch("", 1000)
	var unanswered []string
	for i, features := range b.Features {
		line, _ := json.Marshal(map[string]any{"features": features, "label": b.Labels[i], "count": b.Counts[i], "id": b.IDs[i]})
		unanswered = append(unanswered, string(line)+"\n")
		l.trimmed.WriteString(unanswered[i])
	}
	for len(unanswered) > 0 && !l.t.Failed() {
		got, _ := l.replicas[rand.N(len(l.replicas))].send("POST", "/predict?stream=trimmed", strings.Join(unanswered, ""), "Content-Type", lines)
		for line := range bytes.Lines(got.body) {
			if answer := (round{}); json.Unmarshal(line, &answer) == nil && answer.Forecast != nil {
				l.given, unanswered = append(l.given, answer.Forecast), unanswered[1:]
			}
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func (l *load) writeGrowing() {
	b := l.newBatch("growing", 10)
	// Each class is added, and the history replayed, when that has doubled.
	if l.grown += len(b.Features); l.grown > 8<<l.classes {
		l.classes++
		l.insist("PATCH", "/streams/growing", fmt.Sprintf(`{"classes": %d}`, l.classes))
	}
	b.Labels[0], b.IDs = l.classes-1, nil
	l.post(b, keyed)
}

// copyShared clones the shared stream, or replays its first few rounds.
func (l *load) copyShared() {
	var source struct{ Learned int }
	settings := `{"from": "shared"}`
	if _ = json.Unmarshal(l.insist("GET", "/streams/shared", ""), &source); source.Learned > 5000 || rand.N(2) == 0 {
		settings = fmt.Sprintf(`{"from": "shared", "rounds": %d}`, rand.N(min(source.Learned, 5000)+1))
	}
	l.insist("PUT", "/streams/copy", settings)
	rounds := l.insist("GET", "/streams/copy/rounds", "")
	l.copies = append(l.copies, export{len(rounds), sha256.Sum256(rounds)})
	l.insist("DELETE", "/streams/copy", "")
	time.Sleep(50 * time.Millisecond)
}

// checkUpkeep compares with the stateless route, and the copies with their source's rounds.
func (l *load) checkUpkeep(r *replica, shared []byte) {
	for _, c := range l.copies {
		if c.bytes > len(shared) || c.hash != sha256.Sum256(shared[:c.bytes]) {
			l.t.Errorf("a copy of %d bytes is not the start of its source", c.bytes)
		}
	}

	want := decode[round](l.t, r.expect("POST", "/predict?text=title", l.trimmed.String(), "Content-Type", lines))
	if !slices.EqualFunc(l.given, want, func(given []float64, want round) bool { return slices.Equal(given, want.Forecast) }) {
		l.t.Error("the trimmed stream's forecasts are not those of the stateless route")
	}
	trimmed := decode[struct{ Learned, Kept int }](l.t, r.expect("GET", "/streams/trimmed", ""))[0]
	if kept := bytes.Count(r.expect("GET", "/streams/trimmed/rounds", "").body, []byte("\n")); trimmed.Learned != len(l.given) || trimmed.Kept != kept {
		l.t.Errorf("the trimmed stream was sent %d rounds, exports %d and says %+v", len(l.given), kept, trimmed)
	}

	const probe = `{"features": {"dose": 1, "tags": ["t1"]}}` + "\n"
	rounds := string(r.expect("GET", "/streams/growing/rounds", "").body)
	again := decode[round](l.t, r.expect("POST", fmt.Sprint("/predict?text=title&classes=", l.classes), rounds+probe, "Content-Type", lines))
	got := decode[round](l.t, r.expect("POST", "/predict?stream=growing", probe, "Content-Type", lines))[0]
	if len(again) != l.grown+1 || !slices.Equal(got.Forecast, again[l.grown].Forecast) {
		l.t.Errorf("the growing stream was sent %d rounds and has %d, or forecasts otherwise than they do", l.grown, len(again)-1)
	}
	l.t.Logf("%d copies, %d of %d rounds trimmed, %d classes", len(l.copies), trimmed.Learned-trimmed.Kept, trimmed.Learned, l.classes)
}
