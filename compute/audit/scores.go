package audit

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/internal/linalg"
	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/softmax"
)

// normalLimit is the 97.5% point of the standard normal distribution.
const normalLimit = 1.959963984540054

// Scores are the usual measures of forecasts. Each error is the half-width of a 95%
// interval for independent rounds. A score that is not defined is nil, as are all
// but Brier's with more than two classes.
type Scores struct {
	// Brier is the mean squared error of the second class's probability, or with more
	// classes the sum of each one's.
	Brier      *float64 `json:"brier,omitempty"`
	BrierError *float64 `json:"brier_error,omitempty"`
	// AUC is the chance that a round of the second class has a higher forecast than
	// one of the first. A tie counts half.
	AUC      *float64 `json:"auc,omitempty"`
	AUCError *float64 `json:"auc_error,omitempty"`
	// Slope is that of a logistic fit to the forecasts' logits.
	Slope      *float64 `json:"calibration_slope,omitempty"`
	SlopeError *float64 `json:"calibration_slope_error,omitempty"`
	// Intercept is the shift of those logits that fits best, at slope 1.
	Intercept      *float64 `json:"calibration_intercept,omitempty"`
	InterceptError *float64 `json:"calibration_intercept_error,omitempty"`
}

// An outcome is a row of two classes.
type outcome struct {
	// logit is the forecast's, and label the second class's share.
	logit, label float64
	// weight is the sum of the weights of its rounds, and square that of their squares.
	weight, square float64
}

// addScores sets the scores and the calibration, if there are forecasts.
func (r *Result) addScores(ctx context.Context, t rounds, options compute.Options) error {
	if !t.HasForecasts() {
		return nil
	}
	if r.Calibration = calibrate(t); len(r.Calibration) == 0 {
		return nil // No round counts.
	}
	if r.Brier, r.BrierError = brier(t); t.Classes().Count != 2 {
		return nil
	}
	outcomes := make([]outcome, 0, t.Len())
	for i := range t.Len() {
		if count, weight := t.at(i); count > 0 {
			forecast := t.Forecast(i)
			outcomes = append(outcomes, outcome{math.Log(forecast[1]) - math.Log(forecast[0]), t.Label(i).Mass(1), weight, weight * weight / float64(count)})
		}
	}
	if r.AUC, r.AUCError = auc(outcomes); r.AUC == nil {
		r.Omitted = append(r.Omitted, "auc and the calibration slope and intercept, as only one class occurs")
		return nil
	}
	return r.addCalibrationLine(ctx, outcomes, t.weighted(), options)
}

// meanError returns the error of a weighted mean, given the sum of the weights, that
// of their squares, and that of each squared weight times its squared deviation.
func meanError(weight, square, deviations float64) float64 {
	// For equal weights the divisor is n(n − 1).
	if divisor := weight*weight - square; divisor > 1e-9*square {
		return normalLimit * math.Sqrt(deviations/divisor)
	}
	return math.Inf(1)
}

func brier(t rounds) (score, bound *float64) {
	first, most := 0, 2.0
	if t.Classes().Count == 2 {
		first, most = 1, 1
	}
	each := func(visit func(squaredError, weight, square float64)) {
		for i := range t.Len() {
			squaredError, label := 0.0, t.Label(i)
			for class, probability := range t.Forecast(i)[first:] {
				miss := probability - label.Mass(first+class)
				squaredError += miss * miss
			}
			if count, weight := t.at(i); count > 0 {
				visit(squaredError, weight, weight*weight/float64(count))
			}
		}
	}
	var sum, weights, squares, deviations float64
	each(func(x, weight, square float64) { sum, weights, squares = sum+weight*x, weights+weight, squares+square })
	mean := sum / weights
	each(func(x, _, square float64) { deviations += square * (x - mean) * (x - mean) })
	return &mean, new(min(meanError(weights, squares, deviations), most))
}

// auc sorts the outcomes. Its error is that of DeLong, DeLong and Clarke-Pearson (1988):
// the area is the mean, over either class, of the share of the other that a round outranks.
func auc(outcomes []outcome) (area, bound *float64) {
	slices.SortFunc(outcomes, func(a, b outcome) int { return cmp.Compare(a.logit, b.logit) })
	// A tie holds each class's weight and square at one forecast.
	type tie struct{ weights, squares [2]float64 }
	ties := make([]tie, 0, len(outcomes))
	var all tie
	for i, o := range outcomes {
		if i == 0 || o.logit != outcomes[i-1].logit {
			ties = append(ties, tie{})
		}
		for class, share := range [2]float64{1 - o.label, o.label} {
			for _, sum := range [2]*tie{&ties[len(ties)-1], &all} {
				sum.weights[class] += share * o.weight
				sum.squares[class] += share * o.square
			}
		}
	}
	if all.weights[0] == 0 || all.weights[1] == 0 {
		return nil, nil
	}
	each := func(visit func(t tie, shares [2]float64)) {
		var below [2]float64
		for _, t := range ties {
			visit(t, [2]float64{1 - (below[1]+t.weights[1]/2)/all.weights[1], (below[0] + t.weights[0]/2) / all.weights[0]})
			below[0], below[1] = below[0]+t.weights[0], below[1]+t.weights[1]
		}
	}
	var mean, spread float64
	each(func(t tie, shares [2]float64) { mean += t.weights[1] * shares[1] / all.weights[1] })
	fewest := math.Inf(1)
	for class, weight := range all.weights {
		deviations := 0.0
		each(func(t tie, shares [2]float64) {
			deviations += t.squares[class] * (shares[class] - mean) * (shares[class] - mean)
		})
		spread = math.Hypot(spread, meanError(weight, all.squares[class], deviations))
		fewest = min(fewest, weight*weight/all.squares[class])
	}
	if min(mean, 1-mean) < 1e-12 {
		// DeLong's error is 0 here. No exception in so many independent pairs allows this much.
		spread = -math.Expm1(math.Log(0.05) / fewest)
	}
	return new(min(mean, 1)), new(min(spread, 1))
}

// addCalibrationLine fits the labels to the forecasts' logits (Cox 1958).
func (r *Result) addCalibrationLine(ctx context.Context, outcomes []outcome, weighted bool, options compute.Options) error {
	// A forecast of 0 or 1 was right, and stays right on any rising line.
	outcomes = slices.DeleteFunc(outcomes, func(o outcome) bool { return math.IsInf(o.logit, 0) })
	if len(outcomes) == 0 {
		r.Omitted = append(r.Omitted, "the calibration slope and intercept, as every forecast is 0 or 1")
		return nil
	}
	t, middle := softmax.NewTable(len(outcomes), 2, 2), outcomes[len(outcomes)/2].logit
	for i, o := range outcomes {
		t.Columns[0][i], t.Columns[1][i] = 1, o.logit-middle
		t.Masses[0][i], t.Masses[1][i] = (1-o.label)*o.weight, o.label*o.weight
	}
	line := softmax.Regression{Table: t, Start: []float64{middle, 1}}
	shift := line
	shift.Held = [][]float64{{0, 1}}
	constant := floats.Norm(t.Columns[1], math.Inf(1)) < 1e-9
	if constant {
		shift = softmax.Regression{Table: softmax.Table{Columns: t.Columns[:1], Masses: t.Masses}, Start: []float64{middle}}
	}
	var err error
	if r.Intercept, r.InterceptError, err = fitWeight(ctx, shift, 1, outcomes, weighted, options); r.Intercept != nil {
		*r.Intercept -= middle
	} else if err == nil {
		r.Omitted = append(r.Omitted, "calibration_intercept, as no finite shift fits best")
	}
	if err == nil && !constant {
		r.Slope, r.SlopeError, err = fitWeight(ctx, line, 2, outcomes, weighted, options)
	}
	if r.Slope == nil && err == nil {
		r.Omitted = append(r.Omitted, "calibration_slope, as the forecasts are all equal or separate the classes")
	}
	return err
}

// fitWeight fits a regression whose first weights are the free ones, and returns the
// last of those with its error, or nils if it is not finite. The error comes from the
// Fisher information, or from the sandwich estimate if the rounds are weighted.
func fitWeight(ctx context.Context, r softmax.Regression, free int, outcomes []outcome, weighted bool, options compute.Options) (weight, bound *float64, err error) {
	var solver softmax.Solver
	m, err := solver.Maximise(ctx, r, options)
	if err != nil || !m.Interior {
		return nil, nil, err
	}
	at, err := solver.Evaluate(ctx, r.Table, m.Weights, softmax.Fisher, options)
	if err != nil {
		return nil, nil, err
	}
	var cholesky linalg.Cholesky
	cholesky.Factor(at.Information[:linalg.Triangle(free)], free)
	covariances := make([]float64, free)
	covariances[free-1] = 1
	cholesky.Solve(covariances)
	variance := covariances[free-1]
	if weighted {
		variance = 0
		influences := make([]float64, len(outcomes))
		for j, covariance := range covariances {
			vec.Axpy(influences, covariance, r.Columns[j])
		}
		for i, probability := range softmax.Probabilities(r.Columns, m.Weights, len(outcomes), 2)[1] {
			influence := influences[i] * (outcomes[i].label - probability)
			variance += outcomes[i].square * influence * influence
		}
	}
	return &m.Weights[free-1], new(normalLimit * math.Sqrt(variance)), nil
}
