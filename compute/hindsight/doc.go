// Package hindsight finds the best that fixed softmax weights can do on a table
// of labelled rows (labelled.go). [Best] takes any table: columns may be dependent
// or of any scale, and the classes may be separated.
//
// The columns are first rewritten in well-conditioned [Coordinates], without the
// aliased ones (coordinates.go, aliases.go), and fitted by a softmax.Solver. On most
// tables that ends with a proof of a finite maximum. On the rest, the descent goes
// on by the same rules with more care (descent.go, block.go, curvature.go).
//
// A cell here is one class of one row. It is separated if it has no mass and the
// weights can drive its probability to zero at no cost to any other. Cells whose logits
// trail are suspects. A direction that proves some of them separated is an escape, and
// they are removed (separation.go); what remains has a finite minimum. A tie that holds
// to 13 digits counts as exact. Where values of very different sizes leave the answer
// in doubt, the fit is refused (scales.go).
package hindsight
