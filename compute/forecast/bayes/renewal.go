package bayes

import "math"

const (
	// staleShare is the share of its first effective size at which a population is renewed.
	staleShare = 0.5
	// An importance sample is kept if an effective point costs less than a moved
	// one. Its weights are not trusted under leastEfficiency of its size, and it
	// needs leastEffective points to fit the next proposal from.
	leastEfficiency, leastEffective = 0.05, 1000
	// After moves, a small trial must do better by a margin, since few points flatter a proposal.
	trialSize, trialMargin = 2048, 2
	// A renewal takes needMargin times the points that a forecast has needed, on
	// average over about needMemory rounds.
	needMargin, needMemory = 2, 8
	// For the sake of the loss, it takes lossPoints × parameters / √(rounds + lossDelay) if that is more.
	lossPoints, lossDelay = 24000, 20
)

// renewIfDue renews the population at the end of a round: if it must, if its weights
// have grown uneven, or if it is larger than it need be.
func (p *posterior) renewIfDue(ws *workspace, must bool) {
	model, wanted := &p.history.Model, p.wantedSize()
	stale := p.population.effective < staleShare*p.population.FirstEffective
	// Spare points are dropped once they have cost as much as a renewal would.
	wasted := float64((p.Rounds-p.Renewed)*(p.population.size()-2*wanted)) * playCost(model)
	if !must && !stale && wasted <= float64(wanted)*p.renewalCost(p.population.Proposal != nil) {
		return
	}
	p.Interval += (float64(p.Rounds-p.Renewed) - p.Interval) / 4
	p.Renewed = p.Rounds
	p.renew(ws, wanted)
}

// wantedSize returns the size at which to renew: enough for a usual forecast, and
// for the loss. Each renewal adds about the same error to the loss, and they come
// in proportion to parameters / rounds. So points are best spent early, while they are cheap.
func (p *posterior) wantedSize() int {
	looser := max(p.tolerance/usualTolerance, 1)
	forLoss := lossPoints * float64(p.history.Parameters()) / math.Sqrt(float64(p.Rounds+lossDelay)) / (looser * looser)
	size := usualSize
	for float64(2*size) <= max(needMargin*p.Need, forLoss) {
		size *= 2
	}
	return size
}

// renew replaces the population by a fresh one, of the size wanted if that is affordable.
// It tries importance sampling, and moves the old points if too few new ones are effective.
func (p *posterior) renew(ws *workspace, wanted int) {
	if ws.err != nil {
		return
	}
	old := p.population
	q := fitProposal(ws, p.history, old)
	p.ThinningShifts = p.history.shifts(q)
	p.Loss.Bound += gridBias * float64(p.history.Parameters())
	most, mostMoved := p.largest(true), p.largest(false)
	worthwhile := max(p.renewalCost(true)/p.renewalCost(false), leastEfficiency)
	if old.Proposal != nil || old.draw(ws, p.history, q, trialSize).effective >= trialMargin*worthwhile*trialSize {
		for size := min(wanted, most); size <= most && ws.err == nil; size *= 2 {
			next := old.draw(ws, p.history, q, size)
			if next.effective < worthwhile*float64(size) {
				break
			}
			if next.effective >= min(leastEffective, float64(mostMoved)/4) {
				p.population, p.Collapsed = next, false
				return
			}
		}
	}
	p.population = old.move(ws, p.history, q, min(wanted, mostMoved))
}

// enlarged returns a fresh population that is larger than last, with about the
// points needed. It is nil if that is not affordable or no better. Each size is made
// once from the current population, so unlabelled rounds share it and do not change it.
func (p *posterior) enlarged(ws *workspace, last *population, needed float64) *population {
	base, drawn := p.population, p.population.Proposal != nil
	size, most := 2*last.size(), p.largest(drawn)
	if size > most {
		return nil
	}
	for size < most && float64(size) < needed {
		size *= 2
	}
	if base.larger == nil {
		base.larger, base.refitted = map[int]*population{}, fitProposal(ws, p.history, base)
	}
	if base.larger[size] == nil {
		successor := base.move
		if drawn {
			successor = base.draw
		}
		ws.narrow, ws.wide = nil, nil // This frees memory for it.
		base.larger[size] = successor(ws, p.history, base.refitted, size)
	}
	if base.larger[size].effective < last.effective {
		return nil // One point took a great weight.
	}
	return base.larger[size]
}

// largest returns the greatest affordable size of a population that is drawn, or else moved.
func (p *posterior) largest(drawn bool) int {
	return p.affordableSize(p.renewalCost(drawn)/p.Interval + playCost(&p.history.Model))
}

// renewalCost is the cost of one point that is drawn, or else moved.
func (p *posterior) renewalCost(drawn bool) float64 {
	if drawn {
		return drawCost(&p.history.Model)
	}
	return moveCost(&p.history.Model, p.population.Tuning)
}
