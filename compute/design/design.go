// Package design reduces a feature set to the smallest problem with the same
// minimax regret.
package design

import "gonum.org/v1/gonum/mat"

// A Design is a reduced feature set. Its regret is the sum of its groups'.
type Design struct {
	Classes int
	// Rounds counts every round, those of zero rows included.
	Rounds int64
	// Cells is the number of distinct rows that are left.
	Cells int
	Rank  int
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
	// Rows holds a row for each cell, in well-conditioned coordinates.
	Rows *mat.Dense
	// Counts holds the rounds of each cell, all positive.
	Counts []int64
	// Lattice holds the rows in small whole coordinates that generate the whole
	// integer lattice, or is nil where there are none.
	Lattice [][]int64
}

// Cells returns the number of rows.
func (g *Group) Cells() int { return len(g.Counts) }

// Dimension returns the rank of the rows.
func (g *Group) Dimension() int { return g.Rows.RawMatrix().Cols }

// Parameters returns dimension × (classes − 1).
func (g *Group) Parameters() int { return g.Dimension() * (g.Classes - 1) }

// Rounds returns the sum of the counts.
func (g *Group) Rounds() (rounds int64) {
	for _, count := range g.Counts {
		rounds += count
	}
	return rounds
}
