// Package pool bounds the CPU and memory that requests use.
//
// A fixed number of computations run at once and a fixed number wait; the rest
// are refused. A running computation borrows idle workers chunk by chunk, and
// gives them back as soon as another is admitted. Small work runs in an express
// lane beside the workers, so it never waits for large work to end.
//
// task.go has what a request calls, pool.go the queue for workers, executor.go
// what admitted work may borrow, and budget.go the counting of memory.
package pool

import (
	"container/list"
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/semaphore"
)

const (
	// MaxWait is how long a request waits for a worker, or for memory, before it is refused.
	MaxWait = time.Minute

	// The lane is wider than one so that a forecast that turns out slow, such as
	// one that refits its posterior, does not hold up the others.
	laneWidth = 8
	laneQueue = 1024
)

// A FullError reports refused work. Its text states the limit that was hit.
type FullError struct{ Detail string }

func (e *FullError) Error() string { return e.Detail }

// A Pool admits computations. It has no goroutines of its own.
type Pool struct {
	// Memory is shared by the reservations of computations and their tables.
	Memory *Budget

	workers, queue int
	metrics        metrics

	lane *semaphore.Weighted
	// laneUsers counts the work that runs in the lane or waits for it.
	laneUsers atomic.Int64
	// shortOfMemory counts the work that has given up its place to wait for memory.
	shortOfMemory atomic.Int64

	mu sync.Mutex
	// waiting is the queue. Each element is a channel, closed when its work is admitted.
	waiting list.List
	// foreground counts the admitted work that is not Background.
	foreground int
	// admitted counts the workers that run a computation, and lent those that help
	// one. Both rise under mu, and are read without it between chunks.
	admitted, lent atomic.Int64
}

// New returns a pool that runs up to workers computations in so many bytes of
// memory, while up to queue wait.
func New(workers, queue int, memory int64, registry prometheus.Registerer) *Pool {
	p := &Pool{
		workers: workers, queue: queue,
		Memory: NewBudget(memory, "memory for computations"),
		lane:   semaphore.NewWeighted(laneWidth),
	}
	p.metrics = newMetrics(p, registry)
	return p
}

// enterLane takes a place in the lane, which leaveLane gives back.
func (p *Pool) enterLane(ctx context.Context, refusable bool) error {
	if p.laneUsers.Add(1) > laneWidth+laneQueue && refusable {
		p.laneUsers.Add(-1)
		return &FullError{fmt.Sprintf("%d small requests are already waiting; try again shortly", laneQueue)}
	}
	began := time.Now()
	if err := p.lane.Acquire(ctx, 1); err != nil {
		p.laneUsers.Add(-1)
		return err
	}
	p.metrics.wait.Observe(time.Since(began).Seconds())
	return nil
}

func (p *Pool) leaveLane() {
	p.lane.Release(1)
	p.laneUsers.Add(-1)
}

// takeFreeWorker takes a worker if one can be had without waiting.
func (p *Pool) takeFreeWorker(kind Kind) bool {
	p.mu.Lock()
	admitted := p.admit(kind)
	p.mu.Unlock()
	if admitted {
		p.metrics.wait.Observe(0)
	}
	return admitted
}

// full reports whether a request must wait.
func (p *Pool) full() bool { return int(p.admitted.Load()) >= p.workers && p.foreground > 0 }

// admit takes a worker if this kind of work may have one. Nobody who could use
// it is waiting, because handOn runs before a worker's release is seen.
func (p *Pool) admit(kind Kind) bool {
	if kind != Background && p.full() {
		return false
	}
	p.admitted.Add(1)
	if kind != Background {
		p.foreground++
	}
	return true
}

// takeWorker queues for a worker, which releaseWorker gives back.
func (p *Pool) takeWorker(ctx context.Context, kind Kind, refusable bool) error {
	began := time.Now()
	p.mu.Lock()
	if p.admit(kind) {
		p.mu.Unlock()
		p.metrics.wait.Observe(0)
		return nil
	}
	if refusable && p.waiting.Len() >= p.queue {
		p.mu.Unlock()
		return &FullError{fmt.Sprintf("all %d workers are busy and the queue of %d is full; try again shortly", p.workers, p.queue)}
	}
	admitted := make(chan struct{})
	place := p.waiting.PushBack(admitted)
	if kind == Urgent {
		p.waiting.MoveToFront(place)
	}
	p.mu.Unlock()
	defer func() { p.metrics.wait.Observe(time.Since(began).Seconds()) }()

	var tooLong <-chan time.Time
	if refusable {
		tooLong = time.After(MaxWait)
	}
	var err error
	select {
	case <-admitted:
		return nil
	case <-ctx.Done():
		err = ctx.Err()
	case <-tooLong:
		err = &FullError{fmt.Sprintf("no worker came free in %v; try again later, or send Prefer: respond-async", MaxWait)}
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	select {
	case <-admitted: // The worker came as we gave up, so pass it on.
		p.handOn(kind)
	default:
		p.waiting.Remove(place)
	}
	return err
}

func (p *Pool) releaseWorker(kind Kind) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.handOn(kind)
}

// handOn gives up a worker and admits those who have waited longest.
func (p *Pool) handOn(kind Kind) {
	p.admitted.Add(-1)
	if kind != Background {
		p.foreground--
	}
	for p.waiting.Len() > 0 && p.admit(Large) {
		close(p.waiting.Remove(p.waiting.Front()).(chan struct{}))
	}
}
