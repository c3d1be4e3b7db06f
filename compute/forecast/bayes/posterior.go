package bayes

import (
	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/online"
	"github.com/regretd/regretd/compute/softmax"
)

const (
	// staleShare is the share of its first effective size at which a population is renewed.
	staleShare = 0.5
	// An importance sample is kept if an effective point costs less than a moved
	// one. Its weights are not trusted under leastEfficiency of its size, and it
	// needs leastEffective points to fit the next proposal from.
	leastEfficiency, leastEffective = 0.05, 1000
	// After moves, a small trial must do better by a margin, since few points flatter a proposal.
	trialSize, trialMargin = 2048, 2
	// calmRounds is the run of needlessly accurate forecasts after which a population is halved.
	calmRounds = 32
	// maxFractions bounds the parts in which one round is learned.
	maxFractions = 400
)

// A posterior is the rounds learned and a population that follows them.
type posterior struct {
	tolerance  float64
	history    *history
	population *population
	progress
}

// progress is the part of a posterior that is saved as it stands.
type progress struct {
	// Rounds counts the rounds learned, and Renewed is their number at the last renewal.
	Rounds, Renewed int
	// Interval is a running mean of the rounds between renewals.
	Interval float64
	// Calm counts the latest rounds whose forecasts were needlessly accurate.
	Calm int
	// Lost says that a round needed more than maxFractions, after which no error can be vouched for.
	Lost bool
	// Row and Outcome are the last round, until a forecast needs it.
	Row, Outcome []float64
}

func newPosterior(classes int, tolerance float64, seed uint64) posterior {
	return posterior{
		tolerance:  tolerance,
		history:    &history{Model: softmax.Model{Classes: classes}},
		population: &population{Classes: classes, Seed: seed, Tuning: firstTuning},
		progress:   progress{Interval: 1},
	}
}

// checkRoom refuses a row that would take the history past its limits.
func (p *posterior) checkRoom(team *crew, row []float64) error {
	p.settle(team)
	if limit := min(MaxRows, MaxValues/len(row)); len(p.history.Counts) >= limit {
		if _, repeated := p.history.find(row); !repeated {
			return compute.Limitf("bayes keeps at most %d distinct rows of rank %d: round the features or use the adaptive strategy", limit, len(row))
		}
	}
	return nil
}

// learn takes in a round, and keeps the population that forecast it.
func (p *posterior) learn(row []float64, label online.Label, forecast answer) {
	p.Row, p.Outcome = row, make([]float64, p.history.Classes)
	for class := range p.Outcome {
		p.Outcome[class] = label.Mass(class)
	}
	p.Rounds++
	p.population = forecast.population
	if p.Calm++; !forecast.calm {
		p.Calm = 0
	}
}

// settle brings the history and the population up to the last round.
func (p *posterior) settle(team *crew) {
	if p.Row == nil {
		return
	}
	row, outcome := p.Row, p.Outcome
	p.Row, p.Outcome = nil, nil
	if p.population.size() == 0 {
		p.population = p.population.successor(0, usualSize)
		p.population.weigh()
		p.population.Fresh = usualSize
	}
	size, widened := p.population.size(), len(row) > p.history.Dimension
	if widened {
		p.history, p.population = p.history.widened(), p.population.covering(team, row)
	}

	fractions := 1
	for left := 1.0; team.err == nil; fractions++ {
		share := p.population.absorb(team, row, outcome, left, fractions == maxFractions)
		p.history.add(row, outcome, share)
		if left -= share; left == 0 {
			break
		}
		p.population = p.renewed(team, usualSize)
	}

	p.Lost = p.Lost || fractions == maxFractions

	stale := p.population.effective < staleShare*p.population.Fresh
	lavish := size > usualSize && p.Calm >= max(calmRounds, len(p.history.Counts)/4)
	if stale || lavish || widened || fractions > 1 {
		if p.Calm >= calmRounds {
			size, p.Calm = size/2, 0
		}
		p.Interval += (float64(p.Rounds-p.Renewed) - p.Interval) / 4
		p.Renewed = p.Rounds
		p.population = p.renewed(team, max(size, usualSize))
	}
}

// absorb reweights the points by a share of a round, and returns that share. It
// is all that is left, unless that would leave too few points to renew from.
func (p *population) absorb(team *crew, row, outcome []float64, left float64, forced bool) float64 {
	gains, before := team.pair(p.size())
	clear(gains)
	copy(before, p.LogWeights)
	p.play(team, row, func(_, first int, block blockForecast) {
		for class, mass := range outcome {
			if mass > 0 {
				vec.Axpy(gains[first:][:len(block.weights)], mass, block.logProbability(class))
			}
		}
	})
	parameters := float64(p.parameters())
	enough := min(p.Fresh/4, 512+parameters*parameters/2, 0.8*p.effective)
	bearable := func(share float64) bool {
		copy(p.LogWeights, before)
		vec.Axpy(p.LogWeights, share, gains)
		p.weigh()
		return p.effective >= enough
	}
	if bearable(left) || forced {
		return left
	}
	// Gains can be of any magnitude, so find the share's first and then bisect.
	const coarse, bisections = 8, 5
	low := left / coarse
	for low > 0 && !bearable(low) {
		low /= coarse
	}
	high := low * coarse
	for range bisections {
		if middle := (low + high) / 2; bearable(middle) {
			low = middle
		} else {
			high = middle
		}
	}
	bearable(low)
	return low
}

// renewed returns a fresh population, of the size wanted if that is affordable.
func (p *posterior) renewed(team *crew, wanted int) *population {
	old := p.population
	defer team.reserve(p.workingBytes(team, min(wanted, p.largest(old, true))))()
	if team.err != nil {
		return old
	}
	q := fitProposal(team, p.history, old)
	most, mostMoved := p.largest(old, true), p.largest(old, false)
	worthwhile := max(drawCost(&p.history.Model)/moveCost(&p.history.Model, old.Tuning), leastEfficiency)
	if old.Proposal != nil || old.draw(team, p.history, q, trialSize).effective >= trialMargin*worthwhile*trialSize {
		for size := min(wanted, most); size <= most && team.err == nil; size *= 2 {
			next := old.draw(team, p.history, q, size)
			if next.effective < worthwhile*float64(size) {
				break
			}
			if next.effective >= min(leastEffective, float64(mostMoved)/4) {
				return next
			}
		}
	}
	return old.move(team, p.history, q, min(wanted, mostMoved))
}

// doubled returns a fresh population of twice the size of old, or nil if that is not affordable or no better.
func (p *posterior) doubled(team *crew, old *population) *population {
	size, drawn := 2*old.size(), old.Proposal != nil
	if old.larger != nil || old.final || size > p.largest(old, drawn) {
		return old.larger
	}
	defer team.reserve(p.workingBytes(team, size))()
	if team.err != nil {
		return nil
	}
	if q := fitProposal(team, p.history, old); drawn {
		old.larger = old.draw(team, p.history, q, size)
	} else {
		old.larger = old.move(team, p.history, q, size)
	}
	if old.larger.effective < old.effective {
		old.larger, old.final = nil, true // one point took a great weight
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
	return affordableSize(model, allowance(p.tolerance, p.Rounds), renewal/p.Interval+2*playCost(model))
}

// workingBytes estimates the memory of a renewal: the points, their gradients,
// and each worker's two transposes of the rows.
func (p *posterior) workingBytes(team *crew, size int) int64 {
	return 16 * int64(size*(p.history.Parameters()+2)+min(len(team.workers), replicates)*len(p.history.Rows))
}
