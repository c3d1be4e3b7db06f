package sampled

import (
	"context"
	"iter"
	"sync/atomic"
	"time"

	"github.com/regretd/regretd/compute"
)

// sliceLength is how long an Executor expects a chunk to last.
const sliceLength = time.Millisecond

// A slicedContext ends the chunk in hand whenever its job asks for Err after sliceLength.
type slicedContext struct {
	context.Context
	began time.Time
	yield func(struct{}) bool
}

func (c *slicedContext) Err() error {
	if err := c.Context.Err(); err != nil || time.Since(c.began) < sliceLength {
		return err
	}
	if !c.yield(struct{}{}) {
		return context.Canceled
	}
	c.began = time.Now()
	return nil
}

// runSliced is [compute.Executor.Run] for jobs that may last seconds, on at most
// that many workers. Each worker is a coroutine, and each chunk resumes one for a
// slice of time, so that other computations get their share of the cores. A job
// must often ask its context for Err, and return when there is one.
func runSliced(ctx context.Context, exec compute.Executor, workers, n int, job func(ctx context.Context, worker, i int)) error {
	var taken atomic.Int64
	idle := make(chan func() (struct{}, bool), min(workers, n))
	for worker := range cap(idle) {
		resume, stop := iter.Pull(func(yield func(struct{}) bool) {
			sliced := &slicedContext{ctx, time.Now(), yield}
			for i := int(taken.Add(1)) - 1; i < n && sliced.Err() == nil; i = int(taken.Add(1)) - 1 {
				job(sliced, worker, i)
			}
		})
		defer stop()
		idle <- resume
	}
	const chunksAtOnce = 64
	for len(idle) > 0 {
		err := exec.Run(ctx, chunksAtOnce, func(_, _ int) {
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
	return ctx.Err()
}
