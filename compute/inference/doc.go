// Package inference fits a logistic or softmax model to a table, and says how sure
// each weight is. [Fit] is the entry point (fit.go).
//
// The weights maximise the likelihood. If the labels are separated it has no
// maximum, and they maximise it times Jeffreys' prior instead (Firth 1993). Standard
// errors come from the Fisher information there (estimate.go). Intervals and tests
// refit the model with some combinations of the weights held fixed: one weight for
// a profile limit (profile.go), and a term's weights for its likelihood-ratio test
// (anova.go). A model too large for that gets Wald's approximations, and says so.
//
// With a Gaussian prior the answer is the posterior. It is sampled by Hamiltonian
// Monte Carlo (hamiltonian.go) and summarised with its error (posterior.go).
//
// data.go takes what is needed from the table, and forecasts.go turns weights into
// probabilities for its rows.
package inference
