package sampled

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/combin"

	"github.com/regretd/regretd/compute/internal/logspace"
	"github.com/regretd/regretd/compute/internal/vec"
)

const (
	// uniformShare of the sets of ties begin with uniform rounds, as suits continuous
	// columns. The rest go by their squared volume, which also finds rare categories.
	uniformShare = 0.5
	// roughlyDependent is the squared sine below which a running residual may be
	// rounding, and dependent that for one that was worked out afresh.
	roughlyDependent, dependent = 1e-13, 1e-24
)

// A tieSet is the rounds that tie at a vertex. Their rows are independent, and are drawn one at a time.
type tieSet struct {
	*vertexProposal
	cells []int
	// axes are orthonormal and span the ties' rows, which are L times them. inverse is L⁻¹.
	axes, inverse vec.Matrix
	// logVolume is ln det LLᵀ.
	logVolume float64
	// residuals holds each row's squared distance from the span of the ties.
	residuals, odds []float64
}

func newTieSet(r *vertexProposal) *tieSet {
	return &tieSet{vertexProposal: r, axes: vec.Zeros(r.Dimension, r.Dimension), inverse: vec.Zeros(r.Dimension, r.Dimension), residuals: make([]float64, len(r.Counts)), odds: make([]float64, len(r.Counts))}
}

func (s *tieSet) reset() {
	s.cells, s.logVolume = s.cells[:0], 0
	copy(s.residuals, s.leverages)
}

// add reports whether the cell was independent of those before it.
func (s *tieSet) add(cell int) bool {
	place := len(s.cells)
	axis, inverse := s.axes.Row(place), s.inverse.Row(place)
	copy(axis, s.frame.Row(cell))
	clear(inverse)
	inverse[place] = 1
	for range 2 { // the second pass removes the rounding of the first
		for i := range place {
			overlap := vec.Dot(axis, s.axes.Row(i))
			vec.Axpy(axis, -overlap, s.axes.Row(i))
			vec.Axpy(inverse, -overlap, s.inverse.Row(i))
		}
	}
	square := vec.Dot(axis, axis)
	// The row is a sum of the ties' rows, whose rounding it inherits.
	terms := s.leverages[cell]
	for i, other := range s.cells {
		terms += inverse[i] * inverse[i] * s.leverages[other]
	}
	if !(square > dependent*terms) {
		return false
	}
	s.cells, s.logVolume = append(s.cells, cell), s.logVolume+math.Log(square)
	vec.Scale(axis, 1/math.Sqrt(square), axis)
	vec.Scale(inverse, 1/math.Sqrt(square), inverse)
	vec.MatMul(vec.Dense(s.odds, 1, len(s.odds)), vec.Dense(axis, 1, len(axis)), s.columns)
	vec.LessProduct(s.residuals, s.residuals, s.odds, s.odds)
	return true
}

// lastOdds returns the odds of a cell being the last tie of a set of that size,
// given its squared distance from the span of the others. A separable sequence's
// region lies far out, where the ties are nearly dependent.
func (s *tieSet) lastOdds(size int) func(cell int, residual float64) float64 {
	dimension, free := float64(s.Dimension), float64(s.Dimension-size+1)
	// About twice as many rows as the dimension lie within width of the span.
	width, even := math.Pow(2/s.crowding(), 2)*free/dimension, 0.3*dimension/free
	if size == s.Dimension {
		even = 0.1 * float64(len(s.Counts))
	}
	return func(cell int, residual float64) float64 {
		if sine := residual / s.leverages[cell]; sine > roughlyDependent {
			return s.Counts[cell] * (even + 1/(sine+width))
		}
		return s.Counts[cell] * even
	}
}

// draw picks a set of ties, and returns the log of the number of sets of rounds
// that it stands for, which is logZero if they are dependent.
func (s *tieSet) draw(random *rand.Rand) (logWeight float64) {
	s.reset()
	size := choose(s.sizeShares, random)
	if size == 0 {
		return -math.Log(s.sizeShares[0])
	}
	odds := s.residuals
	if random.Float64() < uniformShare {
		odds = s.Counts
	}
	for range size - 1 {
		if !s.add(choose(odds, random)) {
			return logZero
		}
	}
	lastOdds := s.lastOdds(size)
	for cell, residual := range s.residuals {
		s.odds[cell] = lastOdds(cell, residual)
	}
	last := choose(s.odds, random)
	lastChance := s.odds[last] / vec.Sum(s.odds)
	if !s.add(last) {
		return logZero
	}
	return s.logWeight(lastChance) - math.Log(s.sizeShares[size])
}

// logWeight is that of a set, given the chance of its last tie. Any tie could
// have come last, so the set's weight is shared among them by their odds of it.
func (s *tieSet) logWeight(lastChance float64) float64 {
	size, lastOdds := len(s.cells), s.lastOdds(len(s.cells))
	// An entry of this diagonal of (LLᵀ)⁻¹ is one over a tie's squared distance from the others.
	diagonal, logRounds := make([]float64, size), 0.0
	for i, cell := range s.cells {
		vec.MulAdd(diagonal, s.inverse.Row(i), s.inverse.Row(i))
		logRounds += math.Log(s.Counts[cell])
	}
	// These are the chances of the other ties' rounds, by volume and uniformly.
	logByVolume := math.Log(1-uniformShare) + s.logVolume - logRounds - combin.LogGeneralizedBinomial(float64(s.Dimension), float64(size-1))
	logUniform := math.Log(uniformShare) + logspace.Gamma(float64(size)) - float64(size-1)*math.Log(s.rounds)
	logOdds := make([]float64, size)
	var roundOdds float64
	for i, cell := range s.cells {
		count := s.Counts[cell]
		roundOdds = lastOdds(cell, 1/diagonal[i]) / count
		logOdds[i] = math.Log(roundOdds) + logspace.Add(logByVolume+math.Log(count*diagonal[i]), logUniform)
	}
	return math.Log(roundOdds*s.Counts[s.cells[size-1]]/lastChance) - floats.LogSumExp(logOdds)
}

// A tiedRound is a round of a cell with its threshold, and the side that its region is on.
type tiedRound struct {
	cell      int
	threshold float64
	above     bool
}

// place draws the ties' thresholds, and sets weights to their point nearest the origin.
func (s *tieSet) place(weights []float64, random *rand.Rand) []tiedRound {
	size := len(s.cells)
	ties, memory := make([]tiedRound, size), make([]float64, 2*size+s.Dimension)
	targets, multipliers, point := memory[:size], memory[size:2*size], memory[2*size:]
	for i, cell := range s.cells {
		ties[i] = tiedRound{cell: cell, threshold: math.Log(random.ExpFloat64() / random.ExpFloat64())}
		targets[i] = ties[i].threshold * math.Sqrt(s.Counts[cell])
	}
	for i := range size {
		coordinate := vec.Dot(targets, s.inverse.Row(i))
		vec.Axpy(point, coordinate, s.axes.Row(i))
		vec.Axpy(multipliers, coordinate, s.inverse.Row(i))
	}
	for i := range ties {
		ties[i].above = multipliers[i] > 0
	}
	for i := range weights {
		weights[i] = vec.Dot(s.colour.Row(i), point)
	}
	return ties
}

// row returns the row of the labels that counts the tie's round.
func (t tiedRound) row() int {
	if t.above {
		return 2*t.cell + 1
	}
	return 2 * t.cell
}
