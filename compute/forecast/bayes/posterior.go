package bayes

import (
	"math"
	"slices"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/softmax"
)

// maxFractions bounds the steps of tempering, each of which learns a fraction of a round.
const maxFractions = 400

// shortcuts lists the fractions after which tempering tries to skip to its end.
var shortcuts = []int{4, 32, maxFractions - 1}

// A posterior is the rounds learned and a population that follows them.
type posterior struct {
	tolerance float64
	// maxRows is the size at which the history is thinned, unless it is wide.
	maxRows    int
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
	// Need is a running mean of the points that a forecast needed.
	Need float64
	// Collapsed says that a round needed more than maxFractions, so that the last left too
	// few effective points. No error is then known, until an importance sample starts afresh.
	Collapsed bool
	// ThinningShifts holds the simulated errors of thinning, as of the last renewal.
	ThinningShifts []float64
	Loss           lossError
}

func newPosterior(classes int, tolerance float64, seed uint64) posterior {
	return posterior{
		tolerance:  tolerance,
		maxRows:    maxRows,
		history:    &history{Model: softmax.Model{Classes: classes}},
		population: &population{Classes: classes, Seed: seed, Tuning: firstTuning},
		progress:   progress{Interval: 1},
	}
}

// learn takes in a round, and keeps the population that forecast it.
func (p *posterior) learn(ws *workspace, r round, f *forecast) {
	p.population = f.population
	if p.population.size() == 0 {
		p.population = p.population.successor(0, usualSize)
		p.population.weigh()
		p.population.FirstEffective = usualSize
	}
	widened := len(r.row) > p.history.Dimension
	if widened {
		p.history, p.population = p.history.widened(), p.population.widenedFor(ws, r.row)
	}
	ws.narrow, ws.wide = nil, nil
	p.Rounds++
	p.Need += (f.needed - p.Need) / needMemory

	start := p.population
	p.temperAndScore(ws, r, f)
	full := len(p.history.Counts) > rowLimit(p.maxRows, p.history.Dimension, p.history.Classes)
	if full && ws.err == nil {
		p.history = p.history.thinned(fitProposal(ws, p.history, p.population), compute.Random(p.population.Seed, ^uint64(p.Rounds)))
	}
	p.renewIfDue(ws, widened || full || p.population != start)
}

// temperAndScore learns a round, and adds the error of its loss to that of all the rounds.
func (p *posterior) temperAndScore(ws *workspace, r round, f *forecast) {
	if p.Loss.Bound += r.weight * f.guessed; p.Collapsed {
		p.Loss.Bound -= r.weight * math.Log(leastProbability)
	}
	logLikelihoods := f.logLikelihoods
	if class := slices.Index(r.outcome, 1); class >= 0 && r.weight >= 1 && !f.classes[class].resolved {
		// The true probability is the factor by which one such round changes the evidence.
		logProbability, relative := p.temper(ws, round{r.row, r.outcome, 1}, logLikelihoods)
		p.Loss.Measured += r.weight * (logProbability - math.Log(f.classes[class].probability))
		p.Loss.Noise.add(r.weight, relative)
		p.Loss.Noise.add(r.weight, f.classes[class].relative)
		r.weight, logLikelihoods = r.weight-1, nil
	} else {
		for class, mass := range r.outcome {
			if mass > 0 {
				p.Loss.add(r.weight*mass, &f.classes[class], p.population.effective)
			}
		}
	}
	p.temper(ws, r, logLikelihoods)
}

// temper learns a round in as many fractions as keep enough points alive, with a
// renewal between each two. It returns the change in the log of the evidence, and
// its noise. The points' log likelihoods may be nil if they are not yet known.
func (p *posterior) temper(ws *workspace, r round, logLikelihoods []float64) (change float64, relative noise) {
	for fraction := 1; r.weight > 0 && ws.err == nil; fraction++ {
		points := p.population
		if fraction > 1 || logLikelihoods == nil {
			_, logLikelihoods = points.score(ws, r)
		}
		change -= points.logEvidence
		relative.add(-1, noise{Residuals: points.shares})
		taken := points.reweight(ws, logLikelihoods, r.weight, fraction == maxFractions)
		change += points.logEvidence
		relative.add(1, noise{Residuals: points.shares})
		p.history.add(round{r.row, r.outcome, taken})
		p.Collapsed = p.Collapsed || fraction == maxFractions
		if r.weight -= taken; r.weight == 0 {
			break
		}

		// A heavy round can be thousands of fractions away, where the mode is found at once.
		if slices.Contains(shortcuts, fraction) {
			if sample := points.drawFromMode(ws, p.history.withRound(r), math.Inf(1)); sample != nil && sample.accurate() {
				p.history.add(r)
				p.population = sample
				relative.add(1, sample.evidenceRatioNoise(points))
				return change + sample.logEvidence - points.logEvidence, relative
			}
		}
		p.renew(ws, usualSize)
	}
	return change, relative
}

// reweight multiplies the weights by a power of the likelihoods, and returns that
// power. It is the one wanted, unless that would leave too few points to renew from.
func (p *population) reweight(ws *workspace, logLikelihoods []float64, wanted float64, forced bool) float64 {
	ws.logWeights = append(ws.logWeights[:0], p.LogWeights...)
	parameters := float64(p.parameters())
	enough := min(p.FirstEffective/4, 512+parameters*parameters/2, 0.8*p.effective)
	leavesEnough := func(power float64) bool {
		copy(p.LogWeights, ws.logWeights)
		vec.Axpy(p.LogWeights, power, logLikelihoods)
		p.weigh()
		return p.effective >= enough
	}
	if leavesEnough(wanted) || forced {
		return wanted
	}
	// Log likelihoods can be of any magnitude, so find the power's first and then bisect.
	const coarse, bisections = 8, 5
	low := wanted / coarse
	for low > 0 && !leavesEnough(low) {
		low /= coarse
	}
	high := low * coarse
	for range bisections {
		if middle := (low + high) / 2; leavesEnough(middle) {
			low = middle
		} else {
			high = middle
		}
	}
	leavesEnough(low)
	return low
}
