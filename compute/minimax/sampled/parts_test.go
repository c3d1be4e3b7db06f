package sampled

import (
	"context"
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/design"
)

func TestBinomialHasItsMoments(t *testing.T) {
	random, draws := compute.Random(5, 0), make([]float64, 20000)
	for _, c := range [][2]float64{{1, 0.3}, {12, 0.9}, {500, 0.07}, {500, 0.4}, {1e7, 0.999}, {1e15, 3e-15}, {1e15, 1e-7}, {4e18, 0.2}} {
		trials, chance := c[0], c[1]
		deviation := math.Sqrt(trials * chance * (1 - chance))
		for i := range draws {
			draws[i] = (binomial(random, trials, chance) - trials*chance) / deviation
		}
		mean, variance := stat.MeanVariance(draws, nil)
		if skew := stat.Skew(draws, nil); math.Abs(mean) > 0.03 || math.Abs(variance-1) > 0.05 || math.Abs(skew-(1-2*chance)/deviation) > 0.08 {
			t.Errorf("%v: standardised mean %v, variance %v and skew %v", c, mean, variance, skew)
		}
	}
}

func TestMultinomialKeepsRareClasses(t *testing.T) {
	random, means := compute.Random(6, 0), make([]float64, 4)
	const draws = 5000
	for range draws {
		counts := []float64{2e-18, 1, 0, 1e-18}
		multinomial(random, 1e18, counts, make([]float64, 4))
		for class, count := range counts {
			means[class] += count / draws
		}
	}
	if math.Abs(means[0]-2) > 0.1 || means[2] != 0 || math.Abs(means[3]-1) > 0.1 {
		t.Errorf("mean counts %v, want 2, 1e18, 0 and 1", means)
	}
}

// The usual interval alone covers the last three of these far too seldom.
func TestTallyCoversHeavyTails(t *testing.T) {
	random := compute.Random(7, 0)
	for name, c := range map[string]struct {
		draw    func() float64
		logMean float64
	}{
		"normal":           {random.NormFloat64, 0.5},
		"normal, sd 3":     {distuv.Normal{Sigma: 3, Src: random}.Rand, 4.5},
		"normal, sd 5":     {distuv.Normal{Sigma: 5, Src: random}.Rand, 12.5},
		"exponential, 0.7": {distuv.Exponential{Rate: 1 / 0.7, Src: random}.Rand, -math.Log(0.3)},
	} {
		const runs = 200
		covered, logWeights := 0, make([]float64, 128)
		for range runs {
			tally := newTally()
			for range 16 {
				for i := range logWeights {
					logWeights[i] = c.draw()
				}
				tally.add(logWeights)
			}
			if got := tally.estimate(); math.Abs(got.Value-c.logMean) <= got.Error {
				covered++
			}
		}
		if t.Logf("%s: %d of %d cover", name, covered, runs); covered < 0.92*runs {
			t.Errorf("%s log weights: only %d of %d intervals cover", name, covered, runs)
		}
	}
}

// More candidates, stages and draws must lower only the variance.
func TestEveryEffortIsUnbiased(t *testing.T) {
	g, regret, _ := saturated([]int64{2, 7}, 3)
	for _, effort := range []effort{{candidates: 1, draws: 4}, {candidates: 20, draws: 4}, {candidates: 1, draws: maxDraws}, {candidates: 1, stages: 5, draws: 4}} {
		expect(t, fmt.Sprint(effort), func(ctx context.Context, g *design.Group, tolerance float64, options compute.Options) (compute.Estimate, error) {
			return solveAlone(ctx, g, tolerance, options, func(s *sampler) []runner {
				if effort.stages > 0 {
					s.surveyed, s.mild = nil, false // Annealing starts from the ladder alone.
				}
				s.start()
				return []runner{{s.estimator, func(ctx context.Context) error { return s.conclude(ctx, effort, 0) }}}
			})
		}, g, 0.02, regret)
	}
}

func solveAlone(ctx context.Context, g *design.Group, tolerance float64, options compute.Options, enter func(*sampler) []runner) (compute.Estimate, error) {
	p := newProblem(g)
	return solve(ctx, p, p, tolerance, options, enter)
}

// byRegions, byVertices and byLabels are Regret with one estimator alone.
func byRegions(ctx context.Context, g *design.Group, tolerance float64, options compute.Options) (compute.Estimate, error) {
	return solveAlone(ctx, g, tolerance, options, func(s *sampler) []runner { return []runner{newRegionRunner(s.problem, tolerance, options)} })
}

func byVertices(ctx context.Context, g *design.Group, tolerance float64, options compute.Options) (compute.Estimate, error) {
	return solveAlone(ctx, g, tolerance, options, func(s *sampler) []runner { return []runner{newVertexRunner(s.problem, tolerance, options)} })
}

func byLabels(ctx context.Context, g *design.Group, tolerance float64, options compute.Options) (compute.Estimate, error) {
	return solveAlone(ctx, g, tolerance, options, func(s *sampler) []runner { return []runner{{s.estimator, s.regret}} })
}

func TestEachEstimatorAloneFindsKnownValues(t *testing.T) {
	skipIfShort(t)
	for _, c := range load(t, "regret") {
		if g := c.group(); g.Rounds() <= 20 && g.Spread() < 1e3 {
			expect(t, c.Name+" by regions", byRegions, g, 0.1, c.Value)
			expect(t, c.Name+" by labels", byLabels, g, 0.1, c.Value)
		}
	}
}

func TestIndependentVerticesMatchExactSums(t *testing.T) {
	random := compute.Random(10, 0)
	for name, k := range map[string]known{
		"continuous":    {Features: withIntercept(14, 4, random.NormFloat64)},
		"one column":    {Features: withIntercept(14, 2, random.NormFloat64)},
		"repeated rows": {Features: withIntercept(8, 3, random.NormFloat64), Counts: randomCounts(random, 8, 3)},
		"sparse":        {Features: withIntercept(12, 4, wholeBelow(random, 3))},
	} {
		k.Classes = 2
		g, want := solved(t, k)
		expect(t, name, byVertices, g, 0.03, want)
	}
}

// Log-normal weights have known means.
func TestFewReplicatesCover(t *testing.T) {
	random := compute.Random(9, 0)
	for _, c := range [][2]float64{{minReplicates, 0.5}, {minReplicates, 1}, {50, 1}, {50, 1.5}, {minReplicates, 1.5}, {minReplicates / 2, 1}, {300, 1.5}} {
		const runs = 1000
		covered, sigma := 0, c[1]
		for range runs {
			tally := newTally()
			for range int(c[0]) {
				tally.add([]float64{sigma * random.NormFloat64()})
			}
			if got := tally.replicated(); math.Abs(got.Value-sigma*sigma/2) <= got.Error {
				covered++
			}
		}
		if t.Logf("%v: %d of %d cover", c, covered, runs); covered < 0.94*runs {
			t.Errorf("%v replicates of deviation %v: only %d of %d intervals cover", c[0], sigma, covered, runs)
		}
	}
}
