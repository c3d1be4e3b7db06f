package sampled

import (
	"context"
	"iter"
	"sync/atomic"

	"github.com/regretd/regretd/compute"
)

// A crew runs jobs on its workers through an Executor.
type crew struct {
	executor compute.Executor
	workers  []*worker
}

// run calls job once for each i below n. A job may last seconds, so it runs as
// a coroutine, and each chunk of the Executor resumes one until its worker
// pauses. If ctx ends, the jobs under way see their pause fail and return.
func (c *crew) run(ctx context.Context, n int, job func(w *worker, i int)) error {
	var taken atomic.Int64
	workers := c.workers[:min(len(c.workers), n)]
	idle := make(chan func() (struct{}, bool), len(workers))
	for _, w := range workers {
		resume, stop := iter.Pull(func(yield func(struct{}) bool) {
			w.pause, w.stopped = func() bool { return yield(struct{}{}) }, false
			for !w.stopped {
				i := int(taken.Add(1)) - 1
				if i >= n {
					return
				}
				job(w, i)
			}
		})
		defer stop()
		idle <- resume
	}
	const chunksAtOnce = 64
	for len(idle) > 0 {
		err := c.executor.Run(ctx, chunksAtOnce, func(_, _ int) {
			select {
			case resume := <-idle:
				if _, more := resume(); more {
					idle <- resume
				}
			default:
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}
