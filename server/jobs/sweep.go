package jobs

import (
	"context"
	"database/sql"
	"math"
	"time"

	"github.com/regretd/regretd/server/store"
)

const (
	sweepInterval = 2 * time.Second
	// silence is how long a running job may miss its heartbeats before it is
	// taken for dead. Less restarts live jobs when the database stalls or the
	// replicas' clocks differ; more delays the restart of dead ones.
	silence = 15 * time.Second
)

// sweep restarts abandoned jobs and forgets expired ones, until the queue stops.
func (q *Queue) sweep() {
	var failed time.Time
	for pause(q.life, sweepInterval) {
		now := time.Now()
		err := q.store.Write(q.life, func(ctx context.Context, tx *sql.Tx) error {
			_, err := tx.ExecContext(ctx, `DELETE FROM jobs WHERE state IN ('done', 'failed', 'cancelled') AND updated_at < $1`,
				now.Add(-q.config.Retention).UnixMilli())
			// After an outage, live jobs need a moment to be heard again.
			if err != nil || now.Sub(failed) < silence {
				return err
			}
			return q.reclaim(ctx, tx, now.Add(-silence).UnixMilli())
		})
		if err != nil {
			failed = time.Now() // the store has logged it
		}
	}
}

// reclaimAll takes back whatever was running, in a database that nobody shares.
func (q *Queue) reclaimAll(ctx context.Context) error {
	return q.store.Write(ctx, func(ctx context.Context, tx *sql.Tx) error {
		// This covers a ticket that River had fetched and no run had claimed.
		if _, err := tx.ExecContext(ctx, `UPDATE river_job SET state = 'available' WHERE state = 'running'`); err != nil {
			return err
		}
		return q.reclaim(ctx, tx, math.MaxInt64)
	})
}

// reclaim queues again, or fails, the running jobs last heard before a time.
func (q *Queue) reclaim(ctx context.Context, tx *sql.Tx, before int64) error {
	crashes := map[ticket]int{}
	err := store.Each(ctx, tx, func(rows *sql.Rows) error {
		var t ticket
		var count int
		err := rows.Scan(&t.Job, &t.Milliseconds, &count)
		crashes[t] = count
		return err
	}, `UPDATE jobs SET state = 'queued', progress = 0, crashes = crashes + 1, updated_at = $2
		WHERE state = 'running' AND updated_at < $1 RETURNING id, timeout, crashes`, before, time.Now().UnixMilli())
	if err != nil {
		return err
	}
	for t, count := range crashes {
		q.logger.Warn("a job lost its process", "crashes", count)
		if count < MaxCrashes {
			err = q.dispatch(ctx, tx, t, t.queue())
		} else {
			err = q.abandon(ctx, tx, t.Job)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (q *Queue) abandon(ctx context.Context, tx *sql.Tx, id string) error {
	if _, err := tx.ExecContext(ctx, `UPDATE jobs SET state = 'failed', outcome = $2 WHERE id = $1`, id, q.config.Crashed); err != nil {
		return err
	}
	return dropRequest(ctx, tx, id)
}
