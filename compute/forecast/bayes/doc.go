// Package bayes is the Bayesian mixture B_a of softmax models. With a weight
// vector θ_k for each class, it forecasts
//
//	∫ softmax(θx) · exp(−Loss_θ − a‖θ‖²) dθ / ∫ exp(−Loss_θ − a‖θ‖²) dθ
//
// where Loss_θ is the Kullback-Leibler loss of θ on the rounds learned.
// Features are used as they are, and an absent one is 0.
//
// Only the differences between classes, and only within the span of the rows
// learned, ever depart from the prior. The posterior on those is held as a
// population of weighted points, which each outcome reweights. When the weights
// grow uneven the population is renewed: by importance sampling on shifted
// lattices where a fitted proposal is close enough, and otherwise by resampling
// and Hamiltonian moves. A surprising outcome is learned in fractions, with a
// renewal after each.
//
// The population has 32 replicates, whose scatter gives each forecast's error.
// It doubles while that error is too large and a budget of operations allows.
// A probability too small for the population to resolve is computed as a ratio
// of evidences.
package bayes
