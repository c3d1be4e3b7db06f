package compute

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
)

// Chunks is the state of one Executor.Run, for implementers of Executor. It
// hands out the chunks in order, to the caller and to any helper goroutines.
type Chunks struct {
	ctx      context.Context
	standby  *Standby
	count    int64
	chunk    func(worker, i int)
	next     atomic.Int64
	skipped  atomic.Bool
	panicked atomic.Pointer[Panic]
	helpers  sync.WaitGroup
	// helping is the count of helpers, which a WaitGroup does not show.
	helping atomic.Int64
}

// NewChunks prepares n calls of chunk. standby belongs to the Executor.
func NewChunks(ctx context.Context, standby *Standby, n int, chunk func(worker, i int)) *Chunks {
	return &Chunks{ctx: ctx, standby: standby, count: int64(n), chunk: chunk}
}

// Left is the number of chunks not yet started.
func (c *Chunks) Left() int { return int(max(c.count-c.next.Load(), 0)) }

// Next runs one chunk as the given worker, and reports whether there was one.
func (c *Chunks) Next(worker int) bool {
	i := c.next.Add(1) - 1
	if i >= c.count {
		return false
	}
	if c.ctx.Err() != nil {
		c.skipped.Store(true)
		return false
	}
	c.chunk(worker, int(i))
	return true
}

// Go starts a helper goroutine. Finish waits for it and repeats its panic.
func (c *Chunks) Go(help func()) {
	c.helping.Add(1)
	c.helpers.Add(1)
	c.standby.start(func() {
		defer c.helping.Add(-1)
		defer c.helpers.Done()
		defer func() {
			if value := recover(); value != nil {
				c.next.Store(c.count)
				c.panicked.Store(Recovered(value))
			}
		}()
		help()
	})
}

// Finish runs the remaining chunks as worker 0, calling before ahead of each,
// then waits for the helpers.
func (c *Chunks) Finish(before func()) error {
	func() {
		// Deferred, so that no helper outlives a panic on this goroutine.
		defer c.waitForHelpers()
		defer c.next.Store(c.count)
		for before(); c.Next(0); before() {
		}
	}()
	if p := c.panicked.Load(); p != nil {
		panic(p)
	}
	if c.skipped.Load() {
		return c.ctx.Err()
	}
	return nil
}

func (c *Chunks) waitForHelpers() {
	poll(func() bool { return c.helping.Load() == 0 })
	c.helpers.Wait()
}

// poll waits up to about 0.2 ms for done, and lets any other goroutine run
// meanwhile. A core that went to sleep instead would take about as long to wake,
// most of all in a virtual machine.
func poll(done func() bool) {
	const checks, perYield = 300_000, 30_000
	for i := 1; i < checks && !done(); i++ {
		if i%perYield == 0 {
			runtime.Gosched()
		}
	}
}

// A Standby keeps one of an Executor's helper goroutines awake for a moment
// after a Run, since another usually follows. Without it a forecaster, whose
// runs are short, takes up to a sixth longer. The zero value is ready to use.
type Standby struct {
	// slot is nil, or noWork while a helper polls it, or else the work given to
	// that helper. Only the helper sets it back to nil.
	slot atomic.Pointer[func()]
}

var noWork = new(func())

// start runs work on the helper that stands by, or on a new one.
func (s *Standby) start(work func()) {
	if s.slot.CompareAndSwap(noWork, &work) {
		return
	}
	go func() {
		for next := &work; next != noWork; next = s.await() {
			(*next)()
		}
	}()
}

// await returns more work if some comes soon, and otherwise noWork.
func (s *Standby) await() *func() {
	if !s.slot.CompareAndSwap(nil, noWork) {
		return noWork
	}
	poll(func() bool { return s.slot.Load() != noWork })
	return s.slot.Swap(nil)
}
