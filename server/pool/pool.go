// Package pool bounds the CPU and memory that requests use.
//
// A fixed number of computations run at once and a fixed number wait; the rest
// are refused. A running computation borrows idle workers chunk by chunk, and
// gives them back as soon as another is admitted. Small work has a lane of its
// own, so it never waits for large work to end.
package pool

import (
	"container/list"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/semaphore"

	"github.com/regretd/regretd/compute"
)

const (
	// MaxWait is how long a request queues before it is refused.
	MaxWait = time.Minute

	// The lane is wider than one so that a forecast that turns out slow, such as
	// one that refits its posterior, does not hold up the others.
	laneWidth = 8
	laneQueue = 1024

	// trialTime is how long work of unknown size may stay in the lane.
	trialTime = 10 * time.Millisecond
)

// Work is a computation. It must return soon after ctx ends.
type Work func(ctx context.Context, exec compute.Executor) error

// A Class says how work is admitted when every worker is taken.
type Class int

// Large work queues, or is refused if the queue is full.
const Large Class = 0

const (
	// Small work runs in the lane.
	Small Class = 1 << iota
	// Repeatable work is first tried in the lane. If it is not done within
	// milliseconds it is cancelled and starts again as Large work, so it must
	// have no side effects.
	Repeatable
	// Background work queues and is never refused, and does not keep out the
	// only request that wants a worker.
	Background
	// Committed is added to Large or Small for work that continues a reply
	// already begun, and so is never refused.
	Committed
	// Resumed is added for the second step of a request that has already had its
	// turn in the queue. It goes to the front and is never refused.
	Resumed
)

func (c Class) refusable() bool { return c&(Background|Committed|Resumed) == 0 }

// A FullError reports refused work. Its text states the limit that was hit.
type FullError struct{ Detail string }

func (e *FullError) Error() string { return e.Detail }

// A Pool admits computations. It has no goroutines of its own.
type Pool struct {
	// Memory is shared by the reservations of computations and their tables.
	Memory *Budget

	workers, queue int
	nothingHeld    Hold
	metrics        metrics

	lane      *semaphore.Weighted
	laneUsers atomic.Int64

	mu         sync.Mutex
	waiting    list.List // of *ticket
	foreground int
	// These change under mu, and are read without it between chunks.
	admitted, lent atomic.Int64
}

type ticket struct {
	class Class
	// admitted is closed when a queued ticket gets its worker.
	admitted chan struct{}
}

// New returns a pool that runs up to workers computations in so many bytes of
// memory, while up to queue wait.
func New(workers, queue int, memory int64, registry prometheus.Registerer) *Pool {
	p := &Pool{
		workers: workers, queue: queue,
		Memory: NewBudget(memory, "memory for computations"),
		lane:   semaphore.NewWeighted(laneWidth),
	}
	p.nothingHeld = p.Memory.Hold()
	p.metrics = newMetrics(p, registry)
	return p
}

// Do runs work on the calling goroutine once it is admitted. It returns a
// *FullError if it is refused, and a *compute.Panic if it panics.
func (p *Pool) Do(ctx context.Context, class Class, work Work) error {
	err := p.do(ctx, class, work)
	if _, refused := errors.AsType[*FullError](err); refused {
		p.metrics.rejected.Inc()
	}
	return err
}

func (p *Pool) do(ctx context.Context, class Class, work Work) error {
	if class&Small != 0 {
		return p.inLane(ctx, class, work)
	}
	if p.tryAdmit(class) {
		p.metrics.wait.Observe(0)
	} else {
		if class == Repeatable {
			if done, err := p.try(ctx, work); done {
				return err
			}
		}
		if err := p.wait(ctx, class); err != nil {
			return err
		}
	}
	defer p.leave(class)
	return p.run(ctx, work)
}

func (p *Pool) run(ctx context.Context, work Work) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = compute.Recovered(value)
		}
	}()
	return work(ctx, p.Holding(&p.nothingHeld))
}

func (p *Pool) inLane(ctx context.Context, class Class, work Work) error {
	defer p.laneUsers.Add(-1)
	if p.laneUsers.Add(1) > laneWidth+laneQueue && class.refusable() {
		return &FullError{fmt.Sprintf("%d small requests are already waiting; try again shortly", laneQueue)}
	}
	began := time.Now()
	if err := p.lane.Acquire(ctx, 1); err != nil {
		return err
	}
	defer p.lane.Release(1)
	p.metrics.wait.Observe(time.Since(began).Seconds())
	return p.run(ctx, work)
}

// try gives work a moment in the lane, and reports whether that settled it.
func (p *Pool) try(ctx context.Context, work Work) (done bool, err error) {
	expired := false
	err = p.inLane(ctx, Repeatable, func(ctx context.Context, exec compute.Executor) error {
		// A deadline would be taken as the time budget and bring a rough answer.
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		timer := time.AfterFunc(trialTime, cancel)
		defer func() { expired = !timer.Stop() }()
		return work(ctx, exec)
	})
	return !expired || !errors.Is(err, context.Canceled), err
}

func (p *Pool) tryAdmit(class Class) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.admit(class)
}

// admit takes a worker if the class may have one. Nobody who could use it is
// waiting, because leave hands workers on before it unlocks.
func (p *Pool) admit(class Class) bool {
	if int(p.admitted.Load()) >= p.workers && (class == Background || p.foreground > 0) {
		return false
	}
	p.admitted.Add(1)
	if class != Background {
		p.foreground++
	}
	return true
}

func (p *Pool) wait(ctx context.Context, class Class) error {
	t := &ticket{class: class, admitted: make(chan struct{})}

	p.mu.Lock()
	if p.admit(class) {
		p.mu.Unlock()
		return nil
	}
	if class.refusable() && p.waiting.Len() >= p.queue {
		p.mu.Unlock()
		return &FullError{fmt.Sprintf("all %d workers are busy and the queue of %d is full; try again shortly", p.workers, p.queue)}
	}
	place := p.waiting.PushBack(t)
	if class&Resumed != 0 {
		p.waiting.MoveToFront(place)
	}
	p.mu.Unlock()

	var tooLong <-chan time.Time
	if class.refusable() {
		tooLong = time.After(MaxWait)
	}
	began := time.Now()
	defer func() { p.metrics.wait.Observe(time.Since(began).Seconds()) }()
	var err error
	select {
	case <-t.admitted:
		return nil
	case <-ctx.Done():
		err = ctx.Err()
	case <-tooLong:
		err = &FullError{fmt.Sprintf("no worker came free in %v; try again later, or send Prefer: respond-async", MaxWait)}
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	select {
	case <-t.admitted: // The worker came as we gave up, so pass it on.
		p.handOn(class)
	default:
		p.waiting.Remove(place)
	}
	return err
}

func (p *Pool) leave(class Class) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.handOn(class)
}

// handOn gives up a worker and admits those who have waited longest.
func (p *Pool) handOn(class Class) {
	p.admitted.Add(-1)
	if class != Background {
		p.foreground--
	}
	for place := p.waiting.Front(); place != nil && (int(p.admitted.Load()) < p.workers || p.foreground == 0); {
		t, next := place.Value.(*ticket), place.Next()
		if p.admit(t.class) {
			p.waiting.Remove(place)
			close(t.admitted)
		}
		place = next
	}
}
