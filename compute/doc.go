// Package compute holds what every numerical package of regretd shares: the
// Executor that lends cores and memory, seeded random streams and error kinds.
//
// The packages below it form a library with no HTTP, storage or metrics.
// Everything is in nats. Throughout, a model has dimension features (the rank
// of its rows), classes outcomes and dimension × (classes − 1) parameters, and
// it is played for a number of rounds.
package compute
