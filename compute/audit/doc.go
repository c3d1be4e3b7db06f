// Package audit judges forecasts in hindsight.
//
// [Audit] compares anyone's forecasts for a table with the best fixed softmax
// weights (audit.go, prefix.go). The difference in loss is the pointwise regret
// (equation 3 of Jacquet, Shamir and Szpankowski 2020). Beside it go the usual
// scores of a forecaster (scores.go, calibration.go), the least regret that anyone
// could have guaranteed (minimax.go), and the [Bounds] of Dzhamtyrova and
// Kalnishkan's Theorem 2 (bounds.go).
//
// [History] does the same for a stream, over time, and leaves out what it must in
// order to answer (history.go). [Simulate] plays the adversary of their Theorem 1
// against a strategy (simulate.go, trial.go).
package audit
