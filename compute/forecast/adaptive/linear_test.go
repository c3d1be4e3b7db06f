package adaptive

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/online"
)

// The oracle is the exact posterior of an intercept and a slope, on a grid.
func TestARefitIsCloseToTheExactPosterior(t *testing.T) {
	const prior = 2
	random := compute.Random(6, 0)
	steps := make([]step, 60)
	for i := range steps {
		x := random.NormFloat64()
		steps[i].row = row{dense: []float64{1, x, 0, 0}, support: []uint8{0, 1}}
		if random.Float64() < sigmoid(1.5*x-0.5) {
			steps[i].label.Class = 1
		}
	}
	var mass float64
	var first, second [2]float64
	for intercept := -5.0; intercept < 5; intercept += 0.1 {
		for slope := -5.0; slope < 7; slope += 0.1 {
			density := math.Exp(-intercept*intercept/2/(prior+interceptPrior) - slope*slope/2/prior)
			for _, step := range steps {
				density *= sigmoid(float64(2*step.label.Class-1) * (intercept + slope*step.row.dense[1]))
			}
			mass += density
			for i, weight := range []float64{intercept, slope} {
				first[i] += density * weight
				second[i] += density * weight * weight
			}
		}
	}

	member, scratch := newLinear(1, prior), linearScratch{spare: make([]float64, 2)}
	scratch.resize(1)
	member.refit(steps, []float64{0: 1, 5: 1, 10: 1, 15: 1}, &scratch)
	for i := range first {
		mean := first[i] / mass
		deviation := math.Sqrt(second[i]/mass - mean*mean)
		gotMean, gotDeviation := member.Dense[0].Mean[i], math.Sqrt(member.Dense[0].Covariance[5*i])
		if math.Abs(gotMean-mean) > 0.1*deviation || math.Abs(gotDeviation/deviation-1) > 0.05 {
			t.Errorf("weight %d is %.3f ± %.3f, want %.3f ± %.3f", i, gotMean, gotDeviation, mean, deviation)
		}
	}
}

func randomLabel(random *rand.Rand, classes int) online.Label {
	soft, left := make([]float64, classes), 1.0
	for class := 1; class < classes; class++ {
		soft[class] = left * min(max(2*random.Float64()-0.5, 0), 1)
		left -= soft[class]
	}
	soft[0] = left
	return online.Label{Soft: soft}
}

// With no variance the score is that of the softmax likelihood.
func TestScoreOfKnownLogits(t *testing.T) {
	random := compute.Random(7, 0)
	for range 200 {
		classes := 3 + random.IntN(5)
		var l logits
		l.resize(classes)
		sum := 0.0
		for class := range classes {
			l.mean[class] = 3 * random.NormFloat64()
			sum += math.Exp(l.mean[class])
		}
		label, forecast := randomLabel(random, classes), make([]float64, classes)
		l.forecast(forecast)
		l.score(label, forecast)
		for class := range classes {
			p := math.Exp(l.mean[class]) / sum
			if math.Abs(forecast[class]-p)+math.Abs(l.slope[class]-(label.Mass(class)-p))+math.Abs(l.curvature[class]-p*(1-p)) > 1e-12 {
				t.Fatalf("class %d of %+v is not scored as probability %v", class, l, p)
			}
		}
	}
}

func TestAnOutcomeNeverTakesAllOfAVariance(t *testing.T) {
	random := compute.Random(8, 0)
	for range 50_000 {
		classes := 2 + random.IntN(4)
		var l logits
		l.resize(logitCount(classes))
		for i := range l.mean {
			l.variance[i] = math.Exp(8 * random.NormFloat64())
			l.mean[i] = random.NormFloat64() * math.Exp(4*random.NormFloat64())
		}
		forecast := make([]float64, classes)
		l.forecast(forecast)
		l.score(randomLabel(random, classes), forecast)
		for i, curvature := range l.curvature {
			if share := curvature * l.variance[i]; !(share >= 0 && share < 0.9) {
				t.Fatalf("%+v loses %v of variance %d", l, share, i)
			}
		}
	}
}
