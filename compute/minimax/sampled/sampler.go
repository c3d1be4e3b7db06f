package sampled

import (
	"context"
	"math"

	"github.com/regretd/regretd/compute"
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
)

// A sampler draws weights from J by importance sampling, for the volume or for the regret.
// That of newVertexRunner draws vertices instead, and has no mixture.
type sampler struct {
	*estimator
	// problem has the rows that bases are made of, and data those of the group. They differ for a penalised volume.
	*problem
	data    *problem
	workers []*worker
	mixture *mixture
	// surveyed holds the first random bases.
	surveyed []*basis
	// probes is the size that the probes have grown to.
	probes int
	// blind is set if some mass lies beyond floating point, and covered if the last probe found none missed.
	blind, covered bool
	// probesHit is set once any probe has found mass, and mild if a penalty leaves J its far mass.
	probesHit, mild bool
}

// onWorkers is parallel, for jobs that need a worker's memory.
func (s *sampler) onWorkers(ctx context.Context, n int, cost float64, job func(ctx context.Context, w *worker, i int)) error {
	for len(s.workers) < s.width {
		s.workers = append(s.workers, newWorker(s.data))
	}
	return s.parallel(ctx, n, cost, func(ctx context.Context, worker, i int) { job(ctx, s.workers[worker], i) })
}

// fill extends a series to that many samples, and records its estimate. It stops
// early if that converges.
func (s *sampler) fill(ctx context.Context, r *series, samples float64) (compute.Estimate, error) {
	for {
		err := s.extend(ctx, r, samples-float64(r.count))
		estimate := r.estimate()
		s.record(r, estimate)
		if err != nil || s.best.Converged || float64(r.count) >= samples {
			return estimate, err
		}
	}
}

// record keeps a series' estimate, unless an earlier one has had much more work.
func (s *sampler) record(r *series, estimate compute.Estimate) {
	if r.count < minSamples {
		return
	}
	trusted := s.trusts(r)
	estimate.Converged = trusted && estimate.Error <= s.tolerance && r.effective() >= minEffective
	if !trusted {
		estimate.Error = math.Inf(1)
	}
	// The allowance for unseen weights fades, so it counts for only half in a race.
	s.keep(estimate, math.Sqrt(r.scatter()*estimate.Error), r.cost*float64(r.count))
	s.options.Report(float64(r.count) / s.needed(r, estimate))
}

// trusts reports whether a series can have seen all the kinds of place that hold mass.
func (s *sampler) trusts(r *series) bool {
	if r.effort.vertices != nil {
		return r.effective() >= minHits
	}
	return s.covered && !s.blind && (!s.rays || r.spanned.effective() >= minHits) && r.ownShare <= maxOwnShare*float64(r.count)
}

// needed predicts the samples at which a series converges.
func (s *sampler) needed(r *series, estimate compute.Estimate) float64 {
	excess := estimate.Error / s.tolerance
	return float64(r.count) * max(excess*excess, minEffective/r.effective())
}

// finish extends a series until it converges, or has that many samples.
func (s *sampler) finish(ctx context.Context, r *series, limit float64) (err error) {
	for estimate := r.estimate(); err == nil && !s.best.Converged && float64(r.count) < limit; {
		count := float64(r.count)
		estimate, err = s.fill(ctx, r, min(max(s.needed(r, estimate), 1.1*count), 3*count))
	}
	return err
}

// cover probes the mixture behind a series of the volume, unless that is needless or
// cannot earn trust. If the probe adds bases, the series is out of date.
func (s *sampler) cover(ctx context.Context, r *series) (err error) {
	if s.covered || s.rays && !s.spannable() {
		return nil
	}
	// A weight above the whole series' sum is one that it could not have drawn.
	limit := r.shift + math.Log(r.sum)
	switch {
	case r.efficiency() < collapsed:
		limit += float64(s.parameters) / 4
	case r.efficiency() > even:
		// Weights this even converge from few samples, so less must be left to chance.
		limit -= 3
	}
	if s.covered, err = s.probe(ctx, limit); s.blind {
		s.best.Error = math.Inf(1)
	}
	return err
}
