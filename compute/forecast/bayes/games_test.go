package bayes

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/online"
	"github.com/regretd/regretd/compute/online/onlinetest"
)

func mustNew(t testing.TB, classes int, a, tolerance float64, seed uint64) *Forecaster {
	t.Helper()
	f, err := New(classes, a, tolerance, seed)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func play(t testing.TB, f *Forecaster, rounds []online.Round) ([]float64, float64) {
	t.Helper()
	return onlinetest.Play(t, f, f.classes, compute.Serial, rounds)
}

// labelled has a hard label, or none if class is negative.
func labelled(class int, values ...float64) online.Round {
	r := online.Round{Label: online.Label{Class: class}}
	for i, value := range values {
		r.Features = append(r.Features, online.Feature{Index: int32(i), Value: value})
	}
	return r
}

func loss(rounds []online.Round, forecasts []float64) (sum float64) {
	classes := len(forecasts) / len(rounds)
	for i, r := range rounds {
		if r.Label.Known() {
			sum += r.Weight() * r.Label.Loss(forecasts[i*classes:][:classes])
		}
	}
	return sum
}

func largestGap(a, b []float64) float64 { return floats.Distance(a, b, math.Inf(1)) }

// A game describes random rounds from a softmax model.
type game struct {
	classes, features, rounds int
	// scale is the features' deviation, and signal the true logits'.
	scale, signal float64
	// soft and flipped are the shares of soft labels and of labels drawn without regard to the row.
	soft, flipped float64
}

func (g game) draw(random *rand.Rand) (rounds []online.Round) {
	truth, row, logits := make([]float64, g.classes*g.features), make([]float64, g.features), make([]float64, g.classes)
	for i := range truth {
		truth[i] = random.NormFloat64() * g.signal / g.scale / math.Sqrt(float64(g.features))
	}
	for range g.rounds {
		for i := range row {
			row[i] = g.scale * random.NormFloat64()
		}
		for class := range logits {
			logits[class] = floats.Dot(row, truth[class*g.features:][:g.features]) - math.Log(random.ExpFloat64())
		}
		r := labelled(floats.MaxIdx(logits), row...)
		if random.Float64() < g.flipped {
			r.Label.Class = random.IntN(g.classes)
		}
		if random.Float64() < g.soft {
			r.Label.Soft = make([]float64, g.classes)
			share := random.Float64()
			r.Label.Soft[r.Label.Class] += share
			r.Label.Soft[random.IntN(g.classes)] += 1 - share
		}
		rounds = append(rounds, r)
	}
	return rounds
}

// interleave plays independent copies of a two-parameter game in turn, on features
// of their own that are then rotated together. The mixture's forecasts are those
// of each copy alone, so a problem of any size has a known answer.
func interleave(random *rand.Rand, g game, copies int, o *oracle) (rounds []online.Round, want []float64) {
	size := copies * g.features
	rotation := mat.NewDense(size, size, nil)
	rotation.Apply(func(int, int, float64) float64 { return random.NormFloat64() }, rotation)
	var qr mat.QR
	qr.Factorize(rotation)
	qr.QTo(rotation)

	rounds, want = make([]online.Round, copies*g.rounds), make([]float64, copies*g.rounds*g.classes)
	for c := range copies {
		own := g.draw(random)
		forecasts := o.play(own)
		for i, r := range own {
			row := make([]float64, size)
			for _, feature := range r.Features {
				floats.AddScaled(row, feature.Value, rotation.RawRowView(c*g.features+int(feature.Index)))
			}
			at := i*copies + c
			rounds[at] = online.Round{Features: labelled(0, row...).Features, Label: r.Label}
			copy(want[at*g.classes:], forecasts[i*g.classes:][:g.classes])
		}
	}
	return rounds, want
}
