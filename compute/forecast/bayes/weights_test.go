package bayes

import (
	"math"
	"testing"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/online"
)

func TestWeightedRoundsMatchTheOracle(t *testing.T) {
	const a = 0.3
	for seed := range uint64(6) {
		random := compute.Random(13, seed)
		g := game{classes: 2 + int(seed%2), features: 2 - int(seed%2), rounds: 15, scale: 1, signal: 2, soft: 0.3}
		rounds := g.draw(random)
		for i := range rounds {
			rounds[i].Count = math.Exp(3*random.Float64() - 2)
		}
		f := mustNew(t, g.classes, a, 0.01, seed)
		got, bound := play(t, f, rounds)
		want := polarOracle(g.classes, a, 256).play(rounds)
		if gap, lossGap := largestGap(got, want), math.Abs(loss(rounds, got)-loss(rounds, want)); gap > bound || lossGap > 1.5*f.LossError() || lossGap > 0.1 {
			t.Errorf("seed %d: off by %v with the error %v, and the loss by %v with %v", seed, gap, bound, lossGap, f.LossError())
		}
	}
}

// A table of tallies gives all of a row's failures and then all of its successes.
func TestHeavyRoundsThatDisagree(t *testing.T) {
	for _, count := range []float64{100, 1e6, MaxWeight / 3} {
		var rounds []online.Round
		for _, x := range []float64{0, 1} {
			failures, successes := labelled(0, 1, x), labelled(1, 1, x)
			failures.Count, successes.Count = count, count*(1+2*x)
			rounds = append(rounds, failures, successes)
		}
		got, bound := play(t, mustNew(t, 2, 0.01, 0.01, 0), append(rounds, labelled(-1, 1, 0), labelled(-1, 1, 1)))
		if gap := largestGap(got[8:], []float64{0.5, 0.5, 0.25, 0.75}); gap > 0.1/math.Sqrt(count) || bound > 0.01 {
			t.Errorf("count %g: got %v with the error %v", count, got[8:], bound)
		}
	}
}
