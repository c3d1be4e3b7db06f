package softmax

import (
	"context"
	"math"

	"github.com/regretd/regretd/compute/internal/vec"
)

const (
	epsilon = 0x1p-52
	// maxPasses ends a fit that does not converge. Separated ones take about 10 to 40.
	maxPasses = 300
	// ridgeFactor makes the decrement of a gradient that is all rounding a quarter of the value's rounding.
	ridgeFactor = 4 * epsilon
	// regularPivot is the share of a parameter's largest possible information
	// above which the ridge and rounding cannot hide a flat direction.
	regularPivot = 1e-9
)

// A Result is the supremum of the log likelihood for one statistic.
type Result struct {
	// Value is the supremum, and Error estimates its distance from the truth.
	// If the fit did not converge, Value is a lower bound and Error is +Inf.
	Value, Error float64
	// Interior reports that Weights is a proven finite maximum. Otherwise the
	// fit stopped because its steps gained nothing, which is right under
	// separation unless the rows differ by scales beyond about 1e6.
	Interior bool
	// Stall is the slope, for a unit of logit, left along directions whose
	// curvature was lost to rounding. Beside Error, the supremum may be higher
	// by Stall times the ratio of the rows' scales.
	Stall float64
	// Weights lasts until Finish returns.
	Weights []float64
}

// A Source feeds a Fitter. Each slot, numbered below the Fitter's lanes, works
// through statistics one at a time, so it can start a fit from its last ones.
type Source interface {
	// Start writes a slot's next statistic and starting weights, or retires
	// the slot by returning false.
	Start(slot int, statistic, weights []float64) bool
	// Finish receives the result.
	Finish(slot int, result *Result)
}

// A Fitter maximises the likelihood of many statistics by damped Newton steps.
// The rows must have full rank. It serves one goroutine.
type Fitter struct {
	batch             Batch
	cholesky          Cholesky
	parameters, slots int
	// tolerance is the error to reach, and uniform is the log likelihood at zero weights.
	tolerance, uniform float64
	// spans holds Σ_j T_j |a_j| and extents max_j |a_j|, for each parameter.
	spans, extents []float64

	searches                                             []search
	statistics, weights, steps                           []float64
	values, decrements, reaches, magnitudes, ridgeScales []float64
	// anchors and directions hold each slot's last accepted weights and the step from them.
	anchors, directions []float64
	statistic           []float64
	result              Result
}

// A search is the state of the fit in one lane.
type search struct {
	slot, passes int
	// value and decrement are the anchor's. length multiplies its direction, and is 0 with no anchor.
	value, decrement, length float64
	overshoots               int
	retired                  bool
}

// NewFitter returns a Fitter that works on up to lanes statistics at once. It
// stops at an error of tolerance, or of rounding if that is more.
func NewFitter(model Model, lanes int, tolerance float64) *Fitter {
	parameters := model.Parameters()
	f := &Fitter{batch: Batch{model: model}, parameters: parameters, slots: lanes, tolerance: tolerance}
	lanes = wholeVectors(lanes)
	memory := make([]float64, (5*parameters+5)*lanes+4*parameters)
	carve := func(n int, parts ...*[]float64) {
		for _, part := range parts {
			*part, memory = memory[:n:n], memory[n:]
		}
	}
	carve(parameters*lanes, &f.statistics, &f.weights, &f.steps, &f.anchors, &f.directions)
	carve(lanes, &f.values, &f.decrements, &f.reaches, &f.magnitudes, &f.ridgeScales)
	carve(parameters, &f.spans, &f.extents, &f.statistic, &f.result.Weights)
	f.searches = make([]search, lanes)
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
		if f.searches[lane] = (search{slot: lane, retired: true}); lane < f.slots {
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
	s.passes, s.length, s.overshoots = 0, 0, 0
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

	// The ridge is just enough that rounding in the gradient cannot pass for a gain.
	sumAbs(f.magnitudes[:lanes], f.spans, weights)
	vec.Reciprocal(f.ridgeScales[:lanes], f.magnitudes, -f.uniform)
	for p, span := range f.spans {
		vec.Axpy(b.Fisher[Packed(p, p)*lanes:][:lanes], ridgeFactor*span*span, f.ridgeScales)
	}
	f.cholesky.Factor(b.Fisher, f.parameters)
	f.cholesky.Forward(steps)
	Dot(f.decrements[:lanes], steps, steps)
	f.cholesky.Backward(steps)
	sumAbs(f.reaches[:lanes], f.extents, steps)
}

func sumAbs(dst, factors, x []float64) {
	clear(dst)
	for p, factor := range factors {
		vec.AxpyAbs(dst, factor, x[p*len(dst):])
	}
}

// advance moves a lane to its next weights, or fills f.result and reports true.
//
// When a step changes no logit by more than r < 1, its linearised
// probabilities have the wanted statistic, and their entropy bounds the
// supremum from above. That puts it within about r · decrement / 3 of
// value + decrement / 2.
func (f *Fitter) advance(lane int, s *search) (finished bool) {
	value, decrement, reach := f.values[lane], f.decrements[lane], f.reaches[lane]
	noise := epsilon * (f.magnitudes[lane] - f.uniform)
	remainder, allowed, near := decrement, f.tolerance+noise, reach < 0.25
	if near {
		remainder, allowed = decrement*reach/2, f.tolerance+noise/8
	}
	if remainder <= allowed {
		f.finish(lane, min(value+decrement/2, 0), remainder+noise/2, near)
		return true
	}
	if s.passes++; s.passes > maxPasses {
		f.finish(lane, max(f.uniform, s.value), math.Inf(1), false)
		return true
	}

	lanes := len(f.searches)
	anchor, direction := f.anchors[s.slot*f.parameters:][:f.parameters], f.directions[s.slot*f.parameters:][:f.parameters]
	switch {
	case s.passes == 1 && !(value >= f.uniform-noise):
		clear(anchor)
		clear(direction)
	case s.length > 1 && !(value >= s.value+s.decrement/2-2*noise):
		s.length = 1
		s.overshoots++
	case s.length > 0 && !(value >= s.value+min(s.length, 1)*s.decrement/8-2*noise):
		s.length /= 3
	default:
		size := 0.0
		for p := range anchor {
			anchor[p], direction[p] = f.weights[p*lanes+lane], f.steps[p*lanes+lane]
			size += f.extents[p] * math.Abs(anchor[p])
		}
		length := 1.0
		// Under separation a plain step divides the decrement by only e. A longer one squares it.
		crawling := s.length > 1 || s.length == 1 && decrement > s.decrement/4
		if crawling && decrement < 0.1 && reach > 0.5 && s.overshoots < 2 {
			length = 1 - math.Log(max(decrement, (f.tolerance+noise)/decrement))
		}
		if limit := 6 + 2*size; length*reach > limit {
			length = limit / reach
		}
		s.value, s.decrement, s.length = value, decrement, length
	}
	for p, x := range anchor {
		f.weights[p*lanes+lane] = x + s.length*direction[p]
	}
	return false
}

func (f *Fitter) finish(lane int, value, estimate float64, near bool) {
	r, lanes, interior := &f.result, len(f.searches), near
	at, pivotAt := lane, lane
	for p := range r.Weights {
		r.Weights[p] = f.weights[at]
		if near {
			r.Weights[p] += f.steps[at]
			pivot := f.cholesky.L[pivotAt]
			interior = interior && pivot*pivot > regularPivot*f.spans[p]*f.extents[p]
		}
		at, pivotAt = at+lanes, pivotAt+(p+2)*lanes
	}
	r.Value, r.Error, r.Interior, r.Stall = value, estimate, interior, 0
	if !interior {
		r.Error, r.Stall = 3*estimate, f.stall(lane) // With no proof, leave room.
	}
}

// stall adds up the eliminated gradient at the pivots that are mostly ridge or rounding.
func (f *Fitter) stall(lane int) (slope float64) {
	lanes := len(f.searches)
	for p, span := range f.spans {
		pivot := f.cholesky.L[Packed(p, p)*lanes+lane]
		if pivot*pivot > 16*(pivotFloor*f.batch.Fisher[Packed(p, p)*lanes+lane]+ridgeFactor*span*span*f.ridgeScales[lane]) {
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
