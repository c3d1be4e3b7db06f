package pool

import (
	"context"
	"runtime"

	"github.com/regretd/regretd/compute"
)

// uncountedBytes is a reservation too small to wait for.
const uncountedBytes = 1 << 20

// An executor lends the pool's idle workers and its memory to admitted work.
type executor struct {
	pool *Pool
	// held is what the work holds of the memory beside its reservations.
	held *Hold
}

// Holding returns the Executor of work that also holds part of the pool's Memory.
func (p *Pool) Holding(held *Hold) compute.Executor { return executor{p, held} }

func (e executor) Width() int { return e.pool.workers }

func (e executor) Run(ctx context.Context, n int, chunk func(worker, i int)) error {
	p := e.pool
	if n < 2 || p.workers < 2 {
		return compute.Serial.Run(ctx, n, chunk)
	}
	chunks := compute.NewChunks(ctx, n, chunk)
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

func (e executor) Reserve(ctx context.Context, bytes int64) (func(), error) {
	if bytes <= uncountedBytes {
		return func() {}, nil
	}
	if err := compute.CheckMemory(bytes); err != nil {
		return nil, err
	}
	return e.held.reserve(ctx, bytes)
}
