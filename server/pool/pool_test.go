package pool

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/regretd/regretd/compute"
)

// Every test runs in a synctest bubble, whose clock is simulated. One outside
// could leave a helper lingering, and that must not be given a bubble's work.

func newPool(workers, queue int) *Pool {
	return New(workers, queue, compute.MaxMemory, prometheus.NewRegistry())
}

func sleeps(d time.Duration) Work {
	return func(ctx context.Context, _ compute.Executor) error {
		select {
		case <-time.After(d):
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// start runs work until it blocks, and returns where its result will arrive.
func start(ctx context.Context, p *Pool, class Class, work Work) <-chan error {
	result := make(chan error, 1)
	go func() { result <- p.Do(ctx, class, work) }()
	synctest.Wait()
	return result
}

func isFull(err error) bool {
	_, ok := errors.AsType[*FullError](err)
	return ok
}

func TestAdmissionWhenFull(t *testing.T) {
	for _, c := range []struct {
		name    string
		class   Class
		takes   time.Duration
		refused bool
		elapsed time.Duration
	}{
		{"large is refused", Large, time.Millisecond, true, 0},
		{"small runs in the lane", Small, time.Second, false, time.Second},
		{"repeatable and quick runs in the lane", Repeatable, time.Millisecond, false, time.Millisecond},
		{"repeatable and slow is refused", Repeatable, time.Second, true, trialTime},
		{"committed waits", Committed, time.Second, false, 21 * time.Second},
		{"resumed goes first", Resumed, time.Second, false, 11 * time.Second},
		{"background waits", Background, time.Second, false, 21 * time.Second},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p, began := newPool(1, 1), time.Now()
				running, queued := start(t.Context(), p, Large, sleeps(10*time.Second)), start(t.Context(), p, Large, sleeps(10*time.Second))
				err := p.Do(t.Context(), c.class, sleeps(c.takes))
				if isFull(err) != c.refused || time.Since(began) != c.elapsed {
					t.Errorf("got %v after %v", err, time.Since(began))
				}
				if err := errors.Join(<-running, <-queued); err != nil {
					t.Error(err)
				}
			})
		})
	}
}

func TestLeavingOrTimingOutFreesThePlaceInTheQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(1, 1)
		running := start(t.Context(), p, Large, sleeps(MaxWait+time.Second))
		ctx, leave := context.WithCancel(t.Context())
		left := start(ctx, p, Large, sleeps(0))
		leave()
		if err := <-left; !errors.Is(err, context.Canceled) {
			t.Errorf("leaving: got %v", err)
		}
		if err := p.Do(t.Context(), Large, sleeps(0)); !isFull(err) {
			t.Errorf("waiting too long: got %v", err)
		}
		if err := errors.Join(p.Do(t.Context(), Large, sleeps(0)), <-running); err != nil {
			t.Error(err)
		}
	})
}

func TestBackgroundWorkLetsOneRequestIn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(1, 0)
		job := start(t.Context(), p, Background, sleeps(time.Hour))
		first := start(t.Context(), p, Large, sleeps(time.Second))
		if err := p.Do(t.Context(), Large, sleeps(0)); !isFull(err) {
			t.Errorf("the second request: got %v", err)
		}
		if err := errors.Join(<-first, <-job); err != nil {
			t.Error(err)
		}
	})
}

func TestIdleWorkersAreLentAndReturned(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(4, 0)
		var running atomic.Int64
		var inUse [4]atomic.Bool
		large := start(t.Context(), p, Large, func(ctx context.Context, exec compute.Executor) error {
			return exec.Run(ctx, 1000, func(worker, _ int) {
				if inUse[worker].Swap(true) {
					t.Errorf("two chunks share worker %d", worker)
				}
				running.Add(1)
				time.Sleep(time.Millisecond)
				running.Add(-1)
				inUse[worker].Store(false)
			})
		})
		expect := func(when string, least, most int64) {
			time.Sleep(5 * time.Millisecond)
			synctest.Wait()
			if got := running.Load(); got < least || got > most {
				t.Errorf("%s: %d chunks are running", when, got)
			}
		}
		expect("alone", 4, 4)
		other := start(t.Context(), p, Large, sleeps(10*time.Millisecond))
		expect("beside another", 3, 3)
		err := <-other
		expect("alone again", 4, 4)
		if err := errors.Join(err, <-large); err != nil {
			t.Error(err)
		}
	})
}

func TestAPanicInAnyChunkIsAnError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(2, 0)
		for culprit := range 20 {
			err := p.Do(t.Context(), Large, func(ctx context.Context, exec compute.Executor) error {
				return exec.Run(ctx, 20, func(_, i int) {
					if i == culprit {
						panic("broken")
					}
				})
			})
			if caught, ok := errors.AsType[*compute.Panic](err); !ok || caught.Value != "broken" || p.idle() != 2 {
				t.Fatalf("got %v, with %d workers idle", err, p.idle())
			}
		}
	})
}

func TestMemoryIsOneBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, began := newPool(2, 0), time.Now()
		holds := func(bytes int64) Work {
			return func(ctx context.Context, exec compute.Executor) error {
				release, err := exec.Reserve(ctx, bytes)
				if err != nil {
					return err
				}
				defer release()
				return sleeps(time.Second)(ctx, exec)
			}
		}
		first, second := start(t.Context(), p, Large, holds(compute.MaxMemory)), start(t.Context(), p, Large, holds(compute.MaxMemory/2))
		if err := errors.Join(<-first, <-second); err != nil || time.Since(began) != 2*time.Second {
			t.Errorf("got %v after %v, want one after the other", err, time.Since(began))
		}
		if _, ok := errors.AsType[*compute.LimitError](p.Do(t.Context(), Large, holds(compute.MaxMemory+1))); !ok {
			t.Error("more than the budget was not refused")
		}
	})
}

func TestHoldersDoNotWaitForEachOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const third = compute.MaxMemory / 3
		p := newPool(2, 0)
		first, second := p.Memory.Hold(), p.Memory.Hold()
		if err := errors.Join(first.Resize(third), second.Resize(third)); err != nil {
			t.Fatal(err)
		}
		wantsMore := func(held *Hold) Work {
			return func(ctx context.Context, _ compute.Executor) error {
				defer held.Release()
				release, err := p.Holding(held).Reserve(ctx, 3*third/2)
				if err == nil {
					release()
				}
				return err
			}
		}
		waiting := start(t.Context(), p, Large, wantsMore(&first))
		if err := second.Resize(5 * third / 2); !isFull(err) {
			t.Errorf("growing past the budget: got %v", err)
		}
		if err := p.Do(t.Context(), Large, wantsMore(&second)); !isFull(err) {
			t.Errorf("the second to wait: got %v", err)
		}
		if err := <-waiting; err != nil || p.Memory.Used() != 0 {
			t.Errorf("the first to wait: got %v, with %d bytes left in use", err, p.Memory.Used())
		}
	})
}
