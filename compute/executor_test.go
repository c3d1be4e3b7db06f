package compute

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
)

func TestConcurrentRunsDoEachChunkOnce(t *testing.T) {
	var callers sync.WaitGroup
	for caller := range 4 {
		callers.Go(func() {
			for run := range 200 {
				// Plain writes, so that the race detector sees a shared worker or an early return.
				done, byWorker := make([]int, run%9), make([]int, caller+1)
				err := Parallel(caller+1).Run(t.Context(), len(done), func(worker, i int) {
					done[i]++
					byWorker[worker]++
				})
				for i, times := range done {
					if err != nil || times != 1 {
						t.Errorf("chunk %d ran %d times, with error %v", i, times, err)
					}
				}
			}
		})
	}
	callers.Wait()
}

func TestNoChunkStartsAfterTheContextEnds(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	var started atomic.Int64
	err := Parallel(3).Run(ctx, 1000, func(int, int) {
		started.Add(1)
		cancel()
	})
	if !errors.Is(err, context.Canceled) || started.Load() > 3 {
		t.Errorf("got %v after %d chunks", err, started.Load())
	}
}
