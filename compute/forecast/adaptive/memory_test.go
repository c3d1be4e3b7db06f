package adaptive

import (
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/online"
)

// liveBytes returns the memory in use, with the pooled workspaces if asked.
func liveBytes(pooled bool) int64 {
	if runtime.GC(); !pooled {
		runtime.GC()
	}
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestMemoryIsWhatBytesAndMaxBytesSay(t *testing.T) {
	for _, c := range []struct {
		classes, columns, rounds int
		most                     int64
	}{{2, 8, 10, 1 << 15}, {2, 30, 5000, 2 << 20}, {26, 100, 1500, 4 << 20}, {MaxClasses, 1000, 70, 48 << 20}} {
		if testing.Short() && c.classes == MaxClasses {
			continue
		}
		random, rounds := compute.Random(12, 0), make([]online.Round, c.rounds)
		for i := range rounds {
			values := make([]float64, c.columns)
			for j := range values {
				values[j] = float64(random.IntN(1000))
			}
			rounds[i] = online.Round{Features: numeric(values...), Label: online.Label{Class: random.IntN(c.classes)}}
		}
		before, f := liveBytes(false), mustNew(t, c.classes)
		promised := f.MaxBytes(c.columns, c.rounds)
		play(t, f, compute.Serial, rounds)
		used, held := liveBytes(true)-before, liveBytes(false)-before
		if said := f.Bytes(); used > promised || held > c.most || held > said+said/3+1<<14 || said > 2*held+1<<14 {
			t.Errorf("%+v: %d bytes used of %d promised, and %d held where %d are said to be", c, used, promised, held, said)
		}
		runtime.KeepAlive(rounds)
	}
}

func TestEvictionKeepsTheLevelsThatMatter(t *testing.T) {
	// With so many classes the sparse table is soon full of levels that come only once.
	const classes, regulars = 256, 100
	random, next := compute.Random(13, 0), int32(regulars)
	rounds := make([]online.Round, 2500)
	for i := range rounds {
		regular := random.IntN(regulars)
		rounds[i] = online.Round{Features: levels(regular), Label: online.Label{Class: regular % 4}}
		for range 4 {
			rounds[i].Features = append(rounds[i].Features, online.Feature{Index: next, Column: 1, Kind: online.Member, Value: 1})
			next++
		}
	}
	f := mustNew(t, classes)
	forecasts, loss := play(t, f, compute.Serial, rounds), 0.0
	for i := len(rounds) - 200; i < len(rounds); i++ {
		loss += rounds[i].Label.Loss(forecasts[i*classes:]) / 200
	}
	if terms := len(f.state.Linear.Sparse.Keys); loss > 0.3 || terms > MaxWeights/classes {
		t.Errorf("the loss is %v with %d terms", loss, terms)
	}
}

func TestTimestampsAreNotKeptAsIds(t *testing.T) {
	stamped := source(func(i int, r *rand.Rand) ([]online.Feature, float64) {
		x := r.NormFloat64()
		return numeric(1.8e12+float64(40*i), x), sigmoid(x)
	})
	f := mustNew(t, 2)
	if excess := stamped.excess(t, f, 0, 40_000); excess > 0.001 || f.Bytes() > 1<<19 {
		t.Errorf("the forecasts are %v nats from the truth, in %d bytes", excess, f.Bytes())
	}
}

func TestOneMoreRoundOfAnIdStreamIsPromisedLittle(t *testing.T) {
	const ids = 50_000
	visitors := source(func(i int, _ *rand.Rand) ([]online.Feature, float64) { return levels(i), 0.1 })
	f := mustNew(t, 2)
	promised := f.MaxBytes(ids, ids)
	visitors.excess(t, f, 0, ids)
	if held, more := f.Bytes(), f.MaxBytes(ids+1, 1)-f.Bytes(); held > promised || more > 4<<20 {
		t.Errorf("%d bytes are held of %d promised, and one more round is promised %d", held, promised, more)
	}
}
