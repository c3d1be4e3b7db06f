package bayes

import (
	"flag"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/regretd/regretd/compute"
)

var surveySize = flag.Int("survey", 0, "random problems for each size in TestSurvey")

// A trial compares the forecaster with the oracle on one problem.
type trial struct{ bound, gap, lossGap float64 }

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
	got, bound := play(t, mustNew(t, g.classes, a, 0.01, seed), played)
	result := trial{bound, largestGap(got, want), math.Abs(loss(played, got) - loss(played, want))}
	t.Logf("seed %d, a %.3g, %+v: %+.2v", seed, a, g, result)
	return result
}

func TestErrorCoversRandomProblems(t *testing.T) {
	const trials = 24
	misses := 0
	for seed := range uint64(trials) {
		got := randomTrial(t, seed, 1+int(seed%3), 10)
		if got.bound > 0.01 || got.gap > 0.01 || got.lossGap > 0.15 {
			t.Errorf("seed %d: %+v", seed, got)
		}
		if got.gap > got.bound {
			misses++
		}
	}
	if misses > 2 {
		t.Errorf("the error was too small in %d of %d trials", misses, trials)
	}
}

// TestSurvey prints the table of measured accuracy in docs/forecasts.md.
func TestSurvey(t *testing.T) {
	if *surveySize == 0 {
		t.Skip("takes minutes: run it with -survey 40")
	}
	for _, copies := range []int{1, 3, 5, 10, 30} {
		t.Run(fmt.Sprint(2*copies), func(t *testing.T) {
			var bounds, gaps, lossGaps []float64
			trials, covered := max(*surveySize/(1+copies/6), 1), 0
			for seed := range uint64(trials) {
				got := randomTrial(t, 1000+seed, copies, 12)
				bounds, gaps, lossGaps = append(bounds, got.bound), append(gaps, got.gap), append(lossGaps, got.lossGap)
				if got.gap <= got.bound {
					covered++
				}
			}
			summary := func(x []float64) string {
				slices.Sort(x)
				return fmt.Sprintf("%.2g, %.2g", x[len(x)/2], x[len(x)-1])
			}
			fmt.Printf("| %d | %d | %d of %d | %s | %s | %s |\n", 2*copies, 12*copies, covered, trials, summary(bounds), summary(gaps), summary(lossGaps))
		})
	}
}
