package adaptive

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/online"
	"github.com/regretd/regretd/compute/online/onlinetest"
)

var _ online.Forecaster = (*Forecaster)(nil)

func mustNew(t testing.TB, classes int) *Forecaster {
	t.Helper()
	f, err := New(classes)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func play(t testing.TB, f *Forecaster, exec compute.Executor, rounds []online.Round) []float64 {
	t.Helper()
	forecasts, _ := onlinetest.Play(t, f, f.state.Classes, exec, rounds)
	return forecasts
}

// messyRounds has soft labels, empty rows, missing and extreme values, and
// numeric columns and levels that appear at any time.
func messyRounds(random *rand.Rand, classes, count int) []online.Round {
	extremes := []float64{0, 5e-324, 1e-300, -1e300, math.MaxFloat64, -math.MaxFloat64}
	var kinds []online.Kind
	rounds := make([]online.Round, count)
	for i := range rounds {
		round := &rounds[i]
		round.Label.Class = random.IntN(classes)
		known := len(kinds)
		if i > 0 && random.IntN(50) == 0 {
			continue
		}
		for len(kinds) < 3 || random.IntN(8) == 0 {
			kinds = append(kinds, online.Kind(random.IntN(2)))
		}
		for index, kind := range kinds {
			if index < known && random.IntN(10+index) >= 9 {
				continue
			}
			value := 1.0
			if kind == online.Numeric {
				value = 2000 + random.NormFloat64() + float64(round.Label.Class*(index%3))
				if random.IntN(40) == 0 {
					value = extremes[random.IntN(len(extremes))]
				}
			}
			round.Features = append(round.Features, online.Feature{Index: int32(index), Kind: kind, Value: value})
		}
		if random.IntN(5) == 0 {
			share := random.Float64()
			round.Label.Soft = make([]float64, classes)
			round.Label.Soft[round.Label.Class] = share
			round.Label.Soft[random.IntN(classes)] += 1 - share
		}
	}
	return rounds
}

func TestForecastsDependOnlyOnTheRoundsLearned(t *testing.T) {
	for seed, classes := range []int{2, 2, 3, 5} {
		random := compute.Random(1, uint64(seed))
		rounds := messyRounds(random, classes, 2200)
		want := play(t, mustNew(t, classes), compute.Serial, rounds)

		f := mustNew(t, classes)
		for done := 0; done < len(rounds); {
			// The batch starts with a round from the future, and then the next, unlabelled.
			batch := []online.Round{
				{Features: rounds[random.IntN(len(rounds))].Features, Label: online.Unlabelled},
				{Features: rounds[done].Features, Label: online.Unlabelled},
			}
			count := min(1+random.IntN(1+done/4), len(rounds)-done)
			got := play(t, f, compute.Parallel(1+random.IntN(4)), append(batch, rounds[done:done+count]...))
			if !slices.Equal(got[2*classes:], want[done*classes:][:count*classes]) {
				t.Fatalf("seed %d: the forecasts from round %d differ", seed, done)
			}
			if !slices.Equal(got[classes:2*classes], got[2*classes:3*classes]) {
				t.Fatalf("seed %d: the forecast of round %d depends on its label", seed, done)
			}
			done += count
			if random.IntN(2) == 0 {
				f = restored(t, f)
			}
		}
	}
}

func restored(t *testing.T, f *Forecaster) *Forecaster {
	t.Helper()
	return onlinetest.Restored(t, f, mustNew(t, f.state.Classes))
}

// Later, rounding may tip a tree's choice between equal cuts.
func TestForecastsFollowARelabelling(t *testing.T) {
	for _, classes := range []int{2, 3, 6} {
		rounds := messyRounds(compute.Random(2, uint64(classes)), classes, firstTree)
		want := play(t, mustNew(t, classes), compute.Serial, rounds)
		for i := range rounds {
			label := &rounds[i].Label
			label.Class = classes - 1 - label.Class
			slices.Reverse(label.Soft)
		}
		for i, got := range play(t, mustNew(t, classes), compute.Serial, rounds) {
			if mirrored := want[i-i%classes+classes-1-i%classes]; math.Abs(got-mirrored) > 1e-7 {
				t.Fatalf("%d classes, round %d: got %v, want %v", classes, i/classes, got, mirrored)
			}
		}
	}
}

func TestWeightsStayFinite(t *testing.T) {
	for seed := range 20 {
		classes := 2 + seed%3
		f := mustNew(t, classes)
		play(t, f, compute.Serial, append(
			[]online.Round{{Features: []online.Feature{{Index: 0, Kind: online.Intercept, Value: 1}}}},
			shifted(messyRounds(compute.Random(9, uint64(seed)), classes, 1+seed*seed))...))
		for _, weight := range f.Weights() {
			for class, mean := range weight.Mean {
				if deviation := weight.Deviation[class]; !(math.Abs(mean) <= math.MaxFloat64 && deviation <= math.MaxFloat64) {
					t.Fatalf("seed %d: %+v is not finite", seed, weight)
				}
			}
		}
	}
}

// shifted makes room for a feature at index 0.
func shifted(rounds []online.Round) []online.Round {
	for _, round := range rounds {
		for i := range round.Features {
			round.Features[i].Index++
		}
	}
	return rounds
}

func TestRefusals(t *testing.T) {
	if _, err := New(1); !errors.As(err, new(*compute.InputError)) {
		t.Errorf("one class: got %v", err)
	}
	if _, err := New(MaxClasses + 1); !errors.As(err, new(*compute.LimitError)) {
		t.Errorf("too many classes: got %v", err)
	}
	if err := mustNew(t, 2).UnmarshalBinary([]byte("adaptive/0\n")); !errors.Is(err, online.ErrSnapshotVersion) {
		t.Errorf("another version: got %v", err)
	}
	snapshot, _ := mustNew(t, 3).MarshalBinary()
	if err := mustNew(t, 2).UnmarshalBinary(snapshot); !errors.As(err, new(*compute.InputError)) {
		t.Errorf("other classes: got %v", err)
	}
}
