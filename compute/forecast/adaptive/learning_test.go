package adaptive

import (
	"flag"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/online"
)

var longRounds = flag.Int("rounds", 100_000, "length of the long stream")

func numeric(values ...float64) []online.Feature {
	features := make([]online.Feature, len(values))
	for i, value := range values {
		features[i] = online.Feature{Index: int32(i), Column: uint16(i), Value: value}
	}
	return features
}

// levels gives each of some columns a level.
func levels(of ...int) []online.Feature {
	features := make([]online.Feature, len(of))
	for i, level := range of {
		features[i] = online.Feature{Index: int32(level*len(of) + i), Column: uint16(i), Kind: online.Indicator, Value: 1}
	}
	return features
}

// effect is a standard normal number that depends only on its arguments.
func effect(group, level int) float64 {
	return compute.Random(uint64(group), uint64(level)).NormFloat64()
}

func sigmoid(logit float64) float64 { return 1 / (1 + math.Exp(-logit)) }

// A source gives a round's features and the true chance of class 1.
type source func(round int, random *rand.Rand) ([]online.Feature, float64)

func (s source) draw(random *rand.Rand, from, to int) (rounds []online.Round, chances []float64) {
	for i := from; i < to; i++ {
		features, chance := s(i, random)
		round := online.Round{Features: features}
		if random.Float64() < chance {
			round.Label.Class = 1
		}
		rounds, chances = append(rounds, round), append(chances, chance)
	}
	return rounds, chances
}

// excess plays some of a source's rounds and returns the mean divergence of the
// forecasts from the true chances.
func (s source) excess(t *testing.T, f *Forecaster, from, to int) float64 {
	t.Helper()
	rounds, chances := s.draw(compute.Random(3, uint64(from)), from, to)
	forecasts, total := play(t, f, compute.Serial, rounds), 0.0
	for i, chance := range chances {
		total += online.Label{Soft: []float64{1 - chance, chance}}.Loss(forecasts[2*i:])
	}
	return total / float64(len(rounds))
}

// embedding gives 300 noisy views of three hidden numbers, and other views from round 2,000.
func embedding(round int, r *rand.Rand) ([]online.Feature, float64) {
	hidden, values := [...]float64{r.NormFloat64(), r.NormFloat64(), r.NormFloat64()}, make([]float64, 300)
	for i := range values {
		signs := compute.Subseed(uint64(min(round/2000, 1)), uint64(i))
		values[i] = r.NormFloat64()
		for k, x := range hidden {
			values[i] += x * float64(int(signs>>k&1)*2-1)
		}
	}
	return numeric(values...), sigmoid(hidden[0] - hidden[1])
}

func TestForecastsApproachTheTruth(t *testing.T) {
	const change = 15_000
	after := func(round int, before, since float64) float64 {
		if round < change {
			return before
		}
		return since
	}
	for _, c := range []struct {
		name     string
		from, to int     // the rounds that are scored
		within   float64 // the mean divergence allowed, in nats
		source   source
	}{
		{"no features", 500, 2000, 0.002, func(int, *rand.Rand) ([]online.Feature, float64) { return nil, 0.2 }},
		{"raw units and a constant", 500, 2000, 0.005, func(_ int, r *rand.Rand) ([]online.Feature, float64) {
			a, b, c := r.NormFloat64(), r.NormFloat64(), r.NormFloat64()
			return numeric(2000+a, 1e-300*b, 1e300*c, 7), sigmoid(a - b + c)
		}},
		{"a wild first value", 500, 2000, 0.005, func(i int, r *rand.Rand) ([]online.Feature, float64) {
			if x := r.NormFloat64(); i > 0 {
				return numeric(x), sigmoid(2 * x)
			}
			return numeric(1e12), 0.5
		}},
		{"−999 for missing", 1000, 4000, 0.005, func(_ int, r *rand.Rand) ([]online.Feature, float64) {
			if x := r.NormFloat64(); r.IntN(3) > 0 {
				return numeric(x), sigmoid(2 * x)
			}
			return numeric(-999), 0.8
		}},
		{"0 for a missing year", 1000, 4000, 0.005, func(_ int, r *rand.Rand) ([]online.Feature, float64) {
			if x := r.NormFloat64(); r.IntN(4) > 0 {
				return numeric(math.Round(2000 + 10*x)), sigmoid(2 * x)
			}
			return numeric(0), 0.3
		}},
		{"missing values that tell", 500, 4000, 0.005, func(i int, r *rand.Rand) ([]online.Feature, float64) {
			if x := r.NormFloat64(); i == 0 || r.IntN(3) > 0 {
				return numeric(x), sigmoid(x - 1)
			}
			return nil, 0.9
		}},
		{"a curved boundary", 2000, 4000, 0.06, func(_ int, r *rand.Rand) ([]online.Feature, float64) {
			a, b := r.NormFloat64(), r.NormFloat64()
			return numeric(a, b), sigmoid(5 * a * b)
		}},
		{"a threshold in two of six columns", 3000, 5000, 0.025, func(_ int, r *rand.Rand) ([]online.Feature, float64) {
			row := numeric(r.Float64(), r.Float64(), r.Float64(), r.Float64(), r.Float64(), r.Float64())
			if row[1].Value > 0.7 && row[4].Value < 0.6 {
				return row, 0.9
			}
			return row, 0.1
		}},
		{"an amount over orders of magnitude", 1000, 4000, 0.002, func(_ int, r *rand.Rand) ([]online.Feature, float64) {
			x := r.NormFloat64()
			return numeric(math.Exp(5 + 2.5*x)), sigmoid(2*x - 1)
		}},
		{"another model's probability", 1000, 4000, 0.002, func(_ int, r *rand.Rand) ([]online.Feature, float64) {
			x := 3 * r.NormFloat64()
			return numeric(sigmoid(2 * x)), sigmoid(x)
		}},
		{"interacting levels", 10_000, 15_000, 0.02, func(_ int, r *rand.Rand) ([]online.Feature, float64) {
			a, b := r.IntN(30), r.IntN(10)
			return levels(a, b, r.IntN(1000)), sigmoid(effect(a, b))
		}},
		{"ids as numbers", 10_000, 15_000, 0.02, func(_ int, r *rand.Rand) ([]online.Feature, float64) {
			id := r.IntN(300)
			return numeric(48_000 + float64(id)), sigmoid(effect(0, id))
		}},
		{"an embedding", 1000, 2000, 0.015, embedding},
		{"another embedding in its place", 4000, 5000, 0.015, embedding},
		{"mostly zero columns", 3000, 4000, 0.02, func(_ int, r *rand.Rand) ([]online.Feature, float64) {
			values := make([]float64, 200)
			for range 4 {
				values[r.IntN(len(values))] = 1
			}
			return numeric(values...), sigmoid(3*(values[7]+values[90]-values[150]) - 1)
		}},
		{"a late shrinking of units", change + 500, change + 4000, 0.005, func(i int, r *rand.Rand) ([]online.Feature, float64) {
			x := r.NormFloat64()
			return numeric((5 + x) * after(i, 100, 1)), sigmoid(2 * x)
		}},
		{"levels that first matter late", change + 5000, change + 10_000, 0.03, func(i int, r *rand.Rand) ([]online.Feature, float64) {
			level := r.IntN(100)
			return levels(level), sigmoid(after(i, 0, 1.5) * effect(0, level))
		}},
		{"a late column", change + 1000, change + 3000, 0.005, func(i int, r *rand.Rand) ([]online.Feature, float64) {
			a, b := r.NormFloat64(), r.NormFloat64()
			if i < change {
				return numeric(a), sigmoid(a)
			}
			return numeric(a, 1e9+1e3*b), sigmoid(a + 2*b)
		}},
		{"a late reversal", change + 200, change + 3000, 0.02, func(i int, r *rand.Rand) ([]online.Feature, float64) {
			a, b := r.NormFloat64(), r.NormFloat64()
			return numeric(a, b), sigmoid(after(i, 2, -2)*a + b)
		}},
		{"calm after a reversal", change + 10_000, change + 20_000, 0.002, func(i int, r *rand.Rand) ([]online.Feature, float64) {
			a, b := r.NormFloat64(), r.NormFloat64()
			return numeric(a, b), sigmoid(after(i, 2, -2)*a + b)
		}},
		{"a late slow drift", change, change + 20_000, 0.01, func(i int, r *rand.Rand) ([]online.Feature, float64) {
			a, b, angle := r.NormFloat64(), r.NormFloat64(), after(i, 0, float64(i-change)/3000)
			return numeric(a, b), sigmoid(2 * (a*math.Cos(angle) + b*math.Sin(angle)))
		}},
		{"a late change of units", change + 1500, change + 4000, 0.005, func(i int, r *rand.Rand) ([]online.Feature, float64) {
			x := r.NormFloat64()
			return numeric((100 + x) * after(i, 1, 1000)), sigmoid(2 * x)
		}},
	} {
		f := mustNew(t, 2)
		c.source.excess(t, f, 0, c.from)
		got := c.source.excess(t, f, c.from, c.to)
		if got > c.within {
			t.Errorf("%s: the forecasts are %.4f nats from the truth, want at most %v", c.name, got, c.within)
		}
	}
}

func TestRareEventsSettleAtTheirRate(t *testing.T) {
	for _, rate := range []float64{0.01, 0.001} {
		clicks := source(func(_ int, r *rand.Rand) ([]online.Feature, float64) { return numeric(r.NormFloat64()), rate })
		rounds, _ := clicks.draw(compute.Random(4, 0), 0, 150_000)
		forecasts, mean := play(t, mustNew(t, 2), compute.Serial, rounds), 0.0
		for i := 100_000; i < len(rounds); i++ {
			mean += forecasts[2*i+1] / 50_000
		}
		// Three standard errors of the observed rate.
		if math.Abs(mean-rate) > 3*math.Sqrt(rate/100_000) {
			t.Errorf("the mean forecast is %v at a rate of %v", mean, rate)
		}
	}
}

func TestCountsUndoTheThinningOfNegatives(t *testing.T) {
	const kept = 0.05
	clicks := source(func(_ int, r *rand.Rand) ([]online.Feature, float64) {
		x := r.NormFloat64()
		return numeric(x), sigmoid(x - 4)
	})
	random := compute.Random(6, 0)
	rounds, _ := clicks.draw(random, 0, 60_000)
	rounds = slices.DeleteFunc(rounds, func(r online.Round) bool { return r.Label.Class == 0 && random.Float64() > kept })
	for i := range rounds {
		if rounds[i].Label.Class == 0 {
			rounds[i].Count = 1 / kept
		}
	}
	f := mustNew(t, 2)
	play(t, f, compute.Serial, rounds)
	got := play(t, f, compute.Serial, []online.Round{{Features: numeric(1), Label: online.Unlabelled}})[1]
	if want := sigmoid(-3); math.Abs(got-want) > 0.25*want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAFreshIndexForgetsItsLastFeature(t *testing.T) {
	decisive := source(func(i int, r *rand.Rand) ([]online.Feature, float64) {
		level := r.IntN(100)
		return levels(level), float64(level % 2)
	})
	f := mustNew(t, 2)
	decisive.excess(t, f, 0, 3000)
	old, fresh := levels(1), levels(1)
	fresh[0].Fresh = true
	got := play(t, f, compute.Serial, []online.Round{
		{Features: old, Label: online.Unlabelled}, {Features: fresh, Label: online.Label{Class: 0}}, {Features: old, Label: online.Unlabelled},
	})
	if got[1] < 0.95 || math.Abs(got[3]-0.5) > 0.3 || got[5] > 0.4 {
		t.Errorf("the forecasts before, at and after the eviction are %v, %v and %v", got[1], got[3], got[5])
	}
}

func TestSoftOutcomesAreLearned(t *testing.T) {
	for _, soft := range [][]float64{{0.3, 0.7}, {0.1, 0.25, 0.65}} {
		rounds := slices.Repeat([]online.Round{{Features: numeric(1), Label: online.Label{Soft: soft}}}, 300)
		forecasts := play(t, mustNew(t, len(soft)), compute.Serial, rounds)
		if loss := rounds[0].Label.Loss(forecasts[len(forecasts)-len(soft):]); loss > 1e-4 {
			t.Errorf("the last forecast is %v nats from %v", loss, soft)
		}
	}
}

func TestWeightsAreInTheFeaturesOwnUnits(t *testing.T) {
	doses := source(func(_ int, r *rand.Rand) ([]online.Feature, float64) {
		dose, treated := 100*r.Float64(), r.IntN(2)
		features := []online.Feature{{Kind: online.Intercept, Value: 1}, {Index: 1, Value: dose}, {Index: 2, Value: 5}, {Index: 3, Kind: online.Indicator, Value: 1}}
		return features[:3+treated], sigmoid(-2 + 0.03*dose + float64(treated))
	})
	f := mustNew(t, 2)
	doses.excess(t, f, 0, 5000)
	weights := f.Weights()
	for i, want := range []float64{-2, 0.03, 0, 1} {
		mean, deviation := weights[i].Mean[0], weights[i].Deviation[0]
		if math.Abs(mean-want) > 3*deviation || deviation > 0.2*math.Abs(want) {
			t.Errorf("weight %d is %v ± %v, want %v", i, mean, deviation, want)
		}
	}
}

func TestALongStreamKeepsItsSizeAndItsCovariances(t *testing.T) {
	// Nearly equal columns, a copy and a separating direction strain the matrices.
	strained := source(func(_ int, r *rand.Rand) ([]online.Feature, float64) {
		a, b := r.NormFloat64(), r.NormFloat64()
		return numeric(a, a, a+1e-9*r.NormFloat64(), b, r.Float64()), sigmoid(a + 1000*max(b-1, 0))
	})
	f, size := mustNew(t, 2), int64(0)
	for from := 0; from < *longRounds; from += 20_000 {
		if strained.excess(t, f, from, from+20_000); from == 0 {
			size = f.Bytes()
		}
	}
	if f.Bytes() > size+1<<20 {
		t.Errorf("the forecaster grew from %d to %d bytes", size, f.Bytes())
	}
	for i, g := range f.state.Linear.Dense {
		if !new(mat.Cholesky).Factorize(mat.NewSymDense(len(g.Mean), g.Covariance)) {
			t.Errorf("covariance %d is not positive definite", i)
		}
	}
}
