package minimax

import (
	"context"
	"errors"
	"math"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/design"
	"github.com/regretd/regretd/compute/internal/budget"
	"github.com/regretd/regretd/compute/internal/logspace"
	"github.com/regretd/regretd/compute/minimax/cubature"
	"github.com/regretd/regretd/compute/minimax/exact"
	"github.com/regretd/regretd/compute/minimax/sampled"
)

const (
	// A sampled volume reaches an error of about quickSampling in quickSeconds,
	// and seldom gets below samplingReach. planVolumes weighs cubature against that.
	quickSampling, samplingReach = 0.03, 1e-3
	// facetShare is the most of the timeout that the boundary term may be
	// estimated to take.
	facetShare = 0.3
	// closedFormRounding is the relative error of each term of a closed form.
	closedFormRounding = 1e-15
)

// asymptotic returns the formula ln L, where for each group
//
//	L = V × (rounds/2π)^(parameters/2) = ∫ exp(−a‖θ‖²) √det((I + P)/2π) dw.
//
// I is the Fisher information of all the rounds, and P the penalty's Hessian.
// If time runs out before some group has an estimate, the result is Rough.
func asymptotic(ctx context.Context, d *design.Design, steps []step, request Request, options compute.Options) (Result, error) {
	var total accumulator
	correction, corrected := 0.0, d.Penalty == 0
	for i := range d.Groups {
		if g := &d.Groups[i]; exact.ClosedForm(g) {
			formula := cellFormula(g.Counts[0], g.Classes)
			total.add(formula, false)
			correction += boundaryTerm(formula.Value, cellFacets(g.Counts[0], g.Classes))
		}
	}
	err := runSteps(ctx, steps, request.Tolerance, &total, options, func(ctx context.Context, s *step, tolerance float64, options compute.Options) (compute.Estimate, error) {
		// The facets go first: their work is bounded, and the volume's is not.
		facets, facetsErr := 0.0, errTooManyFacets
		if corrected {
			limited, cancel := budget.Share(ctx, 0.5)
			facets, facetsErr = sumFacets(limited, s.group, facetShare*request.Timeout.Seconds()/float64(len(steps)), options.Part(0, 0))
			cancel()
		}
		late := errors.Is(facetsErr, context.DeadlineExceeded)
		if facetsErr != nil && !late && !errors.Is(facetsErr, errTooManyFacets) {
			return compute.Estimate{}, facetsErr
		}
		formula, err := groupFormula(ctx, s.group, s.method, tolerance, options)
		if errors.Is(err, context.DeadlineExceeded) {
			formula, err = noEstimate, nil
		}
		if err == nil && !formula.Converged {
			formula, s.method, err = formulaBracket(s.group).clip(formula, s.method)
		}
		formula.Converged = formula.Converged && !late
		correction, corrected = correction+boundaryTerm(formula.Value, facets), facetsErr == nil
		return formula, err
	})
	if err != nil {
		return Result{}, err
	}
	rough, estimate := Rough(d), total.estimate(request.Tolerance)
	if uses(steps, Bounded) {
		return rough, nil
	}
	result := Result{
		Regret: estimate.Value, Error: estimate.Error, Method: Asymptotic, Converged: estimate.Converged,
		Bounds: rough.Bounds, LogVolume: new(estimate.Value - leadingTerm(d.Parameters(), d.Rounds)),
	}
	if corrected {
		result.Corrected = new(result.Bounds.clamp(estimate.Value + correction).Value)
	}
	return result, nil
}

// leadingTerm returns parameters/2 × ln(rounds/2π).
func leadingTerm(parameters int, rounds int64) float64 {
	if parameters == 0 {
		return 0
	}
	return float64(parameters) / 2 * math.Log(float64(rounds)/(2*math.Pi))
}

// boundaryTerm returns ln(1 + ⅓ Σ L_F / L) from the logarithms of L and the sum.
func boundaryTerm(formula, facets float64) float64 {
	return logspace.Add(0, facets-formula-math.Log(3))
}

// cellFormula returns ln L for one row, where V = π^(classes/2) / Γ(classes/2).
func cellFormula(rounds int64, classes int) compute.Estimate {
	half := float64(classes) / 2
	logGamma := logspace.Gamma(half)
	leading, power := leadingTerm(classes-1, rounds), half*math.Log(math.Pi)
	size := math.Abs(leading) + power + math.Abs(logGamma)
	return compute.Estimate{Value: leading + power - logGamma, Error: closedFormRounding * size, Converged: true}
}

// cellFacets returns ln Σ L_F for one row. Each facet lacks one class.
func cellFacets(rounds int64, classes int) float64 {
	return math.Log(float64(classes)) + cellFormula(rounds, classes-1).Value
}

// planVolumes chooses cubature, unless sampling is quicker or the cones are too
// many for the timeout.
func planVolumes(steps []step, request Request) {
	parts := float64(len(steps))
	tighter := quickSampling / request.Tolerance
	sampling := quickSeconds * parts * tighter * tighter
	for i := range steps {
		s := &steps[i]
		s.method, s.seconds = byCubature, cubature.Seconds(s.group, request.Tolerance/parts)
		if cubature.Seconds(s.group, samplingReach) > min(request.Timeout.Seconds()/parts, sampling) {
			s.method = Sampled
		}
	}
}

// groupFormula returns ln L for a group that has no closed form.
func groupFormula(ctx context.Context, g *design.Group, method Method, tolerance float64, options compute.Options) (compute.Estimate, error) {
	// The sampled volume is that of all the rounds, and cubature's that of one.
	volume, rounds := sampled.Volume, int64(1)
	if method == byCubature {
		volume, rounds = cubature.Volume, g.Rounds()
	}
	estimate, err := volume(ctx, g, tolerance, options)
	estimate.Value += leadingTerm(g.Parameters(), rounds)
	return estimate, err
}

// formulaBracket bounds ln L. Dropping rows lowers the information, so a basis
// bounds it below. By Cauchy-Binet it is at most the sum, over the choices of a
// row and a pair of classes for each parameter, of Π √(π count / 2).
// With a penalty, I lies between 0 and the bound that gives mixtureBound.
func formulaBracket(g *design.Group) bracket {
	if g.Penalty > 0 {
		return withGuess(g, Bounds{0, newSpectrum(g, g.Counts).mixtureBound()})
	}
	var lower, mass float64
	for cell, inBasis := range heaviestBasis(g) {
		if mass += math.Sqrt(math.Pi * float64(g.Counts[cell]) / 2); inBasis {
			lower += cellFormula(g.Counts[cell], g.Classes).Value
		}
	}
	parameters := float64(g.Parameters())
	return withGuess(g, Bounds{lower, parameters*math.Log(mass*float64(g.Classes*(g.Classes-1)/2)) - logspace.Gamma(parameters+1)})
}
