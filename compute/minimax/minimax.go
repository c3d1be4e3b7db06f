package minimax

import "time"

// A Method is a way to find the regret.
type Method string

const (
	// Auto is Exact where that is quick or the tolerance needs it, else Sampled.
	Auto Method = "auto"
	// Exact is the Shtarkov sum itself.
	Exact Method = "exact"
	// Sampled is a Monte Carlo estimate of the same number.
	Sampled Method = "sampled"
	// Asymptotic is parameters/2 × ln(rounds/2π) + ln volume, which the regret
	// approaches as every count grows.
	Asymptotic Method = "asymptotic"
	// Bounded marks a result with no estimate behind it: a guess inside the
	// proven bracket, with an error that reaches both ends. It cannot be asked for.
	Bounded Method = "bounds"
)

const (
	// DefaultTolerance is the error reached when a Request names none.
	DefaultTolerance = 0.01
	// DefaultVolumeTolerance replaces it for Asymptotic up to three parameters.
	DefaultVolumeTolerance = 1e-6
	// DefaultTimeout is the budget of a Request that names none.
	DefaultTimeout = 10 * time.Second
)

// A Request says how to find a regret. The zero value asks for the defaults.
type Request struct {
	Method Method
	// Tolerance is the error to reach.
	Tolerance float64
	// Timeout is the budget that estimated costs are compared with. It stops
	// nothing: the context carries the deadline.
	Timeout time.Duration
}

// Bounds is a proven bracket on the true regret.
type Bounds struct{ Lower, Upper float64 }

// A Result is a regret with its method and error.
type Result struct {
	Regret float64
	// Error bounds rounding for Exact, and is the half-width of a 95% interval
	// for Sampled. For Asymptotic it is the error of the integral, and says
	// nothing of the distance to the true regret.
	Error float64
	// Method is never Auto. It is Bounded if any group has no estimate, and
	// otherwise Sampled if any group was.
	Method Method
	// Converged is false if the work stopped before it reached the tolerance.
	Converged bool
	Bounds    Bounds
	// LogVolume is set for Asymptotic alone, and so is Corrected, the formula
	// with its boundary term, where that can be had and there is no penalty.
	LogVolume, Corrected *float64
}
