// Package compute holds what every numerical package of regretd shares.
//
// A long computation takes a context and [Options] (options.go), which carry its
// seed and the [Executor] that lends it cores and memory (executor.go, with
// chunks.go for those who implement one). random.go gives seeded random streams,
// errors.go the kinds of error, and estimate.go a number with its error.
//
// The packages below it form a library with no HTTP, storage or metrics.
// Everything is in nats. Throughout, a model has dimension features (the rank
// of its rows), classes outcomes and dimension × (classes − 1) parameters, and
// it is played for a number of rounds.
package compute
