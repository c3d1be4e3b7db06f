package sampled

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

const (
	// annealingParts is the number of parts of the annealing, each with its own number of stages.
	annealingParts = 12
	// minStages is the fewest stages in a part. The first stage leaves out vertices with
	// three classes tied, whose share falls with the cube of this.
	minStages = 4
	// longReplicate is the cost of a replicate of which about twenty fit the default timeout.
	longReplicate = 6e8
)

// A schedule says how much work each part of a replicate gets.
type schedule struct {
	// efforts holds the looks for each size of vertex in grow, then the stages in each part
	// of anneal, if there is one, and last the pools on which vertices are tested.
	efforts []int
	// rate is the most vertices that are tested for each move, and testCost their cost for each pool.
	rate, testCost float64
}

func (a *arrangement) firstSchedule() schedule {
	efforts := slices.Repeat([]int{1}, a.parameters)
	if a.Classes > 2 {
		efforts = append(efforts, slices.Repeat([]int{minStages}, annealingParts)...)
	}
	// The more rounds, the more moves it takes to meet a vertex that is far out.
	pools := 4 + int(a.rounds)/a.poolSize()/8
	return schedule{append(efforts, pools), 2 / float64(a.poolSize()), 2 * a.screenCost(len(a.Counts))}
}

// moveCost returns that of a move of the chain.
func (a *arrangement) moveCost() float64 {
	size := float64(a.parameters)
	cost := 250 + size*(0.25*size+0.04*float64(a.poolSize()))
	if a.Classes > 2 {
		cost += 5 * size * float64(a.Classes)
	}
	return cost
}

// costs returns the work in each part of a replicate.
func (a *arrangement) costs(plan schedule) []float64 {
	costs, places := make([]float64, len(plan.efforts)), float64(a.poolSize())
	for part, effort := range plan.efforts {
		switch {
		case part < a.parameters:
			costs[part] = float64(part)*a.moveCost() + a.screenCost(min(len(a.Counts), lookCells)) + 30*places
		case part < len(costs)-1:
			costs[part] = float64(a.parameters) * a.moveCost()
		default:
			costs[part] = places*a.moveCost() + plan.testCost
		}
		costs[part] *= float64(effort)
	}
	return costs
}

// lengthened returns a schedule of a few times the cost, given the logs of each
// part's results in some replicates, and their mean hits. It shares the work for the least variance,
// supposing that each part's falls as its cost rises.
func (a *arrangement) lengthened(plan schedule, logs [][]float64, hits float64) schedule {
	costs, variances, shares := a.costs(plan), make([]float64, len(logs)), make([]float64, len(logs))
	for part := range shares {
		variances[part] = logVariance(logs[part])
		shares[part] = math.Sqrt(costs[part] * variances[part])
	}
	cost := floats.Sum(costs)
	switch {
	case cost > longReplicate/2:
		cost *= 2
	case cost > longReplicate/24:
		// There is time for only one more series.
		cost = min(cost*max(floats.Sum(variances)/evenVariance, 3), longReplicate)
	default:
		cost *= 4
	}
	last, efforts := len(costs)-1, make([]int, len(costs))
	for part, effort := range plan.efforts {
		// Some is spread evenly, since a part can look steady only because it is too short.
		share := 0.9*shares[part]/(floats.Sum(shares)+1e-300) + 0.1/float64(len(costs))
		efforts[part] = max(int(math.Round(float64(effort)*cost*share/costs[part])), effort)
	}
	// The last part's variance is due to the fewness of the hits, and for the rest to
	// the chain's staying long among like vertices. Tests help the one, and moves both.
	moves, byHits := float64(a.poolSize())*a.moveCost(), math.Log1p(2/hits)
	testsForMoves := min(max(math.Sqrt(byHits*plan.testCost/moves/max(variances[last]-byHits, byHits/2)), 0.3), 2)
	if hits < 1 {
		testsForMoves = 2
	}
	rate := min(plan.rate*min(testsForMoves*moves/plan.testCost, 8), 1)
	testCost := plan.testCost * rate / plan.rate
	efforts[last] = int(math.Ceil(float64(efforts[last]) * (moves + plan.testCost) / (moves + testCost)))
	return schedule{efforts, rate, testCost}
}

// logVariance estimates the variance of some log weights, of which any may be logZero.
func logVariance(logs []float64) float64 {
	sorted, count := slices.Sorted(slices.Values(logs)), float64(len(logs))
	if sorted[len(logs)-1] < logZero/2 {
		return math.Log(count)
	}
	// The moments understate a large variance, and the quantiles cannot see zeros.
	byMoments := max(math.Log(count/effectiveSize(logs, 1)), 0)
	spread := (stat.Quantile(0.84, stat.Empirical, sorted, nil) - stat.Quantile(0.16, stat.Empirical, sorted, nil)) / 2
	return max(byMoments, min(spread*spread, 2*byMoments))
}
