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
//   - selection.go: the request, the result and the steps that both codes take
//   - ranker.go: their shared state, and running fits on the cores
//   - space.go: terms, models, their neighbours and the cost of naming one
//   - features.go: the standardised features that the prior is defined on
//   - laplace.go: the evidence by Laplace's approximation
//   - importance.go: the evidence by importance sampling
//   - screen.go: rough score tests, which choose the terms worth trying
//   - search.go: the best-first search under the mixture code
//   - mixture.go: the ranking under the mixture code
//   - average.go: inclusion probabilities and averaged forecasts
//   - nml.go, nmlsearch.go, nmlregrets.go: the NML code's candidates, its
//     stepwise search, and the sharing of time among its regrets
package selection
