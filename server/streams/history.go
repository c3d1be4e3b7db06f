package streams

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/regretd/regretd/compute"
)

const (
	// maxHistoryBytes bounds the memory of the rounds that are read for an audit.
	maxHistoryBytes = 64 << 20
	// historyRate is the bytes of rounds that are read for each second that an audit
	// may take, so that making a table of them leaves most of the time for fitting.
	historyRate = 16 << 20
	// historyBlocks are read at once.
	historyBlocks = 128
)

// A History is a stream's latest rounds, in the order they were scored.
type History struct {
	Summary
	// InOrder says that one forecaster gave every forecast, having learned just the
	// rounds before it, as a bound on regret assumes.
	InOrder bool
	// Omitted says what was asked for and left out, each as "what: why".
	Omitted []string
	rounds  []entry
}

func (h *History) omit(format string, args ...any) {
	h.Omitted = append(h.Omitted, fmt.Sprintf(format, args...))
}

// History reads the last so many rounds of a stream, or all if last is 0, for an
// audit that may take timeout. It stops early rather than use a third of that.
// afford is told the memory that it is about to take.
func (m *Manager) History(ctx context.Context, run Runner, name string, last int64, timeout time.Duration, afford func(int64) error) (*History, error) {
	end := time.Now().Add(timeout / 3)
	s, err := m.openBriefly(ctx, run, name, timeout/6)
	if err != nil {
		return nil, err
	}
	h := &History{Summary: s.summary, InOrder: s.summary.Late == 0 && s.row.firstClasses == 0 && s.first == 0}
	if last == 0 || last > h.Learned {
		last = h.Learned
	}
	if last == 0 {
		return nil, compute.Inputf("the stream has learned no rounds yet; send it some labelled rows")
	}
	maxBytes, bytes := min(maxHistoryBytes, int64(timeout.Seconds()*historyRate)), int64(0)
	reason := "retain has dropped them"
	// Format 1 could take back a queued label, by letting its row expire.
	takenBack := map[int64]bool{}
	for head := s.head; head > s.first && int64(len(h.rounds)) < last; {
		if len(h.rounds) > 0 && (bytes > maxBytes || time.Now().After(end)) {
			if reason = "there was no time to read them; a longer timeout reads more"; bytes > maxHistoryBytes {
				reason = "an audit holds no more; export the rounds to audit those"
			}
			break
		}
		if err := afford(2 * bytes); err != nil {
			return nil, err
		}
		entries, err := s.before(ctx, head)
		if err != nil {
			return nil, err
		}
		head -= int64(len(entries))
		for _, e := range slices.Backward(entries) {
			if e.event == expired && h.Settings.DefaultLabel != nil {
				takenBack[e.waited] = true
			}
			if e.event.scores() && int64(len(h.rounds)) < last && (e.event != queued || !takenBack[e.waited]) {
				h.rounds, bytes = append(h.rounds, e), bytes+int64(e.bytes())
			}
		}
	}
	if len(h.rounds) == 0 {
		return nil, errTrimmed
	}
	if missing := last - int64(len(h.rounds)); missing > 0 {
		h.omit("the %d rounds before the last %d: %s", missing, len(h.rounds), reason)
	}
	slices.Reverse(h.rounds)
	return h, nil
}

// openBriefly is Open for reading the log. That needs no forecaster, so if loading
// one takes too long it does without, and the windows that are due stay open.
func (m *Manager) openBriefly(ctx context.Context, run Runner, name string, patience time.Duration) (*Stream, error) {
	brief, cancel := context.WithCancel(ctx)
	defer cancel()
	defer time.AfterFunc(patience, cancel).Stop()
	s, err := m.Open(brief, run, name)
	if !errors.Is(err, context.Canceled) || ctx.Err() != nil {
		return s, err
	}
	row, err := m.find(ctx, name)
	if err != nil {
		return nil, err
	}
	s = &Stream{manager: m, view: view{row: row, first: row.first, head: row.head}}
	s.summary, err = row.summary()
	return s, err
}

// before returns some entries that end at end, or none if trimming has reached it.
func (s *Stream) before(ctx context.Context, end int64) (entries []entry, err error) {
	blocks, err := s.log(s.manager.store).blocks(ctx, `start < $2 ORDER BY start DESC LIMIT $3`, end, historyBlocks)
	if err == nil {
		err = s.findFirst(ctx)
	}
	if err != nil || end <= s.first {
		return nil, err
	}
	blocks = slices.DeleteFunc(blocks, func(b block) bool { return b.start < s.first })
	slices.Reverse(blocks)
	p, err := join(blocks, s.classes(), end-1)
	if err != nil {
		return nil, err
	}
	return p.entries[:end-p.start], nil
}
