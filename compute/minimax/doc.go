// Package minimax finds the minimax regret of a design: the logarithm of the
// Shtarkov sum
//
//	Σ over label sequences of sup over weights θ of P(labels | θ) · exp(−a‖θ‖²)
//
// where a is the design's penalty, which is 0 for the plain regret.
//
// A design is a set of independent groups of rows, whose regrets add. A cell is
// one distinct row, with the rounds that have it. This package chooses a method
// for each group, shares the tolerance and the time among them, and checks each
// estimate against proven bounds. The methods are in the packages exact,
// sampled and cubature below it.
//
//	minimax.go      the request and the result
//	plan.go         the choice of a method for each group, and the limits
//	regret.go       running the plan, and adding up the errors
//	bounds.go       the proven bracket
//	penalised.go    what a penalty changes in that bracket
//	asymptotic.go   the large-sample formula
//	facets.go       its boundary term, a sum over the facets of a polytope
//	hyperplanes.go  listing those facets
package minimax
