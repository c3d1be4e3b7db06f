package bayes

import (
	"math"
	"slices"
	"testing"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/online"
)

// A history of 150 rows is thinned about twenty times here, and far more harshly
// than one of maxRows ever is. The reference is the forecaster that keeps every row.
func TestThinningIsWithinItsError(t *testing.T) {
	const most = 150
	for name, draw := range map[string]func(seed uint64) []online.Round{
		"steady": func(seed uint64) []online.Round {
			return game{classes: 3, features: 2, rounds: 1500, scale: 1, signal: 1.5}.draw(compute.Random(14, seed))
		},
		"a change of truth": func(seed uint64) []online.Round {
			g, random := game{classes: 3, features: 2, rounds: 600, scale: 1, signal: 1}, compute.Random(15, seed)
			return slices.Concat(g.draw(random), g.draw(random))
		},
		"a feature that is seldom there": func(seed uint64) []online.Round {
			rounds := game{classes: 3, features: 2, rounds: 1500, scale: 1, signal: 3}.draw(compute.Random(16, seed))
			for i := range rounds {
				if i%200 != 199 {
					rounds[i].Features = rounds[i].Features[:1]
				}
			}
			return rounds
		},
	} {
		for seed := range uint64(2) {
			rounds := draw(seed)
			whole, thinned := mustNew(t, 3, 0.5, 0.01, seed), mustNew(t, 3, 0.5, 0.01, seed+100)
			thinned.posterior.maxRows = most
			want, slack := play(t, whole, rounds)
			got, bound := play(t, thinned, rounds)
			gap, lossGap := largestGap(got, want), math.Abs(loss(rounds, got)-loss(rounds, want))
			t.Logf("%s: off by %.2g with the error %.2g, and the loss by %.2g with %.2g", name, gap, bound, lossGap, thinned.LossError())
			if gap > bound+slack || lossGap > 1.5*thinned.LossError()+whole.LossError() || len(thinned.posterior.history.Counts) > most {
				t.Errorf("%s, seed %d: that is too far, or %d rows are too many", name, seed, len(thinned.posterior.history.Counts))
			}
		}
	}
}

func TestItGoesOnPastItsRowsInBoundedMemory(t *testing.T) {
	if testing.Short() {
		t.Skip("takes seconds")
	}
	rounds := game{classes: 2, features: 2, rounds: maxRows + 2000, scale: 1, signal: 1.5}.draw(compute.Random(17, 0))
	f := mustNew(t, 2, 0.5, 0.01, 0)
	play(t, f, rounds[:maxRows])
	if _, bound := play(t, f, rounds[maxRows:]); bound > 0.001 || len(f.posterior.history.Counts) > maxRows*2/3 || f.Bytes() > f.MaxBytes(2, 0) {
		t.Errorf("error %v with %d rows in %d bytes", bound, len(f.posterior.history.Counts), f.Bytes())
	}
}
