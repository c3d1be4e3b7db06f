package qmc

import (
	"math"
	"math/bits"
	"slices"
	"sync"

	"github.com/regretd/regretd/compute"
)

const (
	gridBits = 14
	// MaxLattice is the most points in a Lattice. Its variates lie on a grid of
	// that many equally likely values of a standard normal variable.
	MaxLattice = 1 << gridBits
)

var normalGrid = sync.OnceValue(func() *[MaxLattice]float64 {
	var grid [MaxLattice]float64
	for i := range grid {
		grid[i] = math.Sqrt2 * math.Erfinv((2*float64(i)+1)/MaxLattice-1)
	}
	return &grid
})

// A Lattice is a rank-1 rule: its steps are multiples of one over its number of points.
type Lattice struct{ steps []float64 }

// latticeSearches holds the search for each size, as far as it has been needed.
var latticeSearches [gridBits + 1]struct {
	sync.Mutex
	steps, terms []float64
}

// NewLattice returns a rule of a power of two of points, with at least the given coordinates.
func NewLattice(points, coordinates int) Lattice {
	const candidates = 48
	search := &latticeSearches[bits.TrailingZeros(uint(points))]
	search.Lock()
	defer search.Unlock()
	if search.terms == nil {
		search.terms = slices.Repeat([]float64{1}, points)
	}
	for j := len(search.steps); j < coordinates; j++ {
		random := compute.Random(uint64(points), uint64(j))
		odd := func() float64 { return float64(random.IntN(points)|1) / float64(points) }
		// Early coordinates serve small problems too, so they count most.
		search.steps = append(search.steps, nextStep(search.terms, 6/float64(j+2), candidates, odd))
	}
	return Lattice{search.steps}
}

// Normals sets dst to one coordinate of the points from first on, as standard
// normal variates. The seed and the replicate pick the shift.
func (l Lattice) Normals(dst []float64, seed uint64, replicate, coordinate, first int) {
	grid, step := normalGrid(), uint64(l.steps[coordinate]*MaxLattice)
	place := compute.Subseed(compute.Subseed(seed, uint64(replicate)), uint64(coordinate)) + uint64(first)*step
	for i := range dst {
		dst[i] = grid[place%MaxLattice]
		place += step
	}
}
