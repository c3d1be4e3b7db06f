// Package cubature finds the volume of a model with up to three parameters,
//
//	V = ∫ √det I(w) dw,
//
// where I is the Fisher information of one round drawn by the rows' shares.
// With a penalty whose Hessian is P, over T rounds, it is
//
//	V = ∫ exp(−wᵀPw/2) √det(I(w) + P/T) dw.
//
// The mass lies along the hyperplanes on which two classes of a row tie, at
// scales as far apart as the rows' own. So the space is cut along every such
// plane into simplicial cones. In a cone's coordinates the integrand is smooth
// and decays exponentially, and each axis gets a double-exponential rule that
// is even in log scale.
//
//	cones.go     cutting the space into cones
//	rule.go      the rule for one axis, and where its tails are dropped
//	density.go   the integrand at a block of nodes
//	penalty.go   what a penalty adds to it
//	cubature.go  refining each cone's rule until the tolerance is met
package cubature
