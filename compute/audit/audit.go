package audit

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/hindsight"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/compute/table/encode"
)

// A Request says what to add to an audit. The zero value is valid.
type Request struct {
	// A, if not zero, asks for the comparison with weights that pay a‖θ‖².
	A float64
	// Tolerance is the error that the minimax regret aims for.
	Tolerance float64
	// MinimaxTimeout is the time that each minimax regret may take. Zero means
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
	Scores
	// Calibration holds the bins that some forecast falls in.
	Calibration []Bin `json:"calibration,omitempty"`

	Guarantee
	Penalised *Penalised `json:"penalised,omitempty"`
	// Curve is the regret over time, for a [History].
	Curve []Point `json:"curve,omitempty"`
	// Omitted says what was left out, and why.
	Omitted []string `json:"omitted,omitempty"`
	// Reduced says that the comparison itself leaves out or alters rounds, columns or values.
	Reduced bool `json:"-"`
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
	// Guarantee is that of the penalised game. A Point of a curve has none.
	Guarantee
}

// A Weight is one feature's best effect on each class's logit against the first
// class, in the feature's own units. Entry 0 is class 1.
type Weight struct {
	Name  string    `json:"name"`
	Value []float64 `json:"value"`
	// Reference marks a category's first level, which the others are measured
	// from, and Aliased any other feature that earlier ones determine. Their
	// Value is zero.
	Reference bool `json:"reference,omitempty"`
	Aliased   bool `json:"aliased,omitempty"`
	// Unbounded, if not nil, marks the entries that separation leaves free to grow.
	// They are then just one choice that comes within 1e-8 of the best loss.
	Unbounded []bool `json:"unbounded,omitempty"`
}

// Audit judges a table that was read with NeedLabels, and its forecasts if it has
// any. The limits are those of [hindsight.Best]. The deadline of ctx is an error
// only if it comes before everything but the minimax regret is done.
func Audit(ctx context.Context, t *table.Table, request Request, options compute.Options) (Result, error) {
	all := rounds{Table: t}
	if err := all.check(request); err != nil {
		return Result{}, err
	}
	// Encoding takes one core, so the scores are found beside it.
	var scored Result
	var matrix *encode.Matrix
	var errs [2]error
	err := options.Exec().Run(ctx, len(errs), func(_, job int) {
		if job == 0 {
			matrix, errs[job] = encode.NewMatrix(t, nil)
		} else {
			errs[job] = scored.addScores(ctx, all, compute.Options{Executor: compute.Serial})
		}
	})
	if err := cmp.Or(errs[0], errs[1], err); err != nil {
		return Result{}, err
	}
	whole, err := newPrefix(all, matrix)
	if err != nil {
		return Result{}, err
	}
	result, err := whole.judge(ctx, t.Len(), request.A, options)
	if err != nil {
		return Result{}, err
	}
	result.Scores, result.Calibration, result.Omitted = scored.Scores, scored.Calibration, scored.Omitted
	options.Report(fitShare)
	if err := result.addGuarantees(ctx, whole, request, options.Part(fitShare, 1)); err != nil {
		return Result{}, err
	}
	options.Report(1)
	return result, nil
}

// fitShare is the part of the progress that comes before the minimax regret.
const fitShare = 0.5

// rounds are the rows of a table, each with the weight of its loss.
type rounds struct {
	*table.Table
	// weights is nil if each row stands for its count of rounds. Otherwise each row
	// is one round, however heavy, or none if its weight is 0.
	weights []float64
}

// at returns the rounds that row i stands for, and their total weight.
func (r rounds) at(i int) (count int64, weight float64) {
	switch {
	case r.weights == nil:
		return r.Count(i), float64(r.Count(i))
	case r.weights[i] > 0:
		return 1, r.weights[i]
	}
	return 0, 0
}

// weighted reports whether any round counts other than once.
func (r rounds) weighted() bool {
	return slices.ContainsFunc(r.weights, func(weight float64) bool { return weight != 0 && weight != 1 })
}

// check makes the refusals that need no fit.
func (r rounds) check(request Request) error {
	if request.A != 0 {
		if err := hindsight.CheckPenalty(request.A); err != nil {
			return err
		}
	}
	if !r.Options().NeedLabels {
		return compute.Inputf("an audit needs labels: give one for each row")
	}
	if r.weights != nil && (len(r.weights) != r.Len() || slices.ContainsFunc(r.weights, func(w float64) bool { return !(w >= 0) || math.IsInf(w, 1) })) {
		return compute.Inputf("give each of the %d rounds a weight that is finite and not negative", r.Len())
	}
	for i := 0; i < r.Len() && r.HasForecasts(); i++ {
		for class, probability := range r.Forecast(i) {
			if count, _ := r.at(i); probability == 0 && r.Label(i).Mass(class) > 0 && count > 0 {
				return compute.Inputf("%s: the forecast gives probability 0 to an observed class, so its loss is infinite: "+
					"send forecasts with more digits, or keep them above 0", r.Place(i))
			}
		}
	}
	return nil
}
