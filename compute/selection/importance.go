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
	// weakPrior scales the widest prior's precision, for a fit that runs far along any separating direction.
	weakPrior = 0.01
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
	freedom   float64
	// farInformation is nil unless the labels are separated. It is then the information
	// far along the separating directions, where it is about zero on those alone.
	// There the posterior is as wide as the prior, far wider than its curvature at
	// the mode suggests, so half of the draws take their spread from this.
	farInformation []float64
	random         *rand.Rand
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

// freedomOf returns the t's degrees of freedom. They grow with the information in
// the labels about the rarest class, since the posterior then comes close to a Gaussian.
func (s *space) freedomOf(c component) float64 {
	information := c.information[0]
	for _, masses := range s.frame.Masses {
		information = min(information, vec.Sum(masses))
	}
	return 4 + (float64(len(c.mode))+information)/4
}

// newSampler prepares to sample the evidence of a fitted model.
func (w *worker) newSampler(ctx context.Context, v *node, seed uint64, options compute.Options) (*sampler, error) {
	p, err := w.laplace(ctx, v.model, v.posterior[0], options)
	if err != nil {
		return nil, err
	}
	// Every model has the same random stream, so equal models tie exactly.
	s := &sampler{model: v.model, posterior: p, freedom: w.freedomOf(p[0]), random: compute.Random(seed, 0)}
	if !v.entry.Separated {
		return s, nil
	}
	weak, _ := w.prior(len(p[0].mode), len(scales)-1)
	vec.Scale(weak.Precision, weakPrior, weak.Precision)
	far, err := w.solver.Maximise(ctx, softmax.Regression{Table: w.labelled(v.model), Penalty: weak, Start: p[0].mode, Tolerance: fitTolerance}, options)
	s.farInformation = slices.Clone(far.Information)
	return s, err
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
	for i, c := range s.posterior {
		if counts[i] == 0 {
			continue
		}
		prior, _ := w.prior(len(c.mode), c.scale)
		q := s.proposalAt(c, prior)
		for range counts[i] {
			step, logDensity := q.draw(s.random)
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

// A proposal is an equal mixture of Student t's about zero. The first has the
// precision of Laplace's approximation.
type proposal struct {
	size    int
	freedom float64
	parts   []studentT
}

type studentT struct {
	precision []float64
	cholesky  linalg.Cholesky
	logDet    [1]float64
}

func (s *sampler) proposalAt(c component, prior softmax.Penalty) proposal {
	q := proposal{size: len(c.mode), freedom: s.freedom}
	for _, information := range [][]float64{c.information, s.farInformation} {
		if information == nil {
			continue
		}
		t := studentT{precision: make([]float64, len(information))}
		vec.Add(t.precision, information, prior.Precision)
		t.cholesky.Factor(slices.Clone(t.precision), q.size)
		t.cholesky.LogDet(t.logDet[:])
		q.parts = append(q.parts, t)
	}
	return q
}

// draw returns a step from the mode, and the log of its density over the density
// that Laplace's approximation has at the mode.
func (q *proposal) draw(random *rand.Rand) (step []float64, logDensity float64) {
	step, stretch := make([]float64, q.size), math.Sqrt(q.freedom/distuv.ChiSquared{K: q.freedom, Src: random}.Rand())
	for j := range step {
		step[j] = stretch * random.NormFloat64()
	}
	q.parts[random.IntN(len(q.parts))].cholesky.Backward(step)
	half, sum := float64(q.size)/2, math.Inf(-1)
	for _, t := range q.parts {
		distance := max(vec.Dot(step, linalg.MulPacked(nil, t.precision, step)), 0)
		sum = logspace.Add(sum, (t.logDet[0]-q.parts[0].logDet[0])/2-(q.freedom/2+half)*math.Log1p(distance/q.freedom))
	}
	// The t's normalising constant, over the Gaussian's.
	logConstant := logspace.Gamma(q.freedom/2+half) - logspace.Gamma(q.freedom/2) - half*math.Log(q.freedom/2)
	return step, logConstant + sum - math.Log(float64(len(q.parts)))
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
