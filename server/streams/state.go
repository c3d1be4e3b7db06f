package streams

import (
	"context"
	"time"

	"github.com/regretd/regretd/compute/forecast"
	"github.com/regretd/regretd/compute/online"
	"github.com/regretd/regretd/compute/table"
)

// A view is what may be known of a stream outside a transaction.
type view struct {
	// row is as it was when the latest transaction began.
	row     streamRow
	summary Summary
	// The kept history is the entries from first up to head.
	first, head int64
	options     table.Options
	// deadline is when the next wait ends.
	deadline int64
}

// A state is what follows from a stream's log up to head.
type state struct {
	view
	defaultLabel online.Label
	ids          index
	queues
	baseRate baseRate

	// The session has been taught the entries before taught. That is head, except
	// while the session alone is rebuilt.
	session *forecast.Session
	taught  int64

	// checkpoint is what taught was at the latest snapshot, which has snapshotBytes.
	checkpoint    int64
	snapshotBytes int
	// Since then the log has gained newIDs and newBytes, and would take about
	// replayTime to read back.
	newIDs     []fingerprint
	newBytes   int
	replayTime time.Duration

	// rebuilding says that the stored snapshot lacks a session that is up to date,
	// and staleIDs that the stored fingerprints are to be replaced.
	rebuilding, staleIDs bool
	// loadingSince is zero once it has caught up, and repaidAt is when it will have
	// been kept long enough to repay that.
	loadingSince, repaidAt time.Time
	// stride is how many entries are replayed between looks at the clock.
	stride int
	// trimFrom is the entry that must be free to go before trimming is worth trying again.
	trimFrom int64
}

// newState returns the state at the start of the kept history.
func newState(ctx context.Context, row streamRow) (*state, error) {
	summary, err := row.summary()
	if err != nil {
		return nil, err
	}
	s := &state{view: view{row: row, summary: summary, first: row.first, head: row.first}, ids: newIndex(0), stride: 1}
	return s, s.startSession(ctx)
}

// startSession makes a session for the settings, with all the history to learn.
func (s *state) startSession(ctx context.Context) (err error) {
	if s.session, err = forecast.NewLasting(s.summary.Settings.Settings); err != nil {
		return err
	}
	s.taught = s.first
	s.baseRate.widen(s.classes())
	s.defaultLabel, err = s.summary.Settings.defaultLabel(ctx, s.session.Options())
	return err
}

func (s *state) currentView() view {
	v := s.view
	v.options, v.deadline = s.session.Options(), min(s.rows.oldest().due(), s.labels.oldest().due())
	return v
}

func (v *view) classes() int { return v.summary.Settings.Classes.Count }

func (s *state) hash(id table.ID) fingerprint {
	if id.Text == "" {
		return 0
	}
	return hashID(s.row.salt, id.Text)
}

// bytes estimates the memory held.
func (s *state) bytes() int64 {
	const fixed = 4 << 10
	waiters := cap(s.rows.waiters) + cap(s.labels.waiters)
	return fixed + s.session.Bytes() + int64(8*(len(s.ids.slots)+cap(s.newIDs))+waiterBytes*waiters+16*s.classes())
}

// apply follows the next entry in all but the session, the index and the totals,
// and returns its loss. hash is that of its id, or 0.
func (s *state) apply(e *entry, hash fingerprint) (loss float64) {
	if hash != 0 {
		s.newIDs = append(s.newIDs, hash.at(s.head))
	}
	if e.event.scores() {
		loss = e.weight() * e.label.Loss(e.forecast)
		s.baseRate.score(e, loss)
		s.baseRate.seen.add(e.label, e.weight())
	}
	if e.event.teaches() {
		s.baseRate.taught.add(e.label, e.weight())
	}
	if s.defaultLabel.Known() {
		if e.event == waiting {
			s.baseRate.tooNewWeight += e.weight()
		} else if w := s.rows.find(e.waited); e.event.follows() && w != nil && w.queued == 0 {
			s.baseRate.settle(w, &s.rows, s.defaultLabel)
		}
	}
	s.follow(e, s.head, hash)
	s.head++
	s.newBytes += len(e.row) + 8*len(e.forecast)
	s.replayTime += entryTime
	return loss
}

// index adds fingerprints to the index. Doing many at once overlaps their cache misses.
func (s *state) index(fingerprints []fingerprint) {
	s.ids.reserve(len(fingerprints), func(f fingerprint) bool {
		number := f.number(s.head)
		return number >= s.head-IDWindow || s.waits(number)
	})
	for _, f := range fingerprints {
		s.ids.add(f)
	}
}

// give turns the session's forecast, in place, into the one that a row is told,
// and returns its numerical error. Under a default label the session is a window
// behind, so at first only the base rate or the experts have anything to say.
func (s *state) give(forecast []float64, bound float64) float64 {
	if !s.defaultLabel.Known() || len(s.summary.Settings.Experts) > 0 {
		return bound
	}
	return bound * s.baseRate.blend(forecast, s.defaultLabel)
}
