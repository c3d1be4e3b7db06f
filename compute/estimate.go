package compute

// An Estimate is a number with an honest error.
type Estimate struct {
	Value float64
	// Error bounds the distance to the truth: outright for a deterministic
	// method, at 95% for a random one.
	Error float64
	// Converged is false if the work stopped before Error reached its tolerance.
	Converged bool
}
