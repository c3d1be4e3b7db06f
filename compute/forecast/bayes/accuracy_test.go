package bayes

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/hindsight"
	"github.com/regretd/regretd/compute/online"
)

// The oracle's own error, from 150,000 draws, is about 0.004.
func TestManyClassesAndLateFeatures(t *testing.T) {
	const classes, features, a = 4, 4, 1.5
	rounds := game{classes: classes, features: features, rounds: 9, scale: 1, signal: 1, soft: 0.5}.draw(compute.Random(1, 0))
	for i := range rounds {
		// Features arrive two at a time, and the first is often absent.
		rounds[i].Features = rounds[i].Features[i%2 : 2+2*(i/5)]
	}
	rounds[5].Label = online.Unlabelled
	got, bound := play(t, mustNew(t, classes, a, 0.01, 0), rounds)
	if gap := largestGap(got, priorOracle(classes, features, a, 150_000).play(rounds)); gap > bound+0.004 {
		t.Errorf("off by %v with the error %v", gap, bound)
	}
}

func TestSuddenHugeFeature(t *testing.T) {
	random := compute.Random(2, 0)
	var rounds []online.Round
	for range 30 {
		x := random.NormFloat64()
		rounds = append(rounds, labelled(min(int(max(x+random.NormFloat64()/2+1, 0)), 1), 1, x))
	}
	rounds = append(rounds, labelled(0, 1, 1e6), labelled(1, 1, 1e6), labelled(1, 1, 3), labelled(0, 1, -1e6))
	got, bound := play(t, mustNew(t, 2, 0.5, 0.01, 0), rounds)
	want := gradedOracle(0.5, 1e-7).play(rounds)
	if want[2*30] > 1e-3 || want[2*31+1] > 1e-4 {
		t.Fatalf("the outcomes are no surprise: %v", want[2*30:])
	}
	if gap, lossGap := largestGap(got, want), loss(rounds, got)-loss(rounds, want); gap > bound || math.Abs(lossGap) > 0.15 {
		t.Errorf("off by %v with the error %v, and the loss by %v", gap, bound, lossGap)
	}
}

func TestRareClassesHaveRelativeAccuracy(t *testing.T) {
	const a = 0.02
	rounds := game{classes: 2, features: 2, rounds: 40, scale: 3, signal: 100}.draw(compute.Random(3, 0))
	want, least := polarOracle(2, a, 512).play(rounds), 1.0
	for seed := range uint64(4) {
		got, _ := play(t, mustNew(t, 2, a, 0.01, seed), rounds)
		for i := range got {
			if least = min(least, want[i]); math.Abs(math.Log(got[i]/want[i])) > 0.12 {
				t.Errorf("seed %d, round %d: %v, want %v", seed, i/2, got[i], want[i])
			}
		}
	}
	if least > 1e-6 {
		t.Errorf("no class was rare: the least probability is %v", least)
	}
}

// With many parameters and sharp edges no proposal fits, so the points are moved.
func TestMovedPointsMatchTheOracle(t *testing.T) {
	const a = 0.05
	g := game{classes: 2, features: 2, rounds: 3, scale: 10, signal: 20}
	rounds, want := interleave(compute.Random(4, 0), g, 12, polarOracle(2, a, 1024))
	f := mustNew(t, 2, a, 0.05, 0)
	got, bound := play(t, f, rounds)
	if f.posterior.population.Proposal != nil {
		t.Error("the points were not moved")
	}
	// One trial may miss a 95% bound, but not by half as much again.
	if gap := largestGap(got, want); gap > 1.5*bound || bound > 0.05 {
		t.Errorf("off by %v with the error %v", gap, bound)
	}
}

func TestSmallerToleranceBuysAccuracy(t *testing.T) {
	const a, tolerance = 0.1, 0.001
	rounds, want := interleave(compute.Random(5, 0), game{classes: 3, features: 1, rounds: 6, scale: 1, signal: 3}, 2, polarOracle(3, a, 128))
	got, bound := play(t, mustNew(t, 3, a, tolerance, 0), rounds)
	if gap := largestGap(got, want); gap > bound || bound > tolerance {
		t.Errorf("off by %v with the error %v", gap, bound)
	}
}

// Labels that ignore the rows leave the least slack: about 0.001 with one parameter.
func TestTightRegretBound(t *testing.T) {
	for seed, g := range []game{
		{classes: 2, features: 1, rounds: 600, scale: 1},
		{classes: 2, features: 2, rounds: 600, scale: 1},
		{classes: 2, features: 3, rounds: 300, scale: 1},
		{classes: 2, features: 3, rounds: 60, scale: 200, signal: 30, flipped: 0.1},
		{classes: 3, features: 2, rounds: 60, scale: 30, signal: 30, flipped: 0.1},
	} {
		const a = 0.5
		rounds := g.draw(compute.Random(6, uint64(seed)))
		table := hindsight.Labelled{Dimension: g.features, Classes: g.classes}
		for _, r := range rounds {
			for _, feature := range r.Features {
				table.Rows = append(table.Rows, feature.Value)
			}
			for class := range g.classes {
				table.Masses = append(table.Masses, r.Label.Mass(class))
			}
		}
		best, err := hindsight.Best(t.Context(), compute.Serial, table, a)
		if err != nil {
			t.Fatal(err)
		}
		var gram mat.SymDense
		gram.SymOuterK(1/(4*a), mat.NewDense(g.rounds, g.features, table.Rows).T())
		for i := range g.features {
			gram.SetSym(i, i, gram.At(i, i)+1)
		}
		logDet, _ := mat.LogDet(&gram)
		got, _ := play(t, mustNew(t, g.classes, a, 0.01, 0), rounds)
		if regret, bound := loss(rounds, got)-best.Loss, float64(g.classes-1)/2*logDet; regret > bound {
			t.Errorf("%+v: regret %v is over the bound %v", g, regret, bound)
		}
	}
}

func TestWeights(t *testing.T) {
	const a = 0.5
	// The third feature is always 0, so it keeps its prior.
	rounds := game{classes: 2, features: 2, rounds: 25, scale: 2, signal: 3}.draw(compute.Random(7, 0))
	o := polarOracle(2, a, 256)
	_, posterior := o.posterior(rounds)
	want := [3]struct{ mean, square float64 }{2: {0, 1 / a}}
	for i, node := range o.nodes {
		for feature := range 2 {
			difference := node[2+feature] - node[feature]
			want[feature].mean += posterior[i] * difference
			want[feature].square += posterior[i] * difference * difference
		}
	}
	rounds[3].Features = append(rounds[3].Features, online.Feature{Index: 2})
	f := mustNew(t, 2, a, 0.01, 0)
	if len(f.Weights()) != 0 {
		t.Error("there are weights before any round")
	}
	play(t, f, rounds)
	weights := f.Weights()
	for feature, moments := range want {
		got, deviation := weights[feature], math.Sqrt(moments.square-moments.mean*moments.mean)
		if math.Abs(got.Mean[0]-moments.mean) > 0.02*deviation || math.Abs(got.Deviation[0]/deviation-1) > 0.03 {
			t.Errorf("%+v, want %v ± %v", got, moments.mean, deviation)
		}
	}
}

func TestTailConstantBoundsStudentsT(t *testing.T) {
	student, largest := distuv.StudentsT{Sigma: 1, Nu: replicates - 1}, 0.0
	for x := 0.1; x < 30; x += 0.01 {
		largest = max(largest, math.Pow(x, tailPower)*2*student.Survival(x))
	}
	if largest > tailConstant || largest < 0.95*tailConstant {
		t.Errorf("the constant should be just over %v", largest)
	}
}
