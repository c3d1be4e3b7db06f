package pool

import (
	"context"
	"errors"
	"time"

	"github.com/regretd/regretd/compute"
)

// Work is a computation, which gets its cores and memory from options. It must
// return soon after ctx ends.
type Work = func(ctx context.Context, options compute.Options) error

// A Kind says how work is admitted when every worker is taken.
type Kind int

const (
	// Large work queues, or is refused if the queue is full.
	Large Kind = iota
	// Small work runs in the lane.
	Small
	// Repeatable work is first tried in the lane. If it is not done within
	// milliseconds it is cancelled and starts again as Large work, so it must
	// have no side effects.
	Repeatable
	// Urgent work is Large work that others wait for, such as a batch that has
	// locked its stream. It goes to the front of the queue.
	Urgent
	// Background work is a job. It starts at once, since package jobs bounds how
	// many there are, and does not keep out the only request that wants a worker.
	Background
)

// trialTime is how long Repeatable work may stay in the lane.
const trialTime = 10 * time.Millisecond

// A Task is one request's use of the pool, in any number of steps, one at a
// time. Only its first step can be refused a worker, so that a request is
// never dropped when it is half done.
type Task struct {
	// Memory counts what the request holds between steps, such as its table.
	// The pool must know of it to tell whether a wait for more memory can end.
	Memory Hold

	pool  *Pool
	begun bool
}

// NewTask returns a task that holds no memory.
func (p *Pool) NewTask() *Task { return &Task{pool: p, Memory: p.Memory.Hold()} }

// Begin marks the task as under way, so that even its first step waits for a
// worker however full the queue. It is for requests that are bounded in number
// by other means.
func (t *Task) Begin() { t.begun = true }

// Do runs work on the calling goroutine once it is admitted. It returns a
// *FullError if it is refused, and a *compute.Panic if it panics.
func (t *Task) Do(ctx context.Context, kind Kind, work Work) error {
	err := t.do(ctx, kind, work)
	if _, refused := errors.AsType[*FullError](err); refused {
		t.pool.metrics.rejected.Inc()
	}
	t.begun = t.begun || err == nil
	return err
}

func (t *Task) do(ctx context.Context, kind Kind, work Work) error {
	e := &executor{task: t, kind: kind}
	if kind == Repeatable {
		if e.admitted = t.pool.takeFreeWorker(kind); e.admitted {
			return e.run(ctx, work)
		}
		if done, err := t.try(ctx, work); done {
			return err
		}
	}
	if err := e.enter(ctx, !t.begun); err != nil {
		return err
	}
	return e.run(ctx, work)
}

// try gives work a moment in the lane, and reports whether that settled it.
func (t *Task) try(ctx context.Context, work Work) (done bool, err error) {
	expired := false
	err = t.do(ctx, Small, func(ctx context.Context, options compute.Options) error {
		// A deadline would be taken as the time budget and bring a rough answer.
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		timer := time.AfterFunc(trialTime, cancel)
		defer func() { expired = !timer.Stop() }()
		return work(ctx, options)
	})
	return !expired || !errors.Is(err, context.Canceled), err
}
