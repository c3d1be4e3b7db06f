package streams

import (
	"context"
	"slices"
	"time"

	"github.com/regretd/regretd/compute"
)

// catchUp brings the state to the head of the log. If it is interrupted, what
// it has done is kept for the next request.
func (t *turn) catchUp(c *call) error {
	row, err := readStream(c.ctx, t.lock, `id = $1`, t.resident.id)
	if err != nil {
		return err
	}
	if t.state == nil || t.head > row.head {
		if t.state, err = newState(c.ctx, row); err != nil {
			return err
		}
	}
	if row.checkpoint > max(t.head, t.checkpoint) {
		if err := t.jump(c, row); err != nil {
			return err
		}
	}
	for t.head < row.head {
		if err := t.replayPage(c, row.head); err != nil {
			return err
		}
	}
	t.summary.Totals, t.base = row.totals, row.head
	return nil
}

// jump moves to the stored snapshot, if it can be used.
func (t *turn) jump(c *call, row streamRow) error {
	data, marks, err := readSnapshot(c.ctx, t.lock, row.id, max(t.head, row.checkpoint-IDWindow))
	if err != nil {
		return err
	}
	return c.run(c.ctx, func(ctx context.Context, _ compute.Executor) error {
		next, err := newState(ctx, row)
		if err != nil {
			return err
		}
		next.ids = t.ids
		if err := next.restore(row.checkpoint, data, marks); err != nil {
			t.manager.logger.Warn("a snapshot cannot be used, so its stream is rebuilt from the rounds", "stream", row.name, "cause", err)
			t.checkpoint, t.rebuilt = row.checkpoint, t.rebuilt || t.head == 0
			return nil
		}
		t.state = next
		return nil
	})
}

func (t *turn) replayPage(c *call, end int64) error {
	if err := c.ctx.Err(); err != nil {
		return err
	}
	page, blocks, err := readPage(c.ctx, t.lock, t.id, t.head, end, t.classes())
	if err != nil {
		return err
	}
	return t.compute(c, func(ctx context.Context, exec compute.Executor) error {
		known := len(t.unsaved)
		for i := range page {
			t.apply(&page[i], hashID(t.id, page[i].id.Text))
		}
		t.remember(t.unsaved[known:])
		if excess := len(t.unsaved) - IDWindow; excess > IDWindow/4 {
			t.unsaved = slices.Delete(t.unsaved, 0, excess)
		}
		t.debt += time.Duration(blocks) * blockDebt
		rounds := slices.DeleteFunc(page, func(e entry) bool { return !e.event.teaches() })
		return t.playStored(context.WithoutCancel(ctx), exec, rounds, func(_ int, _ []float64, _ float64, refusal error) error {
			if refusal != nil {
				return damaged("a round that was learned is now refused: %v", refusal)
			}
			return nil
		})
	})
}
