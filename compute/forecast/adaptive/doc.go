// Package adaptive forecasts classes from raw features with nothing to tune.
//
// Its core is one softmax model with a Gaussian belief about its weights, updated by
// matching moments. Each group of weights, such as the levels of a column, has a prior
// variance that is learned from the weights themselves, at any time. Nearest neighbours
// and boosted trees correct the model where they help. A last mixture with the running
// base rate and any experts bounds the regret against each. Memory and time a round
// are bounded. The method, the proof and measured losses are in
// docs/forecasts-adaptive.md.
//
// A term is one input of the model: a level, a view of a number, or a pair of levels.
// A frequent term has a slot in the dense block, which has a full covariance, or in
// the wide block, which has a diagonal one. The rest are in the sparse table.
//
// A round goes through these steps, which pipeline.go runs side by side:
//
//	features to terms   encoder.go, row.go; crosses.go (pairs), factors.go (wide rows)
//	numbers to terms    scale.go, shape.go, sentinel.go
//	the linear model    linear.go, link.go, gaussian.go, sparse.go; drift.go
//	corrections         neighbours.go; trees.go, split.go; stack.go
//	the guarantees      mixture.go
//
// At growing intervals refit.go assigns the slots (layout.go), learns the priors
// (prior.go, wordprior.go), ends trials (trial.go) and, early on, learns the first rounds
// again (replay.go). weights.go describes the model to users, memory.go counts its
// bytes and snapshot.go saves it.
package adaptive
