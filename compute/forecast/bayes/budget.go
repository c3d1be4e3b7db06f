package bayes

import "github.com/regretd/regretd/compute/softmax"

// Work is counted in nanoseconds of one AVX2 core, from formulas and never from
// the clock, so that forecasts are repeatable.

// MaxEffort is how many times the usual work a small tolerance can buy. The
// budget grows as 1/tolerance², from 0.01 down to 0.0025.
const MaxEffort = 16

const (
	// usualTolerance is the tolerance that gets the usual budget.
	usualTolerance = 0.01
	// Each round may spend steadyAllowance. All rounds share earlyAllowance, half
	// of it in the first earlyRounds, while the posterior is wide and far from Gaussian.
	steadyAllowance, earlyAllowance, earlyRounds = 1e6, 16e9, 400

	// usualSize is the size of a population that has accuracy to spare. With few
	// parameters it keeps the loss within the narrowest slack of the regret bound.
	usualSize = 4096
	// leastSize is kept whatever the budget, as are leastPerParameter points for each parameter.
	leastSize, leastPerParameter = 512, 8
)

// effort returns how many times the usual work a tolerance buys.
func effort(tolerance float64) float64 {
	ratio := usualTolerance / tolerance
	return min(max(ratio*ratio, 1), MaxEffort)
}

// allowance returns the work that a round may take on average.
func allowance(tolerance float64, rounds int) float64 {
	age := float64(rounds + earlyRounds)
	return effort(tolerance) * (steadyAllowance + earlyAllowance*earlyRounds/(age*age))
}

// affordableSize returns the largest size of population within the budget and the
// limit on memory, given the cost of one point in each round.
func (p *posterior) affordableSize(cost float64) int {
	// With few parameters the budget is seldom touched, and a little more meets the tolerance.
	const fewParameters, mostBonus = 30, 3
	parameters := p.history.Parameters()
	budget := allowance(p.tolerance, p.Rounds) * min(max(fewParameters/float64(parameters), 1), mostBonus)
	size, limit := leastSize, sizeLimit(parameters, p.Rounds, p.tolerance)
	for size < leastPerParameter*parameters || 2*float64(size)*cost <= budget && size < limit {
		size *= 2
	}
	return size
}

// playCost is the cost for one point of forecasting a row and learning it.
func playCost(m *softmax.Model) float64 {
	return 3 + 1.5*float64(m.Classes) + 0.3*float64(m.Parameters())
}

// shapeCost is the cost of taking one point into a proposal's frame and out again.
func shapeCost(parameters int) float64 { return float64(parameters) * (1 + float64(parameters)/10) }

// likelihoodCost is the cost for one point of a pass over the rows. It makes one
// matrix product for the log likelihood alone, and two for its gradient.
func likelihoodCost(m *softmax.Model, products float64) float64 {
	exponentials := float64(m.Classes) - 2 + products
	return float64(len(m.Counts)) * (0.8*exponentials + products*(0.3+float64(m.Parameters())/20))
}

// drawCost is the cost of one point of an importance sample.
func drawCost(m *softmax.Model) float64 {
	return likelihoodCost(m, 1) + 2*shapeCost(m.Parameters()) + 10
}

// gradientCost is the cost of one leapfrog step of one point.
func gradientCost(m *softmax.Model) float64 {
	return likelihoodCost(m, 2) + shapeCost(m.Parameters()) + 2*float64(m.Parameters())
}

// moveCost is the cost of one point of a moved population.
func moveCost(m *softmax.Model, t tuning) float64 {
	return t.Gradients*gradientCost(m) + shapeCost(m.Parameters())
}

// laplaceCost is the cost of a usual search for a posterior's mode.
func laplaceCost(m *softmax.Model) float64 {
	const steps, passes = 10, 40
	parameters := float64(m.Parameters())
	return steps * (passes*likelihoodCost(m, 1) + parameters*parameters*parameters)
}
