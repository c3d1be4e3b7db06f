package sampled

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/regretd/regretd/compute/internal/linalg"
	"github.com/regretd/regretd/compute/internal/qmc"
	"github.com/regretd/regretd/compute/internal/vec"
)

// maxListedEntries bounds the entries of a listing's inverses.
const maxListedEntries = 1 << 21

// A listing holds every basis of a small table. Giving each its due share of a
// quasi-random sequence leaves about a tenth of the variance of drawing them.
type listing struct {
	// inverses holds the inverse of each basis, as in basis.
	inverses []float64
	// shares holds the running total of their probabilities, which go with |det| · Π √count.
	shares []float64
}

// A lister searches the independent sets of edges, depth first.
type lister struct {
	*spanning
	listing
	// duals holds an elimination for each depth.
	duals []*linalg.Elimination
	// steps counts down the edges that may still be tried.
	steps int
}

// listed returns a copy of s that draws from a listing, or nil if making one
// would try more than that many edges.
func (s *spanning) listed(steps int) *spanning {
	l := &lister{spanning: s, steps: steps}
	for range s.parameters + 1 {
		l.duals = append(l.duals, linalg.NewElimination(s.parameters, s.noise))
	}
	if !l.extend(0, 0, 0) {
		return nil
	}
	logTotal := floats.LogSumExp(l.shares)
	vec.Affine(l.shares, 1, l.shares, -logTotal)
	vec.Exp(l.shares, l.shares)
	floats.CumSum(l.shares, l.shares)
	copied := *s
	copied.listing, copied.logMass = &l.listing, 2*s.logDet+logTotal
	return &copied
}

// extend lists the bases that add edges from first on to the set at a depth.
func (l *lister) extend(depth, first int, logRoots float64) bool {
	here := l.duals[depth]
	if depth == l.parameters {
		l.inverses, l.shares = append(l.inverses, here.Duals.Data...), append(l.shares, here.LogDet+2*logRoots)
		return len(l.inverses) <= maxListedEntries
	}
	next := l.duals[depth+1]
	for edge := first; edge <= l.edges.Rows-(l.parameters-depth); edge++ {
		if l.steps--; l.steps < 0 {
			return false
		}
		if next.CopyFrom(here); !next.Add(l.edges.Row(edge)) {
			continue
		}
		found := len(l.shares)
		if !l.extend(depth+1, edge+1, logRoots+math.Log(l.roots[edge])) {
			return false
		}
		// If the edges from this one on do not complete a basis, nor do fewer.
		if len(l.shares) == found {
			break
		}
	}
	return true
}

// draw fills dst from a run of points. The component's own points begin at
// offset in the evenly spaced coordinate, and take up share of it.
func (l *listing) draw(dst, logits vec.Matrix, h profile, points *qmc.Sequence, first int, offset, share float64) {
	size, coins := dst.Rows, dst.Row(0)
	for i := range size {
		h.draw(logits.Row(i), coins, points)
	}
	for start := 0; start < dst.Cols; {
		place, _ := slices.BinarySearch(l.shares, (points.Position(first+start)-offset)/share)
		end := dst.Cols
		if place = min(place, len(l.shares)-1); place < len(l.shares)-1 {
			end = min(max(points.Below(offset+share*l.shares[place])-first, start+1), end)
		}
		vec.MatTMul(columnsOf(dst, start, end), vec.Dense(l.inverses[place*size*size:], size, size), columnsOf(logits, start, end))
		start = end
	}
}
