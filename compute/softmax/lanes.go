package softmax

import (
	"context"
	"math"

	"github.com/regretd/regretd/compute/internal/linalg"
	"github.com/regretd/regretd/compute/internal/vec"
)

// A Source feeds a Fitter. Each slot, numbered below the Fitter's lanes, works
// through statistics one at a time, so it can start a fit from its last ones.
type Source interface {
	// Start writes a slot's next statistic and starting weights, or retires
	// the slot by returning false.
	Start(slot int, statistic, weights []float64) bool
	// Finish receives the result.
	Finish(slot int, result *Result)
}

// A Fitter runs Newton's method on many statistics at once, one in each vector
// lane. Without a penalty the rows must have full rank. It serves one goroutine.
type Fitter struct {
	batch             Batch
	cholesky          linalg.Cholesky
	parameters, slots int
	// tolerance is the error to reach, and uniform is the log likelihood at zero weights.
	tolerance, uniform float64
	// spans holds Σ_j T_j |a_j| and extents max_j |a_j|, for each parameter.
	spans, extents []float64

	searches                                                    []laneSearch
	statistics, weights, steps                                  []float64
	values, decrements, reaches, sizes, magnitudes, ridgeScales []float64
	// anchors and directions hold each slot's last accepted weights and the step from them.
	anchors, directions []float64
	statistic           []float64
	result              Result
	// finished is the lane that result came from.
	finished int
	// precision is the penalty's, or empty. pulls is its scratch.
	precision vec.Matrix
	pulls     []float64
}

// A laneSearch is the fit in one lane.
type laneSearch struct {
	Search
	slot    int
	retired bool
}

// NewFitter returns a Fitter that works on up to lanes statistics at once. It
// stops at an error of tolerance, or of rounding if that is more.
func NewFitter(model Model, lanes int, tolerance float64) *Fitter {
	parameters := model.Parameters()
	f := &Fitter{batch: Batch{model: model}, parameters: parameters, slots: lanes, tolerance: tolerance}
	lanes = wholeVectors(lanes)
	memory := make([]float64, (5*parameters+6)*lanes+4*parameters)
	carve := func(n int, parts ...*[]float64) {
		for _, part := range parts {
			*part, memory = memory[:n:n], memory[n:]
		}
	}
	carve(parameters*lanes, &f.statistics, &f.weights, &f.steps, &f.anchors, &f.directions)
	carve(lanes, &f.values, &f.decrements, &f.reaches, &f.sizes, &f.magnitudes, &f.ridgeScales)
	carve(parameters, &f.spans, &f.extents, &f.statistic, &f.result.Weights)
	f.searches = make([]laneSearch, lanes)
	for cell, count := range model.Counts {
		f.uniform -= count * math.Log(float64(model.Classes))
		for p := range parameters {
			size := math.Abs(model.Row(cell)[p%model.Dimension])
			f.spans[p], f.extents[p] = f.spans[p]+count*size, max(f.extents[p], size)
		}
	}
	return f
}

// Run fits statistics until every slot is retired, or ctx ends.
func (f *Fitter) Run(ctx context.Context, source Source) error {
	f.searches = f.searches[:wholeVectors(f.slots)]
	clear(f.weights)
	live := 0
	for lane := range f.searches {
		if f.searches[lane] = (laneSearch{slot: lane, retired: true}); lane < f.slots {
			live += f.start(lane, source)
		}
	}
	for live > 0 {
		if err := ctx.Err(); err != nil {
			return err
		}
		if lanes := wholeVectors(live); 8*lanes <= 7*len(f.searches) {
			f.compact(lanes)
		}
		f.newton()
		for lane := range f.searches {
			if s := &f.searches[lane]; !s.retired && f.advance(lane, s) {
				source.Finish(s.slot, &f.result)
				live += f.start(lane, source) - 1
			}
		}
	}
	return nil
}

// start loads a lane's next statistic, and returns how many it loaded.
func (f *Fitter) start(lane int, source Source) int {
	s, weights := &f.searches[lane], f.result.Weights
	s.Search = Search{Tolerance: f.tolerance, Baseline: f.uniform}
	if s.retired = !source.Start(s.slot, f.statistic, weights); s.retired {
		return 0
	}
	for p, x := range f.statistic {
		f.statistics[lane], f.weights[lane] = x, weights[p]
		lane += len(f.searches)
	}
	return 1
}

// wholeVectors rounds lanes up, since a part of a vector is slower than a whole one.
func wholeVectors(lanes int) int { return (lanes + 3) &^ 3 }

// compact moves the live lanes into the first ones, and drops the rest.
func (f *Fitter) compact(lanes int) {
	before, free := len(f.searches), 0
	for lane := lanes; lane < before; lane++ {
		if f.searches[lane].retired {
			continue
		}
		for !f.searches[free].retired {
			free++
		}
		f.searches[free] = f.searches[lane]
		for at := 0; at < f.parameters*before; at += before {
			f.statistics[at+free], f.weights[at+free] = f.statistics[at+lane], f.weights[at+lane]
		}
	}
	for p := 1; p < f.parameters; p++ {
		copy(f.statistics[p*lanes:][:lanes], f.statistics[p*before:])
		copy(f.weights[p*lanes:][:lanes], f.weights[p*before:])
	}
	f.searches = f.searches[:lanes]
}

// newton finds, in every lane, the value, the Newton step, its decrement
// (twice its predicted gain) and its reach (a bound on its change to a logit).
func (f *Fitter) newton() {
	lanes := len(f.searches)
	n := lanes * f.parameters
	b, weights, steps := &f.batch, f.weights[:n], f.steps[:n]
	b.Evaluate(weights, LogPartition|Mean|Fisher)
	Dot(f.values[:lanes], weights, f.statistics)
	vec.Sub(f.values[:lanes], f.values, b.LogPartition)
	vec.Sub(steps, f.statistics, b.Mean)
	if f.precision.Rows > 0 {
		f.penalise(weights, steps)
	}

	sumAbs(f.magnitudes[:lanes], f.spans, weights)
	vec.Reciprocal(f.ridgeScales[:lanes], f.magnitudes, -f.uniform)
	for p, span := range f.spans {
		vec.Axpy(b.Fisher[Packed(p, p)*lanes:][:lanes], roundingRidge*span*span, f.ridgeScales)
	}
	f.cholesky.Factor(b.Fisher, f.parameters)
	f.cholesky.Forward(steps)
	Dot(f.decrements[:lanes], steps, steps)
	f.cholesky.Backward(steps)
	sumAbs(f.reaches[:lanes], f.extents, steps)
	sumAbs(f.sizes[:lanes], f.extents, weights)
}

func sumAbs(dst, factors, x []float64) {
	clear(dst)
	for p, factor := range factors {
		vec.AxpyAbs(dst, factor, x[p*len(dst):])
	}
}

// advance moves a lane to its next weights, or fills f.result and reports true.
func (f *Fitter) advance(lane int, s *laneSearch) (finished bool) {
	move := s.Next(&Iterate{
		Value: f.values[lane], Noise: epsilon * (f.magnitudes[lane] - f.uniform),
		Decrement: f.decrements[lane], Reach: f.reaches[lane], Size: f.sizes[lane],
	})
	lanes := len(f.searches)
	anchor, direction := f.anchors[s.slot*f.parameters:][:f.parameters], f.directions[s.slot*f.parameters:][:f.parameters]
	switch move {
	case Stop:
		f.finish(lane, &s.Search)
		return true
	case Restart:
		clear(anchor)
		clear(direction)
	case Advance:
		for p := range anchor {
			anchor[p], direction[p] = f.weights[p*lanes+lane], f.steps[p*lanes+lane]
		}
	case Retry:
	}
	for p, x := range anchor {
		f.weights[p*lanes+lane] = x + s.Length*direction[p]
	}
	return false
}

func (f *Fitter) finish(lane int, s *Search) {
	r, lanes, interior := &f.result, len(f.searches), s.Near
	at, pivotAt := lane, lane
	f.finished = lane
	for p := range r.Weights {
		r.Weights[p] = f.weights[at]
		if s.Near {
			r.Weights[p] += f.steps[at]
			pivot := f.cholesky.L[pivotAt]
			interior = interior && pivot*pivot > regularPivot*f.spans[p]*f.extents[p]
		}
		at, pivotAt = at+lanes, pivotAt+(p+2)*lanes
	}
	r.Value, r.Error, r.Interior, r.Stall = min(s.Value, 0), s.Error, interior, 0
	if !interior {
		r.Error, r.Stall = 3*s.Error, f.stall(lane) // With no proof, leave room.
	}
}

// Tangent replaces a change in the statistic by the change that it makes to the
// best weights, to first order. It is for a Source to call during Finish.
func (f *Fitter) Tangent(change []float64) { f.cholesky.SolveLane(f.finished, change) }

// stall adds up the eliminated gradient at the pivots that are mostly ridge or rounding.
func (f *Fitter) stall(lane int) (slope float64) {
	lanes := len(f.searches)
	for p, span := range f.spans {
		pivot := f.cholesky.L[Packed(p, p)*lanes+lane]
		if pivot*pivot > 16*(linalg.PivotFloor*f.batch.Fisher[Packed(p, p)*lanes+lane]+roundingRidge*span*span*f.ridgeScales[lane]) {
			continue
		}
		whitened := 0.0
		for q := p; q < f.parameters; q++ {
			whitened += f.cholesky.L[Packed(q, p)*lanes+lane] * f.steps[q*lanes+lane]
		}
		slope += math.Abs(whitened) * pivot / f.extents[p]
	}
	return slope
}

// Fit sets values to the supremum of the log likelihood of each lane's
// statistic. It starts from weights and leaves the best ones there. The number
// of lanes, len(values), need not be the Fitter's.
func (f *Fitter) Fit(ctx context.Context, values, weights, statistics []float64) error {
	return f.Run(ctx, &laneSource{values: values, weights: weights, statistics: statistics, taken: make([]int, f.slots)})
}

type laneSource struct {
	values, weights, statistics []float64
	taken                       []int
	next                        int
}

func (s *laneSource) Start(slot int, statistic, weights []float64) bool {
	if s.next == len(s.values) {
		return false
	}
	for p := range statistic {
		statistic[p], weights[p] = s.statistics[p*len(s.values)+s.next], s.weights[p*len(s.values)+s.next]
	}
	s.taken[slot] = s.next
	s.next++
	return true
}

func (s *laneSource) Finish(slot int, result *Result) {
	lane := s.taken[slot]
	s.values[lane] = result.Value
	for p, w := range result.Weights {
		s.weights[p*len(s.values)+lane] = w
	}
}
