package bayes

import (
	"context"
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/online"
	"github.com/regretd/regretd/compute/online/onlinetest"
)

var _ online.Forecaster = (*Forecaster)(nil)

// Batching, unlabelled rounds, Weights, the Executor and snapshots change no bit.
func TestForecastsDependOnlyOnTheRoundsLearned(t *testing.T) {
	for seed, c := range []struct {
		game
		tolerance float64
	}{
		{game{classes: 2, features: 2, rounds: 80, scale: 1, signal: 2}, 0.01},
		{game{classes: 3, features: 2, rounds: 50, scale: 3, signal: 9, soft: 0.3, flipped: 0.1}, 0.01},
		{game{classes: 2, features: 3, rounds: 25, scale: 1e4, signal: 9, flipped: 0.2}, 0.02},
		{game{classes: 4, features: 6, rounds: 12, scale: 30, signal: 30}, 0.2},
	} {
		random := compute.Random(8, uint64(seed))
		rounds := c.draw(random)
		for i := range rounds {
			rounds[i].Features = rounds[i].Features[:min(1+i/2, c.features)]
			if i%7 == 6 {
				rounds[i].Features = rounds[random.IntN(i)].Features
				rounds[i].Count = 5 * random.Float64()
			}
		}
		fresh := func() *Forecaster {
			f := mustNew(t, c.classes, 0.3, c.tolerance, 5)
			f.posterior.maxRows = 30
			return f
		}
		whole := fresh()
		want, _ := play(t, whole, rounds)

		f := onlinetest.Restored(t, fresh(), fresh())
		for start := 0; start < len(rounds); {
			end := min(start+1+random.IntN(4), len(rounds))
			switch random.IntN(4) {
			case 0:
				f = onlinetest.Restored(t, f, fresh())
			case 1:
				play(t, f, []online.Round{labelled(-1, 50, -3, 0, 0, 0, 0, 0, 9), labelled(-1, random.NormFloat64()), labelled(-1)})
			case 2:
				f.Weights()
			}
			preview := online.Round{Features: rounds[start].Features, Label: online.Unlabelled}
			got, _ := onlinetest.Play(t, f, f.classes, compute.Parallel(1+random.IntN(4)), append([]online.Round{preview}, rounds[start:end]...))
			if !slices.Equal(got[c.classes:], want[start*c.classes:end*c.classes]) || !slices.Equal(got[:c.classes], got[c.classes:][:c.classes]) {
				t.Fatalf("%+v: rounds %d to %d differ", c, start, end)
			}
			start = end
		}
		if f.LossError() != whole.LossError() {
			t.Errorf("%+v: the loss errors are %v and %v", c, f.LossError(), whole.LossError())
		}
	}
}

func TestRepeatedRowsAreStoredOnce(t *testing.T) {
	var rounds []online.Round
	for i := range 3000 {
		rounds = append(rounds, labelled(i/3%2, 1, float64(i%3)))
	}
	f := mustNew(t, 2, 0.5, 0.01, 0)
	play(t, f, rounds)
	saved, err := f.MarshalBinary()
	// A row that widened the span may be stored again, with other rounding.
	if rows := len(f.posterior.history.Counts); err != nil || rows > 5 || len(saved) > 50_000 || f.Bytes() > 200_000 {
		t.Errorf("%d rows, %d bytes saved and %d held, error %v", rows, len(saved), f.Bytes(), err)
	}
}

func TestExtremeScalesGiveDistributions(t *testing.T) {
	magnitudes := []float64{0, 1e-300, 1e-8, 1, 1, 1e6, 1e12}
	for seed := range uint64(12) {
		random := compute.Random(9, seed)
		classes := 2 + random.IntN(2)
		var rounds []online.Round
		for range 8 {
			row := make([]float64, 1+random.IntN(2))
			for i := range row {
				row[i] = magnitudes[random.IntN(len(magnitudes))] * float64(1-2*random.IntN(2))
			}
			rounds = append(rounds, labelled(random.IntN(classes), row...))
		}
		f := mustNew(t, classes, []float64{0.5, 0.5, 1e300}[seed%3], 0.1, seed)
		play(t, f, rounds)
		for _, weight := range f.Weights() {
			if sum := weight.Mean[0] + weight.Deviation[0]; math.IsNaN(sum) || math.IsInf(sum, 0) {
				t.Errorf("seed %d: %+v", seed, weight)
			}
		}
	}
}

func TestBadSettings(t *testing.T) {
	for _, c := range []struct {
		classes      int
		a, tolerance float64
	}{{1, 1, 1}, {MaxClasses + 1, 1, 1}, {2, 0, 1}, {2, math.Inf(1), 1}, {2, math.NaN(), 1}, {2, 1, 0}, {2, 1, math.NaN()}} {
		if _, err := New(c.classes, c.a, c.tolerance, 0); err == nil {
			t.Errorf("%+v was accepted", c)
		}
	}
}

func TestLimits(t *testing.T) {
	refused := func(f *Forecaster, r online.Round) bool {
		_, err := f.Play(t.Context(), []online.Round{r}, make([]float64, f.classes), compute.Options{Executor: compute.Serial})
		_, limit := errors.AsType[*compute.LimitError](err)
		return limit
	}
	wide := slices.Repeat([]float64{1}, MaxParameters/2+1)
	for _, c := range []struct {
		name    string
		round   online.Round
		refused bool
	}{
		{"the most parameters", labelled(0, wide[1:]...), false},
		{"too many parameters", labelled(0, wide...), true},
		{"a wide row that is not learned", labelled(-1, wide...), false},
		{"too long a row", labelled(-1, 2*MaxScale), true},
		{"too heavy a round", online.Round{Features: labelled(0, 1).Features, Count: 2 * MaxWeight}, true},
		{"a row whose square overflows", labelled(0, 1e-300, 1e300), true},
	} {
		if refused(mustNew(t, 3, 0.5, 0.01, 0), c.round) != c.refused {
			t.Errorf("%s: refusal should be %v", c.name, c.refused)
		}
	}
}

func TestSnapshotOfAnotherKind(t *testing.T) {
	saved, err := mustNew(t, 3, 1, 0.01, 0).MarshalBinary()
	if err != nil || mustNew(t, 2, 1, 0.01, 0).UnmarshalBinary(saved) == nil {
		t.Errorf("a snapshot of 3 classes restored into 2 (%v)", err)
	}
	if err := mustNew(t, 3, 1, 0.01, 0).UnmarshalBinary([]byte("bayes/0\n")); !errors.Is(err, online.ErrSnapshotVersion) {
		t.Errorf("got %v", err)
	}
}

// cancelling ends a context just before one of its Runs.
type cancelling struct {
	compute.Executor
	runsLeft int
	cancel   func()
}

func (c *cancelling) Run(ctx context.Context, n int, chunk func(worker, i int)) error {
	if c.runsLeft--; c.runsLeft == 0 {
		c.cancel()
	}
	return c.Executor.Run(ctx, n, chunk)
}

func TestCancellationInAnyPass(t *testing.T) {
	rounds := game{classes: 4, features: 6, rounds: 12, scale: 30, signal: 30}.draw(compute.Random(10, 0))
	for runs := 1; runs < 60; runs += 5 {
		ctx, cancel := context.WithCancel(t.Context())
		_, err := mustNew(t, 4, 0.5, 0.2, 0).Play(ctx, rounds, make([]float64, 4*len(rounds)), compute.Options{Executor: &cancelling{compute.Serial, runs, cancel}})
		if cancel(); !errors.Is(err, context.Canceled) {
			t.Fatalf("after %d runs: got %v", runs, err)
		}
	}
}

func BenchmarkPlay(b *testing.B) {
	for _, c := range []struct {
		name string
		game
	}{
		{"2 parameters", game{classes: 2, features: 2, rounds: 10_000, scale: 1, signal: 1.5}},
		{"10 parameters", game{classes: 3, features: 5, rounds: 10_000, scale: 1, signal: 1.5}},
		{"60 parameters", game{classes: 2, features: 60, rounds: 10_000, scale: 1, signal: 1.5}},
		{"60 parameters in 5 classes", game{classes: 5, features: 15, rounds: 10_000, scale: 1, signal: 1.5}},
	} {
		b.Run(c.name, func(b *testing.B) {
			rounds := c.draw(compute.Random(11, 0))
			for b.Loop() {
				f := mustNew(b, c.classes, 0.5, 0.01, 0)
				_, early := onlinetest.Play(b, f, f.classes, compute.AllCores(), rounds[:1000])
				_, late := onlinetest.Play(b, f, f.classes, compute.AllCores(), rounds[1000:])
				b.ReportMetric(early, "error-to-1000")
				b.ReportMetric(late, "error-after")
			}
		})
	}
}

func BenchmarkOneRow(b *testing.B) {
	rounds := game{classes: 2, features: 3, rounds: 1000, scale: 1, signal: 1.5}.draw(compute.Random(12, 0))
	f := mustNew(b, 2, 0.5, 0.01, 0)
	play(b, f, rounds)
	for i := 0; b.Loop(); i++ {
		onlinetest.Play(b, f, f.classes, compute.AllCores(), rounds[i%len(rounds):][:1])
	}
}
