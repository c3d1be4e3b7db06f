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

// Every test runs in a synctest bubble, whose clock is simulated.

func newPool(workers, queue int) *Pool {
	return New(workers, queue, compute.MaxMemory, prometheus.NewRegistry())
}

func sleeps(d time.Duration) Work {
	return func(ctx context.Context, _ compute.Options) error {
		select {
		case <-time.After(d):
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// start runs work until it blocks, and returns where its result will arrive.
func start(ctx context.Context, p *Pool, kind Kind, work Work) <-chan error {
	result := make(chan error, 1)
	go func() { result <- p.NewTask().Do(ctx, kind, work) }()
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
		kind    Kind
		takes   time.Duration
		refused bool
		elapsed time.Duration
		later   bool
	}{
		{"large is refused", Large, time.Millisecond, true, 0, false},
		{"small runs in the lane", Small, time.Second, false, time.Second, false},
		{"repeatable and quick runs in the lane", Repeatable, time.Millisecond, false, time.Millisecond, false},
		{"repeatable and slow is refused", Repeatable, time.Second, true, trialTime, false},
		{"a later step waits", Large, time.Second, false, 21 * time.Second, true},
		{"an urgent later step goes first", Urgent, time.Second, false, 11 * time.Second, true},
		{"background starts at once", Background, time.Second, false, time.Second, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p, began := newPool(1, 1), time.Now()
				running, queued := start(t.Context(), p, Large, sleeps(10*time.Second)), start(t.Context(), p, Large, sleeps(10*time.Second))
				task := p.NewTask()
				if c.later {
					if err := task.Do(t.Context(), Small, sleeps(0)); err != nil {
						t.Fatal(err)
					}
				}
				err := task.Do(t.Context(), c.kind, sleeps(c.takes))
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
		if err := p.NewTask().Do(t.Context(), Large, sleeps(0)); !isFull(err) {
			t.Errorf("waiting too long: got %v", err)
		}
		if err := errors.Join(p.NewTask().Do(t.Context(), Large, sleeps(0)), <-running); err != nil {
			t.Error(err)
		}
	})
}

func TestBackgroundWorkLetsOneRequestIn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(1, 0)
		job := start(t.Context(), p, Background, sleeps(time.Hour))
		first := start(t.Context(), p, Large, sleeps(time.Second))
		if err := p.NewTask().Do(t.Context(), Large, sleeps(0)); !isFull(err) {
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
		large := start(t.Context(), p, Large, func(ctx context.Context, options compute.Options) error {
			return options.Executor.Run(ctx, 1000, func(worker, _ int) {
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
			err := p.NewTask().Do(t.Context(), Large, func(ctx context.Context, options compute.Options) error {
				return options.Executor.Run(ctx, 20, func(_, i int) {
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
			return func(ctx context.Context, options compute.Options) error {
				release, err := options.Executor.Reserve(ctx, bytes)
				if err != nil {
					return err
				}
				defer release()
				return sleeps(time.Second)(ctx, options)
			}
		}
		first, second := start(t.Context(), p, Large, holds(compute.MaxMemory)), start(t.Context(), p, Large, holds(compute.MaxMemory/2))
		if err := errors.Join(<-first, <-second); err != nil || time.Since(began) != 2*time.Second {
			t.Errorf("got %v after %v, want one after the other", err, time.Since(began))
		}
		if _, ok := errors.AsType[*compute.LimitError](p.NewTask().Do(t.Context(), Large, holds(compute.MaxMemory+1))); !ok {
			t.Error("more than the budget was not refused")
		}
	})
}

func reserves(bytes int64) Work {
	return func(ctx context.Context, options compute.Options) error {
		release, err := options.Executor.Reserve(ctx, bytes)
		if err == nil {
			release()
		}
		return err
	}
}

func TestHoldersDoNotWaitForEachOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const third = compute.MaxMemory / 3
		p := newPool(2, 0)
		first, second := p.NewTask(), p.NewTask()
		if err := errors.Join(first.Memory.Resize(third), second.Memory.Resize(third)); err != nil {
			t.Fatal(err)
		}
		wantsMore := func(task *Task) error {
			defer task.Memory.Release()
			return task.Do(t.Context(), Large, reserves(3*third/2))
		}
		waiting := make(chan error)
		go func() { waiting <- wantsMore(first) }()
		synctest.Wait()
		if err := second.Memory.Resize(5 * third / 2); !isFull(err) {
			t.Errorf("growing past the budget: got %v", err)
		}
		if err := wantsMore(second); !isFull(err) {
			t.Errorf("the second to wait: got %v", err)
		}
		if err := <-waiting; err != nil || p.Memory.Used() != 0 {
			t.Errorf("the first to wait: got %v, with %d bytes left in use", err, p.Memory.Used())
		}
	})
}

func TestWorkShortOfMemoryWaitsWithoutItsWorker(t *testing.T) {
	for _, kind := range []Kind{Large, Small, Urgent} {
		synctest.Test(t, func(t *testing.T) {
			p, began := newPool(1, 0), time.Now()
			other := p.Memory.Hold()
			if err := other.Resize(compute.MaxMemory); err != nil {
				t.Fatal(err)
			}
			hopeless := start(t.Context(), p, kind, reserves(compute.MaxMemory/2))
			if err := p.NewTask().Do(t.Context(), Large, sleeps(0)); err != nil || p.laneUsers.Load() != 0 {
				t.Errorf("other work: got %v, with %d in the lane", err, p.laneUsers.Load())
			}
			if err := p.NewTask().Do(t.Context(), kind, reserves(compute.MaxMemory/2)); !isFull(err) || time.Since(began) != 0 {
				t.Errorf("one more than may wait: got %v after %v", err, time.Since(began))
			}
			if err := <-hopeless; !isFull(err) {
				t.Errorf("when time runs out: got %v", err)
			}
			patient := start(t.Context(), p, kind, reserves(compute.MaxMemory/2))
			other.Release()
			if err := <-patient; err != nil || p.idle() != 1 || p.Memory.Used() != 0 {
				t.Errorf("when the memory comes: got %v, with %d workers idle", err, p.idle())
			}
		})
	}
}

func TestSpareMemoryIsGivenBackOnDemand(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(1, 0)
		var cache Hold
		cache = p.Memory.SpareHold(func(int64) { cache.Release() })
		task := p.NewTask()
		for name, need := range map[string]func() error{
			"a hold":        func() error { return task.Memory.Resize(compute.MaxMemory / 2) },
			"a reservation": func() error { return task.Do(t.Context(), Large, reserves(compute.MaxMemory/2)) },
		} {
			if err := errors.Join(cache.Resize(compute.MaxMemory), need()); err != nil || cache.counted != 0 {
				t.Errorf("%s: got %v, with %d bytes still cached", name, err, cache.counted)
			}
			task.Memory.Release()
		}
	})
}
