package jobs

import (
	"bytes"
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/server/store"
	"github.com/regretd/regretd/server/store/storetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var must = storetest.Must

// echo returns its request, except for three words that misbehave.
func echo(ctx context.Context, request []byte, progress func(float64)) (result, problem []byte) {
	switch string(request) {
	case "fail":
		return nil, []byte("problem")
	case "panic":
		panic("as asked")
	case "hang":
		progress(0.25)
		<-ctx.Done()
		return nil, []byte("interrupted")
	}
	return request, nil
}

func answer(context.Context, []byte, func(float64)) (result, problem []byte) {
	return []byte("42"), nil
}

func start(t *testing.T, db *store.Store, config Config) *Queue {
	t.Helper()
	config.Crashed = []byte("crashed")
	q, err := Start(t.Context(), db, config, storetest.Quiet)
	must(t, err)
	t.Cleanup(func() { must(t, q.Stop(context.Background())) })
	return q
}

func submit(t *testing.T, q *Queue, request string) string {
	t.Helper()
	job, err := q.Submit(t.Context(), []byte(request), time.Hour)
	must(t, err)
	return job.ID
}

func await(t *testing.T, q *Queue, id string, state State, progress float64) (job Job) {
	t.Helper()
	storetest.Eventually(t, "the job is "+string(state), func() bool {
		job, _ = q.Get(t.Context(), id)
		return job.State == state && job.Progress == progress
	})
	return job
}

func TestOutcomes(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		db := storetest.Open(t, config)
		q := start(t, db, Config{Run: echo})
		large := bytes.Repeat([]byte{0, 0xff, '\''}, 1<<20)
		if job := await(t, q, submit(t, q, string(large)), Done, 1); !bytes.Equal(job.Result, large) || job.Problem != nil {
			t.Errorf("the result has %d bytes and the problem %d", len(job.Result), len(job.Problem))
		}
		for request, want := range map[string]string{"fail": "problem", "panic": "crashed"} {
			if job := await(t, q, submit(t, q, request), Failed, 0); string(job.Problem) != want || job.Result != nil {
				t.Errorf("%s gave %+v", request, job)
			}
		}
		if left := storetest.Number(t, db, `SELECT count(*) FROM job_requests`); left != 0 {
			t.Errorf("%d requests outlived their jobs", left)
		}
		for _, id := range []string{"", "abc", "a\x00b", "\xff", "' OR ''='"} {
			if _, err := q.Cancel(t.Context(), id); !errors.Is(err, ErrNotFound) {
				t.Errorf("%q gave %v", id, err)
			}
		}
		if _, err := q.Submit(t.Context(), make([]byte, MaxRequestBytes+1), time.Second); !errors.As(err, new(*compute.LimitError)) {
			t.Errorf("an oversized request gave %v", err)
		}
	})
}

func TestBoundsAndCancellation(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		q := start(t, storetest.Open(t, config), Config{Run: echo, Waiting: 2})
		running := submit(t, q, "hang")
		await(t, q, running, Running, 0.25)
		queued, last := submit(t, q, "hang"), submit(t, q, "last")
		if _, err := q.Submit(t.Context(), []byte("more"), time.Second); !errors.Is(err, ErrFull) {
			t.Errorf("a full queue gave %v", err)
		}
		cancel := func(id string, want State) {
			if job, err := q.Cancel(t.Context(), id); err != nil || job.State != want {
				t.Errorf("cancelling gave %+v, %v", job, err)
			}
		}
		cancel(queued, Cancelled)
		cancel(running, Cancelled)
		await(t, q, last, Done, 1)
		cancel(last, Done)
		if job := await(t, q, running, Cancelled, 0.25); job.Problem != nil {
			t.Errorf("a cancelled job has the problem %q", job.Problem)
		}
	})
}

func TestShortWorkDoesNotWaitForLong(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		var starts atomic.Int64
		q := start(t, storetest.Open(t, config), Config{Trial: 200 * time.Millisecond, Run: func(ctx context.Context, request []byte, progress func(float64)) (_, _ []byte) {
			starts.Add(1)
			return echo(ctx, request, progress)
		}})
		first := submit(t, q, "hang")
		await(t, q, first, Running, 0.25)
		second := submit(t, q, "hang")
		storetest.Eventually(t, "its trial", func() bool { return starts.Load() == 2 })
		await(t, q, second, Queued, 0)

		await(t, q, submit(t, q, "quick, with a long timeout"), Done, 1)
		short, err := q.Submit(t.Context(), []byte("hang"), ShortTimeout)
		must(t, err)
		await(t, q, short.ID, Running, 0.25)

		_, err = q.Cancel(t.Context(), first)
		must(t, err)
		await(t, q, second, Running, 0.25)
	})
}

func TestGracefulStopRequeues(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		db := storetest.Open(t, config)
		first := start(t, db, Config{Run: echo})
		id := submit(t, first, "hang")
		await(t, first, id, Running, 0.25)
		must(t, first.Stop(t.Context()))
		if ready := storetest.Number(t, db, `SELECT count(*) FROM river_job WHERE state = 'available'`); ready != 1 {
			t.Errorf("%d tickets are ready, want 1", ready)
		}
		await(t, start(t, db, Config{Run: answer}), id, Done, 1)
		if crashes := storetest.Number(t, db, `SELECT crashes FROM jobs`); crashes != 0 {
			t.Errorf("a stop counted as %d crashes", crashes)
		}
	})
}

func TestAbandonedJobsRestartThenExpire(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		t.Parallel()
		db := storetest.Open(t, config)
		dead := start(t, db, Config{Run: echo})
		must(t, dead.Stop(t.Context()))
		unlucky, fatal := submit(t, dead, "a"), submit(t, dead, "b")
		storetest.Exec(t, db, `UPDATE river_job SET state = 'running'`)
		storetest.Exec(t, db, `UPDATE jobs SET state = 'running', updated_at = 0`)
		storetest.Exec(t, db, `UPDATE jobs SET crashes = $2 WHERE id = $1`, fatal, MaxCrashes-1)

		q := start(t, db, Config{Run: answer})
		await(t, q, unlucky, Done, 1)
		if job := await(t, q, fatal, Failed, 0); string(job.Problem) != "crashed" {
			t.Errorf("got %+v", job)
		}
		storetest.Exec(t, db, `UPDATE jobs SET updated_at = $1`, time.Now().Add(-DefaultRetention-time.Second).UnixMilli())
		if _, err := q.Get(t.Context(), unlucky); !errors.Is(err, ErrNotFound) {
			t.Errorf("an expired job gave %v", err)
		}
		storetest.Eventually(t, "they are deleted", func() bool { return storetest.Number(t, db, `SELECT count(*) FROM jobs`) == 0 })
	})
}

func TestResultOutlastsALostDatabase(t *testing.T) {
	proxy := storetest.NewProxy(t, storetest.Postgres(t))
	proceed := make(chan struct{})
	q := start(t, storetest.Open(t, proxy.Config), Config{Run: func(context.Context, []byte, func(float64)) (result, problem []byte) {
		proceed <- struct{}{}
		return []byte("42"), nil
	}})
	id := submit(t, q, "once")
	await(t, q, id, Running, 0)
	proxy.Cut()
	<-proceed
	if _, err := q.Submit(t.Context(), []byte("more"), time.Second); !errors.Is(err, store.ErrUnavailable) {
		t.Errorf("submitting gave %v", err)
	}
	proxy.Restore()
	if job := await(t, q, id, Done, 1); string(job.Result) != "42" {
		t.Errorf("got %+v", job)
	}
}

func TestStartsWhileStorageIsFailing(t *testing.T) {
	proxy := storetest.NewProxy(t, storetest.Postgres(t))
	db := storetest.Open(t, proxy.Config)
	proxy.Cut()
	q := start(t, db, Config{Run: answer})
	time.Sleep(100 * time.Millisecond) // lets the first attempt fail
	proxy.Restore()
	storetest.Eventually(t, "it is ready", func() bool { return db.Ready(t.Context()) == nil })
	await(t, q, submit(t, q, "a"), Done, 1)
}
