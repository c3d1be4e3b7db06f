package sampled

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/softmax"
)

const (
	// rungRatio is the ratio of neighbouring scales on the ladder.
	rungRatio = 1.7
	// defensiveShare of the mixture is spread evenly, whatever the samples say.
	defensiveShare = 0.08
	// newBases are tried at each refit, and maxLearned are kept.
	newBases, maxLearned = 32, 48
	// logitVariance is that of the log of a Gamma(½) variate.
	logitVariance = math.Pi * math.Pi / 2
	refitPasses   = 12
)

// firstShape is the covariance under which each cell's logits vary as they
// would alone, if the design is saturated. Other cells count by their leverage.
func (p *problem) firstShape() shape {
	cells := len(p.Counts)
	binary := p.Model
	binary.Classes = 2
	root := fisherRoot(binary)
	standard := mat.DenseCopyOf(mat.NewDense(cells, p.Dimension, p.Rows).T()).RawMatrix().Data
	leverages := make([]float64, cells)
	whitened := vec.Dense(make([]float64, len(standard)), p.Dimension, cells)
	vec.MatTMul(whitened, root.colour, vec.Dense(standard, p.Dimension, cells))
	softmax.Dot(leverages, whitened.Data, whitened.Data)
	vec.Mul(leverages, leverages, p.Counts)
	vec.Scale(leverages, float64(p.Classes)/4/logitVariance, leverages)
	weighted := p.Model
	weighted.Counts = leverages
	return fisherRoot(weighted)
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
	usable = true
	for _, b := range made {
		if b == nil || !(b.amplification < maxAmplification) {
			usable = false
		} else if !holds(bases, b) {
			bases = append(bases, b)
			s.reach, s.amplification = max(s.reach, b.reach), max(s.amplification, b.amplification)
		}
	}
	return bases, usable, err
}

func holds(bases []*basis, b *basis) bool {
	return slices.ContainsFunc(bases, func(held *basis) bool { return held.key == b.key })
}

// A training set is weighted draws from J, a block of lanes at a time.
type training struct {
	blocks []vec.Matrix
	// shares sum to 1.
	shares []float64
	// effective is the effective number of samples.
	effective float64
}

// newTraining flattens the weights until enough of the samples count.
func newTraining(batches []*batch) *training {
	t := &training{}
	var logWeights []float64
	for _, b := range batches {
		if b.weights != nil {
			t.blocks, logWeights = append(t.blocks, b.weights...), append(logWeights, b.logWeights...)
		}
	}
	power := 1.0
	for t.effective = effectiveSize(logWeights, 1); t.effective < 2*math.Sqrt(float64(len(logWeights))) && power > 0.01; t.effective = effectiveSize(logWeights, power) {
		power *= 0.8
	}
	t.shares = relativeWeights(logWeights, power)
	vec.Scale(t.shares, 1/vec.Sum(t.shares), t.shares)
	return t
}

// refit moves the mixture towards the samples: it reshapes the ladder, adds
// bases where the samples lie, and refits the shares.
func (s *sampler) refit(ctx context.Context, t *training) error {
	cumulative := floats.CumSum(make([]float64, len(t.shares)), t.shares)
	found, _, err := s.makeBases(ctx, newBases, func(i int, random *rand.Rand) *basis {
		sample, _ := slices.BinarySearch(cumulative, (float64(i)+0.5)/newBases)
		weights := make([]float64, s.parameters)
		copyColumn(vec.Dense(weights, s.parameters, 1), 0, t.blocks[sample/s.lanes], sample%s.lanes)
		return s.basisAt(weights, random, s.randomDilation(random))
	})
	if err != nil {
		return err
	}
	old := s.mixture
	bases := slices.Concat(old.bases, slices.DeleteFunc(found, func(b *basis) bool { return holds(old.bases, b) }))
	wide := newMixture(s.problem, t.reshape(old.shape), old.scales, bases, evenShares(len(old.scales)+len(bases)))

	densities := vec.Dense(make([]float64, len(wide.shares)*len(t.shares)), len(wide.shares), len(t.shares))
	err = s.crew.run(ctx, len(t.blocks), func(w *worker, block int) {
		w.proposer.use(s.problem, wide)
		w.proposer.logDensity(w.candidate, t.blocks[block])
		for component := range densities.Rows {
			copy(densities.Row(component)[block*s.lanes:], w.proposer.terms.Row(component))
		}
		w.spend(wide.cost() * float64(s.lanes))
	})
	if err == nil {
		s.mixture = s.pruned(wide, t.bestShares(densities))
	}
	return err
}

func evenShares(n int) []float64 { return slices.Repeat([]float64{1 / float64(n)}, n) }

// bestShares fits the shares by expectation-maximisation, given each component's density at each sample.
func (t *training) bestShares(densities vec.Matrix) []float64 {
	shares, ratios := evenShares(densities.Rows), make([]float64, densities.Cols)
	for range refitPasses {
		vec.MatMul(vec.Dense(ratios, 1, len(ratios)), vec.Dense(shares, 1, len(shares)), densities)
		vec.Div(ratios, t.shares, ratios)
		for component := range shares {
			shares[component] = shares[component]*vec.Dot(densities.Row(component), ratios) + 1e-12
		}
	}
	return shares
}

// pruned gives m new shares, without the least useful bases that are not guards.
func (s *sampler) pruned(m *mixture, shares []float64) *mixture {
	rungs := len(m.scales)
	ranked := slices.Sorted(slices.Values(shares[rungs:]))
	least := 0.1 / maxLearned
	if len(ranked) > maxLearned {
		least = max(least, ranked[len(ranked)-maxLearned])
	}
	var bases []*basis
	kept := slices.Clone(shares[:rungs])
	for i, b := range m.bases {
		if b.guard || shares[rungs+i] >= least {
			bases, kept = append(bases, b), append(kept, shares[rungs+i])
		}
	}
	vec.Affine(kept, (1-defensiveShare)/vec.Sum(kept), kept, defensiveShare/float64(len(kept)))
	return newMixture(s.problem, m.shape, m.scales, bases, kept)
}

// reshape moves a shape towards the scatter of the samples' directions, as far
// as that stands out from its own noise.
func (t *training) reshape(old shape) shape {
	size, lanes := old.colour.Rows, t.blocks[0].Cols
	scatter, standard, factors := mat.NewSymDense(size, nil), vec.Dense(make([]float64, size*lanes), size, lanes), make([]float64, lanes)
	for i, block := range t.blocks {
		vec.MatMul(standard, old.whiten, block)
		softmax.Dot(factors, standard.Data, standard.Data)
		vec.Div(factors, t.shares[i*lanes:], factors)
		vec.Sqrt(factors, factors)
		for row := range size {
			vec.Mul(standard.Row(row), standard.Row(row), factors)
			for column := range row + 1 {
				scatter.SetSym(row, column, scatter.At(row, column)+float64(size)*vec.Dot(standard.Row(row), standard.Row(column)))
			}
		}
	}
	signal := math.Pow(mat.Norm(scatter, 2), 2) - float64(size)
	trust := min(1-1.5*float64(size*size)/t.effective/signal, 0.9)
	if !(signal > 0 && trust > 0) {
		return old
	}
	packed := make([]float64, softmax.Triangle(size))
	for row := range size {
		for column := range row + 1 {
			packed[softmax.Packed(row, column)] = trust * scatter.At(row, column)
		}
		packed[softmax.Packed(row, row)] += 1 - trust
	}
	// The shape with this precision is the transposed inverse of the one with this covariance.
	inverse := shapeOfPrecision(packed, size)
	next := shape{square(size), square(size), old.logDet - inverse.logDet}
	vec.MatTMul(next.whiten, inverse.colour, old.whiten)
	for row := range size {
		for column := range size {
			next.colour.Row(row)[column] = vec.Dot(old.colour.Row(row), inverse.whiten.Row(column))
		}
	}
	return next
}
