package streams

import (
	"context"
	"encoding/json"
	"strconv"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/online"
	"github.com/regretd/regretd/compute/table"
	tablejson "github.com/regretd/regretd/compute/table/json"
	"github.com/regretd/regretd/server/wire"
)

// A Round is a row that was learned.
type Round struct {
	// Features is the row as JSON: an array, or an object of the used columns.
	Features []byte
	Label    online.Label
	ID       table.ID
	// Forecast is what the row was told when it first came.
	Forecast []float64

	names [][]byte
}

// AppendJSON appends the round as a line of NDJSON, without its newline.
func (r *Round) AppendJSON(out []byte) []byte {
	out = append(append(out, `{"features":`...), r.Features...)
	out = appendLabel(append(out, `,"label":`...), r.Label, r.names)
	if r.ID.Text != "" {
		out = r.ID.AppendJSON(append(out, `,"id":`...))
	}
	return append(wire.AppendVector(append(out, `,"forecast":`...), r.Forecast), '}')
}

// Rounds yields the rounds that Summary counts, in the order they taught the
// forecaster, until yield returns an error. Those whose labels are still held
// come last. A round is valid until yield returns. Rounds reads a page at a
// time, and holds no connection while yield runs.
func (s *Stream) Rounds(ctx context.Context, yield func(*Round) error) error {
	round := Round{names: quoteNames(s.summary.Settings.Classes)}
	give := func(e *entry) error {
		round.Features, round.Label, round.ID, round.Forecast = e.row, e.label, e.id, e.forecast
		return yield(&round)
	}
	// stillHeld maps a waiting entry to the page that holds its label.
	stillHeld := map[int64]int64{}
	err := s.scan(ctx, 0, func(page int64, e *entry) error {
		if e.event == held {
			stillHeld[e.waited] = page
		} else if e.event.follows() {
			delete(stillHeld, e.waited)
		}
		if !e.event.teaches() {
			return nil
		}
		return give(e)
	})
	if err != nil {
		return err
	}
	start := s.head
	for _, page := range stillHeld {
		start = min(start, page)
	}
	return s.scan(ctx, start, func(_ int64, e *entry) error {
		if _, found := stillHeld[e.waited]; e.event != held || !found {
			return nil
		}
		return give(e)
	})
}

// scan visits the entries from the start of a block on, each with the start of its page.
func (s *Stream) scan(ctx context.Context, start int64, visit func(page int64, e *entry) error) error {
	for start < s.head {
		page, _, err := readPage(ctx, s.manager.store, s.id, start, s.head, s.summary.Settings.Classes.Count)
		if err != nil {
			return s.manager.explain(ctx, s.id, err)
		}
		// The last block may also hold the entries of calls that came after ours.
		page = page[:min(int64(len(page)), s.head-start)]
		for i := range page {
			if err := visit(start, &page[i]); err != nil {
				return err
			}
		}
		start += int64(len(page))
	}
	return nil
}

// History returns the features, labels and forecasts of Rounds, for
// tablejson.Read with the stream's classes and encoding. Summary says whether
// any label came late.
func (s *Stream) History(ctx context.Context) (tablejson.Bulk, error) {
	var features, labels, forecasts []byte
	err := s.Rounds(ctx, func(r *Round) error {
		features = append(append(features, ','), r.Features...)
		labels = appendLabel(append(labels, ','), r.Label, r.names)
		forecasts = wire.AppendVector(append(forecasts, ','), r.Forecast)
		if len(features)+len(labels)+len(forecasts) > MaxHistoryBytes {
			return compute.Limitf("the stream's history is past %d MiB, too long to audit whole; export its rounds and audit a part", MaxHistoryBytes>>20)
		}
		return nil
	})
	if err != nil {
		return tablejson.Bulk{}, err
	}
	if features == nil {
		return tablejson.Bulk{}, compute.Inputf("the stream has learned no rounds yet; send it some labelled rows")
	}
	list := func(items []byte) []byte {
		items[0] = '['
		return append(items, ']')
	}
	return tablejson.Bulk{Features: list(features), Labels: list(labels), Forecasts: list(forecasts)}, nil
}

// quoteNames returns the classes' names as JSON, or nil if they have none.
func quoteNames(classes table.Classes) (quoted [][]byte) {
	for _, name := range classes.Names {
		text, _ := json.Marshal(name) // a string always encodes
		quoted = append(quoted, text)
	}
	return quoted
}

func appendLabel(out []byte, label online.Label, names [][]byte) []byte {
	switch {
	case label.Soft != nil:
		return wire.AppendVector(out, label.Soft)
	case names != nil:
		return append(out, names[label.Class]...)
	}
	return strconv.AppendInt(out, int64(label.Class), 10)
}
