package adaptive

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/online"
)

func TestTheBeliefMatchesTheExactPosterior(t *testing.T) {
	for seed, count := range []float64{1, 1, 0.5, 7} {
		random, m := compute.Random(8, uint64(seed)), newLinear(1)
		m.promote(term{2, newGroup(numberFamily, 0, 0)})
		b := block{steps: make([]step, 80)}
		for i := range b.steps {
			s, x := &b.steps[i], random.NormFloat64()
			s.row, s.count = row{dense: []float64{1, x, 0, 0}, support: []uint8{0, 1}}, count
			if random.Float64() < sigmoid(1.5*x-0.5) {
				s.label.Class = 1
			}
		}
		m.replay(&b, new(linearScratch), 2)

		// The posterior under the priors that were learned, on a grid.
		var mass float64
		var sums, squares [2]float64
		for intercept := -4.0; intercept < 4; intercept += 0.05 {
			for slope := -2.0; slope < 6; slope += 0.05 {
				logDensity := -intercept*intercept/m.DenseSlots[0].Prior/2 - slope*slope/m.DenseSlots[1].Prior/2
				for _, s := range b.steps {
					logDensity += count * math.Log(sigmoid(float64(2*s.label.Class-1)*(intercept+slope*s.row.dense[1])))
				}
				density := math.Exp(logDensity)
				mass += density
				for i, weight := range []float64{intercept, slope} {
					sums[i], squares[i] = sums[i]+density*weight, squares[i]+density*weight*weight
				}
			}
		}
		for i := range sums {
			mean := sums[i] / mass
			deviation := math.Sqrt(squares[i]/mass - mean*mean)
			gotMean, gotDeviation := m.Dense[0].Mean[i], math.Sqrt(*m.Dense[0].variance(i))
			if math.Abs(gotMean-mean) > 0.3*deviation || math.Abs(gotDeviation/deviation-1) > 0.15 {
				t.Errorf("seed %d: weight %d is %v ± %v, want %v ± %v", seed, i, gotMean, gotDeviation, mean, deviation)
			}
		}
	}
}

func TestModerateMatchesQuadrature(t *testing.T) {
	for _, variance := range []float64{0, 0.1, 1, 4, 16} {
		for mean := -10.0; mean <= 10; mean++ {
			var chance, total float64
			for z := -10.0; z < 10; z += 0.01 {
				density := math.Exp(-z * z / 2)
				chance, total = chance+density*sigmoid(mean+z*math.Sqrt(variance)), total+density
			}
			got, derivative := moderate(mean, variance)
			next, _ := moderate(mean+1e-6, variance)
			if want := math.Log(chance / (total - chance)); math.Abs(got-want) > 0.01+0.11*math.Abs(mean-want) || math.Abs((next-got)/1e-6-derivative) > 1e-5 {
				t.Errorf("mean %v, variance %v: got %v with slope %v, want %v", mean, variance, got, derivative, want)
			}
		}
	}
}

func TestChangingAPriorMatchesSolvingAgain(t *testing.T) {
	const size = 4
	random := compute.Random(11, 0)
	rows, shift := mat.NewDense(6, size, nil), mat.NewVecDense(size, []float64{1, -2, 0.5, 3})
	rows.Apply(func(int, int, float64) float64 { return random.NormFloat64() }, rows)
	posterior := func(priors ...float64) gaussian {
		var covariance mat.Dense
		covariance.Mul(rows.T(), rows)
		for i, prior := range priors {
			covariance.Set(i, i, covariance.At(i, i)+1/prior)
		}
		if err := covariance.Inverse(&covariance); err != nil {
			t.Fatal(err)
		}
		var mean mat.VecDense
		mean.MulVec(&covariance, shift)
		return gaussian{mean.RawVector().Data, covariance.RawMatrix().Data}
	}
	got, want := posterior(1, 1, 1, 1), posterior(1, 50, 1, 0.01)
	got.changePrior(1, 1, 50)
	got.changePrior(3, 1, 0.01)
	if !floats.EqualApprox(got.Mean, want.Mean, 1e-12) || !floats.EqualApprox(got.Covariance, want.Covariance, 1e-12) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestEachColumnLearnsItsPriorVariance(t *testing.T) {
	spreads := []float64{0, 0.3, 1}
	ids := source(func(_ int, r *rand.Rand) ([]online.Feature, float64) {
		a, b, c := r.IntN(300), r.IntN(300), r.IntN(300)
		return levels(a, b, c), sigmoid(spreads[1]*effect(1, b) + spreads[2]*effect(2, c))
	})
	f := mustNew(t, 2)
	ids.excess(t, f, 0, 40_000)
	for column, want := range spreads {
		got := math.Sqrt(f.state.Linear.Priors.variance(newGroup(levelFamily, uint16(column), 0)))
		if math.Abs(got-want) > 0.15 {
			t.Errorf("column %d has effects of spread %v, and a prior of %v", column, want, got)
		}
	}
}

// bags draws a dozen of 3,000 words, the first the most often, with effects from a function.
func bags(effectOf func(word int) float64) source {
	effects := make([]float64, 3000)
	for word := range effects {
		effects[word] = effectOf(word)
	}
	return func(_ int, r *rand.Rand) ([]online.Feature, float64) {
		var features []online.Feature
		logit := 0.0
		for range 12 {
			feature := online.Feature{Index: int32(math.Pow(3000, r.Float64())), Kind: online.Member, Value: 1}
			if !slices.Contains(features, feature) {
				features, logit = append(features, feature), logit+effects[feature.Index]
			}
		}
		return features, sigmoid(logit)
	}
}

func TestWordsLearnWhetherTheirEffectsAreSparse(t *testing.T) {
	priorOf := func(s source) prior {
		f := mustNew(t, 2)
		s.excess(t, f, 0, 20_000)
		return f.state.Linear.Priors.Groups[f.state.Linear.Priors.find(newGroup(wordFamily, 0, 0))]
	}
	even := priorOf(bags(func(word int) float64 { return 0.5 * effect(0, word) }))
	if even.Words.Shares[1] < 0.6 || even.Variance < 0.15 || even.Variance > 0.4 {
		t.Errorf("Gaussian effects of variance 0.25 have the prior %v × %v", even.Variance, even.Words.Shares)
	}
	sparse := priorOf(bags(func(word int) float64 { return 1.5 * effect(0, word) * float64(word%10/9) }))
	if sparse.Words.Shares[0] < 0.7 {
		t.Errorf("effects of which nine in ten are 0 have the shares %v", sparse.Words.Shares)
	}
}
