package streams

import (
	"bytes"
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/server/store"
)

// AllRounds asks Copy for the whole stream, with what waits in it.
const AllRounds = -1

// copyLife is how long an unfinished copy is kept for its request to be sent again.
const copyLife = 24 * time.Hour

// A copier makes one copy. Until that is finished it has a name that no user can
// give, from which the same request finds it and goes on.
type copier struct {
	source   *Stream
	name     string
	settings Settings
	text     string
	// origin identifies the request.
	origin string
	// cloning says that the source's stored data is copied as it is. Otherwise its
	// log is replayed, and forecast afresh if the settings differ.
	cloning, sameForecasts bool
}

// Copy makes a stream that starts as this one did after teaching so many rounds.
// Under settings that change forecasts, the history is forecast and scored anew,
// with each label as late as it was. If the name is taken, it returns the stream
// that the same request made, or ErrConflict.
func (s *Stream) Copy(ctx context.Context, run Runner, name string, rounds int64, settings Settings) (summary Summary, created bool, err error) {
	if err := checkName(name); err != nil {
		return Summary{}, false, err
	}
	c := &copier{source: s, name: name}
	if c.settings, c.text, err = settings.resolveAfter(ctx, s.summary.Settings); err != nil {
		return Summary{}, false, err
	}
	c.origin = fmt.Sprintf("%.16x", sha256.Sum256(fmt.Append(nil, s.row.id, rounds, c.text)))
	c.sameForecasts = c.settings.Equal(s.summary.Settings.Settings) && bytes.Equal(c.settings.DefaultLabel, s.summary.Settings.DefaultLabel)
	c.cloning = c.sameForecasts && rounds == AllRounds

	row, err := s.manager.find(ctx, name)
	if created = errors.Is(err, ErrNotFound); created {
		made := c.make(ctx, run, rounds)
		// A repeat of this request may have finished first.
		if row, err = s.manager.find(ctx, name); err != nil && made != nil {
			err = made
		}
	}
	if err != nil {
		return Summary{}, false, err
	}
	if row.origin != c.origin {
		return Summary{}, false, ErrConflict
	}
	summary, err = row.summary()
	return summary, created, err
}

func (c *copier) make(ctx context.Context, run Runner, rounds int64) error {
	m := c.source.manager
	err := c.source.do(ctx, run, func(t *transaction, _ *call) error { return c.begin(t, rounds) })
	if err != nil {
		return err
	}
	row, err := readStream(ctx, m.store, `name = $1`, c.unfinishedName())
	if errors.Is(err, ErrNotFound) {
		return errTooManyStreams()
	} else if err != nil {
		return err
	}
	if c.cloning {
		err = c.copyBlocks(ctx, row)
	} else {
		err = c.replay(ctx, run, row, rounds)
	}
	if err != nil && !blamesInput(err) && !errors.Is(err, ErrNotFound) {
		return err // the request may be sent again
	}
	finish := statement(`UPDATE streams SET name = $2, source = NULL WHERE id = $1 AND name IS NOT NULL
		AND NOT EXISTS (SELECT 1 FROM streams WHERE name = $2) AND EXISTS (SELECT 1 FROM streams WHERE id = $3 AND name IS NOT NULL)`,
		row.id, c.name, c.source.row.id)
	if err != nil {
		finish = all()
	}
	abandon := func(ctx context.Context, tx *sql.Tx) error { return abandonCopies(ctx, tx, c.name, m.now()) }
	if failure := m.store.Write(ctx, all(finish, abandon)); failure != nil {
		return failure
	}
	return errors.Join(err, purge(ctx, m.store))
}

func (c *copier) unfinishedName() string { return c.name + "/" + c.origin }

// abandonCopies marks for purging the unfinished copies that were to have a name,
// and any that are too old.
func abandonCopies(ctx context.Context, tx *sql.Tx, name string, now time.Time) error {
	return statement(`UPDATE streams SET name = NULL WHERE source IS NOT NULL AND (name = $1 || origin OR created_at <= $2)`,
		name+"/", now.Add(-copyLife).UnixMilli())(ctx, tx)
}

// begin adds the unfinished copy, unless it exists, in a transaction of the source.
// From that commit on the source trims nothing.
func (c *copier) begin(t *transaction, rounds int64) error {
	switch totals := t.summary.Totals; {
	case t.row.revision != c.source.opened.row.revision:
		return errChanged
	case rounds > totals.Learned:
		return compute.Inputf("rounds is %d, but the source has learned only %d", rounds, totals.Learned)
	case rounds != AllRounds && rounds <= totals.Dropped && totals.Dropped > 0:
		return compute.Inputf("rounds is %d, but retain has dropped the source's first %d; copy more than that", rounds, totals.Dropped)
	}
	id, source, now := rand.Int64(), t.row.id, t.manager.now()
	fill := statement(`UPDATE streams SET origin = $2, source = $3, head = $4, first_entry = $4 WHERE id = $1`, id, c.origin, source, t.first)
	if c.sameForecasts {
		fill = all(fill, statement(`UPDATE streams SET first_classes = $2 WHERE id = $1`, id, t.row.firstClasses))
	}
	if c.cloning {
		const columns = `head, checkpoint, memory, learned, loss, base_loss, pending, late, defaulted, expired, held, dropped`
		fill = all(fill,
			statement(`UPDATE streams SET salt = $3, (`+columns+`) = (SELECT `+columns+` FROM streams WHERE id = $2) WHERE id = $1`, id, source, t.row.salt),
			statement(`INSERT INTO stream_snapshots (stream, part, data) SELECT $1, part, data FROM stream_snapshots WHERE stream = $2`, id, source),
			statement(`INSERT INTO stream_ids (stream, head, data) SELECT $1, head, data FROM stream_ids WHERE stream = $2`, id, source))
	}
	t.copying, t.closed = true, true
	t.changes = append(t.changes, func(ctx context.Context, tx *sql.Tx) error {
		if err := abandonCopies(ctx, tx, "", now); err != nil {
			return err
		}
		if added, err := insertStream(ctx, tx, id, c.unfinishedName(), c.text, now); !added {
			return err
		}
		return fill(ctx, tx)
	})
	return nil
}

// copyBlocks copies within the database, in steps.
func (c *copier) copyBlocks(ctx context.Context, row streamRow) error {
	for more := true; more; {
		err := c.source.manager.store.Write(ctx, func(ctx context.Context, tx *sql.Tx) (err error) {
			// The update locks the row against Delete, and against a repeat of this request.
			if more, err = store.Changed(ctx, tx, `UPDATE streams SET head = head WHERE id = $1 AND name IS NOT NULL`, row.id); more {
				more, err = store.Changed(ctx, tx, `
					INSERT INTO stream_blocks (stream, start, data) SELECT $1, start, data FROM stream_blocks
					WHERE stream = $2 AND start < $3 AND start > (SELECT coalesce(max(start), -1) FROM stream_blocks WHERE stream = $1)
					ORDER BY start LIMIT $4`, row.id, c.source.row.id, row.head, stepBlocks)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// replay writes the source's log into the copy, entry for entry, so the copy's
// head says how far it has got.
func (c *copier) replay(ctx context.Context, run Runner, row streamRow, rounds int64) error {
	end, unsettled, err := c.findEnd(ctx, rounds)
	if err != nil {
		return err
	}
	target := &Stream{manager: c.source.manager, view: view{row: row, head: row.head}}
	for target.head < end {
		// The copy's transaction could not read from another stream.
		p, err := c.source.page(ctx, target.head, end)
		if err != nil {
			return err
		}
		for i := range p.entries {
			adapt(&p.entries[i], p.start+int64(i), row.first, unsettled, c.settings.Classes.Count)
		}
		for target.head < p.end() && err == nil {
			err = target.do(ctx, run, func(t *transaction, call *call) error {
				if t.head >= p.end() {
					return nil
				}
				return c.replaySome(t, call, p.entries[t.head-p.start:])
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// findEnd returns the entry after the last to copy, and what waits there but must
// be left out. A row whose label came after the end would otherwise be given the
// default, and a queued label be taught without the defaults around it.
func (c *copier) findEnd(ctx context.Context, rounds int64) (end int64, unsettled *queues, err error) {
	unsettled, end = new(queues), c.source.first
	if rounds == AllRounds {
		return c.source.head, unsettled, nil
	}
	for left := rounds - c.source.summary.Dropped; left > 0 && end < c.source.head; {
		p, err := c.source.page(ctx, end, c.source.head)
		if err != nil {
			return 0, nil, err
		}
		for ; left > 0 && end < p.end(); end++ {
			e := &p.entries[end-p.start]
			if unsettled.follow(e, end, hashID(0, "")); e.event.teaches() {
				left--
			}
		}
	}
	return end, unsettled, nil
}

// adapt fits an entry of the source to a copy whose log starts at first.
func adapt(e *entry, number, first int64, unsettled *queues, classes int) {
	orphan := e.event.follows() && e.waited < first
	switch {
	case orphan && e.event.teaches():
		e.event = learned
	case orphan, unsettled.waits(number), e.event == queued && unsettled.waits(e.waited):
		*e = entry{event: blank}
	}
	if e.event.hasRow() {
		e.forecast = padded(e.forecast, classes)
	}
	if e.label.Soft != nil {
		e.label.Soft = padded(e.label.Soft, classes)
	}
}

// replaySome records the first few entries in the copy.
func (c *copier) replaySome(t *transaction, call *call, entries []entry) error {
	// given has the copy's own forecasts for the waiting entries that these follow.
	given := map[int64]outcome{}
	if !c.sameForecasts {
		var waited []int64
		for _, e := range entries {
			if e.event.follows() && e.event.hasRow() && e.waited < t.head {
				waited = append(waited, e.waited)
			}
		}
		slices.Sort(waited)
		for _, number := range waited {
			e, err := t.entry(call.ctx, number)
			if err != nil {
				return err
			}
			given[number] = outcome{forecast: slices.Clone(e.forecast), bound: e.bound}
		}
	}
	for began, start := time.Now(), t.head; t.head < start+int64(len(entries)) && time.Since(began) < stepTime; {
		err := t.compute(call, func(ctx context.Context, exec compute.Executor) error {
			return t.inStrides(entries[t.head-start:], func(entries []entry) error { return c.record(ctx, exec, t, entries, given) })
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *copier) record(ctx context.Context, exec compute.Executor, t *transaction, entries []entry, given map[int64]outcome) error {
	plays := func(e entry) bool { return e.event.teaches() || e.event == waiting && !c.sameForecasts }
	var outcomes []outcome
	played := slices.DeleteFunc(slices.Clone(entries), func(e entry) bool { return !plays(e) })
	err := t.playStored(context.WithoutCancel(ctx), exec, played, func(_ int, o outcome) error {
		outcomes = append(outcomes, o)
		return nil
	})
	if err != nil {
		return err
	}
	for _, e := range entries {
		var o outcome
		if plays(e) {
			o, outcomes = outcomes[0], outcomes[1:]
		}
		switch {
		case c.sameForecasts || !e.event.hasRow():
		case e.event.follows():
			e.forecast, e.bound = given[e.waited].forecast, given[e.waited].bound
		case o.refusal != nil:
			return compute.Inputf("these settings cannot forecast the source's round %d: %v", t.summary.Learned+1, o.refusal)
		default:
			e.forecast, e.bound = o.forecast, t.give(o.forecast, o.bound)
			if e.event == waiting {
				given[t.head] = outcome{forecast: e.forecast, bound: e.bound}
			}
		}
		t.record(&e, t.hash(e.id))
	}
	return nil
}
