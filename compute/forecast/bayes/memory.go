package bayes

import "github.com/regretd/regretd/compute/internal/qmc"

const (
	// maxNumbers bounds the memory of one population, at 32 MiB.
	maxNumbers = 4 << 20
	// pointsPerRound bounds its points at the usual tolerance, for each parameter and
	// each round learned and headStart more. Few rounds make a simple posterior.
	pointsPerRound, headStart = 2048, 8
	// maxRows bounds the distinct rows held, and maxValues those rows × their rank
	// or classes. Past either the history is thinned.
	maxRows, maxValues = 100_000, 3_000_000
	// mapEntryBytes is the memory of a row's entry in the history's index.
	mapEntryBytes = 40
)

// rowLimit returns the most rows that a history of some shape may hold.
func rowLimit(most, dimension, classes int) int { return min(most, maxValues/max(dimension, classes)) }

// sizeLimit returns the most points that a population may have after some rounds.
func sizeLimit(parameters, rounds int, tolerance float64) int {
	size, most := replicates*qmc.MaxLattice, pointsPerRound*float64(parameters)*(float64(rounds)+headStart)*effort(tolerance)
	for size*(parameters+2) > maxNumbers || float64(size) > most {
		size /= 2
	}
	return size
}

// Bytes implements online.Forecaster.
func (f *Forecaster) Bytes() int64 {
	return int64(8*len(f.span.Basis)*f.span.Columns) + f.posterior.history.bytes() + f.posterior.population.bytes()
}

// MaxBytes returns the most memory that the forecaster will hold or use until it
// has that many features and has played that many more rounds. It reserves none
// from the Executor: a caller that shares a budget sets this much aside first.
func (f *Forecaster) MaxBytes(features, rounds int) int64 {
	p, numbers := &f.posterior, 0
	rounds = min(rounds, maxRows)
	highest := min(max(features, p.history.Dimension), p.history.Dimension+rounds, MaxParameters/(f.classes-1))
	for rank := max(p.history.Dimension, 1); rank <= highest; rank++ {
		// A forecast may bring one more coordinate than has been learned.
		size, parameters := sizeLimit(rank*(f.classes-1), p.Rounds+rounds, p.tolerance), (rank+1)*(f.classes-1)
		// The largest population stands beside one of each smaller size, and either a wider
		// copy, a subsample or its gradients. Two samples from the mode may stand beside those.
		points := size*(3*(parameters+2)+2) + 2*maxModeSize*(parameters+2)
		// The search for a mode holds more copies of the rows, their probabilities and their squares.
		cells := min(len(p.history.Counts)+rounds, rowLimit(maxRows, rank, f.classes))
		rows := cells*(5*(rank+1)+f.classes+8+mapEntryBytes/8) + min(cells, 512)*rank*rank/2
		// Each replicate may have a worker, with a tile of logits and the blocks of a Hamiltonian path.
		scratch := replicates * (3*(tileEntries*(f.classes+2)+8*maxLanes*parameters)/2 + parameters*parameters/2)
		numbers = max(numbers, points+rows+scratch)
	}
	return 8 * int64(numbers)
}
