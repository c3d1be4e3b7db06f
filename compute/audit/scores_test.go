package audit

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/regretd/regretd/compute"
)

func twoClassAudit(t *testing.T, chances []float64, labels, counts []int) Result {
	body := fields{"labels": labels}
	var features, forecasts [][]float64
	for _, chance := range chances {
		features, forecasts = append(features, []float64{1}), append(forecasts, []float64{1 - chance, chance})
	}
	if body["features"], body["forecasts"] = features, forecasts; counts != nil {
		body["counts"] = counts
	}
	return mustAudit(t, readFields(t, body, labelled(2)), withoutMinimax)
}

// The area and the Brier score are taken from their definitions, round by round. The
// line is from R: glm(y ~ qlogis(p), binomial, weights = n), and the same with an offset.
func TestScoresMatchTheirDefinitions(t *testing.T) {
	chances := []float64{0.1, 0.1, 0.3, 0.3, 0.55, 0.55, 0.8, 0.8, 0.95}
	labels, counts := []int{0, 1, 0, 1, 0, 1, 0, 1, 1}, []int{9, 2, 5, 4, 3, 3, 2, 7, 4}
	var byClass [2][]float64
	var squares []float64
	for i, chance := range chances {
		for range counts[i] {
			byClass[labels[i]], squares = append(byClass[labels[i]], chance), append(squares, math.Pow(chance-float64(labels[i]), 2))
		}
	}
	wins := [2][]float64{make([]float64, len(byClass[0])), make([]float64, len(byClass[1]))}
	for i, low := range byClass[0] {
		for j, high := range byClass[1] {
			win := map[bool]float64{true: 1}[high > low] + map[bool]float64{true: 0.5}[high == low]
			wins[0][i], wins[1][j] = wins[0][i]+win/float64(len(byClass[1])), wins[1][j]+win/float64(len(byClass[0]))
		}
	}
	variance := func(x []float64) float64 { return stat.Variance(x, nil) / float64(len(x)) }
	same(t, twoClassAudit(t, chances, labels, counts).Scores, Scores{
		new(stat.Mean(squares, nil)), new(normalLimit * math.Sqrt(variance(squares))),
		new(stat.Mean(wins[0], nil)), new(normalLimit * math.Sqrt(variance(wins[0])+variance(wins[1]))),
		new(0.80437577868), new(normalLimit * 0.27062476584), new(0.31442686185), new(normalLimit * 0.40553365217),
	})
}

// Honest forecasts have slope 1 and intercept 0. Keeping a fifth of the first class, at
// five times the weight, must not narrow the intervals.
func TestCalibrationIntervalsCoverWeightedRounds(t *testing.T) {
	const trials = 300
	covered := 0
	for seed := range uint64(trials) {
		random := compute.Random(seed, 0)
		var outcomes []outcome
		for range 1500 {
			logit := random.NormFloat64() - 2
			if random.Float64() < 1/(1+math.Exp(-logit)) {
				outcomes = append(outcomes, outcome{logit, 1, 1, 1})
			} else if random.IntN(5) == 0 {
				outcomes = append(outcomes, outcome{logit, 0, 5, 25})
			}
		}
		var r Result
		if err := r.addCalibrationLine(t.Context(), outcomes, true, compute.Options{}); err != nil {
			t.Fatal(err)
		}
		if math.Abs(*r.Slope-1) < *r.SlopeError && math.Abs(*r.Intercept) < *r.InterceptError {
			covered++
		}
	}
	if share := float64(covered) / trials; share < 0.85 || share > 0.96 {
		t.Errorf("both intervals covered in %.2f of the trials, want about 0.9", share)
	}
}

func TestUndefinedScoresAreLeftOut(t *testing.T) {
	separated := twoClassAudit(t, []float64{0.2, 0.7, 1}, []int{0, 1, 1}, nil)
	if omits(t, separated, "calibration_slope"); *separated.AUC != 1 || *separated.AUCError < 0.5 || separated.Intercept == nil {
		t.Errorf("got %+v", separated.Scores)
	}
	constant := twoClassAudit(t, []float64{0.2, 0.2}, []int{0, 1}, []int{5, 5})
	near(t, "intercept", *constant.Intercept, math.Log(4), 1e-9)
	omits(t, constant, "calibration_slope")
	omits(t, twoClassAudit(t, []float64{0.2}, []int{0}, nil), "only one class")
}
