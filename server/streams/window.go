package streams

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/regretd/regretd/compute"
)

// closeAtOnce is how many windows are closed in one step, which is not interrupted.
const closeAtOnce = 512

// suspects are the waiting entries before end. A strategy gave up part
// of the way through learning them, which takes the session with it, so they are
// tried one to a turn. One that fails alone is dropped, or it would block the
// stream for good.
type suspects struct {
	end int64
	// culprit is the entry that failed alone, plus 1.
	culprit int64
}

// closeWindows deals with the waiting rows that are due. Every turn does this
// first, so nothing can tell it from a timer. A long backlog gives errAgain, so
// that each turn commits a part.
//
// With a default label, waiting rows teach in the order they came, and a label
// is held until those before it are settled. Otherwise every click would be
// taught long before the noes that came with it, and a forecaster that follows
// drift would swing between the two.
func (t *turn) closeWindows(c *call, began time.Time) error {
	now, suspects := t.manager.now().UnixMilli(), &t.resident.suspects
	for {
		due := t.pending.due(now, closeAtOnce)
		if len(due) == 0 {
			return nil
		}
		suspect := due[0].number < suspects.end
		if len(t.draft) > 0 && (suspect || time.Since(began) > turnTime) {
			return errAgain
		}
		if !t.defaultLabel.Known() {
			for _, w := range due {
				t.record(&entry{event: expired, waited: w.number}, 0)
			}
			continue
		}
		if suspect {
			due = due[:1]
		}
		entries, err := t.readDue(c.ctx, due)
		if err != nil {
			return err
		}
		if due[0].number+1 == suspects.culprit {
			t.drop(&entries[0])
			continue
		}
		if err = t.teach(c, entries); t.spoilt && blamesInput(err) {
			if suspects.end = max(suspects.end, entries[len(entries)-1].waited+1); len(entries) == 1 {
				suspects.culprit = entries[0].waited + 1
			}
			return errAgain
		} else if err != nil {
			return err
		}
	}
}

// readDue returns the entries that would close the first few of those due.
func (t *turn) readDue(ctx context.Context, due []waiter) ([]entry, error) {
	var entries []entry
	var labelled []int
	for i, bytes := 0, 0; i < len(due) && bytes < pageBytes; i++ {
		e, err := t.entry(ctx, due[i].number)
		if err != nil {
			return nil, err
		}
		entries, bytes = append(entries, *e), bytes+len(e.row)
		entries[i].event, entries[i].waited, entries[i].label = defaulted, due[i].number, t.defaultLabel
		if due[i].held != 0 {
			labelled = append(labelled, i)
		}
	}
	slices.SortFunc(labelled, func(i, j int) int { return cmp.Compare(due[i].held, due[j].held) })
	for _, i := range labelled {
		e, err := t.entry(ctx, due[i].held)
		if err != nil {
			return nil, err
		}
		entries[i].event, entries[i].label = released, e.label
	}
	return entries, nil
}

// teach plays and records entries, and drops those that the session refuses.
func (t *turn) teach(c *call, entries []entry) error {
	return t.compute(c, func(ctx context.Context, exec compute.Executor) error {
		known := len(t.unsaved)
		err := t.playStored(context.WithoutCancel(ctx), exec, entries, func(i int, _ []float64, _ float64, refusal error) error {
			if e := &entries[i]; refusal == nil {
				t.record(e, hashID(t.id, e.id.Text))
			} else {
				t.drop(e)
			}
			return nil
		})
		t.remember(t.unsaved[known:])
		return err
	})
}

// drop records that a row which was to teach has expired instead.
func (t *turn) drop(e *entry) {
	if totals := &t.summary.Totals; e.event == released {
		totals.Learned, totals.Late, totals.Loss = totals.Learned-1, totals.Late-1, max(totals.Loss-e.label.Loss(e.forecast), 0)
	}
	t.record(&entry{event: expired, waited: e.waited}, 0)
}
