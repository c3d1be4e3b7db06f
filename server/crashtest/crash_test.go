package crashtest

import (
	"flag"
	"math/rand/v2"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/regretd/regretd/server/store"
	"github.com/regretd/regretd/server/store/storetest"
)

var kills = flag.Int("kills", 5, "how often TestKills kills the service under load, on each database")

// endless runs until its timeout, because no sample reaches its tolerance.
const endless = `{"features": [[1,0],[1,1],[1,2],[1,3.5]], "counts": [500,500,500,500], "classes": 3,
	"method": "sampled", "tolerance": 1e-7, "timeout": 2}`

func (l *load) awaitReplies(count int64) {
	count += l.replies.Load()
	storetest.Eventually(l.t, "the writers are answered", func() bool { return l.replies.Load() >= count || l.t.Failed() })
}

func (r *replica) submit() (location string) {
	location = r.expect("POST", "/regret", endless, "Prefer", "respond-async").header.Get("Location")
	r.awaitJob(location, "running")
	return location
}

func (r *replica) awaitJob(location, state string) {
	began := time.Now()
	storetest.Eventually(r.t, "the job is "+state, func() bool {
		job := r.expect("GET", location, "")
		got := decode[struct{ State string }](r.t, job)[0].State
		if got != state && got != "queued" && got != "running" {
			r.t.Fatalf("the job was to be %s: %s", state, job.body)
		}
		return got == state
	})
	r.t.Logf("the job was %s after %.1f s", state, time.Since(began).Seconds())
}

func TestKills(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		r := newReplica(t, config)
		r.killWhileStarting() // perhaps during the migrations
		l := startLoad(t, r.start())
		for kill := 0; kill < *kills && !t.Failed(); kill++ {
			l.awaitReplies(1)
			time.Sleep(rand.N(100 * time.Millisecond))
			if r.stop(os.Kill); kill%5 == 0 {
				r.killWhileStarting()
			}
			r.start()
		}
		l.check(r)
	})
}

func TestReplicaTakesOver(t *testing.T) {
	config := storetest.Postgres(t)
	// The doomed replica is alone at first, so the job is its own.
	doomed := newReplica(t, config).start()
	job := doomed.submit()
	survivor := newReplica(t, config).start()
	l := startLoad(t, doomed, survivor)
	l.awaitReplies(60)
	doomed.stop(os.Kill)
	l.awaitReplies(60)
	l.check(survivor)
	survivor.awaitJob(job, "done")
}

func TestJobOutlivesItsProcess(t *testing.T) {
	restart := func(t *testing.T, config store.Config, signal os.Signal) {
		r := newReplica(t, config).start()
		job := r.submit()
		r.stop(signal)
		r.start().awaitJob(job, "done")
	}
	t.Run("killed", func(t *testing.T) { restart(t, storetest.SQLite(t), os.Kill) })
	t.Run("stopped", func(t *testing.T) { restart(t, storetest.Postgres(t), syscall.SIGTERM) })
}
