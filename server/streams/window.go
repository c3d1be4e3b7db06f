package streams

import (
	"cmp"
	"context"
	"time"

	"github.com/regretd/regretd/compute"
)

// closeAtOnce is how many waits are ended in one step.
const closeAtOnce = 512

// closeWindows ends the waits that are due. Every transaction does this first, so
// nothing can tell it from a timer. A long backlog gives errAgain, so that each
// transaction commits a part.
//
// With a default label, waiting rows teach in the order they came, and a label
// is queued until those before it are settled. Otherwise every click would be
// taught long before the noes that came with it, and a forecaster that follows
// drift would swing between the two.
func (t *transaction) closeWindows(c *call, began time.Time) error {
	if t.row.unfinished {
		return nil // its log must follow its source's
	}
	now := t.manager.now().UnixMilli()
	for _, w := range t.labels.due(now, MaxHeld) {
		t.record(&entry{event: released, waited: w.number}, 0)
	}
	for {
		due := t.rows.due(now, closeAtOnce)
		if len(due) == 0 {
			return nil
		}
		if len(t.blocks) > 0 && time.Since(began) > groupTime {
			return errAgain
		}
		var teaching []int64
		for _, w := range due {
			if w.queued == 0 && !t.defaultLabel.Known() {
				t.record(&entry{event: expired, waited: w.number}, 0)
			} else {
				teaching = append(teaching, cmp.Or(w.queued, w.number))
			}
		}
		if err := t.teachDue(c, teaching); err != nil {
			return err
		}
	}
}

// teachDue teaches the first few of some queued or waiting entries. A round that
// the session refuses is recorded all the same: it was forecast, and may have
// been acknowledged as learned.
func (t *transaction) teachDue(c *call, numbers []int64) error {
	if len(numbers) == 0 {
		return nil
	}
	entries, err := t.entries(c.ctx, numbers, pageBytes)
	if err != nil {
		return err
	}
	for i := range entries {
		if e := &entries[i]; e.event == queued {
			e.event = dequeued
		} else {
			e.event, e.waited, e.label = defaulted, numbers[i], t.defaultLabel
			e.forecast = t.baseRate.extend(e.forecast, e.label)
		}
	}
	return t.compute(c, func(ctx context.Context, exec compute.Executor) error {
		return t.inStrides(entries, func(entries []entry) error {
			return t.playStored(context.WithoutCancel(ctx), exec, entries, func(i int, _ outcome) error {
				t.record(&entries[i], t.hash(entries[i].id))
				return nil
			})
		})
	})
}
