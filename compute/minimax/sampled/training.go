package sampled

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/regretd/regretd/compute/internal/vec"
)

const (
	// These are about the least shares of the ladder, the spanning component and the defensive bases.
	ladderFloor, spanningFloor, defensiveFloor = 0.04, 0.15, 0.15
	// newBases are tried at each refit, and maxLearned are kept.
	newBases, maxLearned = 32, 48
	// refitPasses is the number of updates to the shares.
	refitPasses = 12
	// learnedGain is how much less work the learned bases must promise, since they are judged on their own samples.
	learnedGain = 1.2
)

// A training set is weighted draws from J, a block of lanes at a time.
type training struct {
	blocks []vec.Matrix
	// shares sum to 1.
	shares []float64
	// effective is the effective number of samples.
	effective, logVolume float64
	// flattened is set if the weights were too uneven to use as they were.
	flattened bool
	// densities holds each component's density at each sample, and targets J
	// over the volume, in units that may differ between samples.
	densities vec.Matrix
	targets   []float64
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
	t.logVolume = floats.LogSumExp(logWeights) - math.Log(float64(len(logWeights)))
	power := 1.0
	for t.effective = effectiveSize(logWeights, 1); t.effective < 2*math.Sqrt(float64(len(logWeights))) && power > 0.01; t.effective = effectiveSize(logWeights, power) {
		power, t.flattened = 0.8*power, true
	}
	t.shares = relativeWeights(logWeights, power)
	vec.Scale(t.shares, 1/vec.Sum(t.shares), t.shares)
	return t
}

// refit moves the mixture towards the samples: it reshapes the ladder, adds
// bases where the samples lie, and refits the shares. It keeps the bases only
// if they lower the variance by more than they raise the cost.
func (s *sampler) refit(ctx context.Context, t *training) error {
	cumulative, seeds := floats.CumSum(make([]float64, len(t.shares)), t.shares), make([]int, newBases)
	for i := range seeds {
		seeds[i], _ = slices.BinarySearch(cumulative, (float64(i)+0.5)/newBases)
	}
	if s.mixture.ladderOnly {
		seeds = nil
	}
	found, _, err := s.makeBases(ctx, len(seeds), func(i int, random *rand.Rand) *basis {
		weights := make([]float64, s.parameters)
		copyColumn(vec.Dense(weights, s.parameters, 1), 0, t.blocks[seeds[i]/s.lanes], seeds[i]%s.lanes)
		return s.basisAt(weights, random, s.randomDilation(random))
	})
	if err != nil {
		return err
	}
	old := s.mixture
	bases := slices.Concat(old.bases, slices.DeleteFunc(found, func(b *basis) bool { return holds(old.bases, b) }))
	wide := old.with(s.problem, bases, evenShares(old.firstBasis()+len(bases)))
	wide.rungs = t.reshape(old.rungs, s.Dimension)
	if old.spanning != nil && old.profile.tailShare > 0 {
		if wide.profile, err = s.refitProfile(ctx, t, old.profile); err != nil {
			return err
		}
	}
	if t.flattened {
		// A basis flatters itself at the sample that it was made for.
		for _, seed := range seeds {
			t.shares[seed] /= 8
		}
	}
	if err := s.compare(ctx, t, wide); err != nil {
		return err
	}

	shares, _ := t.bestShares(wide, wide.shares)
	full, variance := s.narrowed(t, wide, shares, true)
	bare, bareVariance := s.narrowed(t, wide, shares, false)
	if s.mixture = full; bareVariance*(s.cost+bare.cost()) < learnedGain*variance*(s.cost+full.cost()) && wide.spanning != nil && !t.flattened {
		s.mixture = bare
	}
	return nil
}

func evenShares(n int) []float64 { return slices.Repeat([]float64{1 / float64(n)}, n) }

// compare fills the training set's densities and targets, for a mixture with even shares.
func (s *sampler) compare(ctx context.Context, t *training, m *mixture) error {
	t.densities = vec.Zeros(len(m.shares), len(t.shares))
	t.targets = make([]float64, len(t.shares))
	return s.onWorkers(ctx, len(t.blocks), float64(s.lanes)*(s.cost+m.cost()), func(_ context.Context, w *worker, block int) {
		w.proposer.use(s.problem, m)
		targets := t.targets[block*s.lanes:][:s.lanes]
		w.weigh(targets, t.blocks[block])
		for component := range m.shares {
			copy(t.densities.Row(component)[block*s.lanes:], w.proposer.terms.Row(component))
		}
		for lane, logRatio := range targets {
			targets[lane] = math.Exp(min(logRatio-t.logVolume, 100)) * m.shares[0]
		}
	})
}

// bestShares improves the shares of m's components, of which those at 0 stay
// so. It returns them with the relative variance of their weights. Where that
// cannot be judged, it maximises the samples' likelihood instead.
func (t *training) bestShares(m *mixture, start []float64) (shares []float64, variance float64) {
	shares = slices.Clone(start)
	mixed, ratios := make([]float64, len(t.shares)), make([]float64, len(t.shares))
	for range refitPasses {
		vec.MatMul(vec.Dense(mixed, 1, len(mixed)), vec.Dense(shares, 1, len(shares)), t.densities)
		vec.Affine(mixed, 1, mixed, 1e-100)
		if vec.Div(ratios, t.shares, mixed); !t.flattened {
			variance = vec.Dot(ratios, t.targets) - 1
			vec.Mul(ratios, ratios, t.targets)
			vec.Div(ratios, ratios, mixed)
		}
		for component, share := range shares {
			if share == 0 {
				continue
			}
			gain := vec.Dot(t.densities.Row(component), ratios)
			if !t.flattened {
				gain = math.Sqrt(gain)
			}
			shares[component] = share*gain + 1e-100
		}
		m.defend(shares)
	}
	return shares, variance
}

// defend normalises shares, and keeps some for the components that bound the
// weights where no sample has been.
func (m *mixture) defend(shares []float64) {
	vec.Scale(shares, 1/vec.Sum(shares), shares)
	for component, share := range shares {
		switch {
		case share == 0:
		case component < len(m.rungs):
			shares[component] = max(share, ladderFloor/float64(len(m.rungs)))
		case component < m.firstBasis():
			shares[component] = max(share, spanningFloor)
		case m.bases[component-m.firstBasis()].defensive:
			shares[component] = max(share, defensiveFloor/float64(len(m.bases)))
		}
	}
	vec.Scale(shares, 1/vec.Sum(shares), shares)
}

// narrowed returns m with only its defensive bases, or with its most useful bases too,
// and the relative variance of its weights.
func (s *sampler) narrowed(t *training, m *mixture, shares []float64, learned bool) (*mixture, float64) {
	first, least := m.firstBasis(), math.Inf(1)
	if ranked := slices.Sorted(slices.Values(shares[first:])); learned && len(ranked) > 0 {
		least = max(0.1/maxLearned, ranked[max(len(ranked)-maxLearned, 0)])
	}
	shares = slices.Clone(shares)
	var bases []*basis
	for i, b := range m.bases {
		if b.defensive || shares[first+i] >= least {
			bases = append(bases, b)
		} else {
			shares[first+i] = 0
		}
	}
	m.defend(shares)
	shares, variance := t.bestShares(m, shares)
	return m.with(s.problem, bases, slices.DeleteFunc(shares, func(share float64) bool { return share == 0 })), max(variance, 0.01)
}
