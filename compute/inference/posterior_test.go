package inference

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/regretd/regretd/compute"
)

// byGrid integrates the posterior of y ~ x over a box, for rows of x, the label and
// the count. It returns the slope's marginal and the forecast at x = 1.
func byGrid(rows [][3]float64, a float64, box [2]Weight) (slope interval, forecast float64) {
	const points = 700
	var axes [2][]float64
	for i, w := range box {
		axes[i] = floats.Span(make([]float64, points), w.Value[0]-8*w.StandardError[0], w.Value[0]+8*w.StandardError[0])
	}
	logDensity := func(shift, slope float64) float64 {
		sum := -a * (shift*shift + slope*slope) / 2
		for _, row := range rows {
			logit := shift + slope*row[0]
			sum += row[2] * (row[1]*logit - math.Log1p(math.Exp(logit)))
		}
		return sum
	}
	masses, top := make([]float64, points), logDensity(box[0].Value[0], box[1].Value[0])
	for j, slope := range axes[1] {
		for _, shift := range axes[0] {
			mass := math.Exp(logDensity(shift, slope) - top)
			masses[j], forecast = masses[j]+mass, forecast+mass/(1+math.Exp(-shift-slope))
		}
	}
	slope.value, slope.standardError = stat.PopMeanStdDev(axes[1], masses)
	half := (axes[1][1] - axes[1][0]) / 2
	slope.lower, slope.upper = stat.Quantile(0.025, stat.LinInterp, axes[1], masses)+half, stat.Quantile(0.975, stat.LinInterp, axes[1], masses)+half
	return slope, forecast / floats.Sum(masses)
}

func TestThePosteriorIsWithinItsErrors(t *testing.T) {
	if testing.Short() {
		t.Skip("it samples 80 posteriors")
	}
	const seeds = 20
	for name, c := range map[string]struct {
		rows [][3]float64
		a    float64
	}{
		"few rounds":  {[][3]float64{{0, 0, 4}, {0, 1, 1}, {1, 0, 1}, {1, 1, 3}, {2, 1, 2}}, 0.5},
		"separated":   {[][3]float64{{-1, 0, 3}, {0.5, 0, 1}, {1.5, 1, 2}, {3, 1, 1}}, 0.01},
		"some rounds": {[][3]float64{{0, 0, 90}, {0, 1, 8}, {2, 0, 30}, {2, 1, 25}}, 0.1},
		"many rounds": {[][3]float64{{0, 0, 9e4}, {0, 1, 2e3}, {2, 0, 3e4}, {2, 1, 5e3}}, 1},
	} {
		text := "x,y,n\n1,,1\n"
		for _, row := range c.rows {
			text += fmt.Sprintf("%v,%v,%v\n", row[0], row[1], row[2])
		}
		rows := read(t, text, "y ~ x")
		var want interval
		var forecast float64
		misses := make([]int, 4)
		for seed := range uint64(seeds) {
			m, err := Fit(t.Context(), rows, Request{A: c.a, Tolerance: 0.02}, compute.Options{Seed: seed})
			if err != nil || !m.Converged || m.Method != Bayes {
				t.Fatalf("%s: %+v, %v", name, m, err)
			}
			if seed == 0 {
				want, forecast = byGrid(c.rows, c.a, [2]Weight(m.Weights))
			}
			// The grid is good to about 5e-4 of a standard error.
			w, bound := m.Weights[1], (m.WeightError+5e-4)*want.standardError
			for i, share := range []float64{(m.Forecasts[0][1] - forecast) / m.Error, (w.Value[0] - want.value) / bound, (w.Lower[0] - want.lower) / bound, (w.Upper[0] - want.upper) / bound} {
				if !(math.Abs(share) <= 1) {
					misses[i]++
				}
			}
		}
		if t.Log(name, misses); slices.Max(misses) > seeds/5 {
			t.Errorf("%s: of %d runs, the forecast, mean and limits missed in %v", name, seeds, misses)
		}
	}
}

// With one round on each level and a tight prior, the weights are about the prior's:
// a level's against the reference has the variance 2/a.
func TestThePosteriorIsMeasuredFromTheReferenceLevel(t *testing.T) {
	m := mustFit(t, "g,y\np,0\nq,1\n", "y ~ g", Request{A: 1e4})
	same(t, []any{m.Weights[1].Reference, m.Weights[2].StandardError[0], m.Weights[2].Value[0] * 100}, []any{true, math.Sqrt(2e-4), 0.01}, 1e-4)
}
