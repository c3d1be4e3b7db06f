package bayes

import (
	"math"
	"math/bits"
	"slices"
	"sync"

	"github.com/regretd/regretd/compute"
)

// Lattice points lie on a grid of gridSize equally likely values of a standard
// normal variable in each coordinate.
const (
	gridBits = 14
	gridSize = 1 << gridBits
)

var normalGrid = sync.OnceValue(func() *[gridSize]float64 {
	var grid [gridSize]float64
	for i := range grid {
		grid[i] = math.Sqrt2 * math.Erfinv((2*float64(i)+1)/gridSize-1)
	}
	return &grid
})

// A lattice is a rank-1 rule of a power of two of points: coordinate j of point
// i is i · generator[j] / points, plus a random shift, modulo 1. Under the shift
// each point is uniform, so replicates are independent and unbiased.
type lattice struct {
	points    int
	generator []int
}

// normals sets dst to one coordinate of the points from first on, as standard normal variates.
func (l lattice) normals(dst []float64, seed uint64, replicate, coordinate, first int) {
	grid, step := normalGrid(), uint64(l.generator[coordinate]*(gridSize/l.points))
	place := compute.Subseed(compute.Subseed(seed, uint64(replicate)), uint64(coordinate)) + uint64(first)*step
	for i := range dst {
		dst[i] = grid[place%gridSize]
		place += step
	}
}

// searches holds the generator of each size, as far as it has been needed.
var searches [gridBits + 1]struct {
	sync.Mutex
	generator []int
	// products holds each point's term of the figure of merit.
	products []float64
}

// newLattice returns a rule with at least the given coordinates. Each in turn is
// the candidate with the least worst-case error on smooth periodic functions:
// the component-by-component construction of Sloan, Kuo and Joe.
func newLattice(points, coordinates int) lattice {
	const candidates = 48
	search := &searches[bits.TrailingZeros(uint(points))]
	search.Lock()
	defer search.Unlock()
	if search.products == nil {
		search.products = slices.Repeat([]float64{1}, points)
	}
	bernoulli := func(i int) float64 {
		x := float64(i&(points-1)) / float64(points)
		return x*(x-1) + 1.0/6
	}
	for j := len(search.generator); j < coordinates; j++ {
		random := compute.Random(uint64(points), uint64(j))
		best, least := 1, math.Inf(1)
		for range candidates {
			candidate, merit := random.IntN(points)|1, 0.0
			for i, product := range search.products {
				merit += product * bernoulli(i*candidate)
			}
			if merit < least {
				best, least = candidate, merit
			}
		}
		importance := 6 / float64(j+2) // early coordinates serve small problems too, so they count most
		for i := range search.products {
			search.products[i] *= 1 + importance*bernoulli(i*best)
		}
		search.generator = append(search.generator, best)
	}
	return lattice{points, search.generator}
}
