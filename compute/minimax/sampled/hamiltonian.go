package sampled

import (
	"context"
	"math"
	"math/rand/v2"

	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/softmax"
)

const (
	// stepSize is that of a leapfrog step, in deviations of the ladder's first rung. J
	// changes over about a unit of logit at any scale, and nine steps in ten are accepted.
	stepSize = 0.7
	// Annealing takes over from a mixture whose efficiency is below annealedEfficiency, from
	// annealedParameters up. It cannot find the thin ridges of bases beyond annealedReach.
	annealedEfficiency, annealedParameters, annealedReach = 0.03, 18, 1e4
	// firstStages is the shortest annealing, and maxAnnealingCost bounds the longest.
	firstStages, maxAnnealingCost = 32, 1e8
)

// annealing returns the stages that give even weights, having made the mixture a
// ladder alone. Given a series of the volume, it returns 0 and leaves the mixture if
// annealing is needless or would take too long.
func (s *sampler) annealing(ctx context.Context, r *series) (stages int, err error) {
	ridges := s.rays || s.reach > annealedReach
	if s.problem != s.data && !s.mild {
		ridges = s.probesHit
	}
	if r.efficiency() > annealedEfficiency || s.parameters < annealedParameters || ridges {
		return 0, nil
	}
	before, covered := s.mixture, s.covered
	m := &mixture{parameters: s.parameters, degrees: s.mixture.degrees, rungs: s.mixture.rungs, ladderOnly: true}
	m.shares, s.mixture, s.covered = evenShares(len(m.rungs)), m, true
	for range 2 {
		if r, err = s.draw(ctx, effort{}, 2*firstSamples); err == nil {
			err = s.refit(ctx, newTraining(r.first))
		}
		if err != nil {
			return 0, err
		}
	}
	most := int(maxAnnealingCost/s.stageCost()) + 1
	for stages = firstStages; ; stages *= 4 {
		if r, err = s.draw(ctx, effort{stages: stages}, 2*minSamples); err != nil {
			return 0, err
		}
		// The variance falls about as the stages rise, and near a third the weights have light tails.
		if variance := logVariance(r.firstLogs); variance < 3 {
			return min(max(int(3*variance*float64(stages)), stages), most), nil
		}
		if 16*stages > most {
			s.mixture, s.covered = before, covered
			return 0, nil
		}
	}
}

// stageCost returns that of one stage of annealing.
func (s *sampler) stageCost() float64 { return 2.5*s.cost + 3*s.mixture.cost() }

// A site is weights in each lane, with the log densities of the ladder and of J there, and their gradients.
type site struct {
	weights, ladderSlope, targetSlope vec.Matrix
	// logRatio is that of J to the ladder.
	logLadder, logRatio []float64
	// all holds the rest, so that a lane is a column of it.
	all vec.Matrix
}

func newSite(p *problem) *site {
	size := p.parameters
	all := p.lanesOf(3*size + 2)
	return &site{rowsOf(all, 0, size), rowsOf(all, size, size), rowsOf(all, 2*size, size), all.Row(3 * size), all.Row(3*size + 1), all}
}

// An annealer carries draws from the ladder towards J, by annealed importance
// sampling (Neal 2001) on ladder^(1−β) · J^β. Each stage takes one leapfrog step of
// Hamiltonian Monte Carlo, and keeps most of its momentum for the next (Horowitz 1991).
type annealer struct {
	*worker
	here, there              *site
	momenta, pushed, scratch vec.Matrix
	energies, before         []float64
}

func newAnnealer(w *worker) *annealer {
	size, memory := w.parameters, w.lanesOf(2)
	return &annealer{w, newSite(w.problem), newSite(w.problem), w.lanesOf(size), w.lanesOf(size), w.lanesOf(size), memory.Row(0), memory.Row(1)}
}

// anneal moves the weights, which the worker's mixture drew, and sets their log weights.
func (a *annealer) anneal(ctx context.Context, logWeights []float64, weights vec.Matrix, stages int, random *rand.Rand) {
	size := a.parameters
	colour := a.proposer.rungs[0].colour
	copy(a.here.weights.Data[:size*a.lanes], weights.Data)
	a.evaluate(ctx, a.here)
	fillNormal(a.momenta.Data, random)
	clear(logWeights)
	// Long annealing has far to go, so it keeps its momentum longer.
	persistence := 1 - 1/math.Sqrt(float64(stages))
	for stage, before := 1, 0.0; stage <= stages && ctx.Err() == nil; stage++ {
		power := math.Pow(float64(stage)/float64(stages), 1.6)
		vec.Axpy(logWeights, power-before, a.here.logRatio)
		before = power

		fillNormal(a.pushed.Data, random)
		vec.Scale(a.momenta.Data, persistence, a.momenta.Data)
		vec.Axpy(a.momenta.Data, math.Sqrt(1-persistence*persistence), a.pushed.Data)
		copy(a.pushed.Data, a.momenta.Data)
		a.kick(a.here, colour, power)
		vec.MatMul(a.scratch, colour, a.pushed)
		copy(a.there.weights.Data[:size*a.lanes], a.here.weights.Data)
		vec.Axpy(a.there.weights.Data[:size*a.lanes], stepSize, a.scratch.Data)
		a.evaluate(ctx, a.there)
		a.kick(a.there, colour, power)

		a.setEnergies(a.before, a.here, a.momenta, power)
		a.setEnergies(a.energies, a.there, a.pushed, power)
		vec.Scale(a.momenta.Data, -1, a.momenta.Data)
		for lane, energy := range a.energies {
			if energy-a.before[lane] < random.ExpFloat64() {
				copyColumn(a.here.all, lane, a.there.all, lane)
				copyColumn(a.momenta, lane, a.pushed, lane)
			}
		}
	}
	copy(weights.Data, a.here.weights.Data[:size*a.lanes])
}

// kick adds half a step of the force at a site to pushed.
func (a *annealer) kick(s *site, colour vec.Matrix, power float64) {
	vec.Scale(a.scratch.Data, (1-power)*stepSize/2, s.ladderSlope.Data)
	vec.Axpy(a.scratch.Data, power*stepSize/2, s.targetSlope.Data)
	vec.MatTMulAdd(a.pushed, colour, a.scratch)
}

func (a *annealer) setEnergies(dst []float64, s *site, momenta vec.Matrix, power float64) {
	softmax.Dot(dst, momenta.Data, momenta.Data)
	vec.Scale(dst, 0.5, dst)
	vec.Sub(dst, dst, s.logLadder)
	vec.Axpy(dst, -power, s.logRatio)
}

// evaluate fills in a site from its weights.
func (a *annealer) evaluate(ctx context.Context, s *site) {
	a.weigh(s.logRatio, s.weights)
	copy(s.logLadder, a.logDensities)
	a.likelihood.targetSlope(ctx, s.targetSlope, s.weights, &a.jeffreys.root)
	q := a.proposer
	clear(s.ladderSlope.Data[:len(a.scratch.Data)])
	for i, rung := range q.rungs {
		vec.MatMul(a.scratch, rung.whiten, s.weights)
		softmax.Dot(a.energies, a.scratch.Data, a.scratch.Data)
		vec.Reciprocal(a.energies, a.energies, float64(q.degrees))
		vec.Mul(a.energies, a.energies, q.terms.Row(i))
		vec.Scale(a.energies, -float64(q.degrees+a.parameters), a.energies)
		for p := range a.parameters {
			vec.Mul(a.scratch.Row(p), a.scratch.Row(p), a.energies)
		}
		vec.MatTMulAdd(s.ladderSlope, rung.whiten, a.scratch)
	}
}
