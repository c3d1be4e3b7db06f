// Package sampled estimates the minimax regret and the Jeffreys volume of one
// group of rows by Monte Carlo, with or without a penalty.
//
// Write J(w) = √det I(w), with I the Fisher information, and call a distinct row a
// cell. The volume ∫ J is found by importance sampling. The regret has two
// estimators, which race (race.go) where both might work:
//
//   - By labels, for cells of many rounds and for penalties. Draw w from J and labels
//     from w, and divide their maximised likelihood by an estimate of their mass.
//   - By regions, for continuous or sparse rows. Count the regions into which random
//     noise cuts the weight space, and find the share that hold their own best weights.
//
// The files follow those steps:
//
//	drawing from J   sampler.go, series.go and worker.go draw from mixture.go, whose parts
//	                 are ladder.go, basis.go, spanning.go, profile.go and listing.go.
//	                 survey.go and training.go fit it, and hamiltonian.go anneals from it.
//	by labels        regret.go, evidence.go, fit.go, likelihood.go, labels.go
//	by regions       regions.go, schedule.go, arrangement.go, vertex.go, annealing.go,
//	                 containment.go. For small designs of two classes, independent.go
//	                 and tieset.go.
//	errors           tally.go
//
// An Estimate's Error is the half-width of a 95% interval, widened when the
// weights are heavy-tailed. Work goes on until it is within the tolerance, and
// the digits then depend only on the seed. At the context's deadline the result
// is not converged. Its Error is +Inf if the samples cannot show that they have
// found all the mass, or at once if the rows are too nearly dependent for
// floating point. Value is then a lower bound at 95%, and may be −Inf.
package sampled
