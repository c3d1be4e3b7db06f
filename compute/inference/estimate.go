package inference

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/hindsight"
	"github.com/regretd/regretd/compute/internal/budget"
	"github.com/regretd/regretd/compute/internal/linalg"
	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/softmax"
)

const (
	// operationsPerSecond is what a fit plans to do in each second of its timeout:
	// about half of what two cores manage.
	operationsPerSecond = 1e10
	// chunkOperations is the work of a chunk of about a millisecond.
	chunkOperations = 1e7
	// refitTolerance is the error of a maximum with some weights held, in nats.
	refitTolerance = 1e-8
	// roughestRefit is the error from which one is of no use. Rounding reaches it at about 1e12 rounds.
	roughestRefit = 0.01
)

// A quadratic is a log likelihood or log posterior at its maximum. Its weights are in
// well-conditioned coordinates, so a feature's own weight is a combination of them.
type quadratic struct {
	*hindsight.Coordinates
	weights []float64
	// cholesky factors the curvature there, whose inverse is the weights' covariance.
	cholesky linalg.Cholesky
}

// setMaximum finds the curvature at the weights, and returns their log likelihood,
// with any Gaussian prior's.
func (q *quadratic) setMaximum(ctx context.Context, weights []float64, options compute.Options) (float64, error) {
	at, err := new(softmax.Solver).Evaluate(ctx, q.Table, weights, softmax.Fisher, options)
	if q.weights = weights; err != nil || len(weights) == 0 {
		return at.LogLikelihood, err
	}
	q.AddTo(&at, weights)
	q.cholesky.Factor(at.Information, len(weights))
	return at.LogLikelihood, nil
}

// combination returns a unit vector and a scale whose product, times the weights,
// is the logit of a row for a class after the first, counted from 0.
func (q *quadratic) combination(row []float64, class int) (unit []float64, scale float64) {
	unit = make([]float64, q.Parameters())
	own := unit[class*len(q.Columns):][:len(q.Columns)]
	q.Encode(own, row)
	if scale = floats.Norm(own, 2); scale > 0 {
		vec.Scale(own, 1/scale, own)
	}
	return unit, scale
}

// whitened returns a combination in coordinates where the covariance is the identity.
func (q *quadratic) whitened(combination []float64) []float64 {
	whitened := slices.Clone(combination)
	q.cholesky.Forward(whitened)
	return whitened
}

// An estimate is the maximum of the likelihood, or Firth's if that is not finite.
type estimate struct {
	quadratic
	data      *data
	separated bool
	// value is the maximum, with Firth's penalty if there is one.
	value, logLikelihood float64
}

func newEstimate(ctx context.Context, d *data, options compute.Options) (*estimate, error) {
	coordinates, err := hindsight.NewCoordinates(ctx, d.Labelled, 0, options)
	if err != nil {
		return nil, err
	}
	best, weights, err := coordinates.Best(ctx, options)
	if err != nil {
		return nil, err
	}
	e := &estimate{quadratic: quadratic{Coordinates: coordinates}, data: d, separated: best.Separated}
	if e.separated {
		e.Jeffreys = 1
		firth, err := new(softmax.Solver).Maximise(ctx, e.Regression, options)
		if err != nil || math.IsInf(firth.Error, 1) {
			return nil, cmp.Or(err, errUnsettled)
		}
		weights, e.value = firth.Weights, firth.Value
	}
	if e.logLikelihood, err = e.setMaximum(ctx, weights, options); !e.separated {
		e.value, e.logLikelihood = -best.Loss, -best.Loss
	}
	return e, err
}

// refit maximises again, with the Start, Held and Tolerance of r.
func (e *estimate) refit(ctx context.Context, solver *softmax.Solver, r softmax.Regression, options compute.Options) (softmax.Maximum, error) {
	r.Table, r.Penalty = e.Table, e.Penalty
	m, err := solver.Maximise(ctx, r, options)
	if err == nil && !(m.Error < roughestRefit) {
		err = errUnsettled
	}
	return m, err
}

var errUnsettled = compute.Limitf("the fit does not settle in floating point: correct any outliers, take logarithms, or use fewer terms")

// waldWillDo reports whether refits failed by not settling or by using up their share of the time.
func waldWillDo(ctx context.Context, err error) bool {
	return errors.Is(err, errUnsettled) || errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil
}

// refitOperations estimates the cost of a refit that takes about the given Newton
// steps. Firth's takes five times as many, each of them three times as dear.
func (e *estimate) refitOperations(steps float64) float64 {
	rows, size := float64(e.Len()), float64(e.Parameters())
	step := rows*(size*size/2+24*size+80*float64(len(e.Masses))) + size*size*size/2
	if e.separated {
		return 15 * steps * step
	}
	return steps * step
}

// runJobs runs n jobs of about the given cost: small ones side by side, and
// large ones in turn, each on all cores.
func runJobs(ctx context.Context, n int, operations float64, options compute.Options, job func(i int, solver *softmax.Solver, options compute.Options) error) error {
	outer, inner := options.Exec(), compute.Serial
	switch {
	case operations > 20*chunkOperations:
		outer, inner = inner, outer
	case operations*float64(n) < chunkOperations/4:
		outer = compute.Serial
	}
	solvers, errs := make([]softmax.Solver, outer.Width()), make([]error, n)
	err := outer.Run(ctx, n, func(worker, i int) { errs[i] = job(i, &solvers[worker], compute.Options{Executor: inner}) })
	return cmp.Or(err, cmp.Or(errs...))
}

// addMaximum completes a model with the estimate's weights and forecasts. It
// profiles the weights if that takes no more than the given operations.
func (e *estimate) addMaximum(ctx context.Context, m *Model, operations float64, options compute.Options) (err error) {
	var axes []axis
	for column, aliased := range e.Aliased {
		for class := 0; class < len(e.Masses)-1 && !aliased; class++ {
			axes = append(axes, e.newAxis(column, class))
		}
	}
	m.Loss, m.Intervals = -e.logLikelihood, Wald
	limits := slices.Repeat([]float64{-normalLimit, normalLimit}, len(axes))
	if cost := e.refitOperations(e.profileSteps()); cost*float64(len(limits)) <= operations {
		profiled := slices.Clone(limits)
		share, cancel := budget.Share(ctx, 0.8)
		defer cancel()
		err := runJobs(share, len(limits), cost, options, func(i int, solver *softmax.Solver, options compute.Options) (err error) {
			profiled[i], err = e.profileLimit(share, solver, &axes[i/2], limits[i], options)
			return err
		})
		if err == nil {
			limits, m.Intervals = profiled, Profile
		} else if !waldWillDo(ctx, err) {
			return err
		}
	}
	m.Weights = e.data.blankWeights(e.Aliased)
	for i, a := range axes {
		w, centre := &m.Weights[e.data.featureOf[a.column]], vec.Dot(a.unit, e.weights)
		at := func(errors float64) float64 { return a.scale * (centre + errors*a.spread) }
		if err := w.add(interval{at(0), a.scale * a.spread, at(limits[2*i]), at(limits[2*i+1])}); err != nil {
			return err
		}
		w.PValue = append(w.PValue, math.Erfc(math.Abs(centre)/a.spread/math.Sqrt2))
	}
	if err := e.checkEstimable(); err != nil {
		return err
	}
	_, err = e.data.forecast(ctx, m, e.Coordinates, [][][]float64{{e.weights}}, options)
	return err
}
