package bayes

import (
	"math"

	"github.com/regretd/regretd/compute/internal/vec"
)

// A proposal is a mean and a covariance Factor · Factorᵀ that are near a posterior's.
type proposal struct {
	Centre, Factor []float64
	// LogVolume is ln |det Factor|.
	LogVolume float64
	// Flare is how fast the spread across the first column of Factor grows along
	// it. Larger weights flatten the likelihood, so a posterior widens away from
	// the origin, and with separable rounds it is a cone.
	Flare float64
}

func (q *proposal) factor() vec.Matrix { return vec.Dense(q.Factor, len(q.Centre), len(q.Centre)) }

// fitProposal matches the moments of a population that stands for a history's
// posterior. The points' covariance is noisy when there are many parameters, so
// it is shrunk towards the inverse of the mean curvature, as far as noise explains the gap.
func fitProposal(team *crew, h *history, p *population) proposal {
	size := p.parameters()
	centre := p.mean(team)
	const curvaturePoints = 64
	typical := make([]float64, size*curvaturePoints)
	p.resample(typical, curvaturePoints, 0.5)
	frame := newRoot(h.curvature(typical), size)
	scatter := p.scatter(team, centre, frame.Lower)

	// The gap is tr(A + A⁻¹ − 2I), which grows whether A is too wide or too narrow.
	raw := newRoot(pack(scatter, size), size)
	gap := vec.Dot(raw.Lower.Data, raw.Lower.Data) + vec.Dot(raw.Inverse.Data, raw.Inverse.Data) - 2*float64(size)
	noise := 1.2 * float64(size*(size+1)) / p.effective
	shrinkage := 1.0
	if gap > noise {
		shrinkage = (noise / gap) * (noise / gap)
	}
	vec.Scale(scatter, 1-shrinkage, scatter)
	for i := range size {
		scatter[i*size+i] += shrinkage
	}

	shape := newRoot(pack(scatter, size), size)
	q := proposal{Centre: centre, Factor: make([]float64, size*size), LogVolume: shape.LogVolume - frame.LogVolume}
	vec.MatMul(q.factor(), frame.Inverse, shape.Lower)

	// whiten is the transpose of the factor's inverse.
	whiten := vec.Zeros(size, size)
	vec.MatMul(whiten, frame.Lower, shape.Inverse)
	if size > 1 {
		q.fitFlare(team, p, whiten)
	}
	return q
}

// fitFlare turns the factor so that its first column points away from the origin, and measures the flare along that.
func (q *proposal) fitFlare(team *crew, p *population, whiten vec.Matrix) {
	size := len(q.Centre)
	axis := make([]float64, size)
	vec.MatMul(vec.Dense(axis, 1, size), vec.Dense(q.Centre, 1, size), whiten)
	distance := math.Sqrt(vec.Dot(axis, axis))
	if distance < 1 {
		return
	}
	vec.Scale(axis, 1/distance, axis)

	sums := p.sumFramed(team, q.Centre, whiten, 2, func(offsets vec.Matrix, weights, sum []float64) {
		for lane, weight := range weights {
			along := vec.Dot(offsets.Row(lane), axis)
			across := weight * (vec.Dot(offsets.Row(lane), offsets.Row(lane)) - along*along)
			sum[0] += across
			sum[1] += across * along
		}
	})
	// An exact cone has the flare 1/distance.
	q.Flare = min(max(sums[1]/(2*sums[0]), 0), 1/distance)

	// A Householder reflection swaps the axis with the first direction, or with its opposite.
	sign := math.Copysign(1, axis[0])
	axis[0] += sign
	for i := range size {
		row := q.factor().Row(i)
		vec.Axpy(row, -2*vec.Dot(row, axis)/vec.Dot(axis, axis), axis)
		row[0] *= -sign
	}
}

// sumReplicates adds up a vector from each replicate, in order.
func sumReplicates(team *crew, cost float64, length int, add func(w *worker, replicate int, sum []float64)) []float64 {
	sums := vec.Zeros(replicates, length)
	team.each(cost, func(w *worker, replicate int) { add(w, replicate, sums.Row(replicate)) })
	total := make([]float64, length)
	for replicate := range replicates {
		vec.Add(total, total, sums.Row(replicate))
	}
	return total
}

func (p *population) mean(team *crew) []float64 {
	lanes := p.lanes()
	return sumReplicates(team, float64(len(p.Points))/2, p.parameters(), func(_ *worker, replicate int, sum []float64) {
		for first, points := range p.blocks(replicate) {
			for i := range sum {
				sum[i] += vec.Dot(p.weights[first:][:lanes], points[i*lanes:])
			}
		}
	})
}

// sumFramed adds up a vector over the blocks. It passes add the weights of each,
// and frameᵀ · (point − centre) with a point in each row.
func (p *population) sumFramed(team *crew, centre []float64, frame vec.Matrix, length int, add func(offsets vec.Matrix, weights, sum []float64)) []float64 {
	size, lanes := p.parameters(), p.lanes()
	centres := make([]float64, size*lanes)
	broadcast(centres, centre)
	return sumReplicates(team, float64(p.size())*shapeCost(size), length, func(w *worker, replicate int, sum []float64) {
		offsets, framed := vec.Dense(w.take(size*lanes), size, lanes), vec.Dense(w.take(size*lanes), lanes, size)
		for first, points := range p.blocks(replicate) {
			vec.Sub(offsets.Data, points, centres)
			vec.MatTMul(framed, offsets, frame)
			add(framed, p.weights[first:][:lanes], sum)
		}
	})
}

// scatter returns the covariance of frameᵀ · point, as a square.
func (p *population) scatter(team *crew, centre []float64, frame vec.Matrix) []float64 {
	size := p.parameters()
	return p.sumFramed(team, centre, frame, size*size, func(offsets vec.Matrix, weights, sum []float64) {
		for lane, weight := range weights {
			root, offset := math.Sqrt(weight), offsets.Row(lane)
			for i := range offset {
				offset[i] *= root
			}
		}
		vec.MatTMulAdd(vec.Dense(sum, size, size), offsets, offsets)
	})
}

// tails returns how a standard normal g is stretched, to width · g · (1 + cubic · g²).
// A wide, heavy-tailed proposal makes the integrand fade smoothly at the edges
// of the cube, where lattices excel; with many parameters it wastes points.
func tails(parameters int) (width, cubic float64) {
	cubic = 0.12 / math.Pow(float64(parameters), 0.75)
	return (1 + 0.4/float64(parameters)) / math.Sqrt(1+cubic*(6+15*cubic)), cubic
}

// place sets the points from the proposal, and passes each block to visit with
// minus the log of its density.
func (p *population) place(team *crew, cost float64, visit func(w *worker, first int, points, logs []float64)) {
	size, lanes, each := p.parameters(), p.lanes(), p.size()/replicates
	rule := newLattice(each, size)
	width, cubic := tails(size)
	narrowing := 1 / math.Sqrt(1+2*p.Proposal.Flare*p.Proposal.Flare) // flaring alone would add to the variance
	constant := p.Proposal.LogVolume + float64(size)*math.Log(width*math.Sqrt(2*math.Pi))
	centres := make([]float64, size*lanes)
	broadcast(centres, p.Proposal.Centre)
	team.each(cost, func(w *worker, replicate int) {
		standard, logs, slopes := vec.Dense(w.take(size*lanes), size, lanes), w.take(lanes), w.take(lanes)
		for first, points := range p.blocks(replicate) {
			for lane := range logs {
				logs[lane], slopes[lane] = constant, 1
			}
			for i := range size {
				coordinate := standard.Row(i)[:len(logs)]
				rule.normals(coordinate, p.Seed, replicate, i, first%each)
				for lane, g := range coordinate {
					square := g * g
					coordinate[lane] = width * g * (1 + cubic*square)
					logs[lane] += square / 2
					slopes[lane] *= 1 + 3*cubic*square
				}
			}
			vec.AddLog(logs, 1, slopes)
			spreads := slopes
			for lane, along := range standard.Row(0) {
				x := p.Proposal.Flare * along
				spreads[lane] = (x + math.Sqrt(1+x*x)) * narrowing
			}
			for i := 1; i < size; i++ {
				vec.Mul(standard.Row(i), standard.Row(i), spreads)
			}
			vec.AddLog(logs, float64(size-1), spreads)
			copy(points, centres)
			vec.MatMulAdd(vec.Dense(points, size, lanes), p.Proposal.factor(), standard)
			visit(w, first, points, logs)
		}
	})
}

// draw returns a successor of p that is an importance sample of a history's posterior.
func (p *population) draw(team *crew, h *history, q proposal, size int) *population {
	next := p.successor(h.Dimension, size)
	next.Proposal = &q
	team.use(h)
	next.place(team, float64(size)*drawCost(&h.Model), func(w *worker, first int, points, logs []float64) {
		weights := next.LogWeights[first:][:len(logs)]
		w.density.evaluate(points, weights, nil)
		vec.Add(weights, weights, logs)
	})
	next.weigh()
	next.Fresh = next.effective
	return next
}
