// Package jobs runs long requests in the background, and keeps them through a
// restart.
//
// River hands each job to one replica. The jobs table holds what clients see,
// and a heartbeat, which River lacks: it lets a job whose process has died start
// again in seconds, however long its timeout.
//
// Short work does not wait behind long work. Jobs with a short timeout have a
// queue of their own, and a job whose queue is busy is first tried for a moment,
// since a timeout says little of how long it will take.
//
// jobs.go has what clients call, river.go the queues, run.go one attempt at a
// job, and sweep.go the recovery of abandoned ones.
package jobs

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/riverqueue/river"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/server/store"
)

const (
	// MaxRequestBytes bounds a request: a body of 64 MiB and its envelope.
	MaxRequestBytes = 66 << 20
	// MaxCrashes is how often a job may lose its process before it fails, in
	// case the job is the cause.
	MaxCrashes = 5
	// ShortTimeout is the longest timeout of a short job.
	ShortTimeout = time.Minute
	// DefaultWaiting is the default of Config.Waiting.
	DefaultWaiting = 100
	// DefaultRetention is the default of Config.Retention.
	DefaultRetention = 24 * time.Hour
)

var (
	// ErrNotFound reports a job that never was, or has expired.
	ErrNotFound = errors.New("there is no such job, or it has expired")
	// ErrFull is wrapped by the error for a full queue, which states the limit.
	ErrFull = errors.New("the job queue is full")
)

// State is where a job is in its life.
type State string

// The last three states are final.
const (
	Queued    State = "queued"
	Running   State = "running"
	Done      State = "done"
	Failed    State = "failed"
	Cancelled State = "cancelled"
)

// A Job is what is known of a request.
type Job struct {
	ID    string
	State State
	// Progress runs from 0 to 1. It goes back to 0 if the job starts again.
	Progress float64
	Created  time.Time
	// Expires is when the job will be forgotten. It is zero until the job ends.
	Expires time.Time
	// Result is set when the job is Done, and Problem when it has Failed.
	Result, Problem []byte
}

// A Runner computes a request, and returns a result or else a problem. It
// applies the request's timeout itself: ctx has no deadline. When ctx ends it
// must return soon, and what it returns is ignored. It may be given the same
// request again after a restart.
type Runner func(ctx context.Context, request []byte, progress func(done float64)) (result, problem []byte)

// Config holds a Queue's settings. Only Run and Crashed are required.
type Config struct {
	Run Runner
	// Crashed is the problem of a job that panics or reaches MaxCrashes.
	Crashed []byte
	// Long and Short are how many jobs of each kind this process runs at once;
	// default 1. Each takes a worker from interactive requests.
	Long, Short int
	// Trial is how long a job is tried at once if its queue is busy. If it has not
	// ended by then, it waits its turn and starts again. Zero means no trials.
	Trial time.Duration
	// Waiting is how many jobs may be queued over all replicas; default
	// DefaultWaiting. Each keeps its request in the database.
	Waiting int
	// Retention is how long a job is kept after it ends; default DefaultRetention.
	Retention time.Duration
}

// A Queue accepts and runs jobs. It is safe for concurrent use.
type Queue struct {
	config Config
	store  *store.Store
	logger *slog.Logger
	river  *river.Client[*sql.Tx]

	// life ends when Stop is called, and with it every run.
	life   context.Context
	end    context.CancelFunc
	keeper sync.WaitGroup
}

// Start begins to run the jobs in a store, those left by earlier processes
// included, until Stop. If storage is failing, it begins when that has healed.
func Start(ctx context.Context, db *store.Store, config Config, logger *slog.Logger) (*Queue, error) {
	config.Long, config.Short = cmp.Or(config.Long, 1), cmp.Or(config.Short, 1)
	config.Waiting = cmp.Or(config.Waiting, DefaultWaiting)
	config.Retention = cmp.Or(config.Retention, DefaultRetention)
	q := &Queue{config: config, store: db, logger: logger}
	var err error
	if q.river, err = newRiver(q); err != nil {
		return nil, fmt.Errorf("starting the job queue: %w", err)
	}
	q.life, q.end = context.WithCancel(context.WithoutCancel(ctx))
	q.keeper.Go(func() {
		for q.begin() != nil {
			if !pause(q.life, retryDelay) {
				return
			}
		}
		q.sweep()
	})
	return q, nil
}

func (q *Queue) begin() error {
	if !q.store.Shared() {
		if err := q.reclaimAll(q.life); err != nil {
			return err
		}
	}
	return q.river.Start(q.life)
}

// Stop interrupts the running jobs and puts them back in the queue, for another
// replica or the next start. It waits for that until ctx ends.
func (q *Queue) Stop(ctx context.Context) error {
	q.end()
	q.keeper.Wait()
	return q.river.Stop(ctx)
}

// Submit queues a request that computes for at most timeout. The job is durable
// when it returns, and its ID cannot be guessed.
func (q *Queue) Submit(ctx context.Context, request []byte, timeout time.Duration) (Job, error) {
	if len(request) > MaxRequestBytes {
		return Job{}, compute.Limitf("a job's request may have at most %d MiB; send less data", MaxRequestBytes>>20)
	}
	job := Job{ID: strings.ToLower(rand.Text()), State: Queued, Created: time.UnixMilli(time.Now().UnixMilli())}
	var admitted bool
	err := q.store.Write(ctx, func(ctx context.Context, tx *sql.Tx) (err error) {
		// On PostgreSQL, submissions in flight together can each take the last place.
		admitted, err = store.Changed(ctx, tx, `
			INSERT INTO jobs (id, state, timeout, created_at, updated_at) SELECT $1, 'queued', $2, $3, $3
			WHERE (SELECT count(*) FROM jobs WHERE state = 'queued') < $4`,
			job.ID, timeout.Milliseconds(), job.Created.UnixMilli(), q.config.Waiting)
		if err != nil || !admitted {
			return err
		}
		if _, err := tx.ExecContext(ctx, `INSERT INTO job_requests (job, data) VALUES ($1, $2)`, job.ID, request); err != nil {
			return err
		}
		t := ticket{job.ID, timeout.Milliseconds()}
		queue, err := q.firstQueue(ctx, tx, t)
		if err != nil {
			return err
		}
		return q.dispatch(ctx, tx, t, queue)
	})
	if err != nil {
		return Job{}, err
	}
	if !admitted {
		return Job{}, fmt.Errorf("%w: at most %d jobs may wait; try again later, or cancel some", ErrFull, q.config.Waiting)
	}
	return job, nil
}

// Get returns a job, or ErrNotFound.
func (q *Queue) Get(ctx context.Context, id string) (Job, error) {
	if !wellFormed(id) {
		return Job{}, ErrNotFound
	}
	job := Job{ID: id}
	var (
		found            bool
		created, updated int64
		outcome          []byte
	)
	err := q.store.Read(ctx, func(ctx context.Context, db store.Querier) (err error) {
		found, err = store.Found(db.QueryRowContext(ctx,
			`SELECT state, progress, created_at, updated_at, outcome FROM jobs WHERE id = $1`, id).
			Scan(&job.State, &job.Progress, &created, &updated, &outcome))
		return err
	})
	if err != nil {
		return Job{}, err
	}
	job.Created = time.UnixMilli(created)
	if job.State != Queued && job.State != Running {
		job.Expires = time.UnixMilli(updated).Add(q.config.Retention)
		if !found || time.Now().After(job.Expires) {
			return Job{}, ErrNotFound
		}
	}
	if job.State == Done {
		job.Result = outcome
	} else {
		job.Problem = outcome
	}
	return job, nil
}

// Cancel ends a job that has not ended yet, and returns it as Get does. Its
// computation stops at its next heartbeat, on whichever replica it runs.
func (q *Queue) Cancel(ctx context.Context, id string) (Job, error) {
	if !wellFormed(id) {
		return Job{}, ErrNotFound
	}
	err := q.store.Write(ctx, func(ctx context.Context, tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `
			UPDATE jobs SET state = 'cancelled', updated_at = $2 WHERE id = $1 AND state IN ('queued', 'running')`,
			id, time.Now().UnixMilli())
		if err != nil {
			return err
		}
		return dropRequest(ctx, tx, id)
	})
	if err != nil {
		return Job{}, err
	}
	return q.Get(ctx, id)
}

// wellFormed keeps from the database text that it would refuse, such as a NUL.
func wellFormed(id string) bool { return strings.Trim(id, "abcdefghijklmnopqrstuvwxyz234567") == "" }

func dropRequest(ctx context.Context, tx *sql.Tx, id string) error {
	_, err := tx.ExecContext(ctx, `DELETE FROM job_requests WHERE job = $1`, id)
	return err
}
