package bayes

import (
	"math"

	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/softmax"
)

// A proposal is a mean and a covariance Factor · Factorᵀ that are near a posterior's.
type proposal struct {
	Centre, Factor []float64
	// LogVolume is ln |det Factor|.
	LogVolume float64
}

func (q *proposal) factor() vec.Matrix { return vec.Dense(q.Factor, len(q.Centre), len(q.Centre)) }

// pack returns the lower triangle of a square matrix.
func pack(square []float64, size int) []float64 {
	packed := make([]float64, 0, softmax.Triangle(size))
	for i := range size {
		packed = append(packed, square[i*size:][:i+1]...)
	}
	return packed
}

// A root is the Cholesky factor L of a matrix, with L⁻ᵀ and ln det L.
type root struct {
	lower, inverse vec.Matrix
	logVolume      float64
}

// newRoot factors a packed matrix, after raising its diagonal by enough to outweigh rounding.
func newRoot(packed []float64, size int) root {
	const lift = 1 + 1e-13
	for i := range size {
		packed[softmax.Packed(i, i)] *= lift
	}
	var cholesky softmax.Cholesky
	cholesky.Factor(packed, size)
	r := root{lower: vec.Dense(make([]float64, size*size), size, size), inverse: vec.Dense(make([]float64, size*size), size, size)}
	for i := range size {
		copy(r.lower.Row(i), cholesky.L[softmax.Packed(i, 0):][:i+1])
		r.logVolume += math.Log(r.lower.Row(i)[i])
		r.inverse.Row(i)[i] = 1
		cholesky.Forward(r.inverse.Row(i))
	}
	return r
}

// fitProposal matches the moments of a population that stands for a history's
// posterior. The points' covariance is noisy when there are many parameters, so
// it is shrunk towards the inverse curvature as far as noise explains the gap.
func fitProposal(team *crew, h *history, p *population) proposal {
	size := p.parameters()
	centre := p.mean(team)
	frame := newRoot(h.curvature(centre), size)
	scatter := p.scatter(team, centre, frame.lower)

	// The gap is tr(A + A⁻¹ − 2I), which grows whether A is too wide or too narrow.
	raw := newRoot(pack(scatter, size), size)
	gap := vec.Dot(raw.lower.Data, raw.lower.Data) + vec.Dot(raw.inverse.Data, raw.inverse.Data) - 2*float64(size)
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
	q := proposal{Centre: centre, Factor: make([]float64, size*size), LogVolume: shape.logVolume - frame.logVolume}
	vec.MatMul(q.factor(), frame.inverse, shape.lower)
	return q
}

// sumReplicates adds up a vector from each replicate, in order.
func sumReplicates(team *crew, cost float64, length int, add func(w *worker, replicate int, sum []float64)) []float64 {
	sums := vec.Dense(make([]float64, replicates*length), replicates, length)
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

// scatter returns the covariance of frameᵀ · point, as a square.
func (p *population) scatter(team *crew, centre []float64, frame vec.Matrix) []float64 {
	size, lanes := p.parameters(), p.lanes()
	centres := make([]float64, size*lanes)
	broadcast(centres, centre)
	return sumReplicates(team, float64(p.size())*shapeCost(size), size*size, func(w *worker, replicate int, sum []float64) {
		roots, offsets, framed := w.take(lanes), vec.Dense(w.take(size*lanes), size, lanes), vec.Dense(w.take(size*lanes), lanes, size)
		for first, points := range p.blocks(replicate) {
			vec.Sqrt(roots, p.weights[first:])
			vec.Sub(offsets.Data, points, centres)
			for i := range size {
				vec.Mul(offsets.Row(i), offsets.Row(i), roots)
			}
			vec.MatTMul(framed, offsets, frame)
			vec.MatTMulAdd(vec.Dense(sum, size, size), framed, framed)
		}
	})
}

// tails returns how a standard normal g is stretched, to width · g · (1 + cubic · g²).
// A wide, heavy-tailed proposal makes the integrand fade smoothly at the edges
// of the cube, where lattices excel; with many parameters it wastes points.
func tails(parameters int) (width, cubic float64) {
	cubic = 0.2 / math.Pow(float64(parameters), 0.75)
	return (1 + 0.4/float64(parameters)) / math.Sqrt(1+cubic*(6+15*cubic)), cubic
}

// place sets the points from the proposal, and passes each block to visit with
// minus the log of its density.
func (p *population) place(team *crew, cost float64, visit func(w *worker, first int, points, logs []float64)) {
	size, lanes, each := p.parameters(), p.lanes(), p.size()/replicates
	rule := newLattice(each, size)
	width, cubic := tails(size)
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
