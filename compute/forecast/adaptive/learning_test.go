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

var longRounds = flag.Int("rounds", 200_000, "length of the long stream")

func numeric(values ...float64) []online.Feature {
	features := make([]online.Feature, len(values))
	for i, value := range values {
		features[i] = online.Feature{Index: int32(i), Value: value}
	}
	return features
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

func TestForecastsApproachTheTruth(t *testing.T) {
	const change = 30_000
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

func TestManyLevelsTakeLinearMemory(t *testing.T) {
	const levels = 100_000
	// Each level comes three times running, and decides the outcome.
	visitors := source(func(i int, _ *rand.Rand) ([]online.Feature, float64) {
		return []online.Feature{{Index: int32(i / 3), Kind: online.Indicator, Value: 1}}, float64(compute.Subseed(5, uint64(i/3)) % 2)
	})
	f := mustNew(t, 2)
	if loss := visitors.excess(t, f, 0, 3*levels); loss > 0.35 {
		t.Errorf("the loss is %v, and ln(2)/3 is possible", loss)
	}
	if perLevel := f.Bytes() / levels; perLevel > 160 {
		t.Errorf("a level takes %d bytes", perLevel)
	}
}

func TestTheMostClassesStayBounded(t *testing.T) {
	// More levels than have weights of their own.
	rounds := make([]online.Round, 60)
	for i := range rounds {
		rounds[i].Label.Class = i % 2
		for level := range 50 {
			rounds[i].Features = append(rounds[i].Features, online.Feature{Index: int32(50*i + level), Kind: online.Indicator, Value: 1})
		}
	}
	f := mustNew(t, MaxClasses)
	forecasts := play(t, f, compute.Serial, rounds)
	last := forecasts[len(forecasts)-MaxClasses:]
	if last[0]+last[1] < 0.9 || f.Bytes() > compute.MaxMemory/3 {
		t.Errorf("the two classes seen have %v, in %d bytes", last[:2], f.Bytes())
	}
}
