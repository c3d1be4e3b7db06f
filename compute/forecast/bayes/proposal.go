package bayes

import (
	"math"
	"slices"

	"github.com/regretd/regretd/compute/internal/linalg"
	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/softmax"
)

// A proposal is a mean and a covariance Factor · Factorᵀ that are near a posterior's.
type proposal struct {
	Centre, Factor []float64
	// LogVolume is ln |det Factor|.
	LogVolume float64
	// Funnel is the rate at which the proposal widens along the first column of Factor.
	// Larger weights flatten the likelihood, so a posterior widens away from the
	// origin, like Neal's funnel. With separable rounds it is a cone.
	Funnel float64
}

func (q *proposal) factor() vec.Matrix { return vec.Dense(q.Factor, len(q.Centre), len(q.Centre)) }

// A proposal is fitted to fitPoints × (parameters² + fitParameters) effective points, or all there are.
const fitPoints, fitParameters = 40, 100

// fitProposal matches the moments of a population that stands for a history's
// posterior. The points' covariance is noisy when there are many parameters, so
// it is shrunk towards the inverse of the mean curvature, as far as noise explains the gap.
func fitProposal(ws *workspace, h *history, p *population) proposal {
	size := p.parameters()
	p = p.subsample(fitPoints * float64(size*size+fitParameters))
	centre := p.mean(ws)
	const curvaturePoints = 64
	typical := make([]float64, size*curvaturePoints)
	p.resample(typical, curvaturePoints, 0.5)
	frame := h.curvature(typical)
	scatter := p.scatter(ws, centre, frame.Lower)

	// With A the scatter in the curvature's frame, the gap is tr(A + A⁻¹ − 2I), which
	// grows whether A is too wide or too narrow.
	raw := newRoot(slices.Clone(scatter), size)
	gap := vec.Dot(raw.Lower.Data, raw.Lower.Data) + vec.Dot(raw.Inverse.Data, raw.Inverse.Data) - 2*float64(size)
	expected := 1.2 * float64(size*(size+1)) / p.effective
	shrinkage := 1.0
	if gap > expected {
		shrinkage = (expected / gap) * (expected / gap)
	}
	vec.Scale(scatter, 1-shrinkage, scatter)
	for i := range size {
		scatter[linalg.Packed(i, i)] += shrinkage
	}

	shape := newRoot(scatter, size)
	q := proposal{Centre: centre, Factor: make([]float64, size*size), LogVolume: shape.LogVolume - frame.LogVolume}
	vec.MatMul(q.factor(), frame.Inverse, shape.Lower)

	// whiten is the transpose of the factor's inverse.
	whiten := vec.Zeros(size, size)
	vec.MatMul(whiten, frame.Lower, shape.Inverse)
	if size > 1 {
		q.fitFunnel(ws, p, whiten)
	}
	return q
}

// fitFunnel rotates the factor so that its first column points away from the origin,
// and sets Funnel by regressing the points' spread on their place along that column.
func (q *proposal) fitFunnel(ws *workspace, p *population, whiten vec.Matrix) {
	size := len(q.Centre)
	axis := make([]float64, size)
	vec.MatMul(vec.Dense(axis, 1, size), vec.Dense(q.Centre, 1, size), whiten)
	distance := math.Sqrt(vec.Dot(axis, axis))
	if distance < 1 {
		return
	}
	vec.Scale(axis, 1/distance, axis)

	sums := p.sumFramed(ws, q.Centre, whiten, 2, func(scratch *arena, offsets vec.Matrix, weights, sum []float64) {
		along, across := scratch.matrix(1, offsets.Cols), scratch.take(offsets.Cols)
		vec.MatMul(along, vec.Dense(axis, 1, size), offsets)
		softmax.Dot(across, offsets.Data, offsets.Data)
		vec.LessProduct(across, across, along.Data, along.Data)
		vec.Mul(across, across, weights)
		sum[0] += vec.Sum(across)
		sum[1] += vec.Dot(across, along.Data)
	})
	// An exact cone widens at the rate 1/distance.
	q.Funnel = min(max(sums[1]/(2*sums[0]), 0), 1/distance)

	// A Householder reflection swaps the axis with the first direction, or with its opposite.
	sign := math.Copysign(1, axis[0])
	axis[0] += sign
	for i := range size {
		row := q.factor().Row(i)
		vec.Axpy(row, -2*vec.Dot(row, axis)/vec.Dot(axis, axis), axis)
		row[0] *= -sign
	}
}

func (p *population) mean(ws *workspace) []float64 {
	lanes := p.lanes()
	return ws.sum(float64(len(p.Points))/2, p.parameters(), func(_ *arena, replicate int, sum []float64) {
		for first, points := range p.blocks(replicate) {
			for i := range sum {
				sum[i] += vec.Dot(p.weights[first:][:lanes], points[i*lanes:])
			}
		}
	})
}

// sumFramed adds up a vector over the blocks. It passes add the weights of each,
// and frameᵀ · (point − centre) with a point in each lane.
func (p *population) sumFramed(ws *workspace, centre []float64, frame vec.Matrix, length int, add func(scratch *arena, offsets vec.Matrix, weights, sum []float64)) []float64 {
	size, lanes := p.parameters(), p.lanes()
	centres := make([]float64, size*lanes)
	broadcast(centres, centre)
	return ws.sum(float64(p.size())*shapeCost(size), length, func(scratch *arena, replicate int, sum []float64) {
		for first, points := range p.blocks(replicate) {
			scratch.release(0)
			offsets, framed := scratch.matrix(size, lanes), scratch.matrix(size, lanes)
			vec.Sub(offsets.Data, points, centres)
			vec.MatTMul(framed, frame, offsets)
			add(scratch, framed, p.weights[first:][:lanes], sum)
		}
	})
}

// scatter returns the covariance of frameᵀ · point, packed.
func (p *population) scatter(ws *workspace, centre []float64, frame vec.Matrix) []float64 {
	return p.sumFramed(ws, centre, frame, linalg.Triangle(p.parameters()), func(scratch *arena, offsets vec.Matrix, weights, sum []float64) {
		var buffer [MaxParameters][]float64
		rows, roots := buffer[:offsets.Rows], scratch.take(len(weights))
		vec.Sqrt(roots, weights)
		for i := range rows {
			rows[i] = offsets.Row(i)
			vec.Mul(rows[i], rows[i], roots)
		}
		vec.AddGram(sum, rows, rows)
	})
}
