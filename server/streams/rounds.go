package streams

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"github.com/regretd/regretd/compute/online"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/server/store"
	"github.com/regretd/regretd/server/wire"
)

var errTrimmed = fmt.Errorf("retain dropped some rounds while they were being read; %w", store.ErrBusy)

// Export yields the kept rounds as lines of NDJSON, in the order they taught the
// forecaster, until yield returns an error. Those that are still queued come
// last. A line is valid until yield returns. Export reads a page at a time, and
// holds no connection while yield runs.
func (s *Stream) Export(ctx context.Context, yield func(line []byte) error) error {
	names := quoteNames(s.summary.Settings.Classes)
	var line []byte
	give := func(e *entry) error {
		line = e.appendLine(line[:0], names)
		return yield(line)
	}
	// stillQueued maps a waiting entry to the one that has its label.
	stillQueued := map[int64]int64{}
	visit := func(number int64, e *entry) error {
		if e.event == queued {
			stillQueued[e.waited] = number
		} else if e.event.follows() {
			delete(stillQueued, e.waited)
		}
		if !e.event.teaches() {
			return nil
		}
		return give(e)
	}
	err := s.scan(ctx, s.first, visit)
	for errors.Is(err, errTrimmed) && line == nil {
		err = s.scan(ctx, s.first, visit)
	}
	if err != nil {
		return err
	}
	start := s.head
	for _, number := range stillQueued {
		start = min(start, number)
	}
	return s.scan(ctx, start, func(number int64, e *entry) error {
		if e.event != queued || stillQueued[e.waited] != number {
			return nil
		}
		return give(e)
	})
}

func (s *Stream) scan(ctx context.Context, start int64, visit func(number int64, e *entry) error) error {
	for start < s.head {
		p, err := s.page(ctx, start, s.head)
		for i := 0; i < len(p.entries) && err == nil; i++ {
			err = visit(start+int64(i), &p.entries[i])
		}
		if err != nil {
			return err
		}
		start = p.end()
	}
	return nil
}

// page reads the log without the stream's lock, so it checks afterwards that the
// entries were not trimmed or deleted meanwhile.
func (s *Stream) page(ctx context.Context, start, end int64) (page, error) {
	p, failure := s.log(s.manager.store).page(ctx, start, end)
	if err := s.findFirst(ctx); err != nil {
		return page{}, err
	}
	if start < s.first {
		return page{}, errTrimmed
	}
	return p, failure
}

// findFirst notes where the kept history starts by now.
func (s *Stream) findFirst(ctx context.Context) error {
	row, err := readStream(ctx, s.manager.store, `id = $1`, s.row.id)
	s.first = max(s.first, row.first)
	return err
}

// appendLine appends a round as a line that /predict reads back.
func (e *entry) appendLine(out []byte, names [][]byte) []byte {
	out = append(append(out, `{"features":`...), e.row...)
	out = appendLabel(append(out, `,"label":`...), e.label, names)
	if e.weight() != 1 {
		out = wire.AppendNumber(append(out, `,"count":`...), e.count)
	}
	if e.id.Text != "" {
		out = e.id.AppendJSON(append(out, `,"id":`...))
	}
	return append(wire.AppendVector(append(out, `,"forecast":`...), e.forecast), "}\n"...)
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
