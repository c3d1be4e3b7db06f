package bayes

import (
	"math"
	"math/rand/v2"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/softmax"
)

const (
	// pathLength is near a quarter of the period of motion in a Gaussian, after which
	// a point has forgotten its start.
	pathLength = 1.5
	// maxLeaps bounds the leapfrog steps of one path, and maxGradients those of all a move's paths.
	maxLeaps, maxGradients = 12, 60
	// wantedAcceptance is where the step is steered.
	wantedAcceptance = 0.55
	// wantedCorrelation is the correlation with the start at which a move is done.
	wantedCorrelation = 0.35
)

// tuning is what one move passes on to the next.
type tuning struct {
	// Step is the length of a leapfrog step, in deviations of the posterior.
	Step float64
	// Gradients is the number for each point that a move is expected to take.
	Gradients float64
}

var firstTuning = tuning{Step: 0.4, Gradients: 10}

// resample fills dst with blocks of equally weighted points, by systematic
// resampling from an offset between 0 and 1. It keeps their order, so that the
// copies of a point stay together and the scatter between replicates allows for them.
func (p *population) resample(dst []float64, lanes int, offset float64) {
	parameters, from := p.parameters(), p.lanes()
	size := len(dst) / parameters
	parent, passed := 0, p.weights[0]
	for child := range size {
		for passed*float64(size) < float64(child)+offset && parent < p.size()-1 {
			parent++
			passed += p.weights[parent]
		}
		source, target := p.Points[(parent-parent%from)*parameters+parent%from:], dst[(child-child%lanes)*parameters+child%lanes:]
		for i := range parameters {
			target[i*lanes] = source[i*from]
		}
	}
}

// move returns a successor of p whose points have been resampled and then moved
// by Hamiltonian Monte Carlo, which leaves a history's posterior invariant.
func (p *population) move(ws *workspace, h *history, q proposal, size int) *population {
	next := p.successor(p.Dimension, size)
	p.resample(next.Points, next.lanes(), compute.Random(next.Seed, 0).Float64())
	vec.Fill(next.LogWeights, p.logEvidence)
	next.weigh()
	next.FirstEffective, next.Inherited = next.effective, p.evidenceNoise().deviation()
	lanes, cost := next.lanes(), float64(size)*gradientCost(&h.Model)
	logs, gradients := make([]float64, size), make([]float64, len(next.Points))
	at := func(first int, points []float64) phase {
		return phase{points, logs[first:][:lanes], gradients[first*next.parameters():][:len(points)]}
	}
	ws.each(cost, func(scratch *arena, replicate int) {
		for first, points := range next.blocks(replicate) {
			start := at(first, points)
			h.evaluate(scratch, points, start.logs, start.gradient)
		}
	})

	spent := 1
	for correlation := 1.0; correlation > wantedCorrelation && spent < maxGradients && ws.err == nil; {
		step := next.Tuning.Step
		leaps := min(int(math.Ceil(pathLength/step)), maxLeaps)
		totals := ws.sum(cost*float64(leaps), 2, func(scratch *arena, replicate int, sum []float64) {
			path := newPath(scratch, h, q.factor(), lanes, compute.Random(next.Seed, uint64(spent*replicates+replicate)))
			for first, points := range next.blocks(replicate) {
				accepted, distance := path.follow(at(first, points), step, leaps)
				sum[0] += accepted
				sum[1] += distance
			}
		})
		spent += leaps
		// Independent points are a squared distance of 2 apart in each parameter.
		correlation *= max(1-totals[1]/float64(2*len(next.Points)), 0)
		next.Tuning.Step = min(max(step*math.Exp(1.5*(totals[0]/float64(size)-wantedAcceptance)), 1e-6), pathLength/2)
	}
	next.Tuning.Gradients += (float64(spent) - next.Tuning.Gradients) / 4
	return next
}

// A phase is a block of points with the log posterior and its gradient there.
type phase struct{ points, logs, gradient []float64 }

// A path is the scratch space of Hamiltonian trajectories, in the frame in which
// the proposal is a standard normal.
type path struct {
	scratch                  *arena
	history                  *history
	factor                   vec.Matrix
	random                   *rand.Rand
	end                      phase
	momentum, change, travel vec.Matrix
	before, after            []float64
}

func newPath(scratch *arena, h *history, factor vec.Matrix, lanes int, random *rand.Rand) path {
	block := func() vec.Matrix { return scratch.matrix(factor.Rows, lanes) }
	return path{
		scratch: scratch, history: h, factor: factor, random: random, end: phase{block().Data, scratch.take(lanes), block().Data},
		momentum: block(), change: block(), travel: block(), before: scratch.take(lanes), after: scratch.take(lanes),
	}
}

// follow runs one leapfrog trajectory from each point and keeps the ends that
// pass Metropolis's test. It returns their number and their squared distances.
func (p *path) follow(start phase, step float64, leaps int) (accepted, distance float64) {
	size, lanes := p.momentum.Rows, p.momentum.Cols
	step *= 0.7 + 0.6*p.random.Float64() // no one length suits every direction
	for i := range p.momentum.Data {
		p.momentum.Data[i] = p.random.NormFloat64()
	}
	kick := func(gradient []float64, length float64) {
		vec.MatTMul(p.change, p.factor, vec.Dense(gradient, size, lanes))
		vec.Axpy(p.momentum.Data, length, p.change.Data)
	}
	softmax.Dot(p.before, p.momentum.Data, p.momentum.Data)
	copy(p.end.points, start.points)
	clear(p.travel.Data)
	kick(start.gradient, step/2)
	for leap := 1; leap <= leaps; leap++ {
		vec.Scale(p.change.Data, step, p.momentum.Data)
		vec.Add(p.travel.Data, p.travel.Data, p.change.Data)
		vec.MatMulAdd(vec.Dense(p.end.points, size, lanes), p.factor, p.change)
		if leap < leaps {
			p.history.evaluate(p.scratch, p.end.points, nil, p.end.gradient)
			p.kickOrReflect(step)
		}
	}
	p.history.evaluate(p.scratch, p.end.points, p.end.logs, p.end.gradient)
	kick(p.end.gradient, step/2)
	softmax.Dot(p.after, p.momentum.Data, p.momentum.Data)

	for lane := range lanes {
		// A path that overflowed has a gain of NaN or −Inf, and fails.
		gain := p.end.logs[lane] - start.logs[lane] + (p.before[lane]-p.after[lane])/2
		if gain > -p.random.ExpFloat64() {
			accepted++
			start.logs[lane] = p.end.logs[lane]
			for i := lane; i < len(start.points); i += lanes {
				start.points[i], start.gradient[i] = p.end.points[i], p.end.gradient[i]
				distance += p.travel.Data[i] * p.travel.Data[i]
			}
		}
	}
	return accepted, distance
}

// kickOrReflect is the kick in the middle of a path. Large features give the
// density edges too steep for a step to resolve, so a point that has landed past
// one has its momentum reflected, as in Skilling's Galilean Monte Carlo. The choice depends
// only on the position, so the path stays reversible and keeps volume.
func (p *path) kickOrReflect(step float64) {
	size, lanes := p.momentum.Rows, p.momentum.Cols
	vec.MatTMul(p.change, p.factor, vec.Dense(p.end.gradient, size, lanes))
	squares, lengths := p.after, p.end.logs // neither is in use until the path ends
	softmax.Dot(squares, p.change.Data, p.change.Data)
	softmax.Dot(lengths, p.change.Data, p.momentum.Data)
	// A usual force has the square size, and a step is unstable once its kick passes 2.
	steep := 2*float64(size) + 4/(step*step)
	for lane, square := range squares {
		if square > steep {
			lengths[lane] *= -2 / square
		} else {
			lengths[lane] = step
		}
	}
	for i := range size {
		vec.MulAdd(p.momentum.Row(i), lengths, p.change.Row(i))
	}
}
