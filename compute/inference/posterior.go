package inference

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/hindsight"
	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/softmax"
)

const (
	// chains is the number of independent runs, whose spread gives every error.
	chains = 16
	// firstDraws is each chain's draws in the first round. Each later round has half as
	// many again. Every round drops its oldest quarter as warm-up.
	firstDraws = 16
	// maxDrawBytes limits the memory of a round's draws.
	maxDrawBytes = 96 << 20
	// weightTolerance is the WeightError to reach, as a multiple of the tolerance.
	weightTolerance = 10
	// unmixed is the WeightError from which it may itself be far too small.
	unmixed = 0.5
	// forecastOperations limits the work on one round's forecasts, by thinning its draws.
	forecastOperations = 4e9
	// nearlyNormal is the root mean square of the residual up to which a marginal is
	// described by its first four cumulants.
	nearlyNormal = 0.25
)

// addPosterior completes a model with the posterior's weights and forecasts.
func (e *estimate) addPosterior(ctx context.Context, m *Model, request Request, options compute.Options) error {
	d, tolerance := e.data, cmp.Or(request.Tolerance, DefaultTolerance)
	e.Table = softmax.Table{} // The posterior's coordinates take its memory.
	p, err := findPosterior(ctx, d, request.A, options)
	if err != nil {
		return err
	}
	mode, err := (&chain{posterior: p}).evaluate(ctx, make([]float64, p.Parameters()), options)
	if err != nil {
		return err
	}
	all := make([]chain, chains)
	for i := range all {
		all[i] = chain{posterior: p, random: compute.Random(options.Seed, uint64(i)), at: mode, stepSize: math.Pi, spread: 1}
	}
	size := float64(p.Parameters())
	gradient := float64(p.Len())*(16*size+80*float64(d.Classes)) + 8*size*size + 5000
	for draws := firstDraws; chains*draws*(16*p.Parameters()+100) <= maxDrawBytes; draws += draws / 2 {
		next := *m
		if err = sample(ctx, all, draws, gradient, options); err == nil {
			for i := range all {
				all[i].draws = slices.Delete(all[i].draws, 0, draws/4)
			}
			err = e.summarise(ctx, &next, p, all, options)
		}
		if errors.Is(err, context.DeadlineExceeded) && m.Sampling != nil {
			break
		} else if err != nil {
			return err
		}
		excess := max(next.Error, next.WeightError/weightTolerance) / tolerance
		next.A, next.Converged = request.A, excess <= 1
		if *m = next; m.Converged {
			break
		}
		options.Report(1 / (excess * excess))
	}
	if m.WeightError > unmixed {
		return compute.Limitf("the posterior could not be sampled in the time allowed, as the chains still disagree: raise timeout or a, or scale the columns to nearer 1")
	}
	return nil
}

func findPosterior(ctx context.Context, d *data, a float64, options compute.Options) (*posterior, error) {
	coordinates, err := hindsight.NewCoordinates(ctx, d.Labelled, a, options)
	if err != nil {
		return nil, err
	}
	_, mode, err := coordinates.Best(ctx, options)
	if err != nil {
		return nil, err
	}
	p := &posterior{quadratic{Coordinates: coordinates}}
	_, err = p.setMaximum(ctx, mode, options)
	return p, err
}

// summarise sets a model from the chains' draws.
func (e *estimate) summarise(ctx context.Context, m *Model, p *posterior, all []chain, options compute.Options) error {
	d, later := e.data, e.data.Classes-1
	// The prior identifies every weight, but a reference level's is still moved to the others.
	moved := make([]bool, d.Dimension)
	for column := range moved {
		moved[column] = e.Aliased[column] && d.feature(column).Reference
	}
	intervals, errs := make([]interval, d.Dimension*later), make([]float64, d.Dimension*later)
	err := options.Exec().Run(ctx, len(intervals), func(_, i int) {
		column, row := i/later, make([]float64, d.Dimension)
		if moved[column] {
			return
		}
		for other := range row {
			if moved[other] {
				row[other] = e.Dependences[other][column]
			}
		}
		row[column] = 1
		intervals[i], errs[i] = p.marginal(row, i%later, all)
	})
	if err != nil {
		return err
	}
	m.Method, m.Intervals, m.Weights, m.Sampling = Bayes, Posterior, d.blankWeights(moved), &Sampling{WeightError: slices.Max(errs)}
	for i, found := range intervals {
		if !moved[i/later] {
			if err := m.Weights[d.featureOf[i/later]].add(found); err != nil {
				return err
			}
		}
	}

	rows := len(d.unlabelled)
	if d.fittedRows != nil {
		rows += d.Len()
	}
	draws, groups, mean := len(all[0].draws), make([][][]float64, chains), make([]float64, p.Parameters())
	stride := min(1+int(float64(chains*draws*rows*(4*p.Parameters()+80*d.Classes))/forecastOperations), draws)
	for i, c := range all {
		for at, draw := range c.draws {
			vec.Axpy(mean, 1/float64(chains*draws), draw.z)
			if rows > 0 && (draws-1-at)%stride == 0 {
				groups[i] = append(groups[i], p.weightsAt(draw.z))
			}
		}
	}
	at, err := new(softmax.Solver).Evaluate(ctx, p.Table, p.weightsAt(mean), softmax.LogPartition, options)
	if err != nil {
		return err
	}
	m.Loss = -at.LogLikelihood
	m.Error, err = d.forecast(ctx, m, p.Coordinates, groups, options)
	return err
}

// marginal returns the posterior of one row's logit for a class, and its error in
// standard deviations. Of the two ways to estimate it, it takes the surer.
func (p *posterior) marginal(row []float64, class int, all []chain) (interval, float64) {
	unit, scale := p.combination(row, class)
	direction := p.whitened(unit)
	centre, spread := vec.Dot(unit, p.weights), floats.Norm(direction, 2)
	vec.Scale(direction, 1/spread, direction)
	var x, residual []float64
	for _, c := range all {
		for _, draw := range c.draws {
			x, residual = append(x, vec.Dot(direction, draw.z)), append(residual, vec.Dot(direction, draw.residual))
		}
	}
	size := len(x) / chains
	best, bestError := pooled(len(x), size, func(from, to int) interval { return byQuantiles(x[from:to]) })
	// The cumulants that the expansion leaves out are smaller than this.
	if square := vec.Dot(residual, residual) / float64(len(x)); square < nearlyNormal*nearlyNormal {
		found, sampling := pooled(len(x), size, func(from, to int) interval { return byCumulants(x[from:to], residual[from:to]) })
		if sampling+square < bestError {
			best, bestError = found, sampling+square
		}
	}
	at := func(z float64) float64 { return scale * (centre + z*spread) }
	return interval{at(best.value), scale * spread * best.standardError, at(best.lower), at(best.upper)}, bestError
}

// pooled returns the estimate from all the draws, and a bound on its error, in
// standard deviations, from the estimates of each chain.
func pooled(draws, chainDraws int, estimate func(from, to int) interval) (interval, float64) {
	var values, lowers, uppers []float64
	for from := 0; from < draws; from += chainDraws {
		own := estimate(from, from+chainDraws)
		values, lowers, uppers = append(values, own.value), append(lowers, own.lower), append(uppers, own.upper)
	}
	whole := estimate(0, draws)
	// Short chains' limits fall short of the pooled ones. That gap counts as error too.
	limitError := func(own []float64, pooled float64) float64 {
		return errorOfMean(own) + math.Abs(stat.Mean(own, nil)-pooled)/math.Sqrt(chains)
	}
	worst := max(errorOfMean(values), limitError(lowers, whole.lower), limitError(uppers, whole.upper))
	if !(whole.standardError > 0) {
		return whole, math.MaxFloat64
	}
	return whole, worst / whole.standardError
}

func byQuantiles(x []float64) interval {
	sorted := slices.Sorted(slices.Values(x))
	mean, deviation := stat.MeanStdDev(x, nil)
	return interval{mean, deviation, stat.Quantile(0.025, stat.Empirical, sorted, nil), stat.Quantile(0.975, stat.Empirical, sorted, nil)}
}

// byCumulants uses the Cornish-Fisher expansion. By Stein's identity, E[f(x) · (x −
// residual)] = E[f′(x)], so each moment is the normal's plus a mean over the residuals.
// Where those are small, few draws give it accurately.
func byCumulants(x, residual []float64) interval {
	var sums [4]float64
	for i, r := range residual {
		for k := range sums {
			sums[k] += r / float64(len(x))
			r *= x[i]
		}
	}
	mean, second := sums[0], 1+sums[1]
	third, fourth := 2*mean+sums[2], 3*second+sums[3]
	variance := max(second-mean*mean, 0.01)
	skew := (third - 3*mean*second + 2*mean*mean*mean) / math.Pow(variance, 1.5)
	kurtosis := (fourth-4*mean*third+6*mean*mean*second-3*mean*mean*mean*mean)/(variance*variance) - 3
	limit := func(z float64) float64 {
		return mean + math.Sqrt(variance)*(z+skew*(z*z-1)/6+kurtosis*(z*z*z-3*z)/24-skew*skew*(2*z*z*z-5*z)/36)
	}
	return interval{mean, math.Sqrt(variance), limit(-normalLimit), limit(normalLimit)}
}
