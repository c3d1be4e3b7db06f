// Package exact computes the minimax regret as the log of the Shtarkov sum
//
//	Σ_y sup_w P(y | w)
//
// over all label sequences y, and plays the forecaster that attains it.
package exact
