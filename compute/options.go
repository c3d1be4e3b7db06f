package compute

// Options are what every long computation takes beside its context. The zero
// value uses all cores and seed 0.
//
// A computation that refines an estimate treats its context's deadline as its
// time budget: it returns what it has, marked as not converged. Cancellation is
// an error.
type Options struct {
	// Executor lends cores and memory. Nil means AllCores.
	Executor Executor
	// Seed selects the random streams.
	Seed uint64
	// Progress, if not nil, is told the share of the work done, from 0 to 1.
	// It is called from one goroutine at a time and must be quick.
	Progress func(done float64)
}

// Exec returns the Executor to use. A computation with many short runs should
// call it once.
func (o Options) Exec() Executor {
	if o.Executor == nil {
		return AllCores()
	}
	return o.Executor
}

// Report passes done to Progress, if there is one.
func (o Options) Report(done float64) {
	if o.Progress != nil {
		o.Progress(min(max(done, 0), 1))
	}
}

// Part returns the options of a step that covers the progress from start to end.
func (o Options) Part(start, end float64) Options {
	part := o
	if o.Progress != nil {
		part.Progress = func(done float64) { o.Report(start + done*(end-start)) }
	}
	return part
}
