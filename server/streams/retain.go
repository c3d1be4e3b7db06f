package streams

import (
	"context"
	"slices"
	"time"

	"github.com/regretd/regretd/server/store"
)

// minExcess is the fewest rounds that are worth trimming. It is more than a block holds.
const minExcess = 2048

// trim drops the oldest blocks of a stream that keeps more rounds than Retain,
// as part of the commit. It changes no forecast, because it spares whatever the
// next snapshot lacks: the entries that still wait, and the ids.
func (t *transaction) trim(ctx context.Context) error {
	retain := t.summary.Settings.Retain
	excess := t.summary.Learned - int64(t.rows.labelled) - t.summary.Dropped - retain
	if retain == 0 || excess < max(retain/8, minExcess) || t.taught < max(t.head, t.committed) || t.row.unfinished {
		return nil
	}
	limit := min(t.committed, t.rows.oldest().number, t.labels.oldest().number)
	// Going past the checkpoint takes a snapshot, which must cost less than it frees.
	if !t.mustSnapshot && t.newBytes < t.snapshotBytes {
		limit = min(limit, t.checkpoint)
	}
	if limit <= t.first || limit < t.trimFrom {
		return nil
	}
	if copying, err := t.beingCopied(ctx); copying || err != nil {
		return err
	}
	// It must keep pace with what is added, and beyond that takes little time.
	atLeast := t.first + 2*(t.head-t.committed)
	for began, more := time.Now(), true; more && t.first < limit && (t.first < atLeast || time.Since(began) < groupTime); {
		p, err := t.log(t.lock).page(ctx, t.first, limit)
		if err != nil {
			return err
		}
		end := p.start
		for _, blockEnd := range p.ends {
			rounds := countRounds(p.entries[end-p.start : min(blockEnd, limit)-p.start])
			if more = blockEnd <= limit && rounds <= excess; !more {
				t.trimFrom = blockEnd
				break
			}
			end, excess, t.summary.Dropped = blockEnd, excess-rounds, t.summary.Dropped+rounds
		}
		t.dropEntries(p.entries[:end-p.start])
	}
	t.mustSnapshot = t.mustSnapshot || t.first > t.checkpoint
	// A block has fewer entries than twice blockBytes, so these hold no id that must be remembered.
	t.changes = append(t.changes, statement(`DELETE FROM stream_blocks WHERE stream = $1 AND start < $2`,
		t.row.id, min(t.first, t.head-IDWindow-2*blockBytes)))
	return nil
}

func countRounds(entries []entry) (rounds int64) {
	for i := range entries {
		if entries[i].event.teaches() {
			rounds++
		}
	}
	return rounds
}

// dropEntries replaces the first blocks of the history by ones without rows, in
// which an id that is sent again still finds its label and its forecast.
func (t *transaction) dropEntries(entries []entry) {
	start := t.first
	t.first += int64(len(entries))
	var ids []block
	if t.first > t.head-IDWindow && slices.ContainsFunc(entries, func(e entry) bool { return e.id.Text != "" }) {
		for i, e := range entries {
			if e.row = nil; e.id.Text == "" {
				e = entry{event: blank}
			}
			ids = appendEntry(ids, start+int64(i), t.classes(), &e)
		}
	}
	t.changes = append(t.changes,
		statement(`DELETE FROM stream_blocks WHERE stream = $1 AND start >= $2 AND start < $3`, t.row.id, start, t.first),
		insertBlocks(t.row.id, ids))
}

// beingCopied reports whether an unfinished copy needs the stream's history.
func (t *transaction) beingCopied(ctx context.Context) (copying bool, err error) {
	if t.copying {
		return true, nil
	}
	err = t.lock.Read(ctx, func(ctx context.Context, db store.Querier) error {
		return db.QueryRowContext(ctx, `SELECT count(*) > 0 FROM streams WHERE source = $1 AND name IS NOT NULL AND created_at > $2`,
			t.row.id, t.manager.now().Add(-copyLife).UnixMilli()).Scan(&copying)
	})
	return copying, err
}
