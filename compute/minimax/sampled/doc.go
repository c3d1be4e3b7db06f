// Package sampled estimates the minimax regret and the Jeffreys volume of one
// group of rows by Monte Carlo.
//
// Both draw weights w from J(w) = √det I(w), with I the Fisher information, by
// importance sampling from a fitted mixture (mixture.go). The volume is the mean
// weight. For the regret, each w also draws labels, whose maximised likelihood is
// divided by an estimate of their mass (evidence.go). Two classes with continuous
// columns and single rounds have an estimator of their own (regions.go).
//
// An Estimate's Error is the half-width of a 95% interval, widened when the
// weights are heavy-tailed. Work goes on until it is within the tolerance, and
// the digits then depend only on the seed. At the context's deadline the result
// is not converged. Its Error is +Inf if the samples cannot show that they have
// found all the mass, or at once if the rows are too nearly dependent for
// floating point. Value is then a lower bound at 95%, and may be −Inf.
package sampled
