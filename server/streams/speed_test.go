package streams

import (
	"context"
	"fmt"
	"runtime"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/regretd/regretd/compute"
	tablejson "github.com/regretd/regretd/compute/table/json"
	"github.com/regretd/regretd/server/store"
	"github.com/regretd/regretd/server/store/storetest"
)

func onBoth(b *testing.B, benchmark func(*testing.B, *rig)) {
	for name, database := range map[string]func(testing.TB) store.Config{"sqlite": storetest.SQLite, "postgres": storetest.Postgres} {
		b.Run(name, func(b *testing.B) { benchmark(b, newRig(b, database(b))) })
	}
}

// teach plays batches of 10,000 lines with five numbers each, and new ids. It
// returns the time spent reading and writing the database.
func teach(b *testing.B, s *Stream, more func() bool) (storing time.Duration) {
	run := func(ctx context.Context, work Work) error {
		defer func(began time.Time) { storing -= time.Since(began) }(time.Now())
		return Inline(ctx, work)
	}
	reader, err := tablejson.NewLineReader(s.Options())
	must(b, err)
	random := compute.Random(0, 0)
	starts := make([]string, 10_000)
	for i := range starts {
		starts[i] = fmt.Sprintf(`{"features":[%.4f,%.4f,%.4f,%.4f,%.4f],"label":%d,"id":`,
			random.Float64(), random.Float64(), random.Float64(), random.Float64(), random.Float64(), random.IntN(2))
	}
	var lines []byte
	for id := int64(0); more(); {
		lines = lines[:0]
		for _, start := range starts {
			id++
			lines = append(strconv.AppendInt(append(lines, start...), id, 10), "}\n"...)
		}
		rows, err := reader.Read(lines)
		must(b, err)
		began := time.Now()
		_, durable, err := s.PlayLines(b.Context(), run, rows)
		must(b, err)
		must(b, durable())
		storing += time.Since(began)
	}
	return storing
}

func BenchmarkBatches(b *testing.B) {
	onBoth(b, func(b *testing.B, r *rig) {
		r.create("s", `{}`)
		storing := teach(b, r.open("s"), b.Loop)
		b.ReportMetric(float64(storing)/float64(r.totals("s").Learned), "storing-ns/round")
		b.ReportMetric(float64(r.totals("s").Learned)/b.Elapsed().Seconds(), "rounds/s")
	})
}

func BenchmarkLoadMillionRounds(b *testing.B) {
	onBoth(b, func(b *testing.B, r *rig) {
		r.create("s", `{}`)
		s := r.open("s")
		teach(b, s, func() bool { return s.Summary().Learned < 1_000_000 })
		for b.Loop() {
			r.restart()
			r.open("s")
		}
	})
}

func BenchmarkSingleRows(b *testing.B) {
	for _, test := range []struct{ writers, streams int }{{1, 1}, {32, 1}, {32, 32}} {
		b.Run(fmt.Sprintf("%d writers on %d", test.writers, test.streams), func(b *testing.B) {
			onBoth(b, func(b *testing.B, r *rig) {
				for i := range test.streams {
					r.create(fmt.Sprint(i), `{}`)
				}
				var next atomic.Int64
				b.ResetTimer()
				must(b, compute.Parallel(test.writers).Run(b.Context(), b.N, func(worker, _ int) {
					line := fmt.Sprintf(`{"features":[1,2],"label":1,"id":%d}`, next.Add(1))
					if _, err := r.try(b.Context(), Inline, fmt.Sprint(worker%test.streams), line); err != nil {
						b.Error(err)
					}
				}))
				b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "rounds/s")
			})
		})
	}
}

// BenchmarkManyStreams reports the heap beside the cache's own estimate.
func BenchmarkManyStreams(b *testing.B) {
	r, lines := newRig(b, storetest.SQLite(b)), labelledLines("r", 20)
	for i := 0; b.Loop(); i++ {
		r.create(fmt.Sprint(i), `{}`)
		r.play(fmt.Sprint(i), lines...)
	}
	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	b.ReportMetric(float64(memory.HeapAlloc)/(1<<20), "heap-MiB")
	b.ReportMetric(float64(r.cache.bytes)/(1<<20), "estimated-MiB")
}
