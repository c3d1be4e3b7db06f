package streams

import (
	"context"
	"database/sql"
	"encoding/json"
	"time"

	"github.com/regretd/regretd/server/store"
)

const (
	// A page of blocks ends at whichever of these comes first.
	pageEntries = 2048
	pageBytes   = 2 << 20
	// purgeBlocks go in one transaction, so that other writers get their turn.
	purgeBlocks = 1000
)

// A streamRow is a row of the streams table.
type streamRow struct {
	id, created      int64
	name, settings   string
	head, checkpoint int64
	totals           Totals
}

func (r streamRow) summary() (Summary, error) {
	summary := Summary{Name: r.name, Created: time.UnixMilli(r.created), Totals: r.totals}
	if err := json.Unmarshal([]byte(r.settings), &summary.Settings); err != nil {
		return summary, damaged("its settings: %v", err)
	}
	return summary, nil
}

func selectStreams(ctx context.Context, db store.Querier, condition string, args ...any) (found []streamRow, err error) {
	err = store.Each(ctx, db, func(rows *sql.Rows) error {
		var r streamRow
		t := &r.totals
		err := rows.Scan(&r.id, &r.name, &r.settings, &r.created, &r.head, &r.checkpoint,
			&t.Learned, &t.Loss, &t.Pending, &t.Late, &t.Defaulted, &t.Expired)
		found = append(found, r)
		return err
	}, `SELECT id, name, settings, created_at, head, checkpoint, learned, loss, pending, late, defaulted, expired
		FROM streams WHERE name IS NOT NULL AND `+condition, args...)
	return found, err
}

func readStream(ctx context.Context, from store.Reader, condition string, key any) (streamRow, error) {
	var rows []streamRow
	err := from.Read(ctx, func(ctx context.Context, db store.Querier) (err error) {
		rows, err = selectStreams(ctx, db, condition, key)
		return err
	})
	switch {
	case err != nil:
		return streamRow{}, err
	case len(rows) == 0:
		return streamRow{}, ErrNotFound
	}
	return rows[0], nil
}

// readBlocks returns at least one block.
func readBlocks(ctx context.Context, from store.Reader, stream int64, condition string, args ...any) ([]block, error) {
	var blocks []block
	err := from.Read(ctx, func(ctx context.Context, db store.Querier) error {
		rows, err := db.QueryContext(ctx, `SELECT start, data FROM stream_blocks WHERE stream = $1 AND `+condition,
			append([]any{stream}, args...)...)
		if err != nil {
			return err
		}
		defer rows.Close()
		for bytes := 0; bytes < pageBytes && rows.Next(); {
			var b block
			if err := rows.Scan(&b.start, &b.data); err != nil {
				return err
			}
			blocks, bytes = append(blocks, b), bytes+len(b.data)
		}
		return rows.Err()
	})
	if err != nil {
		return nil, err
	}
	if len(blocks) == 0 {
		return nil, damaged("a block is missing")
	}
	for i := range blocks {
		if blocks[i].data, err = unseal(blocks[i].data); err != nil {
			return nil, damaged("the block at entry %d: %v", blocks[i].start, err)
		}
	}
	return blocks, nil
}

// readPage returns the entries of some blocks. The first starts at start, and
// none at or after end.
func readPage(ctx context.Context, from store.Reader, stream, start, end int64, classes int) (page []entry, blocks int, err error) {
	found, err := readBlocks(ctx, from, stream, `start >= $2 AND start < $3 ORDER BY start`, start, min(end, start+pageEntries))
	for _, b := range found {
		if next := start + int64(len(page)); b.start != next {
			return nil, 0, damaged("the block at entry %d is missing", next)
		}
		if page, err = b.decode(page, classes); err != nil {
			break
		}
	}
	return page, len(found), err
}

// purge removes what is left of deleted streams.
func purge(ctx context.Context, db *store.Store) error {
	for more := true; more; {
		err := db.Delete(ctx, func(ctx context.Context, tx *sql.Tx) (err error) {
			var id int64
			// The update locks the row, so that two replicas take turns.
			more, err = store.Found(tx.QueryRowContext(ctx, `
				UPDATE streams SET name = NULL WHERE id = (SELECT min(id) FROM streams WHERE name IS NULL) RETURNING id`).Scan(&id))
			if err != nil || !more {
				return err
			}
			return purgeSome(ctx, tx, id)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func purgeSome(ctx context.Context, tx *sql.Tx, id int64) error {
	some, err := store.Changed(ctx, tx, `
		DELETE FROM stream_blocks WHERE stream = $1
		AND start IN (SELECT start FROM stream_blocks WHERE stream = $1 ORDER BY start LIMIT $2)`, id, purgeBlocks)
	if err != nil || some {
		return err
	}
	for _, statement := range []string{
		`DELETE FROM stream_ids WHERE stream = $1`,
		`DELETE FROM stream_snapshots WHERE stream = $1`,
		`DELETE FROM streams WHERE id = $1`,
	} {
		if _, err := tx.ExecContext(ctx, statement, id); err != nil {
			return err
		}
	}
	return nil
}
