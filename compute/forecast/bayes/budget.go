package bayes

import (
	"github.com/regretd/regretd/compute/internal/qmc"
	"github.com/regretd/regretd/compute/softmax"
)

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
	// maxNumbers bounds the memory of one population, at 32 MiB.
	maxNumbers = 4 << 20
	// maxRows bounds the distinct rows held, and maxValues those rows × their rank
	// or classes. Past either the history is thinned.
	maxRows, maxValues = 100_000, 3_000_000
	// mapEntryBytes is the memory of a row's entry in the history's index.
	mapEntryBytes = 40
)

// rowLimit returns the most rows that a history of some shape may hold.
func rowLimit(most, dimension, classes int) int { return min(most, maxValues/max(dimension, classes)) }

// sizeLimit returns the most points that a population may have.
func sizeLimit(parameters int) int {
	size := replicates * qmc.MaxLattice
	for size*(parameters+2) > maxNumbers {
		size /= 2
	}
	return size
}

// MaxBytes returns the most memory that the forecaster will hold, or use while it
// plays, once it has learned that many features. It reserves none from the
// Executor: a caller that shares a budget sets this much aside first.
func (f *Forecaster) MaxBytes(features int) int64 {
	numbers := 0
	for rank := 1; rank <= min(max(features, 1), MaxParameters/(f.classes-1)); rank++ {
		// A forecast may bring one more coordinate than has been learned.
		size, parameters := sizeLimit(rank*(f.classes-1)), (rank+1)*(f.classes-1)
		// The largest population stands beside its smaller forerunners, and each may have a
		// wider copy. A renewal holds no more: the old points, the new ones and their gradients.
		points := size*(4*(parameters+2)+2) + 2*maxModeSize*(parameters+2)
		// The search for a mode holds more copies of the rows, their probabilities and their squares.
		rows := rowLimit(maxRows, rank, f.classes)*(5*(rank+1)+f.classes+8+mapEntryBytes/8) + 256*rank*rank
		// Each replicate may have a worker, with a tile of logits and the blocks of a Hamiltonian path.
		scratch := replicates * (2*tileEntries*(f.classes+2) + 12*maxLanes*parameters + parameters*parameters)
		numbers = max(numbers, points+rows+scratch)
	}
	return 8 * int64(numbers)
}

// allowance returns the work that a round may take on average.
func allowance(tolerance float64, rounds int) float64 {
	ratio, age := usualTolerance/tolerance, float64(rounds+earlyRounds)
	return min(max(ratio*ratio, 1), MaxEffort) * (steadyAllowance + earlyAllowance*earlyRounds/(age*age))
}

// affordableSize returns the largest size of population within a budget and the
// limit on memory, given the cost of one point.
func affordableSize(m *softmax.Model, budget, cost float64) int {
	// With few parameters the budget is seldom touched, and a little more meets the tolerance.
	const fewParameters, mostBonus = 30, 3
	budget *= min(max(fewParameters/float64(m.Parameters()), 1), mostBonus)
	size := leastSize
	for size < leastPerParameter*m.Parameters() {
		size *= 2
	}
	for 2*float64(size)*cost <= budget && size < sizeLimit(m.Parameters()) {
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
