package pool

import (
	"context"
	"errors"
	"runtime"
	"sync"

	"github.com/regretd/regretd/compute"
)

// uncountedBytes is a reservation too small to wait for.
const uncountedBytes = 1 << 20

// An executor is one step of a Task. It lends the step the pool's idle workers
// and its memory.
type executor struct {
	task    *Task
	kind    Kind
	standby compute.Standby
	// admitted is whether it has a worker, or a place in the lane.
	admitted bool
	// reserving lets only one of the step's goroutines give that up.
	reserving sync.Mutex
}

func (e *executor) enter(ctx context.Context, refusable bool) (err error) {
	if e.kind == Small {
		err = e.task.pool.enterLane(ctx, refusable)
	} else {
		err = e.task.pool.takeWorker(ctx, e.kind, refusable)
	}
	e.admitted = err == nil
	return err
}

func (e *executor) leave() {
	switch {
	case !e.admitted:
	case e.kind == Small:
		e.task.pool.leaveLane()
	default:
		e.task.pool.releaseWorker(e.kind)
	}
	e.admitted = false
}

// run does admitted work, and leaves.
func (e *executor) run(ctx context.Context, work Work) (err error) {
	defer e.leave()
	defer func() {
		if value := recover(); value != nil {
			err = compute.Recovered(value)
		}
	}()
	return work(ctx, compute.Options{Executor: e})
}

func (e *executor) Width() int { return e.task.pool.workers }

func (e *executor) Run(ctx context.Context, n int, chunk func(worker, i int)) error {
	p := e.task.pool
	if n < 2 || p.workers < 2 {
		return compute.Serial.Run(ctx, n, chunk)
	}
	chunks := compute.NewChunks(ctx, &e.standby, n, chunk)
	unused := make(chan int, p.workers)
	for worker := 1; worker < min(p.workers, n); worker++ {
		unused <- worker
	}
	return chunks.Finish(func() {
		// Only this goroutine receives, so a number seen in unused stays there.
		for spare := min(len(unused), chunks.Left()-1); spare > 0 && p.borrow(); spare-- {
			worker := <-unused
			chunks.Go(func() {
				defer func() {
					unused <- worker
					p.lent.Add(-1)
				}()
				for p.idle() >= 0 && chunks.Next(worker) {
				}
			})
		}
		if p.laneUsers.Load() > 0 {
			runtime.Gosched()
		}
	})
}

// idle is the number of workers with nothing to do. It is negative from the
// moment work is admitted until a borrower finishes its chunk.
func (p *Pool) idle() int { return p.workers - int(p.admitted.Load()+p.lent.Load()) }

func (p *Pool) borrow() bool {
	if p.idle() <= 0 {
		return false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	// Work in the lane holds no worker of its own, yet may be the one asking.
	if p.idle() <= min(int(p.laneUsers.Load()), 1) {
		return false
	}
	p.lent.Add(1)
	return true
}

func (e *executor) Reserve(ctx context.Context, bytes int64) (func(), error) {
	if bytes <= uncountedBytes {
		return func() {}, nil
	}
	if err := compute.CheckMemory(bytes); err != nil {
		return nil, err
	}
	e.reserving.Lock()
	defer e.reserving.Unlock()
	if release, ok := e.task.pool.Memory.tryReserve(bytes); ok {
		return release, nil
	}
	return e.waitForMemory(ctx, bytes)
}

// waitForMemory lets other work have the worker meanwhile. If time runs out, the
// cause is the load and not the request, so that is a *FullError.
func (e *executor) waitForMemory(ctx context.Context, bytes int64) (release func(), err error) {
	p := e.task.pool
	defer p.shortOfMemory.Add(-1)
	if waiting := p.shortOfMemory.Add(1); e.kind != Background {
		if waiting > int64(p.workers+p.queue) {
			return nil, p.Memory.refusal(bytes)
		}
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, MaxWait)
		defer cancel()
	}
	e.leave()
	if release, err = e.task.Memory.reserve(ctx, bytes); err == nil {
		if e.kind == Large || e.kind == Repeatable {
			e.kind = Urgent // It has queued once, and now holds memory that others need.
		}
		if err = e.enter(ctx, false); err != nil {
			release()
		}
	}
	if errors.Is(err, context.DeadlineExceeded) {
		err = p.Memory.refusal(bytes)
	}
	return release, err
}
