package streams

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/forecast"
	tablejson "github.com/regretd/regretd/compute/table/json"
)

const (
	// A long replay gives up its worker after sliceTime, and the stream's lock
	// after stepTime, so that other streams get theirs.
	sliceTime = 10 * time.Millisecond
	stepTime  = 50 * time.Millisecond
)

// progressTime is the most replay that a crash or an eviction should waste.
var progressTime = time.Second

// catchUp brings the state to the head of the log. If that takes long it returns
// errAgain, and the next transaction goes on, whichever request it is for.
func (t *transaction) catchUp(c *call) error {
	row, err := readStream(c.ctx, t.lock, `id = $1`, t.resident.id)
	if err != nil {
		return err
	}
	if t.state != nil && t.contradicts(row) {
		t.state = nil
	}
	if t.state == nil || row.checkpoint != t.checkpoint && row.checkpoint > t.taught {
		began := time.Now()
		if err := t.load(c, row); err != nil {
			return err
		}
		t.loadingSince = began
	}
	t.row, t.first, t.checkpoint, t.committed = row, row.first, row.checkpoint, row.head
	t.summary.Name, t.summary.Totals = row.name, row.totals
	for began, p := time.Now(), (page{}); t.taught < row.head; {
		if time.Since(began) > stepTime {
			t.repaidAt = time.Now().Add(pauseTime)
			t.mustSnapshot = t.replayTime > progressTime+t.snapshotTime()
			return errAgain
		}
		if t.taught >= p.end() {
			if p, err = t.log(t.lock).page(c.ctx, t.taught, row.head); err != nil {
				return err
			}
			t.replayTime += time.Duration(len(p.ends)) * blockTime
		}
		err := t.compute(c, func(ctx context.Context, exec compute.Executor) error {
			return t.inStrides(p.entries[t.taught-p.start:], func(entries []entry) error { return t.replay(ctx, exec, entries) })
		})
		if err != nil {
			return err
		}
	}
	if !t.loadingSince.IsZero() {
		t.repaidAt, t.loadingSince = time.Now().Add(min(repayFactor*time.Since(t.loadingSince), maxRepayTime)), time.Time{}
	}
	t.summary.BaseLoss = t.baseRate.loss
	t.mustSnapshot, t.rebuilding = t.rebuilding || row.totals.BaseLoss == NotKnown, false
	return nil
}

// contradicts reports whether the database has moved in a way that the log does not
// show: to other settings, back to a backup, past history that is still to be
// replayed, or to the start of a rebuild on another replica, which stores the ids afresh.
func (s *state) contradicts(row streamRow) bool {
	return row.revision != s.row.revision || row.head < s.head || row.first > s.taught || row.checkpoint < s.checkpoint && !s.staleIDs
}

// load moves to the stored snapshot, or as far towards it as can be trusted.
func (t *transaction) load(c *call, row streamRow) error {
	ids, known := newIndex(0), int64(-1)
	if t.state != nil {
		ids, known = t.ids, t.head
	}
	if err := t.reserve(row.memory + snapshotMemory(row.memory)); err != nil {
		return err
	}
	stored, err := readSnapshot(c.ctx, t.lock, row.id, known)
	if err != nil {
		return err
	}
	return c.run(c.ctx, func(ctx context.Context, _ compute.Executor) error {
		t.state = nil
		s, err := newState(ctx, row)
		if err != nil || stored.data == nil && row.checkpoint == 0 {
			t.state = s
			return err
		}
		s.ids = ids
		session, cause := s.restore(stored)
		if cause != nil {
			if s, err = newState(ctx, row); err == nil {
				s.staleIDs = true
			}
		} else if cause = s.session.UnmarshalBinary(session); cause != nil {
			err = s.startSession(ctx)
		}
		if err != nil {
			return err
		}
		if cause != nil {
			// A name can be private, so the log has only the id.
			t.manager.logger.Warn("a snapshot cannot be used, so its stream is rebuilt from the rounds", "stream_id", row.id, "cause", cause)
		}
		t.state, s.rebuilding = s, cause != nil || s.taught < s.head
		return nil
	})
}

// inStrides passes entries to use, in runs, until they end or sliceTime has passed.
// A round can take a microsecond or a second, so the length of a run is learned.
func (s *state) inStrides(entries []entry, use func([]entry) error) error {
	for began := time.Now(); len(entries) > 0 && time.Since(began) < sliceTime; {
		count, started := min(s.stride, len(entries)), time.Now()
		if err := use(entries[:count]); err != nil {
			return err
		}
		if took := time.Since(started); took > sliceTime {
			s.stride = max(count/2, 1)
		} else if took < sliceTime/4 && count == s.stride {
			s.stride *= 4
		}
		entries = entries[count:]
	}
	return nil
}

// replay follows the entries of the log from taught on. A round that the session
// refuses is passed over, as it was when it first came.
func (t *transaction) replay(ctx context.Context, exec compute.Executor, entries []entry) error {
	rounds := slices.DeleteFunc(slices.Clone(entries), func(e entry) bool { return !e.event.teaches() })
	if err := t.playStored(context.WithoutCancel(ctx), exec, rounds, func(int, outcome) error { return nil }); err != nil {
		return err
	}
	for i := range entries {
		if t.taught++; t.taught > t.head {
			t.apply(&entries[i], t.hash(entries[i].id))
		}
	}
	return nil
}

// An outcome is the session's forecast for a row, or the reason it was refused.
type outcome struct {
	forecast []float64
	bound    float64
	refusal  error
}

// playStored plays the rows and labels of entries. It reports the outcome of
// each in order, and stops if that returns an error.
func (t *transaction) playStored(ctx context.Context, exec compute.Executor, entries []entry, report func(i int, o outcome) error) error {
	if len(entries) == 0 {
		return nil
	}
	texts, picks := make([][]byte, len(entries)), make([]forecast.Pick, len(entries))
	for i, e := range entries {
		texts[i], picks[i] = e.row, forecast.Pick{Row: i, Label: e.label, Count: e.count}
	}
	var result *forecast.Result
	rows, err := tablejson.ReadRows(texts, t.session.Options())
	if err == nil {
		// Lack of memory must not pass for a refusal, which a replay would not repeat.
		if err := t.reserveToPlay(rows); err != nil {
			return err
		}
		result, err = t.session.PlayRows(ctx, rows, picks, compute.Options{Executor: exec})
	}
	if err != nil && !t.refused(err) {
		return err
	}
	done := 0
	for ; result != nil && done < result.Len(); done++ {
		if err := report(done, outcome{forecast: result.Forecast(done), bound: result.Error}); err != nil {
			return err
		}
	}
	if err != nil && len(entries) == 1 {
		return report(0, outcome{refusal: err})
	}
	// The error may concern the table as a whole, so halving finds the row that fails alone.
	middle := (done + len(entries)) / 2
	for _, half := range [][2]int{{done, middle}, {middle, len(entries)}} {
		err := t.playStored(ctx, exec, entries[half[0]:half[1]], func(i int, o outcome) error { return report(half[0]+i, o) })
		if err != nil {
			return err
		}
	}
	return nil
}

// refused reports whether an error blames a row and has left the session usable.
func (s *state) refused(err error) bool { return !s.session.Broken() && blamesInput(err) }

func blamesInput(err error) bool {
	return errors.As(err, new(*compute.InputError)) || errors.As(err, new(*compute.SyntaxError)) || errors.As(err, new(*compute.LimitError))
}
