// Package selection ranks models of a table's labels by code length: the nats
// in which a model describes the labels, so that the shortest is best.
//
// The default code is the Bayes mixture's,
//
//	−ln ∫ P(labels | w) prior(w) dw  +  the nats that name the model,
//
// with a Gaussian prior on the weights of standardised features, whose scale is
// itself mixed over a grid. The integral, or evidence, comes from Laplace's
// approximation while searching, and from importance sampling for the models
// that are reported. The other code is the normalised maximum likelihood (NML),
// whose length is the best loss plus the minimax regret.
//
// A main effect is one column; a higher term is an interaction or a power, and
// brings its main effects, or parents, with it. A feature is one column of
// numbers that a term expands to. Work is counted in multiplications, and not by
// the clock, so that a search which beats its deadline is repeatable.
//
// Both codes use:
//
//   - selection.go: the request, the result, and the steps from one to the other
//   - ranker.go: the state of one ranking, and running its fits on the cores
//   - model.go, space.go: terms, models, and those that a table allows
//   - limits.go: the work and memory that a model takes
//   - average.go: inclusion probabilities and averaged forecasts
//
// The mixture code is in mixture.go, with:
//
//   - features.go, outliers.go: the standardised features that the prior is defined on
//   - laplace.go: the prior, and the evidence by Laplace's approximation
//   - importance.go: the evidence by importance sampling
//   - searchcost.go: the nats that name a model
//   - search.go: the best-first search
//   - screen.go: rough score tests, which shortlist terms from them all
//   - neighbourhood.go: score and Wald tests of the shortlisted terms
//   - dense.go: the shrunk model with every column, which joins the forecasts
//
// The NML code is in nml.go, with:
//
//   - nmlsearch.go: the stepwise search
//   - nmlregrets.go: sharing the time among the candidates' regrets
package selection
