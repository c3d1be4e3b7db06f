package jobs

import (
	"context"
	"database/sql"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/server/store"
)

// heartbeat is how often a running job saves its progress and looks for a
// cancellation. Each one is a commit.
const heartbeat = 250 * time.Millisecond

// A run is one attempt at a job. Its number is part of every write, so a
// process that was taken for dead cannot disturb its successor.
type run struct {
	queue    *Queue
	job      string
	number   int64
	progress atomic.Uint64
}

// work runs a job if it is still queued. After an error its ticket is used again.
func (q *Queue) work(t ticket, trial bool) error {
	r := &run{queue: q, job: t.Job}
	request, claimed, err := r.claim()
	if err != nil || !claimed {
		return err
	}
	ctx, cancel := context.WithCancel(q.life)
	var beats sync.WaitGroup
	beats.Go(func() { r.beat(ctx, cancel) })
	defer beats.Wait()
	defer cancel()

	computing, endTrial := context.WithCancel(ctx)
	defer endTrial()
	if trial {
		// A deadline would be taken as the time budget and bring a rough answer.
		defer time.AfterFunc(q.config.Trial, endTrial).Stop()
	}
	state, outcome := r.compute(computing, request)
	save := func(ctx context.Context, tx *sql.Tx) error { return r.finish(ctx, tx, state, outcome) }
	if computing.Err() != nil {
		save = func(ctx context.Context, tx *sql.Tx) error { return r.postpone(ctx, tx, t) }
	}
	// A result is worth keeping through a failure of storage.
	for ; ctx.Err() == nil; pause(ctx, retryDelay) {
		if q.store.Write(ctx, save) == nil {
			return nil
		}
	}
	if q.life.Err() == nil {
		return nil // cancelled, or given to another process
	}
	if _, err := r.update(context.Background(), Queued, 0); err != nil {
		return err
	}
	return q.life.Err()
}

func (r *run) claim() (request []byte, claimed bool, err error) {
	err = r.queue.store.Write(r.queue.life, func(ctx context.Context, tx *sql.Tx) (err error) {
		claimed, err = store.Found(tx.QueryRowContext(ctx, `
			UPDATE jobs SET state = 'running', runs = runs + 1, updated_at = $2
			WHERE id = $1 AND state = 'queued' RETURNING runs`, r.job, time.Now().UnixMilli()).Scan(&r.number))
		if err != nil || !claimed {
			return err
		}
		return tx.QueryRowContext(ctx, `SELECT data FROM job_requests WHERE job = $1`, r.job).Scan(&request)
	})
	return request, claimed, err
}

func (r *run) compute(ctx context.Context, request []byte) (state State, outcome []byte) {
	defer func() {
		if value := recover(); value != nil {
			r.queue.logger.Error("a job panicked", "error", compute.Recovered(value))
			state, outcome = Failed, r.queue.config.Crashed
		}
	}()
	result, problem := r.queue.config.Run(ctx, request, func(done float64) {
		if done >= 0 {
			r.progress.Store(math.Float64bits(min(done, 1)))
		}
	})
	if problem != nil {
		return Failed, problem
	}
	return Done, result
}

// beat saves progress until ctx ends, and calls lost if the job is no longer ours.
func (r *run) beat(ctx context.Context, lost func()) {
	for pause(ctx, heartbeat) {
		if ours, err := r.update(ctx, Running, math.Float64frombits(r.progress.Load())); err == nil && !ours {
			lost()
		}
	}
}

func (r *run) update(ctx context.Context, state State, progress float64) (ours bool, err error) {
	err = r.queue.store.Write(ctx, func(ctx context.Context, tx *sql.Tx) (err error) {
		ours, err = r.set(ctx, tx, state, progress, nil)
		return err
	})
	return ours, err
}

func (r *run) finish(ctx context.Context, tx *sql.Tx, state State, outcome []byte) error {
	progress := 1.0
	if state == Failed {
		progress = math.Float64frombits(r.progress.Load())
	}
	if ours, err := r.set(ctx, tx, state, progress, outcome); err != nil || !ours {
		return err
	}
	return dropRequest(ctx, tx, r.job)
}

// postpone sends a job that has outlasted its trial to its own queue.
func (r *run) postpone(ctx context.Context, tx *sql.Tx, t ticket) error {
	if ours, err := r.set(ctx, tx, Queued, 0, nil); err != nil || !ours {
		return err
	}
	return r.queue.dispatch(ctx, tx, t, t.queue())
}

func (r *run) set(ctx context.Context, tx *sql.Tx, state State, progress float64, outcome []byte) (ours bool, err error) {
	return store.Changed(ctx, tx, `
		UPDATE jobs SET state = $3, progress = $4, outcome = $5, updated_at = $6
		WHERE id = $1 AND runs = $2 AND state = 'running'`,
		r.job, r.number, string(state), progress, outcome, time.Now().UnixMilli())
}

// pause waits for a time, and reports whether ctx is still alive.
func pause(ctx context.Context, duration time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(duration):
		return true
	}
}
