package sampled

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/softmax"
)

const (
	// firthPower is the power of J in the fit that centres a proposal. At 1 that would be
	// Firth's, the mode of the posterior. Less puts it near the mean when labels are separated.
	firthPower = 0.35
	// That fit only centres a proposal, so Newton's method may stop early.
	firthPasses, firthTolerance = 10, 0.1
	// nearGap is the shortfall from the supremum, for each parameter, at which that fit starts.
	nearGap = 0.25

	// supremumTolerance is the error in the supremum when the rows have one scale.
	// A finer scale makes a plateau about as flat as itself, and needs a finer tolerance.
	supremumTolerance = 1e-6
	// valueNoise is the relative change in the objective that is put down to rounding.
	valueNoise = 1e-8
)

// A fitter fits each lane's labels by the rules of [softmax.Search]. Its arithmetic
// is the deviance, which unlike a softmax.Fitter's keeps its digits at any count.
// Its results depend on the labels alone, which the estimator of the evidence relies on.
type fitter struct {
	*worker
	// smoothed gives the curvature of the fit with Jeffreys' penalty.
	smoothed *jeffreys
	paths    []path
	// live lists the lanes still being fitted, and the rest hold them in that order.
	live                               []int
	liveLabels, weights, steps         []float64
	values, decrements, logDeterminant []float64
}

// A path is the search of one lane.
type path struct {
	softmax.Search
	// anchors holds the weights accepted so far, and values the objective at each.
	anchors, values []float64
	// step is Newton's from the last anchor, and decrement twice its predicted gain.
	step      []float64
	decrement float64
	// radius bounds the next step, and grows by growth with each one accepted.
	radius, growth float64
	// least is the infimum of the deviance, once it is known.
	least float64
}

func newFitter(w *worker) *fitter {
	p := w.problem
	memory := p.lanesOf(3)
	f := &fitter{
		worker: w, smoothed: w.jeffreys.smoothed(), paths: make([]path, p.lanes), live: make([]int, p.lanes),
		liveLabels: p.lanesOf(len(p.Counts) * p.Classes).Data, weights: p.lanesOf(p.parameters).Data, steps: p.lanesOf(p.parameters).Data,
		values: memory.Row(0), decrements: memory.Row(1), logDeterminant: memory.Row(2),
	}
	for lane := range f.paths {
		f.paths[lane].step = make([]float64, p.parameters)
	}
	return f
}

// smoothed returns the evaluator of a model with the imagined rounds of Jeffreys'
// penalty added, or j itself if they are few beside the real ones.
func (j *jeffreys) smoothed() *jeffreys {
	const noticeable = 0.2
	p := *j.problem
	p.Counts = make([]float64, len(j.Counts))
	vec.Scale(p.Counts, firthPower*float64(p.Classes-1)/2, j.leverages)
	for cell, imagined := range p.Counts {
		if imagined > noticeable*j.Counts[cell] {
			vec.Add(p.Counts, p.Counts, j.Counts)
			return newJeffreys(&p)
		}
	}
	return j
}

// fit sets least to the infimum of the deviance, and centre to about the mode of
// the Jeffreys posterior. It returns the number of lanes left short of that infimum.
//
// With mixed scales that posterior has several modes, whose mass goes with their
// likelihood. So its search starts where the one for the supremum first came near.
func (f *fitter) fit(ctx context.Context, least []float64, centre, labels vec.Matrix) (int, error) {
	clear(centre.Data)
	if err := f.maximise(ctx, centre, labels, false); err != nil {
		return 0, err
	}
	size, unfinished := f.parameters, f.unfinished()
	for lane := range f.paths {
		p := &f.paths[lane]
		top := p.values[len(p.values)-1]
		near := slices.IndexFunc(p.values, func(value float64) bool { return !(value < top-nearGap*(1+float64(size))) })
		least[lane], p.least = -top, -top
		copyColumn(centre, lane, vec.Dense(p.anchors[near*size:], size, 1), 0)
	}
	if err := f.maximise(ctx, centre, labels, true); err != nil {
		return 0, err
	}
	f.lastWeights(centre)
	return unfinished, nil
}

// unfinished counts the lanes that the last search left short of the supremum.
func (f *fitter) unfinished() (count int) {
	for lane := range f.paths {
		// On very fine scales the tolerance is below rounding, and missing it is no failure.
		if p := &f.paths[lane]; math.IsInf(p.Error, 1) && p.decrement > supremumTolerance {
			count++
		}
	}
	return count
}

// lastWeights sets dst to the weights at which each lane's search ended.
func (f *fitter) lastWeights(dst vec.Matrix) {
	for lane := range f.paths {
		anchors := f.paths[lane].anchors
		copyColumn(dst, lane, vec.Dense(anchors[len(anchors)-dst.Rows:], dst.Rows, 1), 0)
	}
}

// maximise searches from start for the greatest likelihood, or with firth the
// greatest likelihood times a power of J.
func (f *fitter) maximise(ctx context.Context, start, labels vec.Matrix, firth bool) error {
	passes, tolerance := math.MaxInt, min(supremumTolerance, 1e-3/f.reach)
	if firth {
		passes, tolerance = firthPasses, firthTolerance
	}
	f.live = f.live[:f.lanes]
	for lane := range f.paths {
		p := &f.paths[lane]
		f.live[lane], p.anchors, p.values = lane, p.anchors[:0], p.values[:0]
		p.radius, p.growth = math.Inf(1), 1
		p.Search = softmax.Search{Tolerance: tolerance, Baseline: math.Inf(-1)}
	}
	copy(f.weights, start.Data)
	for pass, left := 0, f.lanes; pass < passes && left > 0; pass++ {
		if 4*left <= 3*len(f.live) {
			labels = f.compact(labels, left)
		}
		weights, steps := vec.Dense(f.weights, f.parameters, len(f.live)), vec.Dense(f.steps, f.parameters, len(f.live))
		if f.newton(ctx, steps, labels, weights, firth); ctx.Err() != nil {
			return ctx.Err()
		}
		for column, lane := range f.live {
			if lane >= 0 && f.advance(&f.paths[lane], column, firth) {
				f.live[column] = -1
				left--
			}
		}
	}
	return nil
}

// compact drops the lanes that have finished, and returns the labels of the rest.
func (f *fitter) compact(labels vec.Matrix, left int) vec.Matrix {
	keep := func(dst []float64, from vec.Matrix) {
		to := 0
		for i := range from.Rows {
			for column, x := range from.Row(i) {
				if f.live[column] >= 0 {
					dst[to] = x
					to++
				}
			}
		}
	}
	keep(f.liveLabels, labels)
	keep(f.weights, vec.Dense(f.weights, f.parameters, len(f.live)))
	f.live = slices.DeleteFunc(f.live, func(lane int) bool { return lane < 0 })
	return vec.Dense(f.liveLabels, labels.Rows, left)
}

// newton finds each lane's objective, step and decrement.
func (f *fitter) newton(ctx context.Context, steps, labels, weights vec.Matrix, firth bool) {
	values, root, direction := f.values[:weights.Cols], &f.jeffreys.root, steps.Data[:steps.Rows*steps.Cols]
	f.jeffreys.logDensity(f.logDeterminant, weights)
	if firth {
		f.likelihood.slope(ctx, values, steps, labels, weights, root)
		if f.smoothed != f.jeffreys {
			f.smoothed.logDensity(f.decrements, weights)
			root = &f.smoothed.root
		}
	} else {
		f.likelihood.slope(ctx, values, steps, labels, weights, nil)
	}
	root.Forward(direction)
	softmax.Dot(f.decrements[:weights.Cols], direction, direction)
	if firth {
		f.shortenReturns(steps, values)
		vec.Axpy(values, -firthPower, f.logDeterminant)
	}
	vec.Scale(values, -1, values)
	root.Backward(direction)
}

// shortenReturns corrects the standardised steps that the deviance is too low to
// explain. They are the penalty's, drawing a logit back from too far out, where
// the information λ falls exponentially. With a pull of a, Newton's step is a/λ
// and the right one is ln(a/λ).
func (f *fitter) shortenReturns(steps vec.Matrix, deviances []float64) {
	const pull = firthPower / 2
	for i := range steps.Rows {
		row := steps.Row(i)
		for column, lane := range f.live {
			if x := row[column]; lane >= 0 && x*x > max(3*pull, 4*(deviances[column]-f.paths[lane].least)) {
				row[column] = pull / x * math.Log(x*x/pull)
			}
		}
	}
}

// advance judges the weights in a column and sets the next, or reports that the search is over.
func (f *fitter) advance(p *path, column int, firth bool) (done bool) {
	stride, value := len(f.live), f.values[column]
	// Inexact rules out lengthened steps. They would leave logits so far out that
	// the fit with Jeffreys' penalty could not bring them back in its few passes.
	at := softmax.Iterate{Value: value, Decrement: f.decrements[column], Inexact: true}
	for i := range p.step {
		// No entry of a row is much above 1, so this bounds the change in a logit.
		at.Reach += math.Abs(f.steps[i*stride+column])
	}
	// Near ties call for weights far beyond those at hand. So a step may be as long as
	// the deviance can repay, until one meets a cell that was too far out to show in
	// the Fisher matrix. Keeping later steps as short closes in on that cell.
	at.Size = p.radius
	if !firth {
		at.Size = min(at.Size, 1.5*max(-value, 1)/at.Decrement*at.Reach)
	}
	// On a plateau the gain is lost in rounding but the slope is not, so a step that loses nothing is believed.
	if n := len(p.values); n > 0 && p.values[n-1]-value <= valueNoise*(1+math.Abs(value)) {
		at.Value = p.Value + 2*p.decrement
	}
	length := p.Length
	move := p.Next(&at)
	if move == softmax.Retry && length <= 1 {
		p.radius, p.growth = min(p.Length*floats.Norm(p.step, 1), 1+floats.Norm(p.anchors[len(p.anchors)-len(p.step):], 1))/2, 2
		p.Length = 2 * p.radius / floats.Norm(p.step, 1)
	} else if move == softmax.Advance {
		p.radius, p.growth = p.radius*p.growth, 2*p.growth
	}
	if move != softmax.Retry && !math.IsInf(p.Error, 1) {
		p.values, p.Value, p.decrement = append(p.values, value), value, at.Decrement
		for i := range p.step {
			p.anchors, p.step[i] = append(p.anchors, f.weights[i*stride+column]), f.steps[i*stride+column]
		}
	}
	for i, x := range p.anchors[len(p.anchors)-len(p.step):] {
		f.weights[i*stride+column] = x + p.Length*p.step[i]
	}
	// The deviance cannot fall below 0, whatever the scales.
	return move == softmax.Stop || !firth && -value < supremumTolerance
}
