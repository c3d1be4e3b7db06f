package sampled

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
)

const (
	// firstGuards is the number of random bases that the first mixture tries.
	firstGuards = 24
	// probes is the number of random bases in one search for mass that the mixture misses.
	probes = 128
	// farReach is the reach from which a basis can lie beyond the ladder.
	farReach = 20
	// maxBases bounds the mixture when probes keep adding to it.
	maxBases = 400
)

func (s *sampler) randomBases(ctx context.Context, n int) ([]*basis, error) {
	bases, usable, err := s.makeBases(ctx, n, func(_ int, random *rand.Rand) *basis {
		return s.randomBasis(random, s.randomDilation(random))
	})
	for _, b := range bases {
		b.guard = true
	}
	s.blind = s.blind || !usable
	return bases, err
}

// start makes the first mixture.
func (s *sampler) start(ctx context.Context) error {
	bases, err := s.randomBases(ctx, firstGuards)
	s.covered = s.reach < farReach
	scales := s.ladder()
	s.mixture = withBases(s.problem, &mixture{shape: s.firstShape(), scales: scales, shares: evenShares(len(scales))}, bases, 0.65)
	return err
}

// withBases returns m with more bases, which take the given share between them.
func withBases(p *problem, m *mixture, bases []*basis, share float64) *mixture {
	if len(bases) == 0 {
		return m
	}
	shares := slices.Concat(m.shares, slices.Repeat([]float64{share / float64(len(bases))}, len(bases)))
	for i := range m.shares {
		shares[i] *= 1 - share
	}
	return newMixture(p, m.shape, m.scales, slices.Concat(m.bases, bases), shares)
}

// probe looks for mass that no sample would reveal. Mixed scales and near ties
// put mass on distant, thin ridges, each belonging to some bases. So it draws
// from fresh bases, and any that gives a log weight above limit joins the
// mixture. It reports whether there were none.
func (s *sampler) probe(ctx context.Context, limit float64) (covered bool, err error) {
	bases, err := s.randomBases(ctx, probes)
	if err != nil {
		return false, err
	}
	bases = slices.DeleteFunc(bases, func(b *basis) bool { return b.reach < farReach || holds(s.mixture.bases, b) })
	const drawsEach = 4
	perBlock := s.lanes / drawsEach
	blocks := (len(bases) + perBlock - 1) / perBlock
	missed, stream := make([]bool, len(bases)), s.streams(blocks)
	err = s.crew.run(ctx, blocks, func(w *worker, block int) {
		random, now := stream(block), &w.annealer.now
		w.proposer.use(s.problem, s.mixture)
		for slot := range perBlock {
			w.proposer.points.restart(random, drawsEach)
			w.proposer.points.run(0, drawsEach)
			w.proposer.drawBasis(columnsOf(now.weights, slot*drawsEach, (slot+1)*drawsEach), bases[(block*perBlock+slot)%len(bases)])
		}
		w.evaluate(now.logStart, now.logRatio, now.weights)
		for slot := range min(perBlock, len(bases)-block*perBlock) {
			missed[block*perBlock+slot] = slices.Max(now.logRatio[slot*drawsEach:][:drawsEach]) > limit
		}
	})
	var found []*basis
	for i, b := range bases {
		if missed[i] {
			found = append(found, b)
		}
	}
	if len(s.mixture.bases) < maxBases {
		s.mixture = withBases(s.problem, s.mixture, found, math.Min(0.5, float64(len(found))/float64(1+len(s.mixture.bases))))
	}
	return len(found) == 0 && err == nil, err
}
