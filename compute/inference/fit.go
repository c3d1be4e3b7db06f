package inference

import (
	"cmp"
	"context"
	"math"
	"time"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/hindsight"
	"github.com/regretd/regretd/compute/table"
)

const (
	// DefaultTolerance is the error that the posterior's forecasts aim for.
	DefaultTolerance = 0.01
	// DefaultTimeout is the time that a fit plans for.
	DefaultTimeout = 10 * time.Second
	// normalLimit is the 97.5% point of the standard normal distribution.
	normalLimit = 1.959963984540054
)

// A Request says what to fit. The zero value is valid.
type Request struct {
	// Terms chooses among those that the table was read with. Nil means all of them,
	// and an empty list the intercept alone.
	Terms []string
	// A, if not zero, asks for the posterior under the prior exp(−a‖θ‖²), where θ has
	// a weight for every level and every class.
	A float64
	// Fitted asks for the probabilities of the labelled rows, and SkipForecasts
	// leaves out those of the others.
	Fitted, SkipForecasts bool
	// Tolerance is the error that the posterior's forecasts aim for. Zero means DefaultTolerance.
	Tolerance float64
	// Timeout decides, by a count of operations, whether the model is too large to
	// refit for its intervals and tests. Zero means DefaultTimeout.
	Timeout time.Duration
}

// A Method says how weights, intervals or a test were found.
type Method string

// The methods.
const (
	MaximumLikelihood Method = "maximum_likelihood"
	Firth             Method = "firth"
	Bayes             Method = "bayes"

	Profile         Method = "profile"
	Posterior       Method = "posterior"
	LikelihoodRatio Method = "likelihood_ratio"
	Wald            Method = "wald"
)

// A Model is a fitted model. Its losses are Kullback-Leibler losses, which for hard
// labels are log losses.
type Model struct {
	// Method is MaximumLikelihood, Firth or Bayes.
	Method Method `json:"method"`
	// Separated says that the likelihood is greatest only at infinite weights.
	Separated bool `json:"separated"`
	// Intervals is Profile, Wald or Posterior.
	Intervals Method        `json:"intervals"`
	Classes   table.Classes `json:"classes"`
	Rounds    int64         `json:"rounds"`
	// Parameters is the rank of the rows × (classes − 1).
	Parameters int `json:"parameters"`
	// Loss is that of the weights, and NullLoss that of the best intercept alone.
	Loss     float64 `json:"loss"`
	NullLoss float64 `json:"null_loss"`
	AIC      float64 `json:"aic"`
	BIC      float64 `json:"bic"`
	// Sampling is nil unless Method is Bayes.
	*Sampling

	Weights []Weight `json:"weights"`
	Tests   []Test   `json:"tests"`
	// Forecasts holds the probabilities of each row without a label, in order, and
	// Fitted those of each row with one.
	Forecasts [][]float64 `json:"forecasts"`
	Fitted    [][]float64 `json:"fitted,omitempty"`
	// Remarks are what is worth knowing about the forecasts.
	Remarks []string `json:"-"`
}

// Sampling says how well the posterior is known.
type Sampling struct {
	A float64 `json:"a"`
	// Error is a 95% bound on the error of each probability. WeightError is one on
	// that of each Value, Lower and Upper, in standard errors.
	Error       float64 `json:"error"`
	WeightError float64 `json:"weight_error"`
	// Converged is false if the sampling stopped before they reached the tolerance.
	Converged bool `json:"converged"`
}

// A Weight is one feature's effect on each class's logit against the first class,
// in the feature's own units. Entry 0 of each list is class 1.
type Weight struct {
	Name          string    `json:"name"`
	Value         []float64 `json:"value"`
	StandardError []float64 `json:"standard_error,omitempty"`
	// Lower and Upper are the limits of a 95% interval.
	Lower []float64 `json:"lower,omitempty"`
	Upper []float64 `json:"upper,omitempty"`
	// PValue is that of Wald's test. A posterior has none.
	PValue []float64 `json:"p_value,omitempty"`
	// OddsRatio is e to the Value, or the largest float64 if that is less.
	OddsRatio []float64 `json:"odds_ratio,omitempty"`
	// Reference marks the level that a category's others are measured from, and
	// Aliased any other feature that earlier ones determine. They have only a Value, of zero.
	Reference bool `json:"reference,omitempty"`
	Aliased   bool `json:"aliased,omitempty"`
}

// A Test is that of dropping a term from the model without the terms that contain it.
type Test struct {
	Term string `json:"term"`
	// Method is LikelihoodRatio or Wald.
	Method Method `json:"method"`
	// Statistic is chi-squared, with Parameters degrees of freedom, if the term has no effect.
	Parameters int     `json:"parameters"`
	Statistic  float64 `json:"statistic"`
	PValue     float64 `json:"p_value"`
}

// Fit fits the labelled rows of a table and forecasts the rest. The limits are
// those of [hindsight.Best]. If the deadline of ctx comes near, the remaining
// tests or the intervals are Wald's, and a posterior is returned as far as it is known.
func Fit(ctx context.Context, t *table.Table, request Request, options compute.Options) (Model, error) {
	if request.A != 0 {
		if err := hindsight.CheckPenalty(request.A); err != nil {
			return Model{}, err
		}
	}
	d, err := newData(t, request)
	if err != nil {
		return Model{}, err
	}
	if err := t.Afford(d.bytes(request)); err != nil {
		return Model{}, err
	}
	model, err := d.fit(ctx, request, options)
	model.Classes, model.Remarks = t.Classes(), d.matrix.Notes
	return model, err
}

func (d *data) fit(ctx context.Context, request Request, options compute.Options) (Model, error) {
	e, err := newEstimate(ctx, d, options)
	if err != nil {
		return Model{}, err
	}
	options.Report(0.1)
	m := Model{Method: MaximumLikelihood, Separated: e.separated, Rounds: d.rounds, Parameters: e.Parameters(), NullLoss: d.nullLoss}
	if e.separated {
		m.Method = Firth
	}
	// The tests may take a third of the work, and the intervals what they leave.
	work := operationsPerSecond * cmp.Or(request.Timeout, DefaultTimeout).Seconds()
	if m.Tests, err = e.testTerms(ctx, work/3, options); err != nil {
		return Model{}, err
	}
	options.Report(0.3)
	if request.A != 0 {
		err = e.addPosterior(ctx, &m, request, options.Part(0.3, 1))
	} else {
		err = e.addMaximum(ctx, &m, 2*work/3, options)
	}
	if err != nil {
		return Model{}, err
	}
	m.Loss = max(m.Loss-d.entropy, 0)
	m.AIC, m.BIC = 2*m.Loss+2*float64(m.Parameters), 2*m.Loss+float64(m.Parameters)*math.Log(float64(m.Rounds))
	options.Report(1)
	return m, nil
}

// An interval is what is known of one weight of one class.
type interval struct{ value, standardError, lower, upper float64 }

// add appends one class's entries.
func (w *Weight) add(i interval) error {
	if sum := math.Abs(i.lower) + math.Abs(i.upper) + math.Abs(i.value) + i.standardError; sum-sum != 0 {
		return compute.Limitf("the weight of %s is past the range of floating point: rescale its column to nearer 1", w.Name)
	}
	w.Value, w.StandardError = append(w.Value, i.value), append(w.StandardError, i.standardError)
	w.Lower, w.Upper = append(w.Lower, i.lower), append(w.Upper, i.upper)
	w.OddsRatio = append(w.OddsRatio, min(math.Exp(i.value), math.MaxFloat64))
	return nil
}
