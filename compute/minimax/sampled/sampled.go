package sampled

import (
	"context"
	"math"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/design"
	"github.com/regretd/regretd/compute/internal/vec"
)

const (
	// collapsed is the efficiency below which annealing beats more samples.
	collapsed = 0.002
	// annealed is the efficiency below which annealing takes more moves.
	annealed = 0.15
	// firstSamples and annealedSamples are the sizes of a first round without and with annealing.
	firstSamples, annealedSamples = 512, 128
	// firstMoves is the length of the first annealing, which then grows by moveGrowth.
	firstMoves, moveGrowth = 12, 3
	// minRefits come before any annealing, and maxRefits end the learning.
	minRefits, maxRefits = 3, 7
	// maxRayDimension is the most at which the evidence of labels can be found on rays.
	maxRayDimension = 15
	// maxCandidateCost bounds the work on the candidates for one sample.
	maxCandidateCost = 1e7
	// trainingCost bounds the work on the mixture before labels are drawn.
	trainingCost = 1e9
)

// Volume estimates the log of the Jeffreys volume
//
//	∫ √det Σ_j T_j (diag p_j − p_j p_jᵀ) ⊗ a_j a_jᵀ dw
//
// where T_j are the counts themselves. See the package comment for the result.
func Volume(ctx context.Context, g *design.Group, tolerance float64, options compute.Options) (compute.Estimate, error) {
	return solve(ctx, g, tolerance, options, (*sampler).volume)
}

// Regret estimates the minimax regret, the log of the Shtarkov sum, at a cost
// that does not grow with the counts. See the package comment for the result.
func Regret(ctx context.Context, g *design.Group, tolerance float64, options compute.Options) (compute.Estimate, error) {
	return solve(ctx, g, tolerance, options, (*sampler).regret)
}

func check(_ *design.Group, tolerance float64) error {
	if !(tolerance > 0) {
		return compute.Syntaxf("tolerance must be positive, not %v", tolerance)
	}
	return nil
}

// volume learns from rounds of growing size while that is cheap beside the work ahead.
func (s *sampler) volume(ctx context.Context) error {
	s.start()
	effort, samples, lastWork := effort{}, float64(firstSamples), math.Inf(1)
	for refits := 0; ; refits++ {
		r := s.newRound(effort, samples)
		estimate, err := s.fill(ctx, r, samples)
		if err == nil {
			err = s.cover(ctx, r)
		}
		s.record(r, estimate)
		if err != nil || s.best.Converged || s.blind {
			return err
		}
		needed, work := s.needed(r, estimate), (1/r.efficiency()-1)*r.cost
		settled := refits > 1 && work > 0.85*lastWork && r.effective() > 1000
		lastWork = work
		switch {
		case !s.covered:
			samples = min(2*samples, maxTraining)
		case effort.moves == 0 && !s.rays && r.efficiency() < collapsed && refits >= minRefits:
			effort.moves, samples = firstMoves, annealedSamples
		case effort.moves > 0 && r.efficiency() < annealed:
			effort.moves *= moveGrowth
		case effort.moves > 0 || needed < 6*samples:
			if err := s.finish(ctx, r, 64*samples); err != nil || s.best.Converged {
				return err
			}
			samples = float64(r.count)
		case settled || refits >= maxRefits || needed < 40*samples:
			r = s.newRound(effort, needed/2)
			if _, err := s.fill(ctx, r, float64(minBatches*r.blocks*s.lanes)); err != nil {
				return err
			}
			return s.finish(ctx, r, math.Inf(1))
		default:
			samples *= 2
		}
		if err := s.refit(ctx, newTraining(r.first)); err != nil {
			return err
		}
	}
}

// train fits the mixture for drawing labels, and returns the effort to begin with.
func (s *sampler) train(ctx context.Context) (effort, error) {
	s.start()
	samples, spent := float64(firstSamples), 0.0
	for refits := 0; ; refits++ {
		r := s.newRound(effort{}, samples)
		for float64(r.count) < samples {
			if err := s.extend(ctx, r, samples-float64(r.count)); err != nil {
				return effort{}, err
			}
		}
		if err := s.cover(ctx, r); err != nil || s.blind {
			return effort{}, err
		}
		spent += samples * r.cost
		variance := 1/r.efficiency() - 1
		if s.covered && (variance < 0.3*float64(1+refits) || refits >= maxRefits-2) || 2*spent > trainingCost {
			if !s.rays && r.efficiency() < collapsed {
				return effort{moves: firstMoves, candidates: 2, draws: firstDraws}, nil
			}
			return effort{candidates: min(1+int(math.Sqrt(variance*150*s.cost/r.cost)), maxCandidates, 1+int(maxCandidateCost/r.cost)), draws: int(firstDraws)}, nil
		}
		if err := s.refit(ctx, newTraining(r.first)); err != nil {
			return effort{}, err
		}
		samples = min(2*samples, maxTraining)
	}
}

const firstDraws, maxCandidates = 8, 128

// hasFewRounds reports whether the design is of the kind that regions suit:
// two classes, continuous columns, and about a round in each of many cells.
func (s *sampler) hasFewRounds() bool {
	return s.Classes == 2 && s.fineness > rayFineness && s.Dimension >= int(5) && s.crowding() > 1.3 && vec.Sum(s.Counts) <= 3*float64(len(s.Counts))
}

// countRegions estimates the regret from regions, unless a first round shows that too few count.
func (s *sampler) countRegions(ctx context.Context) (suited bool, err error) {
	regions := newRegions(s.problem)
	r := s.newRound(effort{regions: regions}, 0)
	samples := min(max(5e8/r.cost, 256), 1024)
	if _, err := s.fill(ctx, r, samples); err != nil || s.best.Converged {
		return true, err
	}
	if r.efficiency() < 0.01 && !(s.rays && s.Dimension > maxRayDimension) {
		s.best.Error, s.work = math.Inf(1), 0
		return false, nil
	}
	if r.effective() > 20 {
		r = s.newRound(effort{regions: regions.refitted(r.first)}, 0)
		if _, err := s.fill(ctx, r, samples); err != nil {
			return true, err
		}
	}
	return true, s.finish(ctx, r, math.Inf(1))
}

// regret raises the effort until the weights are healthy, then adds samples.
func (s *sampler) regret(ctx context.Context) error {
	if s.hasFewRounds() {
		if suited, err := s.countRegions(ctx); suited || err != nil {
			return err
		}
	}
	effort, err := s.train(ctx)
	for err == nil && !s.best.Converged && !s.blind {
		r := s.newRound(effort, 0)
		samples := min(max(2e8/r.cost, 2*minSamples), firstSamples)
		if _, err = s.fill(ctx, r, samples); err != nil {
			break
		}
		if effort = s.raised(r); effort == r.effort {
			err = s.finish(ctx, r, math.Inf(1))
		}
	}
	return err
}

// raised returns the effort that a round's diagnostics call for.
func (s *sampler) raised(r *round) effort {
	effort, count := r.effort, float64(r.count)
	if priorEfficiency := count / r.priorSquares / float64(s.lanes*s.lanes); !s.rays && priorEfficiency < 0.1 {
		effort.moves, effort.candidates = max(firstMoves, effort.moves*moveGrowth), 2
	}
	switch own := r.ownShare / count; {
	case effort.posteriorMoves > 0:
		if own > 0.55 {
			effort.posteriorMoves *= moveGrowth
		}
	case !s.rays && (own > 0.85 || own > 0.7 && effort.draws == maxDraws):
		effort.draws, effort.posteriorMoves = 4, firstMoves
	case own > 0.35 && effort.draws < maxDraws:
		effort.draws = maxDraws
	case own > 0.25 && effort.draws == firstDraws:
		effort.draws *= 2
	}
	return effort
}
