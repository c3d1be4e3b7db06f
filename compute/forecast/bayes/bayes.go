package bayes

import (
	"cmp"
	"context"
	"math"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/online"
)

// The limits. Input past one is refused with a *compute.LimitError.
const (
	// MaxClasses bounds the number of classes.
	MaxClasses = 64
	// MaxParameters bounds features learned × (classes − 1).
	MaxParameters = 128
	// MaxWeight bounds the weight of a round. Past it, rounding would move log likelihoods by more than 0.001.
	MaxWeight = 1e12
	// MaxScale bounds ‖row‖/√(2a), the prior's deviation of a logit. Past it,
	// rounding would move logits by more than 0.001.
	MaxScale = 1e13
)

// A Forecaster is the mixture with what it has learned. It implements online.Forecaster.
type Forecaster struct {
	classes int
	// deviation is the prior's standard deviation of each weight.
	deviation float64
	span      span
	posterior posterior
}

// New returns the mixture under the prior exp(−a‖θ‖²). It aims for a numerical
// error of at most tolerance, and the seed selects its random streams.
func New(classes int, a, tolerance float64, seed uint64) (*Forecaster, error) {
	if err := online.CheckClasses(classes); err != nil {
		return nil, err
	}
	switch {
	case classes > MaxClasses:
		return nil, compute.Limitf("there are %d classes and the limit for bayes is %d: use the adaptive strategy", classes, MaxClasses)
	case !(a > 0) || math.IsInf(a, 1):
		return nil, compute.Syntaxf("a is %g: give a finite number above 0", a)
	case !(tolerance > 0):
		return nil, compute.Syntaxf("tolerance is %g: give a number above 0", tolerance)
	}
	return &Forecaster{classes: classes, deviation: math.Sqrt(0.5) / math.Sqrt(a), posterior: newPosterior(classes, tolerance, seed)}, nil
}

// Play implements online.Forecaster.
func (f *Forecaster) Play(ctx context.Context, rounds []online.Round, forecasts []float64, options compute.Options) (float64, error) {
	exec := options.Exec()
	ws := newWorkspace(ctx, exec)
	var bound errorBound
	for i, given := range rounds {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		if err := cmp.Or(f.Check(given.Features, given.Label.Known()), checkWeight(given)); err != nil {
			return bound.value(), &online.Refusal{Round: i, Err: err}
		}
		row, outside := f.span.project(given.Features, f.deviation)
		r := round{row: row, weight: given.Weight()}
		for class := 0; class < f.classes && given.Label.Known() && len(row) > 0; class++ {
			r.outcome = append(r.outcome, given.Label.Mass(class))
		}
		made, probabilities := f.posterior.forecast(ws, r), forecasts[i*f.classes:][:f.classes]
		for class, c := range made.classes {
			probabilities[class] = c.probability
		}
		if ws.err == nil && math.IsNaN(vec.Sum(probabilities)) {
			return 0, compute.Limitf("the posterior is past the range of floating point: rescale the features or use the adaptive strategy")
		}
		if bound.add(made); r.outcome != nil && ws.err == nil {
			f.span.learn(given.Features, f.deviation, outside)
			f.posterior.learn(ws, r, made)
		}
		if ws.err != nil {
			return 0, ws.err
		}
	}
	return bound.value(), nil
}

// LossError returns a 95% bound on the distance from the loss of its forecasts,
// summed over every round that it has learned, to the loss of the exact mixture.
func (f *Forecaster) LossError() float64 { return f.posterior.Loss.value() }

func checkWeight(r online.Round) error {
	if r.Label.Known() && !(r.Weight() <= MaxWeight) {
		return compute.Limitf("the row's count is %g and the limit for bayes is %g: scale the counts down or use the adaptive strategy", r.Weight(), MaxWeight)
	}
	return nil
}

// Check refuses a row that is past a limit whatever has been learned.
func (f *Forecaster) Check(features []online.Feature, learn bool) error {
	squares := 0.0
	for _, feature := range features {
		value := feature.Value * f.deviation
		squares += value * value
		if count := int(feature.Index) + 1; learn && count*(f.classes-1) > MaxParameters {
			return compute.Limitf("%d features and %d classes make %d parameters and the limit for bayes is %d: use fewer terms or the adaptive strategy",
				count, f.classes, count*(f.classes-1), MaxParameters)
		}
	}
	if !(squares <= MaxScale*MaxScale) {
		return compute.Limitf("the row is longer than %.3g, the limit for bayes with this a: rescale the features, raise a or use the adaptive strategy",
			MaxScale/f.deviation)
	}
	return nil
}

// Weights implements online.Forecaster: the posterior's means and deviations.
func (f *Forecaster) Weights() []online.Weight {
	weights := make([]online.Weight, f.span.Columns)
	rank := len(f.span.Basis)
	var belief proposal
	if rank > 0 {
		belief = fitProposal(newWorkspace(context.Background(), compute.Serial), f.posterior.history, f.posterior.population)
	}
	loadings, spread := make([]float64, rank), make([]float64, len(belief.Centre))
	for column := range weights {
		for i, direction := range f.span.Basis {
			loadings[i] = direction[column]
		}
		// Outside the span, a difference of two classes keeps its prior variance.
		outside := 2 * max(1-vec.Dot(loadings, loadings), 0)
		weight := online.Weight{Index: int32(column), Mean: make([]float64, f.classes-1), Deviation: make([]float64, f.classes-1)}
		for class := range weight.Mean {
			clear(spread)
			for i, loading := range loadings {
				vec.Axpy(spread, loading, belief.factor().Row(class*rank+i))
			}
			weight.Mean[class] = f.deviation * vec.Dot(loadings, belief.Centre[class*rank:])
			weight.Deviation[class] = f.deviation * math.Sqrt(vec.Dot(spread, spread)+outside)
		}
		weights[column] = weight
	}
	return weights
}
