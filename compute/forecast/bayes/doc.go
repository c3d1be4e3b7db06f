// Package bayes is the Bayesian mixture B_a of softmax models. With a weight
// vector θ_k for each class, it forecasts
//
//	∫ softmax(θx) · exp(−Loss_θ − a‖θ‖²) dθ / ∫ exp(−Loss_θ − a‖θ‖²) dθ
//
// where Loss_θ is the Kullback-Leibler loss of θ on the rounds learned.
// Features are used as they are, and an absent one is 0.
//
// The method is sequential Monte Carlo. The posterior is held as a population
// of weighted points, which each outcome reweights. When the weights grow uneven
// the population is renewed: drawn by importance sampling where a fitted proposal
// is close enough, and otherwise resampled and moved by Hamiltonian steps. The points
// form 32 replicates, whose scatter gives the error of every forecast and of the
// loss. The population grows while that error is too large and a budget of
// operations allows. The evidence is the integral in the denominator above, and
// the effective size of points with weights w that sum to 1 is 1/Σw².
//
//	bayes.go        the Forecaster and its limits; snapshot.go saves it
//	span.go         coordinates in the span of the rows learned
//	history.go      those rows; thinning.go keeps their number bounded
//	density.go      the log posterior, its gradient and its curvature
//	population.go   the weighted points
//
//	forecast.go     a forecast, as the points' weighted mean
//	tails.go        probabilities too small for that, as ratios of evidences
//	errors.go       the error of the forecasts and of the loss
//
//	posterior.go    learning a round, by tempering if it is a surprise
//	renewal.go      when and how the population is renewed
//	proposal.go     fitting a proposal to the points; laplace.go, to the mode
//	importance.go   drawing from a proposal
//	hamiltonian.go  resampling and moving
//
//	budget.go       the estimated work of each step; memory.go, the limits on memory
//	workspace.go    running a step on the Executor
package bayes
