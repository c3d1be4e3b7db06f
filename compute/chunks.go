package compute

import (
	"context"
	"sync"
	"sync/atomic"
)

// Chunks is the state of one Executor.Run, for implementers of Executor.
type Chunks struct {
	ctx      context.Context
	count    int64
	chunk    func(worker, i int)
	next     atomic.Int64
	skipped  atomic.Bool
	panicked atomic.Pointer[Panic]
	helpers  sync.WaitGroup
	// helping is the count of helpers, which a WaitGroup does not show.
	helping atomic.Int64
}

// NewChunks prepares n calls of chunk.
func NewChunks(ctx context.Context, n int, chunk func(worker, i int)) *Chunks {
	return &Chunks{ctx: ctx, count: int64(n), chunk: chunk}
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
	c.helpers.Add(1)
	c.helping.Add(1)
	spawn(func() {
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

// Waking a sleeping core takes a good part of a chunk's time, most of all in a
// virtual machine. So whoever waits between two runs first spins, for this many
// turns: about 0.2 ms.
const spins = 500_000

func (c *Chunks) waitForHelpers() {
	for turn := 0; turn < 2*spins && c.helping.Load() > 0; turn++ {
	}
	c.helpers.Wait()
}

// handOver is nil, or lingering while one helper waits for more work, or else
// the work that it has been given. Only that helper sets it back to nil.
var (
	handOver  atomic.Pointer[func()]
	lingering = new(func())
)

// spawn runs work on the helper that lingers, or on a new one.
func spawn(work func()) {
	if handOver.CompareAndSwap(lingering, &work) {
		return
	}
	go func() {
		for next := &work; next != nil; next = linger() {
			(*next)()
		}
	}()
}

// linger returns more work, if some comes soon.
func linger() *func() {
	if !handOver.CompareAndSwap(nil, lingering) {
		return nil
	}
	for turn := 0; turn < spins && handOver.Load() == lingering; turn++ {
	}
	if given := handOver.Swap(nil); given != lingering {
		return given
	}
	return nil
}
