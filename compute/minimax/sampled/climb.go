package sampled

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/softmax"
)

const (
	// maxPasses ends a climb to the supremum. Separated ones take 10 to 40.
	maxPasses = 300
	// firthPower is the power of J in the penalised fit. At 1 that would be Firth's,
	// the mode of the posterior. Less puts it near the mean when labels are separated.
	firthPower = 0.35
	// firthPasses and firthDecrement end a climb to that fit, which need only be near.
	firthPasses, firthDecrement = 10, 0.1
	// nearGap is the shortfall from the supremum, for each parameter, at which that climb starts.
	nearGap = 0.25

	// supremumDecrement ends a climb to the supremum when the rows have one
	// scale. A finer scale makes a plateau about as flat as itself.
	supremumDecrement = 1e-6
	// perfectDeviance ends it on any scales, since the deviance cannot fall below 0.
	perfectDeviance = 1e-6
	// valueNoise is the relative fall in the objective that is put down to rounding.
	valueNoise = 1e-8
)

// A climber fits each lane's labels by damped Newton steps. Its results depend
// on the labels alone, which the estimator of the evidence relies on.
type climber struct {
	*worker
	// smoothed gives the curvature of the penalised fit.
	smoothed *jeffreys
	// unfinished counts the lanes that the last climb left short of the supremum.
	unfinished int
	climbs     []climb
	// These hold the lanes still climbing, in the order of live.
	live                               []int
	liveLabels, weights, steps         []float64
	values, decrements, logDeterminant []float64
}

// A climb is the state of one lane.
type climb struct {
	// trail holds the weights accepted so far, and values the objective at each.
	trail, values []float64
	// step is from the last of them. The weights on trial are length times it away.
	step              []float64
	decrement, length float64
	overshoots        int
	// radius bounds the next step's largest entry, and grows by growth with each one accepted.
	radius, growth float64
	// least is the infimum of the deviance, once it is known.
	least float64
}

func newClimber(w *worker) *climber {
	p := w.problem
	memory := p.lanesOf(3)
	c := &climber{
		worker: w, smoothed: w.jeffreys.smoothed(), climbs: make([]climb, p.lanes), live: make([]int, p.lanes),
		liveLabels: p.lanesOf(len(p.Counts) * p.Classes).Data, weights: p.lanesOf(p.parameters).Data, steps: p.lanesOf(p.parameters).Data,
		values: memory.Row(0), decrements: memory.Row(1), logDeterminant: memory.Row(2),
	}
	for lane := range c.climbs {
		c.climbs[lane].step = make([]float64, p.parameters)
	}
	return c
}

// smoothed returns the evaluator of a model with the penalty's imagined rounds
// added, or j itself if they are few beside the real ones.
func (j *jeffreys) smoothed() *jeffreys {
	const noticeable = 0.2
	p := *j.problem
	_, _, p.Counts = orthonormalised(p.Model)
	vec.Scale(p.Counts, firthPower*float64(p.Classes-1)/2, p.Counts)
	for cell, imagined := range p.Counts {
		if imagined > noticeable*j.Counts[cell] {
			vec.Add(p.Counts, p.Counts, j.Counts)
			return newJeffreys(&p)
		}
	}
	return j
}

// fit sets least to the infimum of the deviance, and centre to about Firth's
// fit, the mode of the Jeffreys posterior.
//
// With mixed scales that posterior has several modes, whose mass goes with
// their likelihood. So the search starts where the climb to the supremum first
// came near it.
func (c *climber) fit(least []float64, centre, labels vec.Matrix) bool {
	clear(centre.Data)
	if !c.ascend(centre, labels, false) {
		return false
	}
	size := c.parameters
	for lane := range c.climbs {
		s := &c.climbs[lane]
		top, near := s.values[len(s.values)-1], 0
		for s.values[near] < top-nearGap*(1+float64(size)) {
			near++
		}
		least[lane], s.least = -top, -top
		copyColumn(centre, lane, vec.Dense(s.trail[near*size:], size, 1), 0)
	}
	if !c.ascend(centre, labels, true) {
		return false
	}
	c.summits(centre)
	return true
}

// summits sets dst to where each lane's last climb ended.
func (c *climber) summits(dst vec.Matrix) {
	for lane := range c.climbs {
		trail := c.climbs[lane].trail
		copyColumn(dst, lane, vec.Dense(trail[len(trail)-dst.Rows:], dst.Rows, 1), 0)
	}
}

// ascend climbs the likelihood from start, or with firth the likelihood times J.
func (c *climber) ascend(start, labels vec.Matrix, firth bool) bool {
	size := c.parameters
	passes, goal := maxPasses, min(supremumDecrement, 1e-3/c.reach)
	if firth {
		passes, goal = firthPasses, firthDecrement
	}
	c.live = c.live[:c.lanes]
	for lane := range c.climbs {
		c.live[lane] = lane
		s := &c.climbs[lane]
		s.trail, s.values, s.length, s.overshoots = s.trail[:0], s.values[:0], 0, 0
		s.radius, s.growth = math.Inf(1), 1
	}
	copy(c.weights, start.Data)
	for pass, left := 0, c.lanes; pass < passes && left > 0; pass++ {
		if 4*left <= 3*len(c.live) {
			labels = c.compact(labels, left)
		}
		weights, steps := vec.Dense(c.weights, size, len(c.live)), vec.Dense(c.steps, size, len(c.live))
		if !c.newton(steps, labels, weights, firth) {
			return false
		}
		for column, lane := range c.live {
			if lane >= 0 && c.advance(&c.climbs[lane], columnsOf(weights, column, column+1), columnsOf(steps, column, column+1), column, goal, firth) {
				c.live[column] = -1
				left--
			}
		}
	}
	if !firth {
		// On very fine scales the goal is below rounding, and missing it is no failure.
		c.unfinished = 0
		for _, lane := range c.live {
			if lane >= 0 && c.climbs[lane].decrement > supremumDecrement {
				c.unfinished++
			}
		}
	}
	return true
}

// compact drops the lanes that have finished, and returns the labels of the rest.
func (c *climber) compact(labels vec.Matrix, left int) vec.Matrix {
	keep := func(dst []float64, from vec.Matrix) {
		to := 0
		for i := range from.Rows {
			for column, x := range from.Row(i) {
				if c.live[column] >= 0 {
					dst[to] = x
					to++
				}
			}
		}
	}
	keep(c.liveLabels, labels)
	keep(c.weights, vec.Dense(c.weights, c.parameters, len(c.live)))
	c.live = slices.DeleteFunc(c.live, func(lane int) bool { return lane < 0 })
	return vec.Dense(c.liveLabels, labels.Rows, left)
}

// newton finds each lane's objective, step and decrement (twice the predicted gain).
func (c *climber) newton(steps, labels, weights vec.Matrix, firth bool) bool {
	values, root, direction := c.values[:weights.Cols], &c.jeffreys.root, steps.Data[:steps.Rows*steps.Cols]
	c.jeffreys.logDensity(c.logDeterminant, weights)
	if firth {
		c.likelihood.slope(values, steps, labels, weights, root)
		if c.smoothed != c.jeffreys {
			c.smoothed.logDensity(c.decrements, weights)
			root = &c.smoothed.root
		}
	} else {
		c.likelihood.slope(values, steps, labels, weights, nil)
	}
	root.Forward(direction)
	softmax.Dot(c.decrements[:weights.Cols], direction, direction)
	if firth {
		c.shortenReturns(steps, values)
		vec.Axpy(values, -firthPower, c.logDeterminant)
	}
	vec.Scale(values, -1, values)
	root.Backward(direction)
	return c.spend(c.cost * float64(weights.Cols))
}

// shortenReturns mends the standardised steps that the deviance is too low to
// explain. They are the penalty's, drawing a logit back from too far out, where
// the information λ falls exponentially. With a pull of a, Newton's step is a/λ
// and the right one is ln(a/λ).
func (c *climber) shortenReturns(steps vec.Matrix, deviances []float64) {
	const pull = firthPower / 2
	for i := range steps.Rows {
		row := steps.Row(i)
		for column, lane := range c.live {
			if x := row[column]; lane >= 0 && x*x > max(3*pull, 4*(deviances[column]-c.climbs[lane].least)) {
				row[column] = pull / x * math.Log(x*x/pull)
			}
		}
	}
}

// advance accepts or rejects a lane's weights and sets its next, or reports that it is done.
func (c *climber) advance(s *climb, weights, step vec.Matrix, column int, goal float64, firth bool) (done bool) {
	value, decrement := c.values[column], c.decrements[column]
	if n := len(s.values); n == 0 || value >= s.values[n-1]-valueNoise*(1+math.Abs(value)) {
		s.values = append(s.values, value)
		for i := range s.step {
			s.trail, s.step[i] = append(s.trail, weights.Data[i*weights.Stride]), step.Data[i*step.Stride]
		}
		if !(decrement > goal) || !firth && -value < perfectDeviance || math.IsInf(decrement, 1) {
			return true
		}
		s.decrement, s.length = decrement, s.nextLength(value, decrement, firth)
		s.length = min(s.length, s.radius/floats.Norm(s.step, math.Inf(1)))
		s.radius, s.growth = s.radius*s.growth, 2*s.growth
	} else if s.length > 1 {
		s.length = 1
		s.overshoots++
	} else {
		// The step met a cell that was too far out to show in the Fisher matrix.
		// Keeping later steps as short closes in on it until it does.
		size := floats.Norm(s.step, math.Inf(1))
		s.radius, s.growth = min(s.length*size/3, 1+floats.Norm(s.trail[len(s.trail)-len(s.step):], math.Inf(1))), 2
		s.length = s.radius / size
	}
	for i, x := range s.trail[len(s.trail)-len(s.step):] {
		weights.Data[i*weights.Stride] = x + s.length*s.step[i]
	}
	return false
}

// nextLength chooses how much of a new Newton step to try.
func (s *climb) nextLength(value, decrement float64, firth bool) float64 {
	switch {
	case firth:
		return 1
	case s.length >= 1 && decrement < 0.3 && (s.length > 1 || decrement > s.decrement/4) && s.overshoots < 2:
		// Under separation a plain step divides the decrement by only e.
		return 1 - max(math.Log(decrement), -8)/2
	default:
		// No step can gain more than the deviance.
		return min(1, 3*max(-value, 1)/decrement)
	}
}
