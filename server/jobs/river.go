package jobs

import (
	"context"
	"database/sql"
	"log/slog"
	"time"

	"github.com/riverqueue/river"
)

const (
	// grace is added to a job's timeout before River takes its ticket for lost.
	// River looks every 30 s and needs 5 more, which keeps within a minute.
	grace = 15 * time.Second
	// retryDelay is the wait before a ticket that met failing storage is tried again.
	retryDelay = time.Second
	// ticketRetention is how long River keeps its own finished rows.
	ticketRetention = time.Hour
)

// River's queues.
const (
	longQueue  = river.QueueDefault
	shortQueue = "short"
	trialQueue = "trial"

	trialsAtOnce = 2
)

// A ticket is River's job: permission to run ours, if that is still queued. A spare
// ticket therefore does no harm.
type ticket struct {
	Job          string `json:"job"`
	Milliseconds int64  `json:"timeout_ms"`
}

func (ticket) Kind() string { return "compute" }

// queue is where the job waits its turn.
func (t ticket) queue() string {
	if t.Milliseconds <= ShortTimeout.Milliseconds() {
		return shortQueue
	}
	return longQueue
}

type worker struct {
	river.WorkerDefaults[ticket]
	queue *Queue
}

func (*worker) Timeout(job *river.Job[ticket]) time.Duration {
	return time.Duration(job.Args.Milliseconds)*time.Millisecond + grace
}

func (*worker) NextRetry(*river.Job[ticket]) time.Time { return time.Now() }

// Work ignores River's context, whose deadline would count the wait for the
// pool against the job. It snoozes instead of failing, which uses no attempt.
func (w *worker) Work(_ context.Context, job *river.Job[ticket]) error {
	switch err := w.queue.work(job.Args, job.Queue == trialQueue); {
	case err == nil:
		return nil
	case w.queue.life.Err() != nil:
		return river.JobSnooze(0)
	default:
		return river.JobSnooze(retryDelay)
	}
}

func newRiver(q *Queue) (*river.Client[*sql.Tx], error) {
	workers := river.NewWorkers()
	river.AddWorker(workers, &worker{queue: q})
	return river.NewClient(q.store.River(), &river.Config{
		Workers: workers,
		Queues: map[string]river.QueueConfig{
			longQueue: {MaxWorkers: q.config.Long}, shortQueue: {MaxWorkers: q.config.Short}, trialQueue: {MaxWorkers: trialsAtOnce},
		},
		Logger:                      slog.New(warnings{q.logger.Handler()}),
		FetchCooldown:               5 * time.Millisecond,
		JobTimeout:                  grace,
		RescueStuckJobsAfter:        grace,
		CompletedJobRetentionPeriod: ticketRetention,
		ReindexerSchedule:           river.NeverSchedule(),
	})
}

// firstQueue returns a new job's own queue, or the trial queue if it would wait there.
func (q *Queue) firstQueue(ctx context.Context, tx *sql.Tx, t ticket) (string, error) {
	places, sameKind := q.config.Long, `timeout > $1`
	if t.queue() == shortQueue {
		places, sameKind = q.config.Short, `timeout <= $1`
	}
	var unfinished int
	err := tx.QueryRowContext(ctx, `SELECT count(*) FROM jobs WHERE state IN ('queued', 'running') AND `+sameKind,
		ShortTimeout.Milliseconds()).Scan(&unfinished)
	if unfinished > places && q.config.Trial > 0 {
		return trialQueue, err
	}
	return t.queue(), err
}

func (q *Queue) dispatch(ctx context.Context, tx *sql.Tx, t ticket, queue string) error {
	_, err := q.river.InsertTx(ctx, tx, t, &river.InsertOpts{Queue: queue})
	return err
}

// warnings drops River's routine messages.
type warnings struct{ slog.Handler }

func (w warnings) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && w.Handler.Enabled(ctx, level)
}
