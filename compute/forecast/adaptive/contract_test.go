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

// messyRounds has soft labels, counts, empty rows, missing and extreme values, changes
// of units, and features of every kind that appear or are evicted at any time. The
// first wide features are correlated numbers that nearly every row has.
func messyRounds(random *rand.Rand, classes, count, wide int) []online.Round {
	extremes := []float64{0, 5e-324, 1e-300, -1e300, math.MaxFloat64, -math.MaxFloat64}
	kinds := []online.Kind{online.Numeric, online.Numeric, online.Indicator, online.Indicator, online.Member, online.Expert}
	known := make([]online.Feature, wide)
	rounds := make([]online.Round, count)
	for i := range rounds {
		round := &rounds[i]
		round.Label.Class = random.IntN(classes)
		if i > 0 && random.IntN(50) == 0 {
			continue
		}
		fresh := func() online.Feature {
			kind := kinds[random.IntN(len(kinds))]
			return online.Feature{Column: uint16(kind)<<2 + uint16(random.IntN(4)), Kind: kind, Fresh: true}
		}
		for len(known) < 3 || random.IntN(8) == 0 && len(known) < wide+150 {
			known = append(known, fresh())
		}
		if random.IntN(30) == 0 {
			known[random.IntN(len(known))] = fresh()
		}
		shared := random.NormFloat64() + float64(round.Label.Class)
		for index, feature := range known {
			if !feature.Fresh && i > 0 && (index >= wide && random.IntN(10+index-wide) >= 9 || random.IntN(200) == 0) {
				continue
			}
			feature.Index, feature.Value, known[index].Fresh = int32(index), 1, false
			switch score := random.NormFloat64() + shared*float64(index%3); {
			case feature.Kind == online.Expert:
				feature.Value = min(max(0.5+score/4, 0), 1)
			case feature.Kind != online.Numeric:
			case random.IntN(40) == 0:
				feature.Value = extremes[random.IntN(len(extremes))]
			default:
				values := [...]float64{2000 + score, math.Exp(2 * score), math.Round(30 * score), max(score-1, 0), score * float64(1+i/700*99)}
				feature.Value = values[index%len(values)]
			}
			round.Features = append(round.Features, feature)
		}
		if random.IntN(5) == 0 {
			share := random.Float64()
			round.Label.Soft = make([]float64, classes)
			round.Label.Soft[round.Label.Class] = share
			round.Label.Soft[random.IntN(classes)] += 1 - share
		}
		if random.IntN(20) == 0 {
			round.Count = math.Exp(random.NormFloat64())
		}
	}
	return rounds
}

func TestForecastsDependOnlyOnTheRoundsLearned(t *testing.T) {
	for seed, c := range []struct{ classes, rounds, wide int }{{2, 5000, 0}, {2, 1000, 220}, {3, 1500, 0}, {40, 300, 60}} {
		if testing.Short() {
			c.rounds = min(c.rounds, 1200)
		}
		classes := c.classes
		random := compute.Random(1, uint64(seed))
		rounds := messyRounds(random, classes, c.rounds, c.wide)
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
		rounds := messyRounds(compute.Random(2, uint64(classes)), classes, firstTree, 0)
		for _, round := range rounds {
			for i, feature := range round.Features {
				if feature.Kind == online.Expert {
					round.Features[i].Kind = online.Numeric
				}
			}
		}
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
	for seed := range 16 {
		classes := 2 + seed%3
		f := mustNew(t, classes)
		play(t, f, compute.Serial, append(
			[]online.Round{{Features: []online.Feature{{Index: 0, Kind: online.Intercept, Value: 1}}}},
			shifted(messyRounds(compute.Random(9, uint64(seed)), classes, 1+seed*seed, seed%2*seed*10))...))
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

func TestExtremeCountsLeaveForecastsProper(t *testing.T) {
	counts := []float64{5e-324, 1e-300, 1e-6, 1, 1e6, 1 << 53}
	for seed := range 12 {
		random, classes := compute.Random(10, uint64(seed)), 2+seed%2
		rounds := messyRounds(random, classes, 400, 0)
		for i := range rounds {
			if rounds[i].Count = counts[seed/2]; random.IntN(4) == 0 {
				rounds[i].Count = counts[random.IntN(len(counts))]
			}
		}
		play(t, mustNew(t, classes), compute.Serial, rounds)
	}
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
