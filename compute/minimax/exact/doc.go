// Package exact computes the minimax regret as the log of the Shtarkov sum
//
//	Σ_y sup_w P(y | w) = Σ_s c(s) · sup_w exp(⟨s, w⟩ − ψ(w))
//
// and plays the forecaster that attains it. The first sum is over label
// sequences. The second is over their sufficient statistics s, of which c(s)
// counts the sequences; package softmax defines s and ψ. A group's penalty, if
// it has one, is subtracted inside each supremum.
//
// The cheapest of three methods finds c. Each gives the statistics as lines:
// runs of them that are one step apart. Newton's method then finds the suprema
// along the lines, many at once, each starting from its neighbours' weights.
// The few that float64 cannot settle are found again in multiple precision.
//
//	sum.go           the sum of one group, from start to end
//	multinomial.go   its closed form for a group of one row
//	play.go          the forecaster; playcell.go for a group of one row
//
//	cost.go          choosing a counting method by its estimated work
//	zonotope.go      estimating the number of statistics
//	pilot.go         estimating how many need multiple precision
//
//	lines.go         counting for two classes on a lattice, a row at a time,
//	                 with cosets.go to number the lines and convolve.go to add a row
//	partitions.go    counting for one feature and more classes, a round at a time
//	orbits.go        counting for any design, by a hash table and enumeration
//	binomial.go      accurate logarithms of binomial coefficients
//
//	batch.go         fitting a batch of statistics and adding up their terms
//	continuation.go  the starting weights of each fit
//	minors.go        whether the rows' scales let float64 be trusted
package exact
