package softmax

import (
	"context"
	"math"
	"slices"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/internal/linalg"
	"github.com/regretd/regretd/compute/internal/vec"
)

// A Regression is a Table to be fitted. Its columns may have any units, but must
// be far from dependent unless the penalty has a Precision.
type Regression struct {
	Table
	Penalty
	// Start holds the weights to start from. Nil means zeros.
	Start []float64
	// Held lists independent linear combinations of the weights, each of which
	// keeps the value that it has at Start. A unit vector holds one weight.
	Held [][]float64
	// Tolerance is the error in the maximum to stop at, beyond rounding.
	Tolerance float64
}

// A Maximum is the fit of a Regression.
type Maximum struct {
	Result
	// LogLikelihood is Value without the penalty.
	LogLikelihood float64
	// Information is the packed Fisher information of the labels alone, one short
	// step before Weights. [Solver.Evaluate] gives it at Weights exactly.
	Information []float64
	// Slopes holds the derivative of Value by each held combination.
	Slopes []float64
}

// A Solver runs Newton's method on one Table at a time, with the rows in vector
// lanes and spread over the cores. The zero value is ready. It keeps its scratch
// between calls, and serves one goroutine.
type Solver struct {
	summer
	// at is the labels' evaluation at the weights on trial, and objective adds the penalty.
	at, objective Evaluation
	cholesky      linalg.Cholesky
	firth         firth
	// spans holds Σ_j T_j |a_j| for each parameter, and rounds Σ_j T_j.
	spans  []float64
	rounds float64

	step, slopes, anchor, direction, product []float64
}

// Evaluate returns the log likelihood of a table, and the derivatives that steps names.
func (s *Solver) Evaluate(ctx context.Context, t Table, weights []float64, steps Steps, options compute.Options) (e Evaluation, err error) {
	err = s.evaluate(ctx, options.Exec(), &e, t, weights, steps, nil)
	return e, err
}

// Maximise fits a regression. The only error is the end of ctx: separated labels
// give a result that is not Interior. The digits do not depend on the Executor.
func (s *Solver) Maximise(ctx context.Context, r Regression, options compute.Options) (Maximum, error) {
	exec, size := options.Exec(), r.Parameters()
	if err := s.measure(ctx, exec, r.Table); err != nil {
		return Maximum{}, err
	}
	search := Search{Tolerance: r.Tolerance, Baseline: s.uniform(r.Table)}
	if size == 0 {
		return Maximum{Result: Result{Value: search.Baseline, Interior: true}, LogLikelihood: search.Baseline}, nil
	}
	if r.Held != nil || r.Jeffreys != 0 {
		search.Baseline = math.Inf(-1) // Zero weights are not allowed, or their value is not known.
	}
	weights := make([]float64, size)
	copy(weights, r.Start)
	s.anchor, s.direction, s.firth.secants = zeroed(s.anchor, size), zeroed(s.direction, size), nil
	for {
		at, err := s.iterate(ctx, exec, &r, weights)
		if err != nil {
			return Maximum{}, err
		}
		switch search.Next(&at) {
		case Stop:
			return s.maximum(&search, weights), nil
		case Advance:
			copy(s.anchor, weights)
			copy(s.direction, s.step)
		case Restart, Retry:
		}
		copy(weights, s.anchor)
		vec.Axpy(weights, search.Length, s.direction)
	}
}

// uniform returns the log likelihood at zero weights.
func (s *Solver) uniform(t Table) float64 { return -s.rounds * math.Log(float64(len(t.Masses))) }

// measure sets the spans and rounds, by which rounding errors are judged.
func (s *Solver) measure(ctx context.Context, exec compute.Executor, t Table) error {
	sums, err := s.sum(ctx, exec, t, 2+len(t.Columns), 8*len(t.Columns), func(b *block, sums []float64) {
		sums[1] += vec.Sum(b.rounds)
		for j, column := range b.columns {
			sums[2+j] += vec.AbsDot(column, b.rounds)
		}
	})
	if err != nil {
		return err
	}
	s.rounds, s.spans = sums[1], s.spans[:0]
	for range t.Masses[1:] {
		s.spans = append(s.spans, sums[2:]...)
	}
	return nil
}

// iterate evaluates the objective at some weights, and sets the step from them.
func (s *Solver) iterate(ctx context.Context, exec compute.Executor, r *Regression, weights []float64) (Iterate, error) {
	if err := s.evaluate(ctx, exec, &s.at, r.Table, weights, LogPartition|Mean|Fisher, nil); err != nil {
		return Iterate{}, err
	}
	magnitude := max(vec.AbsDot(weights, s.spans)-s.uniform(r.Table), math.SmallestNonzeroFloat64)
	at := Iterate{Value: s.at.LogLikelihood, Noise: epsilon * magnitude, Size: s.at.size}
	derivatives := &s.at
	if r.Jeffreys != 0 {
		if err := s.addJeffreys(ctx, exec, r, weights, &at); err != nil {
			return Iterate{}, err
		}
		derivatives = &s.firth.augmented
	}
	objective := &s.objective
	objective.LogLikelihood = at.Value
	objective.Gradient = append(objective.Gradient[:0], derivatives.Gradient...)
	objective.Information = append(objective.Information[:0], derivatives.Information...)
	r.AddTo(objective, weights)
	at.Value = objective.LogLikelihood
	hessian := objective.Information
	for p, span := range s.spans {
		// The second term outweighs the rounding of the factorisation itself.
		hessian[Packed(p, p)] += roundingRidge * (span*span/magnitude + float64(len(weights))*hessian[Packed(p, p)])
	}
	s.cholesky.Factor(hessian, len(weights))
	solve := s.constrain(r.Held)
	if s.step = append(s.step[:0], s.objective.Gradient...); at.Inexact {
		s.firth.solve(s.step, weights, solve)
	} else {
		solve(s.step)
	}
	at.Decrement = max(vec.Dot(s.step, s.objective.Gradient), 0)
	reach, err := s.sum(ctx, exec, r.Table, 1, 8*len(weights), func(b *block, reach []float64) {
		b.setLogits(s.step)
		reach[0] = max(reach[0], b.largestLogit())
	})
	if err == nil {
		at.Reach = reach[0]
	}
	return at, err
}

// constrain returns the function that turns a gradient into the Newton step that
// leaves the held combinations alone. It moves their Lagrange multipliers from
// the gradient to the slopes.
func (s *Solver) constrain(held [][]float64) (solve func(x []float64)) {
	if s.slopes = zeroed(s.slopes, len(held)); len(held) == 0 {
		return s.cholesky.Solve
	}
	whitened, gram := make([][]float64, len(held)), make([]float64, Triangle(len(held)))
	for i, combination := range held {
		whitened[i] = slices.Clone(combination)
		s.cholesky.Forward(whitened[i])
	}
	vec.AddGram(gram, whitened, whitened)
	var overlap linalg.Cholesky
	overlap.Factor(gram, len(held))
	multipliers := make([]float64, len(held))
	solve = func(x []float64) {
		s.cholesky.Forward(x)
		for i := range held {
			multipliers[i] = vec.Dot(whitened[i], x)
		}
		overlap.Solve(multipliers)
		for i, multiplier := range multipliers {
			vec.Axpy(x, -multiplier, whitened[i])
		}
		s.cholesky.Backward(x)
	}
	solve(slices.Clone(s.objective.Gradient))
	copy(s.slopes, multipliers)
	for i, slope := range s.slopes {
		vec.Axpy(s.objective.Gradient, -slope, held[i])
	}
	return solve
}

// maximum reports a search that stopped at weights.
func (s *Solver) maximum(search *Search, weights []float64) Maximum {
	m := Maximum{
		Result:        Result{Value: search.Value, Error: search.Error, Interior: search.Near, Weights: weights},
		LogLikelihood: s.at.LogLikelihood, Information: slices.Clone(s.at.Information), Slopes: slices.Clone(s.slopes),
	}
	if math.IsInf(search.Error, 1) {
		copy(weights, s.anchor)
	}
	if search.Near {
		vec.Add(weights, weights, s.step)
		s.product = linalg.MulPacked(s.product, s.at.Information, s.step)
		m.LogLikelihood += vec.Dot(s.step, s.at.Gradient) - vec.Dot(s.step, s.product)/2
	}
	for p, span := range s.spans {
		pivot := s.cholesky.At(p, p)[0]
		m.Interior = m.Interior && pivot*pivot > regularPivot*max(span*span/s.rounds, s.objective.Information[Packed(p, p)])
	}
	if !m.Interior {
		m.Error *= 3 // With no proof, leave room.
	}
	return m
}
