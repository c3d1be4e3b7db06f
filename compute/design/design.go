package design

import (
	"math"

	"gonum.org/v1/gonum/mat"
)

// A Design is a reduced feature set. Its regret is the sum of its groups'.
type Design struct {
	Classes int
	// Rounds counts every round, those of zero rows included.
	Rounds int64
	// Cells is the number of distinct rows that are left.
	Cells int
	Rank  int
	// Penalty is the a of [Penalised], or 0 for the plain regret.
	Penalty float64
	// Groups span linearly independent spaces.
	Groups []Group
	// Snapped describes the near equalities and dependences read as exact.
	Snapped []string
}

// Parameters returns rank × (classes − 1).
func (d *Design) Parameters() int { return d.Rank * (d.Classes - 1) }

// A Group is a set of distinct, non-zero rows of full column rank.
type Group struct {
	Classes int
	// Rows holds a row for each cell, in well-conditioned coordinates. Reduce
	// writes them in a basis of the rows themselves: the unit vectors are among
	// them, no entry is much above 2, and a zero is exact.
	Rows *mat.Dense
	// Noise bounds what rounding, ours or the client's, left in an entry of
	// Rows. A dependence that holds within it is exact.
	Noise float64
	// Counts holds the rounds of each cell, all positive.
	Counts []int64
	// Lattice holds the rows in small whole coordinates that generate the whole
	// integer lattice, or is nil where there are none. They are a linear map of
	// Rows, chosen to make each Σ count × |coordinate| small.
	Lattice [][]int64
	// Penalty is the a of a‖θ‖², or 0 for the plain regret. With one, Rows are
	// the features under a rotation, and are not rescaled.
	Penalty float64

	source source
}

// Cells returns the number of rows.
func (g *Group) Cells() int { return len(g.Counts) }

// Dimension returns the rank of the rows.
func (g *Group) Dimension() int { return g.Rows.RawMatrix().Cols }

// Parameters returns dimension × (classes − 1).
func (g *Group) Parameters() int { return g.Dimension() * (g.Classes - 1) }

// Spread returns the reciprocal of the smallest entry of Rows that is not zero.
// It is large where rows differ in scale, or are nearly dependent.
func (g *Group) Spread() float64 {
	least := 1.0
	for cell := range g.Cells() {
		for _, x := range g.Rows.RawRowView(cell) {
			if x != 0 {
				least = min(least, math.Abs(x))
			}
		}
	}
	return 1 / least
}

// Rounds returns the sum of the counts.
func (g *Group) Rounds() (rounds int64) {
	for _, count := range g.Counts {
		rounds += count
	}
	return rounds
}
