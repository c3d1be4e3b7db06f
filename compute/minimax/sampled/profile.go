package sampled

import (
	"context"

	"github.com/regretd/regretd/compute/internal/qmc"
	"github.com/regretd/regretd/compute/internal/vec"
)

// maxTailShare leaves a profile some core.
const maxTailShare = 0.6

// A profile is the density h of an edge's logit. Its core is the Jeffreys
// density of a coin, dilated. Its tail is Cauchy: where cells are many, J has
// its mass on long rays, along which all the edges of a basis but one stay small.
type profile struct{ dilation, tailShare, tailWidth float64 }

// firstProfile expects about one long edge in a basis, if cells are many. On a
// ray, the next cell ceases to be informative when that edge's logit is about the fineness.
func (p *problem) firstProfile() profile {
	share := 1.2 / float64(p.parameters+1)
	switch {
	case p.rays:
		return profile{1, share, max(p.fineness, p.crowding())}
	case p.crowding() > rayCrowding:
		return profile{1.1, min(1.8*share, maxTailShare), max(p.fineness, min(2*p.crowding(), 30))}
	case p.reach >= farReach:
		return profile{1, share / 2, p.fineness}
	default:
		return profile{1.15, 0, 1}
	}
}

// refitProfile returns the profile near h under which the samples are likeliest.
func (s *sampler) refitProfile(ctx context.Context, t *training, h profile) (profile, error) {
	const dilationStep, shareStep, widthStep = 1.1, 1.7, 2.2
	trials := []profile{
		h, {h.dilation * dilationStep, h.tailShare, h.tailWidth}, {max(h.dilation/dilationStep, 1), h.tailShare, h.tailWidth},
		{h.dilation, min(h.tailShare*shareStep, maxTailShare), h.tailWidth}, {h.dilation, h.tailShare / shareStep, h.tailWidth},
		{h.dilation, h.tailShare, h.tailWidth * widthStep}, {h.dilation, h.tailShare, h.tailWidth / widthStep},
	}
	blocks := min(len(t.blocks), 4096/s.lanes)
	scores := vec.Zeros(len(trials), blocks)
	err := s.onWorkers(ctx, blocks, float64(len(trials)*s.lanes)*s.mixture.spanning.cost, func(ctx context.Context, w *worker, block int) {
		w.proposer.use(s.problem, s.mixture)
		for i, trial := range trials {
			w.proposer.spanner.logDensity(w.candidate, t.blocks[block], trial, 1)
			for lane, logDensity := range w.candidate {
				if logDensity > logZero {
					scores.Row(i)[block] += t.shares[block*s.lanes+lane] * logDensity
				}
			}
			if ctx.Err() != nil {
				return
			}
		}
	})
	// A step up is safe. A step down thins the tails, which the samples say least about.
	const thinningPenalty = 0.03
	better := func(up, down int) profile {
		switch here := vec.Sum(scores.Row(0)); {
		case vec.Sum(scores.Row(up)) > here:
			return trials[up]
		case vec.Sum(scores.Row(down)) > here+thinningPenalty:
			return trials[down]
		default:
			return h
		}
	}
	return profile{better(1, 2).dilation, better(3, 4).tailShare, better(5, 6).tailWidth}, err
}

// draw fills dst with logits, and overwrites coins. The tangent of an angle
// uniform on a quarter turn gives both the core and the tail.
func (h profile) draw(dst, coins []float64, points *qmc.Sequence) {
	points.Uniforms(coins)
	if h.tailShare == 0 {
		vec.QuarterTangent(coins, coins)
		clear(dst)
		vec.AddLog(dst, 2*h.dilation, coins)
		return
	}
	vec.QuarterTangent(dst, coins)
	points.Uniforms(coins)
	vec.LogOrHalfGap(dst, dst, coins, h.tailShare, h.tailWidth, 2*h.dilation)
}
