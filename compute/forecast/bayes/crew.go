package bayes

import (
	"context"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/internal/vec"
)

const (
	// parallelCost is the work, in nanoseconds, that is worth waking another core for.
	parallelCost = 150e3
	// reservedBytes is the memory from which a step reserves it.
	reservedBytes = 4 << 20
)

// A crew runs the passes of one call. After the first error it does nothing,
// so callers need only look at err where they loop or finish.
type crew struct {
	ctx     context.Context
	exec    compute.Executor
	err     error
	workers []worker
	spare   []float64
}

// A worker is the scratch space of one goroutine.
type worker struct {
	memory []float64
	used   int
	// density is for the history of the pass in hand.
	density *density
}

func newCrew(ctx context.Context, exec compute.Executor) *crew {
	return &crew{ctx: ctx, exec: exec, workers: make([]worker, exec.Width())}
}

// each visits every replicate. The cost of all the visits is in nanoseconds.
func (c *crew) each(cost float64, visit func(w *worker, replicate int)) {
	if c.err != nil {
		return
	}
	exec := c.exec
	if cost < parallelCost {
		exec = compute.Serial
	}
	c.err = exec.Run(c.ctx, replicates, func(index, replicate int) {
		w := &c.workers[index]
		w.used = 0
		visit(w, replicate)
	})
}

// use makes every worker's density that of a history as it now stands.
func (c *crew) use(h *history) {
	for i := range c.workers {
		c.workers[i].density = h.density()
	}
}

// reserve takes memory from the Executor's budget if it is much.
func (c *crew) reserve(bytes int64) (release func()) {
	if c.err == nil && bytes >= reservedBytes {
		if release, c.err = c.exec.Reserve(c.ctx, min(bytes, compute.MaxMemory)); c.err == nil {
			return release
		}
	}
	return func() {}
}

// pair returns two slices of n numbers with any contents, which last until the next call.
func (c *crew) pair(n int) (first, second []float64) {
	c.spare = vec.Resized(c.spare, 2*n)
	return c.spare[:n], c.spare[n:]
}

// take returns n numbers with any contents, which last until the visit ends.
func (w *worker) take(n int) []float64 {
	if w.used+n > len(w.memory) {
		w.memory, w.used = make([]float64, 2*(w.used+n)), 0
	}
	w.used += n
	return w.memory[w.used-n : w.used : w.used]
}
