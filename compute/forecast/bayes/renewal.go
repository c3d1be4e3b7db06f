package bayes

const (
	// staleShare is the share of its first effective size at which a population is renewed.
	staleShare = 0.5
	// An importance sample is kept if an effective point costs less than a moved
	// one. Its weights are not trusted under leastEfficiency of its size, and it
	// needs leastEffective points to fit the next proposal from.
	leastEfficiency, leastEffective = 0.05, 1000
	// After moves, a small trial must do better by a margin, since few points flatter a proposal.
	trialSize, trialMargin = 2048, 2
	// surplusRounds is the run of needlessly accurate forecasts after which a population is halved.
	surplusRounds = 32
)

// renewIfDue ends a round. It renews a population that is stale or too large, or
// any if it must. The size is that of the one that made the round's forecast.
func (p *posterior) renewIfDue(ws *workspace, size int, must bool) {
	stale := p.population.effective < staleShare*p.population.Fresh
	tooLarge := size > usualSize && p.Surplus >= max(surplusRounds, len(p.history.Counts)/4)
	if !stale && !tooLarge && !must {
		return
	}
	if p.Surplus >= surplusRounds {
		size, p.Surplus = size/2, 0
	}
	p.Interval += (float64(p.Rounds-p.Renewed) - p.Interval) / 4
	p.Renewed = p.Rounds
	p.renew(ws, max(size, usualSize))
}

// renew replaces the population by a fresh one, of the size wanted if that is affordable.
func (p *posterior) renew(ws *workspace, wanted int) {
	if ws.err != nil {
		return
	}
	old := p.population
	q := fitProposal(ws, p.history, old)
	p.Shifts = p.history.shifts(q)
	p.Loss.Bound += gridBias * float64(p.history.Parameters())
	most, mostMoved := p.largest(old, true), p.largest(old, false)
	worthwhile := max(drawCost(&p.history.Model)/moveCost(&p.history.Model, old.Tuning), leastEfficiency)
	if old.Proposal != nil || old.draw(ws, p.history, q, trialSize).effective >= trialMargin*worthwhile*trialSize {
		for size := min(wanted, most); size <= most && ws.err == nil; size *= 2 {
			next := old.draw(ws, p.history, q, size)
			if next.effective < worthwhile*float64(size) {
				break
			}
			if next.effective >= min(leastEffective, float64(mostMoved)/4) {
				p.population, p.Lost = next, false
				return
			}
		}
	}
	p.population = old.move(ws, p.history, q, min(wanted, mostMoved))
}

// doubled returns a fresh population of twice the size of old, or nil if that is not affordable or no better.
func (p *posterior) doubled(ws *workspace, old *population) *population {
	size, drawn := 2*old.size(), old.Proposal != nil
	if old.larger != nil || old.final || size > p.largest(old, drawn) {
		return old.larger
	}
	ws.narrow, ws.wide = nil, nil
	if q := fitProposal(ws, p.history, old); drawn {
		old.larger = old.draw(ws, p.history, q, size)
	} else {
		old.larger = old.move(ws, p.history, q, size)
	}
	if old.larger.effective < old.effective {
		old.larger, old.final = nil, true // One point took a great weight.
	}
	return old.larger
}

// largest returns the greatest affordable size of a successor that is drawn, or else moved.
func (p *posterior) largest(old *population, drawn bool) int {
	model := &p.history.Model
	renewal := drawCost(model)
	if !drawn {
		renewal = moveCost(model, old.Tuning)
	}
	return p.affordableSize(renewal/p.Interval + playCost(model))
}
