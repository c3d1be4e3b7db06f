package audit

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/design"
	"github.com/regretd/regretd/compute/forecast"
	"github.com/regretd/regretd/compute/minimax"
	"github.com/regretd/regretd/compute/softmax"
	"github.com/regretd/regretd/compute/table"
)

// These tests hold the service to the two papers. docs/papers.md is their index.

func minimaxRegret(t *testing.T, method minimax.Method, rows [][]float64, counts []int64, classes int) minimax.Result {
	t.Helper()
	reduced, err := design.Reduce(t.Context(), rows, counts, classes)
	if err != nil {
		t.Fatal(err)
	}
	result, err := minimax.Regret(t.Context(), reduced, minimax.Request{Method: method}, compute.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// auditStrategy plays a strategy on a table, and audits its forecasts.
func auditStrategy(t *testing.T, settings forecast.Settings, body fields, classes int) Result {
	t.Helper()
	settings.Classes = table.Classes{Count: classes}
	played, err := forecast.Predict(t.Context(), settings, readFields(t, body, settings.Options()), compute.Options{Executor: compute.Serial})
	if err != nil {
		t.Fatal(err)
	}
	judged := fields{"features": body["features"], "labels": body["labels"], "forecasts": slices.Collect(slices.Chunk(played.Forecasts, classes))}
	request := withoutMinimax
	request.A = settings.A
	return mustAudit(t, readFields(t, judged, labelled(classes)), request)
}

// Equations 3, 5 and 6 of the minimax paper, over every label sequence.
func TestTheShtarkovSumIsTheRegretOfNormalisedMaximumLikelihood(t *testing.T) {
	rows := [][]float64{{1, 0}, {1, 2}, {1, 1}, {1, 2}}
	for classes := 2; classes <= 3; classes++ {
		want, sum, worstCounting := minimaxRegret(t, minimax.Exact, rows, nil, classes).Regret, 0.0, 0.0
		for code := range classes * classes * classes * classes {
			body := fields{"features": rows, "labels": []int{code % classes, code / classes % classes, code / classes / classes % classes, code / classes / classes / classes}}
			result := auditStrategy(t, forecast.Settings{Strategy: forecast.Minimax}, body, classes)
			near(t, "the minimax forecaster's regret", *result.Regret, want, 1e-8)
			sum += math.Exp(-result.BestLoss)
			worstCounting = max(worstCounting, *auditStrategy(t, counting, body, classes).Regret)
		}
		near(t, "the log of the sum", math.Log(sum), want, 1e-8)
		if worstCounting <= want {
			t.Errorf("another forecaster's worst regret is %g, below the minimax %g", worstCounting, want)
		}
	}
}

// Equations 7 and 8: two labellings with Σ k = 6 and Σ k · dose = 11.
func TestTheBestWeightsDependOnlyOnTheStatistic(t *testing.T) {
	rows := [][]float64{{1, 0}, {1, 1}, {1, 2}, {1, 3}}
	var weights [2][]Weight
	for i, counts := range [][]int{{1, 1, 2, 2, 3, 3, 2, 2}, {0, 3, 1, 2, 4, 1, 3, 2}} {
		body := fields{"features": slices.Concat(rows, rows), "labels": []int{1, 1, 1, 1, 0, 0, 0, 0}, "counts": counts}
		weights[i] = mustAudit(t, readFields(t, body, labelled(2)), withoutMinimax).Weights
	}
	same(t, weights[0], weights[1])
	var successes, doses float64
	for _, row := range rows {
		expected := 4 / (1 + math.Exp(-weights[0][0].Value[0]-weights[0][1].Value[0]*row[1]))
		successes, doses = successes+expected, doses+expected*row[1]
	}
	same(t, []float64{successes, doses}, []float64{6, 11})
}

// Theorems 1 and 3 and Corollary 2: four times the rounds halve the formula's error.
func TestTheFormulaErrsByOneOverRootRounds(t *testing.T) {
	for name, c := range map[string]struct {
		rows    [][]float64
		each    int64
		classes int
	}{
		"Corollary 2": {[][]float64{{1}, {2}, {-3}}, 100, 2},
		"Theorem 1":   {[][]float64{{1, 0}, {1, 1}, {1, 2}}, 20, 2},
		"Theorem 3":   {[][]float64{{1}, {2}}, 4, 4},
	} {
		var gaps [2]float64
		for i, each := range []int64{c.each, 4 * c.each} {
			counts := slices.Repeat([]int64{each}, len(c.rows))
			gaps[i] = minimaxRegret(t, minimax.Exact, c.rows, counts, c.classes).Regret - minimaxRegret(t, minimax.Asymptotic, c.rows, counts, c.classes).Regret
		}
		near(t, name+": the ratio of the errors", gaps[1]/gaps[0], 0.5, 0.06)
	}
}

// Equation 14, and the constant that follows Corollary 2.
func TestOneFeatureHasVolumeAtLeastPi(t *testing.T) {
	for seed := range uint64(40) {
		random := compute.Random(seed, 0)
		rows, counts := [][]float64{{1}, {1.5 + random.Float64()}, {10 * random.NormFloat64()}}, []int64{1 + random.Int64N(9), 1 + random.Int64N(9), 1 + random.Int64N(9)}
		if got := minimaxRegret(t, minimax.Asymptotic, rows, counts, 2); *got.LogVolume <= math.Log(math.Pi)+got.Error {
			t.Errorf("%v, %v: the volume is %g", rows, counts, math.Exp(*got.LogVolume))
		}
	}
	equal := minimaxRegret(t, minimax.Asymptotic, [][]float64{{3}, {-3}}, []int64{40, 60}, 2)
	near(t, "the volume of equal rows", math.Exp(*equal.LogVolume), math.Pi, 1e-7)
	near(t, "their formula", equal.Regret, math.Log(100*math.Pi/2)/2, 1e-7)
}

// fisher returns the packed Fisher information of a model at one vector of weights.
func fisher(model softmax.Model, weights ...float64) []float64 {
	batch := softmax.NewBatch(model)
	batch.Evaluate(weights, softmax.Fisher)
	return batch.Fisher
}

// The bound for large d holds at each point, but its integral doubles with the
// range, while the volume has long since settled.
func TestTheTraceBoundDiverges(t *testing.T) {
	model := softmax.Model{Dimension: 2, Classes: 2, Rows: []float64{1, 0, 0, 1}, Counts: []float64{0.5, 0.5}}
	integrals := func(reach float64) (volume, bound float64) {
		for u := 0.5 - reach; u < reach; u++ {
			for v := 0.5 - reach; v < reach; v++ {
				information := fisher(model, u, v)
				root, mean := math.Sqrt(information[0]*information[2]-information[1]*information[1]), (information[0]+information[2])/2
				if root > mean*(1+1e-12) {
					t.Fatalf("at (%g, %g) the root of the determinant is %g and the mean eigenvalue %g", u, v, root, mean)
				}
				volume, bound = volume+root, bound+mean
			}
		}
		return volume, bound
	}
	volume, bound := integrals(40)
	widerVolume, widerBound := integrals(80)
	near(t, "the volume", volume, math.Pi*math.Pi/2, 1e-6)
	near(t, "the growth of the volume", widerVolume/volume, 1, 1e-6)
	near(t, "the growth of the bound", widerBound/bound, 2, 1e-6)
}

// Theorem 1 of the forecasting paper.
func TestTheBestPlayerHasRegretGrowingAsTheLeadingTerm(t *testing.T) {
	for _, shape := range [][2]int{{1, 2}, {2, 3}, {3, 2}} {
		curve := mustSimulate(t, against(Game{Dimension: shape[0], Classes: shape[1], Rounds: 5000, Trials: 200, A: 0.1}, counting), compute.Options{})
		early, late := curve[7], curve[len(curve)-1]
		near(t, "the growth over the leading term's", (late.Optimal-early.Optimal)/(late.LeadingTerm-early.LeadingTerm), 1, 0.12)
	}
}

// Lemma 4 of the forecasting paper.
func TestOnlyTheAdversarysOwnConcentrationIsOptimal(t *testing.T) {
	for _, concentration := range []float64{0.5, 3, 10} {
		player := forecast.Settings{Strategy: forecast.Dirichlet, Concentration: concentration}
		last := mustSimulate(t, against(Game{Dimension: 2, Classes: 3, Rounds: 100, Trials: 20}, player), compute.Options{})[6]
		if excess := last.Regret - last.Optimal; excess < -1e-12 || (excess < 1e-12) != (concentration == DefaultConcentration) {
			t.Errorf("concentration %g loses %g more than the best player", concentration, excess)
		}
	}
}

// Equations 2 and 3. On hard labels the mixture's forecasts multiply to the prior
// mean of the likelihood, here summed on a grid over both classes' weights.
func TestTheMixtureLosesTheLogOfItsEvidence(t *testing.T) {
	const a, step = 0.3, 0.125
	rows, labels := [][]float64{{1}, {-0.5}, {2}, {1}, {0.3}}, []int{1, 0, 1, 0, 1}
	evidence := 0.0
	for u := -10.0; u <= 10; u += step {
		for v := -10.0; v <= 10; v += step {
			term := a / math.Pi * math.Exp(-a*(u*u+v*v)) * step * step
			for i, row := range rows {
				odds := [2]float64{math.Exp(u * row[0]), math.Exp(v * row[0])}
				term *= odds[labels[i]] / (odds[0] + odds[1])
			}
			evidence += term
		}
	}
	played := auditStrategy(t, forecast.Settings{A: a, Tolerance: 1e-4}, fields{"features": rows, "labels": labels}, 2)
	near(t, "the mixture's loss", *played.Loss, -math.Log(evidence), 2e-3)
}

// Theorem 2, on random labels, on soft ones, and on labels that change sides.
func TestTheMixtureStaysUnderItsBounds(t *testing.T) {
	for seed := range uint64(9) {
		dimension, classes := 1+int(seed%2), 2+int(seed/6)
		body := randomFields(seed, 60, dimension, classes)
		switch seed % 3 {
		case 1:
			body["labels"] = body["forecasts"]
		case 2:
			for i, row := range body["features"].([][]float64) {
				if body["labels"].([]int)[i] = 0; (row[0] > 0) == (i < 50) {
					body["labels"].([]int)[i] = 1
				}
			}
		}
		delete(body, "forecasts")
		got := auditStrategy(t, forecast.Settings{A: 0.3}, body, classes).Penalised
		if chain := []float64{*got.Regret, got.Bounds.Tight, got.Bounds.LogDet, got.Bounds.Trace + 1e-12}; !slices.IsSorted(chain) {
			t.Errorf("seed %d: the regret and its bounds are %v", seed, chain)
		}
	}
}

// The two theorems together: B_a lies between bounds that grow alike.
func TestTheMixtureMeetsTheLowerBound(t *testing.T) {
	curve := mustSimulate(t, against(Game{Dimension: 1, Classes: 2, Rounds: 200, Trials: 12}, forecast.Settings{A: DefaultA}), compute.Options{})
	for _, h := range curve {
		if h.Regret > h.Bounds.Tight+h.Error || h.Regret < h.Optimal || h.Bounds.Tight-h.Optimal > 1 {
			t.Errorf("%+v", h)
		}
	}
}

// Lemma 6 and Remark 7, on the Hessian that the service computes.
func TestAVarianceIsAtMostHalfTheSquaredNorm(t *testing.T) {
	variance := func(logits, x []float64) (sum float64) {
		information := fisher(softmax.Model{Dimension: 1, Classes: len(x), Rows: []float64{1}, Counts: []float64{1}}, logits...)
		for i := range logits {
			for j := range logits {
				sum += (x[i+1] - x[0]) * information[softmax.Packed(max(i, j), min(i, j))] * (x[j+1] - x[0])
			}
		}
		return sum
	}
	for seed := range uint64(500) {
		random := compute.Random(seed, 0)
		x := make([]float64, 2+random.IntN(5))
		logits := make([]float64, len(x)-1)
		for i := range logits {
			logits[i], x[i+1] = 3*random.NormFloat64(), random.NormFloat64()
		}
		// Centring leaves the variance alone and makes the bound least.
		floats.AddConst(-stat.Mean(x, nil), x)
		if got := variance(logits, x); got < 0 || got > floats.Dot(x, x)/2 {
			t.Errorf("logits %v, x %v: variance %g", logits, x, got)
		}
	}
	near(t, "the variance in the sharp case", variance([]float64{0, -800, -800}, []float64{3, -3, 0, 0}), 9, 1e-12)
}
