package selection

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/internal/linalg"
	"github.com/regretd/regretd/compute/internal/logspace"
	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/softmax"
)

const (
	// batchPairs is how many pairs of draws are made at a time.
	batchPairs = 16
	// sampledRows is how many rows meet a whole batch at once, few enough to stay in cache.
	sampledRows = 2048
	// rounding is the relative error of a log likelihood.
	rounding = 1e-14
)

// A sampler measures how far a model's evidence is from Laplace's approximation,
// by importance sampling. Each draw takes a scale with its approximate
// probability, and then weights from a Student t about that scale's mode. The t
// has heavier tails than the posterior, so the importance weights are bounded.
// Draws come in mirrored pairs, which cancels most of the posterior's skew.
type sampler struct {
	model     model
	posterior posterior
	random    *rand.Rand
	// ratios holds each pair's estimate of evidence ÷ approximation.
	ratios []float64
}

// logEvidence returns the estimate, with the half-width of a 95% interval.
func (s *sampler) logEvidence() compute.Estimate {
	_, approximation := s.posterior.shares()
	mean, deviation := stat.MeanStdDev(s.ratios, nil)
	pairs, variation := float64(len(s.ratios)), deviation/mean
	// The ratios are skewed, and a sample that lacks the rare large ones has both
	// its mean and its spread too low. So the usual two standard errors become more
	// where the pairs are few, and where they vary much.
	halfWidth := (2 + 32/pairs + 2*min(variation, 2)) * variation / math.Sqrt(pairs)
	// A correction that rests on a few draws is mostly noise, and could put the
	// wrong model first. So little of it is applied, and the rest joins the error.
	correction := math.Log(mean)
	applied := correction / (1 + halfWidth*halfWidth)
	return compute.Estimate{Value: approximation + applied, Error: halfWidth + math.Abs(correction-applied) + rounding*math.Abs(approximation)}
}

// freedom returns the t's degrees of freedom. They grow with the information in
// the labels, since the posterior then comes close to a Gaussian.
func (s *sampler) freedom() float64 {
	c := s.posterior[0]
	return 4 + (float64(len(c.mode))+c.information[0])/4
}

// draw adds some batches of pairs.
func (w *worker) draw(ctx context.Context, s *sampler, batches int, options compute.Options) error {
	shares, _ := s.posterior.shares()
	choice, counts := distuv.NewCategorical(shares, s.random), make([]int, len(shares))
	for range batches * batchPairs {
		counts[int(choice.Rand())]++
	}
	var draws [][]float64
	var logRatios []float64
	size, freedom := len(s.posterior[0].mode), s.freedom()
	half, radius := float64(size)/2, distuv.ChiSquared{K: freedom, Src: s.random}
	// logConstant is the log of the t's normalising constant over the Gaussian's.
	logConstant := logspace.Gamma(freedom/2+half) - logspace.Gamma(freedom/2) - half*math.Log(freedom/2)
	for i, c := range s.posterior {
		if counts[i] == 0 {
			continue
		}
		prior, _ := w.prior(size, c.scale)
		w.factor(c.information, prior, size)
		for range counts[i] {
			step, stretch := make([]float64, size), math.Sqrt(freedom/radius.Rand())
			for j := range step {
				step[j] = stretch * s.random.NormFloat64()
			}
			logDensity := logConstant - (freedom/2+half)*math.Log1p(vec.Dot(step, step)/freedom)
			w.cholesky.Backward(step)
			for _, sign := range []float64{1, -1} {
				weights := slices.Clone(c.mode)
				vec.Axpy(weights, sign, step)
				w.hessian = linalg.MulPacked(w.hessian, prior.Precision, weights)
				draws, logRatios = append(draws, weights), append(logRatios, -vec.Dot(w.hessian, weights)/2-c.peak-logDensity)
			}
		}
	}
	if err := w.addLogLikelihoods(ctx, logRatios, w.labelled(s.model), draws, options); err != nil {
		return err
	}
	for pair := range slices.Chunk(logRatios, 2) {
		s.ratios = append(s.ratios, (math.Exp(pair[0])+math.Exp(pair[1]))/2)
	}
	return nil
}

// addLogLikelihoods adds to dst the log likelihood of each vector of weights.
func (w *worker) addLogLikelihoods(ctx context.Context, dst []float64, t softmax.Table, draws [][]float64, options compute.Options) error {
	exec := options.Exec()
	parts := make([][]float64, (t.Len()+sampledRows-1)/sampledRows)
	solvers := []*softmax.Solver{&w.solver}
	for len(solvers) < exec.Width() {
		solvers = append(solvers, &softmax.Solver{})
	}
	err := exec.Run(ctx, len(parts), func(worker, i int) {
		start, end := i*sampledRows, min((i+1)*sampledRows, t.Len())
		rows := softmax.Table{Columns: rowsOf(t.Columns, start, end), Masses: rowsOf(t.Masses, start, end)}
		for _, weights := range draws {
			at, _ := solvers[worker].Evaluate(ctx, rows, weights, softmax.LogPartition, serial) // only ctx can fail it
			parts[i] = append(parts[i], at.LogLikelihood)
		}
	})
	if err != nil || ctx.Err() != nil {
		return ctx.Err()
	}
	for _, part := range parts {
		vec.Add(dst, dst, part)
	}
	return nil
}
