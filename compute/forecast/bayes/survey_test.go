package bayes

import (
	"flag"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/regretd/regretd/compute"
)

var surveySize = flag.Int("survey", 0, "random problems for each size in TestSurvey, which then takes larger sizes too")

// A trial compares the forecaster with the oracle on one problem.
type trial struct{ bound, gap, lossBound, lossGap float64 }

// randomTrial draws the prior, the scale, the classes and the kinds of label.
func randomTrial(t *testing.T, seed uint64, copies, rounds int) trial {
	random := compute.Random(seed, uint64(copies))
	a := math.Pow(10, -2+2.5*random.Float64())
	g := game{
		classes: 2 + random.IntN(2), rounds: rounds, scale: math.Pow(10, -0.5+1.5*random.Float64()),
		signal: math.Pow(10, 1.3*random.Float64()), soft: []float64{0, 0, 0.5}[random.IntN(3)], flipped: 0.05,
	}
	g.features = 4 - g.classes
	played, want := interleave(random, g, copies, polarOracle(g.classes, a, 96+int(16*g.scale/math.Sqrt(a))))
	f := mustNew(t, g.classes, a, 0.01, seed)
	got, bound := play(t, f, played)
	result := trial{bound, largestGap(got, want), f.LossError(), math.Abs(loss(played, got) - loss(played, want))}
	t.Logf("seed %d, a %.3g, %+v: %+.2v", seed, a, g, result)
	return result
}

// TestSurvey checks that both errors cover the truth. With -survey it prints the
// table of measured accuracy in docs/forecasts-bayes.md.
func TestSurvey(t *testing.T) {
	sizes := [][2]int{{1, 16}, {3, 8}, {10, 2}} // copies of a two-parameter game, and trials
	if n := *surveySize; n > 0 {
		sizes = [][2]int{{1, n}, {3, n}, {5, n}, {10, (n + 1) / 2}, {30, (n + 4) / 5}}
	}
	var all, misses, lossMisses int
	for _, size := range sizes {
		var bounds, gaps, lossBounds, lossGaps []float64
		copies, trials, covered, lossCovered := size[0], size[1], 0, 0
		for seed := range uint64(trials) {
			got := randomTrial(t, 1000+seed, copies, 12)
			bounds, gaps = append(bounds, got.bound), append(gaps, got.gap)
			lossBounds, lossGaps = append(lossBounds, got.lossBound), append(lossGaps, got.lossGap)
			if got.gap <= got.bound {
				covered++
			}
			if got.lossGap <= got.lossBound {
				lossCovered++
			}
			if copies <= 3 && (got.bound > 0.01 || got.lossGap > 0.15) {
				t.Errorf("%d copies, seed %d: %+v", copies, seed, got)
			}
		}
		all, misses, lossMisses = all+trials, misses+trials-covered, lossMisses+trials-lossCovered
		if *surveySize > 0 {
			fmt.Printf("| %d | %d | %s | %s | %d of %d | %s | %s | %d of %[6]d |\n", 2*copies, 12*copies,
				summary(bounds), summary(gaps), covered, trials, summary(lossBounds), summary(lossGaps), lossCovered)
		}
	}
	// This allows 5% of misses, and two of their standard deviations more.
	if allowed := 0.05*float64(all) + 2*math.Sqrt(0.05*float64(all)); float64(max(misses, lossMisses)) > allowed {
		t.Errorf("of %d trials, error missed in %d and the loss error in %d", all, misses, lossMisses)
	}
}

// summary returns the median and the worst.
func summary(x []float64) string {
	slices.Sort(x)
	return fmt.Sprintf("%.2g, %.2g", x[len(x)/2], x[len(x)-1])
}
