package sampled

import (
	"context"
	"math"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/design"
	"github.com/regretd/regretd/compute/internal/vec"
)

const (
	// maxRayDimension is the most at which the evidence of labels can be found on rays.
	maxRayDimension = 15
	// maxSampleCost bounds the work on one sample's candidates, and that on its draws.
	maxSampleCost = 1e7
	// trainingCost bounds the work on the mixture in one round, or in all before labels are drawn.
	trainingCost = 1e9
	// firstRoundCost is about the most to spend on judging an effort.
	firstRoundCost = 2.5e8
	// firstDraws is the first effort.draws, and maxCandidates bounds effort.candidates.
	firstDraws, maxCandidates = 8, 512
	// labelsCost is about the cost of labels and their evidence, in determinants.
	labelsCost = 150
)

// Regret estimates the minimax regret, the log of the Shtarkov sum, at a cost
// that does not grow with the counts. See the package comment for the result.
func Regret(ctx context.Context, g *design.Group, tolerance float64, options compute.Options) (compute.Estimate, error) {
	return solve(ctx, g, tolerance, options, (*sampler).regret)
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
		samples := min(max(firstRoundCost/r.cost, 2*minSamples), firstSamples)
		if _, err = s.fill(ctx, r, samples); err != nil {
			break
		}
		if effort = s.raised(r); effort == r.effort {
			err = s.finish(ctx, r, math.Inf(1))
		}
	}
	return err
}

// hasFewRounds reports whether the design is of the kind that regions suit:
// two classes, continuous columns, and about a round in each of many cells.
func (s *sampler) hasFewRounds() bool {
	cells := float64(len(s.Counts))
	continuous := s.reach >= farReach && (s.fineness > rayFineness || cells <= 4*rayFineness)
	return s.Classes == 2 && continuous && s.Dimension > 2 && s.crowding() > 1.3 && vec.Sum(s.Counts) <= 3*cells
}

// countRegions estimates the regret from regions, unless a first round shows that too few count.
func (s *sampler) countRegions(ctx context.Context) (suited bool, err error) {
	regions := newRegions(s.problem)
	r := s.newRound(effort{regions: regions}, 0)
	samples := min(max(2*firstRoundCost/r.cost, firstSamples/2), 2*firstSamples)
	if _, err := s.fill(ctx, r, samples); err != nil || s.best.Converged {
		return true, err
	}
	// The other estimator does well in few dimensions, and ever worse in more.
	least := 0.1*math.Pow(0.25, float64(s.Dimension-3)) + 2*collapsed
	if hopeless := s.rays && s.Dimension > maxRayDimension; !hopeless && r.efficiency() < least {
		s.best.Error, s.work = math.Inf(1), 0
		return false, nil
	}
	if r.effective() > 2*minHits && samples*r.cost < trainingCost {
		r = s.newRound(effort{regions: regions.refitted(r.first)}, 0)
		if _, err := s.fill(ctx, r, samples); err != nil {
			return true, err
		}
	}
	return true, s.finish(ctx, r, math.Inf(1))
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
		spent += samples * (r.cost + 2*s.cost)
		// Candidates make up for a poorer mixture, so each refit asks less of the next.
		variance := 1/r.efficiency() - 1
		if s.covered && (variance < 0.3*float64(1+refits) || refits >= maxRefits-2) || 2*spent > trainingCost {
			return s.firstEffort(r), nil
		}
		if err := s.refit(ctx, newTraining(r.first)); err != nil {
			return effort{}, err
		}
		samples = min(2*samples, maxTraining)
	}
}

// firstEffort balances the work on the weights against that on their labels, given a round of the volume.
func (s *sampler) firstEffort(r *round) effort {
	balanced := math.Sqrt((1/r.efficiency() - 1) * labelsCost * s.cost / r.cost)
	return effort{candidates: min(1+int(balanced), s.mostCandidates()), draws: firstDraws}
}

// raised returns the effort that a round's diagnostics call for.
func (s *sampler) raised(r *round) effort {
	effort, count := r.effort, float64(r.count)
	if priorEfficiency := count / r.priorSquares / float64(s.lanes*s.lanes); priorEfficiency < 0.25 {
		effort.candidates = max(effort.candidates, min(4*effort.candidates, s.mostCandidates()))
	}
	// The own share is 1/draws at best. The thresholds were tuned for the least time.
	switch own := r.ownShare / count; {
	case own > 0.55 && effort.draws > firstDraws, own > 0.85:
		effort.draws = max(effort.draws, min(8*effort.draws, maxDraws, int(maxSampleCost/s.cost/2)))
	case own > 0.35:
		effort.draws = max(effort.draws, 4*firstDraws)
	case own > 0.25:
		effort.draws = max(effort.draws, 2*firstDraws)
	}
	return effort
}

func (s *sampler) mostCandidates() int {
	return 1 + int(min(maxCandidates, maxSampleCost/(s.cost+s.mixture.cost())))
}
