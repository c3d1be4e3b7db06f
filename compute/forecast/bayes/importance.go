package bayes

import (
	"math"

	"github.com/regretd/regretd/compute/internal/qmc"
	"github.com/regretd/regretd/compute/internal/vec"
)

const (
	// drawFromMode makes at most modeDraws samples, of firstModeSize to maxModeSize points.
	firstModeSize, maxModeSize, modeDraws = 1024, 16384, 8
	// leastModeSupport is the effective size under which the evidence of one is not believed.
	leastModeSupport = 100
)

// draw returns a successor of p that is an importance sample of a history's posterior.
func (p *population) draw(ws *workspace, h *history, q proposal, size int) *population {
	next := p.successor(h.Dimension, size)
	next.Proposal = &q
	next.place(ws, float64(size)*drawCost(&h.Model), func(scratch *arena, first int, points, logs []float64) {
		weights := next.LogWeights[first:][:len(logs)]
		h.evaluate(scratch, points, weights, nil)
		vec.Add(weights, weights, logs)
	})
	next.weigh()
	next.FirstEffective = next.effective
	return next
}

// stretch returns how a standard normal g is stretched, to g · (linear + cubic · g²).
// A wide, heavy-tailed proposal makes the integrand fade smoothly at the edges
// of the cube, where lattices excel; with many parameters it wastes points.
func stretch(parameters int) (linear, cubic float64) {
	ratio := 0.12 / math.Pow(float64(parameters), 0.75)
	linear = (1 + 0.4/float64(parameters)) / math.Sqrt(1+ratio*(6+15*ratio))
	return linear, linear * ratio
}

// place sets the points from the proposal, each replicate on a randomly shifted
// lattice. It passes each block to visit with minus the log of its density.
func (p *population) place(ws *workspace, cost float64, visit func(scratch *arena, first int, points, logs []float64)) {
	size, lanes, each := p.parameters(), p.lanes(), p.size()/replicates
	rule, funnel := qmc.NewLattice(each, size), p.Proposal.Funnel
	linear, cubic := stretch(size)
	narrowing := 1 / math.Sqrt(1+2*funnel*funnel) // The funnel alone would add to the variance.
	constant := p.Proposal.LogVolume + float64(size)/2*math.Log(2*math.Pi)
	centres := make([]float64, size*lanes)
	broadcast(centres, p.Proposal.Centre)
	ws.each(cost, func(scratch *arena, replicate int) {
		standard, logs, slopes, spreads := scratch.matrix(size, lanes), scratch.take(lanes), scratch.take(lanes), scratch.take(lanes)
		for first, points := range p.blocks(replicate) {
			vec.Fill(logs, constant)
			vec.Fill(slopes, 1)
			for i := range size {
				rule.Normals(standard.Row(i), p.Seed, replicate, i, first%each)
				vec.StretchTails(standard.Row(i), logs, slopes, linear, cubic)
			}
			vec.AddLog(logs, 1, slopes)

			// The spread across the first coordinate g is x + √(1 + x²), for x = funnel · g.
			vec.Scale(slopes, funnel*narrowing, standard.Row(0))
			vec.Fill(spreads, narrowing*narrowing)
			vec.MulAdd(spreads, slopes, slopes)
			vec.Sqrt(spreads, spreads)
			vec.Add(spreads, spreads, slopes)
			for i := 1; i < size; i++ {
				vec.Mul(standard.Row(i), standard.Row(i), spreads)
			}
			vec.AddLog(logs, float64(size-1), spreads)

			copy(points, centres)
			vec.MatMulAdd(vec.Dense(points, size, lanes), p.Proposal.factor(), standard)
			visit(scratch, first, points, logs)
		}
	})
}

// drawFromMode returns an importance sample of a posterior that p's points are
// too far from to help with. It starts from Laplace's approximation, and refits
// that to each sample in turn. It is nil if the budget bought none to believe.
func (p *population) drawFromMode(ws *workspace, h *history, budget float64) (best *population) {
	q, sample, size := h.laplace(ws), p, firstModeSize
	for draw := 0; draw < modeDraws && ws.err == nil; draw++ {
		if budget -= float64(size) * drawCost(&h.Model); budget < 0 {
			break
		}
		if draw > 0 {
			q = fitProposal(ws, h, sample.flattened())
		}
		if sample = sample.draw(ws, h, q, size); sample.effective >= leastModeSupport {
			if best, size = sample, min(2*size, maxModeSize); best.accurate() {
				break
			}
		}
	}
	return best
}

// accurate reports whether the relative standard error of the evidence is within wantedRelative.
func (p *population) accurate() bool { return p.evidenceNoise().deviation() <= wantedRelative }

// flattened returns the points with their weights raised to a power below 1, until a
// tenth of them are effective. A proposal fitted to those lies between the last
// proposal and the posterior.
func (p *population) flattened() *population {
	const share, root = 0.1, 0.6
	flat := *p
	for flat.effective < share*float64(p.size()) {
		logs := make([]float64, p.size())
		vec.Scale(logs, root, flat.LogWeights)
		flat.LogWeights, flat.weights = logs, nil
		flat.weigh()
	}
	return &flat
}
