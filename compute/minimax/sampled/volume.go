package sampled

import (
	"context"
	"math"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/design"
)

const (
	// firstSamples is the size of a first series.
	firstSamples = 512
	// maxRefits end the learning.
	maxRefits = 7
	// sequenceGain is about how many times fewer samples long quasi-random sequences need, at best.
	sequenceGain = 16
	// listingGain is about how many times fewer samples a listing needs, and
	// listedDilation the dilation that suits tables.
	listingGain, listedDilation = 24, 1.18
	// maxListingCost bounds the work on a listing, which is done in one piece.
	maxListingCost = 2e7
)

// Volume estimates the log of the Jeffreys volume
//
//	∫ √det Σ_j T_j (diag p_j − p_j p_jᵀ) ⊗ a_j a_jᵀ dw
//
// where T_j are the counts themselves. With a penalty, its Hessian is added to
// the matrix and the root is multiplied by e^−penalty. See the package comment for the result.
func Volume(ctx context.Context, g *design.Group, tolerance float64, options compute.Options) (compute.Estimate, error) {
	p := newProblem(g)
	return solve(ctx, p, p.withPenaltyRows(), tolerance, options, func(s *sampler) []runner { return []runner{{s.estimator, s.volume}} })
}

// volume learns from series of growing size while that is cheap beside the work ahead.
func (s *sampler) volume(ctx context.Context) error {
	s.start()
	samples, lastWork := float64(firstSamples), math.Inf(1)
	for refits := 0; ; refits++ {
		r := s.newSeries(effort{}, samples)
		estimate, err := s.fill(ctx, r, samples)
		if err == nil {
			err = s.cover(ctx, r)
		}
		s.record(r, estimate)
		if err != nil || s.best.Converged || s.blind {
			return err
		}
		needed, work := s.needed(r, estimate), (1/r.efficiency()-1)*r.cost
		settled := refits >= maxRefits || refits > 1 && work > 0.85*lastWork && r.effective() > 1000
		switch {
		case !s.covered:
		case refits == 0 && s.list(r, needed):
			return s.conclude(ctx, effort{}, needed/listingGain)
		case needed < sequenceGain*samples:
			if err := s.finish(ctx, r, 4*sequenceGain*samples); err != nil || s.best.Converged {
				return err
			}
		case settled || needed < 2*sequenceGain*samples || samples*r.cost > trainingCost:
			stages, err := s.annealing(ctx, r)
			if err != nil {
				return err
			}
			return s.conclude(ctx, effort{stages: stages}, needed/sequenceGain)
		}
		if err := s.refit(ctx, newTraining(r.first)); err != nil {
			return err
		}
		samples, lastWork = min(2*samples, maxTraining), work
	}
}

// list turns to a listing of every basis, if there are few beside the samples
// needed and a first series shows that they do well.
func (s *sampler) list(r *series, needed float64) bool {
	m := s.mixture
	if m.spanning == nil || s.precision != nil || s.reach > spannedReach || needed < 16*firstSamples || r.efficiency() < 0.1 {
		return false
	}
	listed := m.spanning.listed(int(min(needed/8, maxListingCost/float64(s.parameters*s.parameters))))
	if listed != nil {
		s.mixture = &mixture{parameters: m.parameters, spanning: listed, profile: profile{dilation: listedDilation, tailWidth: 1}, shares: []float64{1}}
	}
	return listed != nil
}

// conclude samples the volume until it converges. Longer quasi-random sequences
// do better, so it starts again with longer ones while it is far from the end.
func (s *sampler) conclude(ctx context.Context, effort effort, samples float64) error {
	for blocks := 0; ; {
		r := s.newSeries(effort, samples)
		estimate, err := s.fill(ctx, r, float64(minBatches*r.blocks*s.lanes))
		if err != nil || s.best.Converged {
			return err
		}
		samples = s.needed(r, estimate)
		if samples < 5*float64(r.count) || r.blocks == blocks {
			return s.finish(ctx, r, math.Inf(1))
		}
		blocks, samples = r.blocks, samples/2
	}
}
