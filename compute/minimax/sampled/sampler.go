package sampled

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/design"
)

const (
	// maxBatch bounds the samples in a batch, and maxWave those drawn between two tests of convergence.
	maxBatch, maxWave = 1 << 16, 1 << 20
	// waveCost bounds the work between two tests of convergence.
	waveCost = 4e8
	// maxTraining bounds the samples that a refit learns from.
	maxTraining = 1 << 13
	// minEffective is the fewest effective samples from which an estimate can converge.
	minEffective = 100
	// collapsed and even are the efficiencies of very uneven and of good weights.
	collapsed, even = 0.002, 0.15
	// minHits is the fewest effective samples that show that the rays have been found.
	minHits = 8
	// maxOwnShare is the most that the weights behind the labels may add to the
	// estimates of their evidence. Beyond it the other draws are missing the posterior.
	maxOwnShare = 0.93
	// overshoot is how far above the truth the log of an unbiased estimate can be.
	// By Markov's inequality the chance is e^−overshoot, which allows for ten rounds.
	overshoot = 6
)

// A sampler holds the state of one computation.
type sampler struct {
	*problem
	options   compute.Options
	tolerance float64
	crew      crew
	mixture   *mixture
	// surveyed holds the first random bases.
	surveyed []*basis
	// probes is the size that the probes have grown to.
	probes int
	// used counts the random streams given out.
	used uint64
	// blind is set if some mass lies beyond floating point, and covered if the last probe found none missed.
	blind, covered bool
	// best is the estimate that has had the most work, and work how much.
	best           compute.Estimate
	work, progress float64
	// lower is a bound that holds however uneven the weights are.
	lower float64
}

// solve runs refine until it converges or the deadline comes.
func solve(ctx context.Context, g *design.Group, tolerance float64, options compute.Options, refine func(*sampler, context.Context) error) (compute.Estimate, error) {
	if !(tolerance > 0) {
		return compute.Estimate{}, compute.Syntaxf("tolerance must be positive, not %v", tolerance)
	}
	s := &sampler{problem: newProblem(g), options: options, tolerance: tolerance, lower: math.Inf(-1), best: compute.Estimate{Error: math.Inf(1)}}
	s.crew.executor = options.Exec()
	workers := max(1, min(int64(s.crew.executor.Width()), maxCrewMemory/s.workerMemory()))
	release, err := s.crew.executor.Reserve(ctx, s.sharedMemory()+workers*s.workerMemory())
	if err == nil {
		defer release()
		for range workers {
			s.crew.workers = append(s.crew.workers, newWorker(s.problem))
		}
		if err = s.survey(ctx); err == nil && !s.blind {
			err = refine(s, ctx)
		}
	}
	if err != nil && !errors.Is(err, context.DeadlineExceeded) {
		return compute.Estimate{}, err
	}
	options.Report(1)
	return s.result(), nil
}

// streams sets aside n random streams.
func (s *sampler) streams(n int) func(i int) *rand.Rand {
	first := s.used
	s.used += uint64(n)
	return func(i int) *rand.Rand { return compute.Random(s.options.Seed, first+uint64(i)) }
}

// fill extends a round to that many samples, and records its estimate. It stops
// early if that converges.
func (s *sampler) fill(ctx context.Context, r *round, samples float64) (compute.Estimate, error) {
	for {
		err := s.extend(ctx, r, samples-float64(r.count))
		estimate := r.estimate()
		s.record(r, estimate)
		if err != nil || s.best.Converged || float64(r.count) >= samples {
			return estimate, err
		}
	}
}

// record keeps a round's estimate, unless an earlier one has had much more work.
func (s *sampler) record(r *round, estimate compute.Estimate) {
	if r.count < minSamples {
		return
	}
	trusted := s.trusts(r)
	estimate.Converged = trusted && estimate.Error <= s.tolerance && r.effective() >= minEffective
	if !trusted {
		estimate.Error = math.Inf(1)
	}
	known, work := !math.IsInf(estimate.Error, 1), r.cost*float64(r.count)
	s.lower = max(s.lower, estimate.Value-overshoot)
	if estimate.Converged || work >= s.work/2 || known && math.IsInf(s.best.Error, 1) {
		s.best, s.work = estimate, work
	}
	s.progress = max(s.progress, float64(r.count)/s.needed(r, estimate))
	s.options.Report(s.progress)
}

// trusts reports whether a round can have seen all the kinds of place that hold mass.
func (s *sampler) trusts(r *round) bool {
	if r.effort.regions != nil {
		return r.effective() >= minHits
	}
	return s.covered && (!s.rays || r.spanned.effective() >= minHits) && r.ownShare <= maxOwnShare*float64(r.count)
}

// result returns the best estimate. Whatever the weights, an unbiased estimate
// is seldom far too high, so a wide interval is cut short below.
func (s *sampler) result() compute.Estimate {
	upper := s.best.Value + s.best.Error
	switch {
	case s.blind || math.IsInf(s.best.Error, 1) || upper < s.lower:
		return compute.Estimate{Value: s.lower, Error: math.Inf(1)}
	case s.best.Value-s.best.Error < s.lower && !s.best.Converged:
		return compute.Estimate{Value: (s.lower + upper) / 2, Error: (upper - s.lower) / 2}
	}
	return s.best
}

// needed predicts the samples at which a round converges.
func (s *sampler) needed(r *round, estimate compute.Estimate) float64 {
	excess := estimate.Error / s.tolerance
	return float64(r.count) * max(excess*excess, minEffective/r.effective())
}

// finish extends a round until it converges, or has that many samples.
func (s *sampler) finish(ctx context.Context, r *round, limit float64) (err error) {
	for estimate := r.estimate(); err == nil && !s.best.Converged && float64(r.count) < limit; {
		count := float64(r.count)
		estimate, err = s.fill(ctx, r, min(max(s.needed(r, estimate), 1.1*count), 3*count))
	}
	return err
}

// cover probes the mixture behind a round of the volume, unless that is needless or
// cannot earn trust. If the probe adds bases, the round is out of date.
func (s *sampler) cover(ctx context.Context, r *round) (err error) {
	if s.covered || s.rays && !s.spannable() {
		return nil
	}
	// A weight above the whole round's sum is one that it could not have drawn.
	limit := r.shift + math.Log(r.sum)
	switch {
	case r.efficiency() < collapsed:
		limit += float64(s.parameters) / 4
	case r.efficiency() > even:
		// Weights this even converge from few samples, so less must be left to chance.
		limit -= 3
	}
	s.covered, err = s.probe(ctx, limit)
	return err
}
