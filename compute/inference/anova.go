package inference

import (
	"context"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/internal/budget"
	"github.com/regretd/regretd/compute/internal/linalg"
	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/softmax"
)

const (
	// testSteps is about how many Newton steps the refits for one test take.
	testSteps = 5
	// dependenceNoise is the relative error of the dependences among the columns.
	dependenceNoise = 1e-9
)

// testTerms returns the type II test of each term. They are Wald's if refitting
// would take more than the given operations, and so is any whose
// refits do not settle in time.
func (e *estimate) testTerms(ctx context.Context, operations float64, options compute.Options) ([]Test, error) {
	terms, cost := e.data.matrix.Terms, e.refitOperations(testSteps)
	tests, method := make([]Test, len(terms)), Wald
	if cost*float64(len(terms)) <= operations {
		method = LikelihoodRatio
	}
	share, cancel := budget.Share(ctx, 0.4)
	defer cancel()
	err := runJobs(ctx, len(terms), cost, options, func(i int, solver *softmax.Solver, options compute.Options) (err error) {
		if tests[i], err = e.test(share, solver, i, method, options); waldWillDo(ctx, err) {
			tests[i], err = e.test(ctx, solver, i, Wald, options)
		}
		return err
	})
	return tests, err
}

// test compares two models: without the terms that contain the given one, and
// without that one too.
func (e *estimate) test(ctx context.Context, solver *softmax.Solver, term int, method Method, options compute.Options) (Test, error) {
	terms := e.data.matrix.Terms
	higher := func(other int) bool { return other >= 0 && terms[other].Contains(terms[term]) }
	larger := e.constraints(higher)
	smaller := e.constraints(func(other int) bool { return other == term || higher(other) })
	t := Test{Term: terms[term].String(), Method: method, Parameters: len(smaller) - len(larger), PValue: 1}
	if t.Parameters == 0 {
		return t, nil
	}
	kept, err := e.fall(ctx, solver, larger, method, options)
	if err != nil {
		return t, err
	}
	dropped, err := e.fall(ctx, solver, smaller, method, options)
	t.Statistic = 2 * max(dropped-kept, 0)
	t.PValue = distuv.ChiSquared{K: float64(t.Parameters)}.Survival(t.Statistic)
	return t, err
}

// constraints returns orthonormal combinations of the weights that are all zero in
// the model without some terms. An aliased column of another term can stand in for
// the dropped ones, which then are not all constrained.
func (e *estimate) constraints(dropped func(term int) bool) (held [][]float64) {
	var columns []int
	for column, aliased := range e.Aliased {
		if !aliased && dropped(e.data.feature(column).Term) {
			columns = append(columns, column)
		}
	}
	standIns, part := linalg.NewElimination(len(columns), dependenceNoise), make([]float64, len(columns))
	for column, aliased := range e.Aliased {
		if aliased && !dropped(e.data.feature(column).Term) {
			for i, other := range columns {
				part[i] = e.Dependences[column][other]
			}
			standIns.Add(part)
		}
	}
	row := make([]float64, e.data.Dimension)
	for free := standIns.Rank; free < len(columns); free++ {
		for i, column := range columns {
			row[column] = standIns.Duals.Row(free)[i]
		}
		for class := range len(e.Masses) - 1 {
			unit, _ := e.combination(row, class)
			held = appendOrthonormal(held, unit)
		}
	}
	return held
}

// appendOrthonormal appends what the orthonormal axes leave of x, which it overwrites.
func appendOrthonormal(axes [][]float64, x []float64) [][]float64 {
	vec.Orthogonalise(x, axes, nil)
	vec.Orthogonalise(x, axes, nil)
	vec.Scale(x, 1/floats.Norm(x, 2), x)
	return append(axes, x)
}

// fall returns how far the maximum falls when the held combinations are zero:
// by a refit, or for Wald's method in the quadratic approximation.
func (e *estimate) fall(ctx context.Context, solver *softmax.Solver, held [][]float64, method Method, options compute.Options) (float64, error) {
	if len(held) == 0 {
		return 0, nil
	}
	// Where the covariance is the identity, the nearest allowed weights are a projection.
	var normals [][]float64
	for _, combination := range held {
		normals = appendOrthonormal(normals, e.whitened(combination))
	}
	start, removed := make([]float64, len(e.weights)), make([]float64, len(held))
	for p, weight := range e.weights {
		vec.Axpy(start[:p+1], weight, e.cholesky.L[linalg.Packed(p, 0):])
	}
	vec.Orthogonalise(start, normals, removed)
	if method == Wald {
		return vec.Dot(removed, removed) / 2, nil
	}
	e.cholesky.Backward(start)
	vec.Orthogonalise(start, held, nil) // This removes only rounding.
	if e.separated {
		// Firth's penalised likelihood can have several maxima. Like the estimate, a refit starts from zero.
		clear(start)
	}
	m, err := e.refit(ctx, solver, softmax.Regression{Start: start, Held: held, Tolerance: refitTolerance}, options)
	return e.value - m.Value, err
}
