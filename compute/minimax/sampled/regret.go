package sampled

import (
	"context"
	"math"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/design"
	"github.com/regretd/regretd/compute/internal/vec"
)

const (
	// maxRayParameters is the most at which the evidence of labels can be found on rays.
	maxRayParameters = 15
	// maxSurplus is the most nats by which regions may be expected to outnumber the sum.
	maxSurplus = 12
	// maxRegionReach is the reach beyond which the chain on vertices takes a near tie for a tie.
	maxRegionReach = 1e8
	// Beyond any of these, the chain or the labels were measured to do as well as independent vertices.
	maxIndependentEntries, maxIndependentParameters, maxIndependentCrowding = 1280, 12, 50
	// maxSampleCost bounds the work on one sample's candidates, and that on its draws.
	maxSampleCost = 1e7
	// trainingCost bounds the work on the mixture in one series, or in all before labels are drawn.
	trainingCost = 1e9
	// firstSeriesCost is about the most to spend on judging an effort.
	firstSeriesCost = 2.5e8
	// firstDraws is the first effort.draws, and maxCandidates bounds effort.candidates.
	firstDraws, maxCandidates = 8, 512
	// labelsCost is about the cost of labels and their evidence, in determinants.
	labelsCost = 150
)

// Regret estimates the minimax regret, the log of the Shtarkov sum, against the
// group's penalty if it has one. See the package comment for the result.
func Regret(ctx context.Context, g *design.Group, tolerance float64, options compute.Options) (compute.Estimate, error) {
	p := newProblem(g)
	return solve(ctx, p, p, tolerance, options, func(s *sampler) []runner {
		byLabels := runner{s.estimator, s.regret}
		if !s.suitsRegions() {
			return []runner{byLabels}
		}
		if s.suitsIndependentVertices() {
			byLabels.handicap = leadOverWorse
			return []runner{byLabels, newVertexRunner(s.problem, tolerance, s.options)}
		}
		byRegions := newRegionRunner(s.problem, tolerance, s.options)
		if s.rays && s.parameters > maxRayParameters || byLabels.memory+byRegions.memory > compute.MaxMemory {
			return []runner{byRegions}
		}
		// Drawing labels does well in few dimensions, and ever worse in more.
		byLabels.handicap = min(math.Exp2(float64(max(s.parameters-7, 0))/3), leadOverWorse)
		return []runner{byLabels, byRegions}
	})
}

// suitsRegions reports whether counting regions could work.
func (s *sampler) suitsRegions() bool {
	cells := len(s.Counts)
	// Regions outnumber the sum by about √count for each parameter.
	surplus := float64(s.parameters) / 2 * math.Log(vec.Sum(s.Counts)/float64(cells))
	nearTies := 0
	for _, b := range s.surveyed {
		if b.reach > maxRegionReach {
			nearTies++
		}
	}
	// A few near ties among many cells are at too few vertices to matter.
	return surplus <= maxSurplus && s.mild && nearTies <= min(cells/64, firstBases/4)
}

// suitsIndependentVertices reports whether the design is small, of two classes without
// a penalty, and has continuous columns with about a round in each cell.
func (s *sampler) suitsIndependentVertices() bool {
	cells := len(s.Counts)
	small := len(s.Rows) <= maxIndependentEntries && s.parameters <= maxIndependentParameters && s.crowding() <= maxIndependentCrowding
	continuous := s.reach >= farReach && (s.fineness > rayFineness || cells <= 4*rayFineness)
	return small && continuous && s.Classes == 2 && s.precision == nil && s.Dimension > 2 && s.crowding() > 1.3 && vec.Sum(s.Counts) <= 3*float64(cells)
}

// regret raises the effort until the weights are healthy, then adds samples.
func (s *sampler) regret(ctx context.Context) error {
	effort, err := s.train(ctx)
	for err == nil && !s.best.Converged && !s.blind {
		r := s.newSeries(effort, 0)
		samples := min(max(firstSeriesCost/r.cost, 2*minSamples), firstSamples)
		if _, err = s.fill(ctx, r, samples); err != nil {
			break
		}
		// Long annealing leaves no time to start again.
		if effort = s.raised(r); effort == r.effort || float64(effort.stages)*s.stageCost()*samples > trainingCost {
			err = s.finish(ctx, r, math.Inf(1))
		}
	}
	return err
}

// train fits the mixture for drawing labels, and returns the effort to begin with.
func (s *sampler) train(ctx context.Context) (effort, error) {
	s.start()
	samples, spent := float64(firstSamples), 0.0
	for refits := 0; ; refits++ {
		r, err := s.draw(ctx, effort{}, samples)
		if err != nil {
			return effort{}, err
		}
		if err := s.cover(ctx, r); err != nil || s.blind {
			return effort{}, err
		}
		spent += samples * (r.cost + 2*s.cost)
		// Candidates make up for a poorer mixture, so each refit asks less of the next.
		variance := 1/r.efficiency() - 1
		if s.covered && (variance < 0.3*float64(1+refits) || refits >= maxRefits-2) || 2*spent > trainingCost {
			if stages, err := s.annealing(ctx, r); stages > 0 || err != nil {
				// A draw costs a third of a stage, and with too few the evidence has the heavier tail.
				return effort{candidates: 1, stages: stages, draws: min(max(stages, 4*firstDraws), maxDraws)}, err
			}
			return s.firstEffort(r), nil
		}
		if err := s.refit(ctx, newTraining(r.first)); err != nil {
			return effort{}, err
		}
		samples = min(2*samples, maxTraining)
	}
}

// firstEffort balances the work on the weights against that on their labels, given a series of the volume.
func (s *sampler) firstEffort(r *series) effort {
	balanced := math.Sqrt((1/r.efficiency() - 1) * labelsCost * s.cost / r.cost)
	return effort{candidates: min(1+int(balanced), s.mostCandidates()), draws: firstDraws}
}

// raised returns the effort that a series' diagnostics call for.
func (s *sampler) raised(r *series) effort {
	effort, count := r.effort, float64(r.count)
	if priorEfficiency := count / r.priorSquares / float64(s.lanes*s.lanes); priorEfficiency < 0.25 && effort.stages == 0 {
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
