// Package exact computes the minimax regret as the log of the Shtarkov sum
//
//	Σ_y sup_w P(y | w) = Σ_s c(s) · sup_w exp(⟨s, w⟩ − ψ(w))
//
// and plays the forecaster that attains it. The first sum is over label
// sequences. The second is over their statistics s, of which c(s) counts the
// sequences; package softmax defines s and ψ.
//
// One of three methods finds c, whichever is cheapest: convolution along
// lattice lines for two classes (lines.go), a round at a time over sorted
// statistics for one feature (chamber.go), or enumeration for any design
// (orbits.go). Each fills sheets with lines of evenly spaced statistics, along
// which the suprema are found in vector lanes (sheet.go). The few that float64
// cannot settle are found in multiple precision (precise.go).
package exact
