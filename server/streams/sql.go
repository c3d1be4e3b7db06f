package streams

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/regretd/regretd/server/store"
)

const (
	// A page of blocks ends at whichever of these comes first.
	pageEntries = 2048
	pageBytes   = 2 << 20
	// stepBlocks are deleted or copied in one transaction, so that other writers
	// need not wait long.
	stepBlocks = 500
)

// A streamRow is a row of the streams table. The migrations describe its columns.
type streamRow struct {
	id, salt, created, revision int64
	name, settings, origin      string
	head, checkpoint, first     int64
	firstClasses                int
	memory                      int64
	unfinished                  bool
	totals                      Totals
}

func (r streamRow) summary() (Summary, error) {
	summary := Summary{Name: r.name, Created: time.UnixMilli(r.created), Totals: r.totals}
	if err := json.Unmarshal([]byte(r.settings), &summary.Settings); err != nil {
		return summary, damaged("its settings: %v", err)
	}
	return summary, nil
}

// insertStream does nothing if the name is taken or there are too many streams.
func insertStream(ctx context.Context, tx *sql.Tx, id int64, name, settings string, now time.Time) (bool, error) {
	return store.Changed(ctx, tx, `
		INSERT INTO streams (id, name, settings, created_at, base_loss) SELECT $1, $2, $3, $4, 0
		WHERE (SELECT count(*) FROM streams) < $5 ON CONFLICT (name) DO NOTHING`,
		id, name, settings, now.UnixMilli(), MaxStreams)
}

// totalsColumns are in the order of fields.
const totalsColumns = `learned, loss, coalesce(base_loss, -1), pending, late, defaulted, expired, held, dropped`

func (t *Totals) fields() []any {
	return []any{&t.Learned, &t.Loss, &t.BaseLoss, &t.Pending, &t.Late, &t.Defaulted, &t.Expired, &t.Held, &t.Dropped}
}

func selectStreams(ctx context.Context, db store.Querier, condition string, args ...any) (found []streamRow, err error) {
	err = store.Each(ctx, db, func(rows *sql.Rows) error {
		var r streamRow
		err := rows.Scan(append(r.totals.fields(), &r.id, &r.salt, &r.created, &r.revision, &r.name, &r.settings, &r.origin,
			&r.head, &r.checkpoint, &r.first, &r.firstClasses, &r.memory, &r.unfinished)...)
		found = append(found, r)
		return err
	}, `SELECT `+totalsColumns+`, id, coalesce(salt, id), created_at, revision, name, settings, coalesce(origin, ''),
			head, checkpoint, first_entry, first_classes, memory, source IS NOT NULL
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

// statement returns the change that runs one statement.
func statement(text string, args ...any) store.Change {
	return func(ctx context.Context, tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, text, args...)
		return err
	}
}

// all returns the change that makes others in order.
func all(changes ...store.Change) store.Change {
	return func(ctx context.Context, tx *sql.Tx) error {
		for _, change := range changes {
			if err := change(ctx, tx); err != nil {
				return err
			}
		}
		return nil
	}
}

func insertBlocks(stream int64, blocks []block) store.Change {
	const atOnce = 8 // each statement is a round trip, and each length is prepared once
	var inserts []store.Change
	for part := range slices.Chunk(blocks, atOnce) {
		values, args := make([]string, len(part)), []any{stream}
		for i, b := range part {
			values[i], args = fmt.Sprintf("($1, $%d, $%d)", 2*i+2, 2*i+3), append(args, b.start, b.sealed())
		}
		inserts = append(inserts, statement(`INSERT INTO stream_blocks (stream, start, data) VALUES `+strings.Join(values, ", "), args...))
	}
	return all(inserts...)
}

// insertParts stores a long value in parts, by a statement whose last two
// arguments are a part's number and its bytes.
func insertParts(value []byte, text string, args ...any) store.Change {
	const partBytes = 1 << 20
	var inserts []store.Change
	for part := range slices.Chunk(value, partBytes) {
		inserts = append(inserts, statement(text, slices.Concat(args, []any{len(inserts), part})...))
	}
	return all(inserts...)
}

// selectValues returns the one column of bytes that a query gives.
func selectValues(ctx context.Context, from store.Reader, query string, args ...any) (values [][]byte, err error) {
	err = from.Read(ctx, func(ctx context.Context, db store.Querier) error {
		return store.Each(ctx, db, func(rows *sql.Rows) error {
			values = append(values, nil)
			return rows.Scan(&values[len(values)-1])
		}, query, args...)
	})
	return values, err
}

// A logReader reads the blocks of one stream.
type logReader struct {
	from   store.Reader
	stream int64
	// The stream has so many classes, and began with firstClasses.
	classes, firstClasses int
}

func (v *view) log(from store.Reader) logReader {
	classes := v.summary.Settings.Classes.Count
	return logReader{from, v.row.id, classes, cmp.Or(v.row.firstClasses, classes)}
}

// blocks returns the first of those that meet a condition, up to about pageBytes.
func (l logReader) blocks(ctx context.Context, condition string, args ...any) (blocks []block, err error) {
	err = l.from.Read(ctx, func(ctx context.Context, db store.Querier) error {
		rows, err := db.QueryContext(ctx, `SELECT start, data FROM stream_blocks WHERE stream = $1 AND `+condition,
			append([]any{l.stream}, args...)...)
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
	for i := 0; i < len(blocks) && err == nil; i++ {
		blocks[i], err = unsealBlock(blocks[i].start, blocks[i].data, l.firstClasses)
	}
	return blocks, err
}

// A page is some consecutive entries, at least one.
type page struct {
	start   int64
	entries []entry
	// ends has the number after each block's last entry.
	ends []int64
}

func (p *page) end() int64 { return p.start + int64(len(p.entries)) }

// page returns the entries from start on, and none from end on.
func (l logReader) page(ctx context.Context, start, end int64) (page, error) {
	blocks, err := l.blocks(ctx, `start < $3 AND start >= (SELECT max(start) FROM stream_blocks WHERE stream = $1 AND start <= $2)
		ORDER BY start`, start, min(end, start+pageEntries))
	if err != nil {
		return page{}, err
	}
	p, err := join(blocks, l.classes, start)
	if err != nil {
		return page{}, err
	}
	p.start, p.entries = start, p.entries[start-p.start:min(p.end(), end)-p.start]
	return p, nil
}

// join decodes blocks that must be consecutive, and reach the wanted entry.
func join(blocks []block, classes int, wanted int64) (p page, err error) {
	for i, b := range blocks {
		if i == 0 {
			p.start = b.start
		} else if b.start != p.end() {
			return page{}, damaged("the block at entry %d is missing", p.end())
		}
		if p.entries, err = b.decode(p.entries, classes); err != nil {
			return page{}, err
		}
		p.ends = append(p.ends, p.end())
	}
	if p.end() <= wanted {
		return page{}, damaged("the block at entry %d is missing", wanted)
	}
	return p, nil
}

// purge removes what is left of deleted streams.
func purge(ctx context.Context, db *store.Store) error {
	for more := true; more; {
		err := db.Delete(ctx, func(ctx context.Context, tx *sql.Tx) (err error) {
			var id int64
			// The update locks the row, so that two replicas do not purge it at once.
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
	for _, text := range []string{
		`DELETE FROM stream_blocks WHERE stream = $1 AND start IN (SELECT start FROM stream_blocks WHERE stream = $1 ORDER BY start LIMIT $2)`,
		`DELETE FROM stream_replies WHERE stream = $1 AND key IN (SELECT key FROM stream_replies WHERE stream = $1 LIMIT $2)`,
	} {
		if some, err := store.Changed(ctx, tx, text, id, stepBlocks); err != nil || some {
			return err
		}
	}
	return all(
		statement(`DELETE FROM stream_ids WHERE stream = $1`, id),
		statement(`DELETE FROM stream_snapshots WHERE stream = $1`, id),
		statement(`DELETE FROM streams WHERE id = $1`, id),
	)(ctx, tx)
}
