package sampled

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/softmax"
)

const (
	// rungRatio is the ratio of neighbouring scales on the ladder.
	rungRatio = 1.7
	// These are about the least shares of the ladder, the spanning component and the guards.
	ladderFloor, spanningFloor, guardFloor = 0.04, 0.15, 0.15
	// newBases are tried at each refit, and maxLearned are kept.
	newBases, maxLearned = 32, 48
	// logitVariance is that of the log of a Gamma(½) variate.
	logitVariance = math.Pi * math.Pi / 2
	refitPasses   = 12
)

// firstShape is the covariance under which each cell's logits vary as they
// would alone, if the design is saturated. Other cells count by their leverage.
func (p *problem) firstShape() shape {
	weighted := p.Model
	_, _, weighted.Counts = orthonormalised(p.Model)
	vec.Scale(weighted.Counts, float64(p.Classes)/logitVariance, weighted.Counts)
	return fisherRoot(weighted)
}

// orthonormalised returns a model's rows times √count in coordinates where the
// columns are orthonormal, those coordinates, and each row's squared length.
func orthonormalised(model softmax.Model) (frame vec.Matrix, s shape, leverages []float64) {
	cells, counts := len(model.Counts), model.Counts
	// A round of two even classes has a quarter of the information of its row.
	model.Classes, model.Counts = 2, make([]float64, cells)
	vec.Scale(model.Counts, 4, counts)
	s, frame = fisherRoot(model), vec.Dense(make([]float64, len(model.Rows)), cells, model.Dimension)
	vec.MatMul(frame, vec.Dense(model.Rows, cells, model.Dimension), s.colour)
	for cell, count := range counts {
		row := frame.Row(cell)
		vec.Scale(row, math.Sqrt(count), row)
		leverages = append(leverages, vec.Dot(row, row))
	}
	return frame, s, leverages
}

// fisherRoot returns the shape whose precision is a model's Fisher matrix at zero weights.
func fisherRoot(model softmax.Model) shape {
	batch := softmax.NewBatch(model)
	batch.Evaluate(make([]float64, model.Parameters()), softmax.Fisher)
	return shapeOfPrecision(batch.Fisher, model.Parameters())
}

// shapeOfPrecision takes a packed matrix.
func shapeOfPrecision(precision []float64, size int) shape {
	var root softmax.Cholesky
	root.Factor(precision, size)
	s, column := shape{colour: square(size), whiten: square(size)}, make([]float64, size)
	for i := range size {
		for j := range i + 1 {
			s.whiten.Row(j)[i] = root.At(i, j)[0]
		}
		clear(column)
		column[i] = 1
		root.Backward(column)
		copyColumn(s.colour, i, vec.Dense(column, size, 1), 0)
		s.logDet -= math.Log(root.At(i, i)[0])
	}
	return s
}

func square(size int) vec.Matrix { return vec.Dense(make([]float64, size*size), size, size) }

// ladder returns the Student-t scales. With many cells J has its mass far out,
// where only about as many as the dimension are still informative.
func (p *problem) ladder() (scales []float64) {
	for scale := 0.8; scale < 2*p.crowding(); scale *= rungRatio {
		scales = append(scales, scale)
	}
	return scales
}

// crowding returns the number of cells for each dimension.
func (p *problem) crowding() float64 { return float64(len(p.Counts)) / float64(p.Dimension) }

// randomDilation is 1 half the time, and otherwise a power of 2 up to the crowding.
func (p *problem) randomDilation(random *rand.Rand) float64 {
	if powers := int(math.Log2(p.crowding())); powers > 1 && random.IntN(2) == 0 {
		return math.Exp2(float64(1 + random.IntN(powers)))
	}
	return 1
}

// makeBases returns the results of n calls of build, without repeats. It
// reports whether they were all usable, and leaves out those that were not.
func (s *sampler) makeBases(ctx context.Context, n int, build func(i int, random *rand.Rand) *basis) (bases []*basis, usable bool, err error) {
	made, stream := make([]*basis, n), s.streams(n)
	err = s.crew.run(ctx, n, func(w *worker, i int) {
		made[i] = build(i, stream(i))
		w.spend(20 * s.cost)
	})
	if err != nil {
		return nil, true, err
	}
	usable = true
	for _, b := range made {
		if b == nil || !(b.amplification < maxAmplification) {
			usable = false
		} else if !holds(bases, b) {
			bases = append(bases, b)
			s.reach, s.amplification = max(s.reach, b.reach), max(s.amplification, b.amplification)
		}
	}
	return bases, usable, nil
}

func holds(bases []*basis, b *basis) bool {
	return slices.ContainsFunc(bases, func(held *basis) bool { return held.key == b.key })
}

// firstProfile expects about one long edge in a basis, if cells are many. On a
// ray, the next cell ceases to be informative when that edge's logit is about the fineness.
func (p *problem) firstProfile() profile {
	share := 1.2 / float64(p.parameters+1)
	switch {
	case p.rays:
		return profile{1, share, max(p.fineness, p.crowding())}
	case p.crowding() > rayCrowding:
		return profile{1.1, 1.8 * share, max(p.fineness, min(2*p.crowding(), 30))}
	case p.reach >= farReach:
		return profile{1, share / 2, p.fineness}
	default:
		return profile{1.15, 0, 1}
	}
}

// refitProfile returns the profile near h under which the samples are likeliest.
func (s *sampler) refitProfile(ctx context.Context, t *training, h profile) (profile, error) {
	const dilationStep, shareStep, widthStep = 1.1, 1.7, 2.2
	trials := []profile{
		h, {h.dilation * dilationStep, h.tailShare, h.tailWidth}, {max(h.dilation/dilationStep, 1), h.tailShare, h.tailWidth},
		{h.dilation, min(h.tailShare*shareStep, 0.6), h.tailWidth}, {h.dilation, h.tailShare / shareStep, h.tailWidth},
		{h.dilation, h.tailShare, h.tailWidth * widthStep}, {h.dilation, h.tailShare, h.tailWidth / widthStep},
	}
	blocks := min(len(t.blocks), 4096/s.lanes)
	scores := vec.Dense(make([]float64, len(trials)*blocks), len(trials), blocks)
	err := s.crew.run(ctx, blocks, func(w *worker, block int) {
		w.proposer.use(s.problem, s.mixture)
		for i, trial := range trials {
			w.proposer.spanner.logDensity(w.candidate, t.blocks[block], trial, 1)
			for lane, logDensity := range w.candidate {
				if logDensity > logZero {
					scores.Row(i)[block] += t.shares[block*s.lanes+lane] * logDensity
				}
			}
			w.spend(s.mixture.spanning.cost * float64(s.lanes))
		}
	})
	// A step up is safe. A step down thins the tails, which the samples say least about.
	const thinningPenalty = 0.03
	better := func(up, down int) profile {
		switch here := vec.Sum(scores.Row(0)); {
		case vec.Sum(scores.Row(up)) > here:
			return trials[up]
		case vec.Sum(scores.Row(down)) > here+thinningPenalty:
			return trials[down]
		default:
			return h
		}
	}
	return profile{better(1, 2).dilation, better(3, 4).tailShare, better(5, 6).tailWidth}, err
}
