// Package design reduces a feature set to the smallest problem with the same
// minimax regret.
//
// The regret is discontinuous in the features, so what counts as equal or
// dependent is stated. A number is read as the shortest decimal that gives its
// float64. A whole number below 2^53 is exact. Any other is trusted to about 13
// significant digits, and an equality or dependence that holds that far is
// taken to be exact: it is snapped.
//
// [Reduce] (reduce.go) merges equal rows into cells, and sets aside those that have
// a column to themselves (cells.go). Gauss-Jordan elimination writes the rest in a
// basis chosen among them (echelon.go, eliminate.go). It runs in an arithmetic that knows its exact
// zeros (number.go), and carries each entry's doubt: how far the untrusted digits
// could move it (coordinates.go). Rows that share no basis row form independent
// groups, and a group of small fractions gets whole coordinates (lattice.go).
//
// [Group.Whole] gives a group's rows exactly (whole.go), with their near dependences
// snapped (dependences.go). [Penalised] is the design of the penalised game, which
// allows only rotations (penalised.go).
package design
