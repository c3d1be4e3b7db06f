// Package audit judges forecasts in hindsight.
//
// [Audit] compares anyone's forecasts for a table with the best fixed softmax
// weights. The difference in loss is the pointwise regret (equation 3 of Jacquet,
// Shamir and Szpankowski 2020). [Simulate] plays the adversary of Dzhamtyrova and
// Kalnishkan's Theorem 1 against a strategy. Both give the [Bounds] of their
// Theorem 2.
package audit

import (
	"context"
	"math"
	"time"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/design"
	"github.com/regretd/regretd/compute/hindsight"
	"github.com/regretd/regretd/compute/minimax"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/compute/table/encode"
)

// A Request says what to add to an audit. The zero value is valid.
type Request struct {
	// A, if not zero, asks for the comparison with weights that pay a‖θ‖².
	A float64
	// Curve asks for the regret over time, taking the rows in order. It needs forecasts.
	Curve bool
	// Tolerance is the error that the minimax regret aims for.
	Tolerance float64
	// MinimaxTimeout is the time that the minimax regret may take. Zero means
	// DefaultMinimaxTimeout; leave it so unless the user has named a timeout.
	MinimaxTimeout time.Duration
}

// A Result is an audit. Losses are Kullback-Leibler losses, which for hard labels
// are log losses.
type Result struct {
	Rounds int64 `json:"rounds"`
	// Parameters is the rank of the rows × (classes − 1).
	Parameters int `json:"parameters"`
	// BestLoss is the infimum of the loss over fixed weights, and Separated says
	// that no finite weights reach it.
	BestLoss  float64  `json:"best_loss"`
	Separated bool     `json:"separated"`
	Weights   []Weight `json:"weights"`

	// Loss and Regret are those of the forecasts, if there are any.
	Loss   *float64 `json:"loss,omitempty"`
	Regret *float64 `json:"regret,omitempty"`
	// Calibration holds the bins that some forecast falls in.
	Calibration []Bin `json:"calibration,omitempty"`

	// Minimax is the minimax regret of the rows, which reduce to Design. If they
	// are nil, MinimaxOmitted says why.
	Minimax        *minimax.Result `json:"-"`
	Design         *design.Design  `json:"-"`
	MinimaxOmitted string          `json:"minimax_omitted,omitempty"`

	Penalised *Penalised `json:"penalised,omitempty"`
	Curve     []Point    `json:"curve,omitempty"`
}

// Penalised is the comparison that Theorem 2 makes, on the encoding that the
// bayes strategy uses: every level has a column, and every class pays for its weights.
type Penalised struct {
	A float64 `json:"a"`
	// BestLoss is the least loss plus a‖θ‖².
	BestLoss float64 `json:"best_loss"`
	// Regret is the forecasts' loss less BestLoss, if there are forecasts.
	Regret *float64 `json:"regret,omitempty"`
	Bounds Bounds   `json:"bounds"`
}

// Audit judges a table that was read with NeedLabels, and its forecasts if it has
// any. The limits are those of [hindsight.Best]. The deadline of ctx is an error
// only if it comes before everything but the minimax regret is done.
func Audit(ctx context.Context, t *table.Table, request Request, options compute.Options) (Result, error) {
	if request.A != 0 {
		if err := checkRange("a", request.A, MinA, MaxA); err != nil {
			return Result{}, err
		}
	}
	matrix, err := encode.NewMatrix(t, nil)
	switch {
	case err != nil:
		return Result{}, err
	case matrix.Masses == nil:
		return Result{}, compute.Inputf("an audit needs labels: give one for each row")
	case request.Curve && !t.HasForecasts():
		return Result{}, compute.Inputf("the regret over time needs forecasts: give one for each row")
	}
	if err := hindsight.CheckSize(len(matrix.Counts), len(matrix.Features), matrix.Classes); err != nil {
		return Result{}, err
	}
	if err := checkForecasts(t); err != nil {
		return Result{}, err
	}
	past := newHistory(t, matrix)
	stops := []int64{past.total}
	if request.Curve {
		stops = horizons(past.total)
	}
	var result Result
	for _, horizon := range stops {
		past.advance(horizon)
		if err := result.judge(ctx, options.Exec(), past, request); err != nil {
			return Result{}, err
		}
		options.Report(fitShare * float64(horizon) / float64(past.total))
	}
	if t.HasForecasts() {
		result.Calibration = calibrate(t)
	}
	if past.entropy > 0 {
		result.MinimaxOmitted = "the labels are soft, and the minimax regret is defined for hard ones"
	} else if err := result.addMinimax(ctx, t, len(matrix.Counts), request, options.Part(fitShare, 1)); err != nil {
		return Result{}, err
	}
	options.Report(1)
	return result, nil
}

// fitShare is the part of the progress that comes before the minimax regret.
const fitShare = 0.5

// judge makes r the audit of the rounds so far, and extends its curve if one is wanted.
func (r *Result) judge(ctx context.Context, exec compute.Executor, past *history, request Request) error {
	fit, err := hindsight.Best(ctx, exec, past.seen, 0)
	if err != nil {
		return err
	}
	r.Rounds, r.BestLoss, r.Separated = past.rounds, past.divergence(fit), fit.Separated
	r.Weights, r.Parameters = past.nameWeights(fit)
	r.Loss, r.Regret = past.regret(0), past.regret(r.BestLoss)
	if request.A != 0 {
		if fit, err = hindsight.Best(ctx, exec, past.seen, request.A); err != nil {
			return err
		}
		best := past.divergence(fit)
		r.Penalised = &Penalised{A: request.A, BestLoss: best, Regret: past.regret(best)}
		if r.Penalised.Bounds, err = tableBounds(ctx, exec, past.seen, request.A); err != nil {
			return err
		}
	}
	if request.Curve {
		r.Curve = append(r.Curve, Point{r.Rounds, *r.Loss, r.BestLoss, *r.Regret, r.Penalised})
	}
	return nil
}

func checkForecasts(t *table.Table) error {
	if !t.HasForecasts() {
		return nil
	}
	for i := range t.Len() {
		for class, probability := range t.Forecast(i) {
			if probability == 0 && t.Label(i).Mass(class) > 0 && t.Count(i) > 0 {
				return compute.Inputf("%s: the forecast gives probability 0 to an observed class, so its loss is infinite: "+
					"send forecasts with more digits, or keep them above 0", t.Place(i))
			}
		}
	}
	return nil
}

func checkRange[T int | float64](name string, value, least, most T) error {
	switch {
	case value < least || math.IsNaN(float64(value)):
		return compute.Syntaxf("%s is %v: give %v or more", name, value, least)
	case value > most:
		return compute.Limitf("%s is %v and the limit is %v", name, value, most)
	}
	return nil
}
