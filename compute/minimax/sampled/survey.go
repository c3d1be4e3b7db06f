package sampled

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/regretd/regretd/compute/internal/linalg"
	"github.com/regretd/regretd/compute/internal/vec"
)

const (
	// firstBases is the number of random bases that the first mixture tries.
	firstBases = 32
	// minProbes and maxProbes bound the random bases in one search for mass that the mixture misses.
	minProbes, maxProbes = 128, 4096
	// basisCost is that of making a basis, in determinants.
	basisCost = 20
	// farReach is the reach from which a basis can lie beyond the ladder.
	farReach = 20
	// spannedReach is the reach up to which the spanning component covers a basis.
	spannedReach = 5
	// rayCrowding is the cells for each dimension from which far bases are too many to list.
	rayCrowding = 2.5
	// rayFineness is the fineness from which the columns act as continuous ones.
	rayFineness = 25
	// mildPenalty is the mean penalty, beyond a nat for each parameter, at which a basis is still of use.
	mildPenalty = 100
	// maxBases bounds the mixture when probes keep adding to it.
	maxBases = 400
)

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
	err = s.parallel(ctx, n, basisCost*s.cost, func(_ context.Context, _, i int) { made[i] = build(i, stream(i)) })
	if err != nil {
		return nil, true, err
	}
	// With a penalty, only the volume needs the bases that lie short of where J would have its mass.
	usable, dilation := true, s.crowding()
	if s.problem != s.data {
		dilation = 1
	}
	seen := map[string]bool{}
	for _, b := range made {
		if s.penalisedAway(b, dilation) {
			continue
		}
		if !b.usable() {
			usable = false
		} else if !seen[b.key] {
			bases, seen[b.key] = append(bases, b), true
			s.reach, s.amplification = max(s.reach, b.reach), max(s.amplification, b.amplification)
		}
	}
	return bases, usable, nil
}

// penalisedAway reports whether the penalty leaves next to no mass to a basis
// whose logits are multiplied by a dilation.
func (p *problem) penalisedAway(b *basis, dilation float64) bool {
	if p.precision == nil || b == nil {
		return p.precision != nil
	}
	pulls := vec.Zeros(p.parameters, p.parameters)
	vec.MatMul(pulls, b.inverse, p.penalty)
	meanPenalty := logitVariance * dilation * dilation * vec.Dot(pulls.Data, b.inverse.Data)
	return !(meanPenalty < float64(p.parameters)+mildPenalty)
}

func holds(bases []*basis, b *basis) bool {
	return slices.ContainsFunc(bases, func(held *basis) bool { return held.key == b.key })
}

// randomBases draws n bases. Every other one gives way to a neighbour whose reach is beyond far, if it has one.
func (s *sampler) randomBases(ctx context.Context, n int, far float64) ([]*basis, error) {
	bases, usable, err := s.makeBases(ctx, n, func(i int, random *rand.Rand) *basis {
		dilation := s.randomDilation(random)
		b := s.randomBasis(random, dilation, random.IntN(2) == 0)
		if b != nil && i%2 == 1 {
			b = s.farNeighbour(b, far, random)
		}
		// After near ties, rounding can pass a cycle among the classes for a basis.
		// Only whole cells show that the rows themselves are beyond floating point.
		if !b.usable() && s.Classes > 2 {
			return s.randomBasis(random, dilation, true)
		}
		return b
	})
	for _, b := range bases {
		b.defensive = !s.spannable() || b.reach > spannedReach
	}
	s.blind = s.blind || !usable
	return bases, err
}

// unusualReach returns the reach that marks a near tie. Among many continuous
// rows some neighbour of every basis reaches about as far as their number.
func (p *problem) unusualReach(crowded bool) float64 {
	if crowded {
		return 1e3 * float64(len(p.Counts)*p.parameters)
	}
	return 1.5 * farReach
}

// survey learns from some random bases how far out the mass can lie.
func (s *sampler) survey(ctx context.Context) (err error) {
	s.surveyed, err = s.randomBases(ctx, firstBases, s.unusualReach(s.crowding() > 4*rayCrowding))
	s.covered = s.reach < farReach
	finenesses := []float64{1}
	for _, b := range s.surveyed {
		finenesses = append(finenesses, s.finenessOf(b))
	}
	slices.Sort(finenesses)
	s.fineness = finenesses[len(finenesses)/2]
	s.mild = slices.ContainsFunc(s.surveyed, func(b *basis) bool { return !s.penalisedAway(b, s.crowding()) })
	s.rays = s.mild && s.fineness > rayFineness && s.crowding() > rayCrowding
	return err
}

// finenessOf follows the longest ray of a basis, and returns how much slower
// than the typical logit the slowest moves, leaving out those that stay still.
// It is a few on a table and about the number of cells on continuous columns.
func (p *problem) finenessOf(b *basis) float64 {
	at := floats.MaxIdx(b.inverse.Data) / p.Dimension * p.Dimension
	if low := floats.MinIdx(b.inverse.Data); -b.inverse.Data[low] > floats.Max(b.inverse.Data) {
		at = low / p.Dimension * p.Dimension
	}
	slowest, squares := math.Inf(1), 0.0
	for cell := range p.Counts {
		if slope, _ := linalg.SnappedDot(p.Row(cell), b.inverse.Data[at:][:p.Dimension], slopeNoise*p.noise); slope != 0 {
			slowest, squares = min(slowest, math.Abs(slope)), squares+slope*slope
		}
	}
	// A few rows of a far finer scale are left to their own bases.
	return min(math.Sqrt(squares/float64(len(p.Counts)))/slowest, 4*float64(len(p.Counts)))
}

// start makes the first mixture.
func (s *sampler) start() {
	m := &mixture{parameters: s.parameters, degrees: s.ladderDegrees(), rungs: s.data.ladder(s.reach), profile: s.firstProfile()}
	if m.shares = evenShares(len(m.rungs)); s.mild {
		m.spanning = newSpanning(s.problem, s.streams(1)(0))
	}
	// These shares last only until the first refit.
	bases, share := slices.Clone(s.surveyed), 0.65
	if m.spanning != nil {
		vec.Scale(m.shares, 0.2, m.shares)
		m.shares, share = append(m.shares, 0.8), 0.3
	}
	if s.Classes == 2 {
		bases = slices.DeleteFunc(bases, func(b *basis) bool { return !b.defensive })
	}
	if s.rays && m.spanning != nil {
		share = 0.1
	}
	s.mixture = withBases(s.problem, m, bases, share)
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
	return m.with(p, slices.Concat(m.bases, bases), shares)
}

// nextProbes returns the number of bases for a probe. Off the rays, ridges that
// are missed can be many and thin, and with more classes most bases hold none.
// It doubles each time, so that trying until one comes out clean proves as much.
func (s *sampler) nextProbes() int {
	const isolated = 1e3
	if s.rays || s.reach < isolated {
		return minProbes
	}
	s.probes = min(max(2*s.probes, minProbes*min(s.Classes-1, 3)*min(s.Classes-1, 3)), maxProbes)
	return max(minProbes, min(s.probes, int(firstSeriesCost/(basisCost*s.cost))))
}

// probe looks for mass that no sample would reveal. Mixed scales and near ties
// put mass on distant, thin ridges, each belonging to some bases. So it draws
// from fresh bases, and any that gives a log weight above limit joins the
// mixture. It reports whether there were none.
func (s *sampler) probe(ctx context.Context, limit float64) (covered bool, err error) {
	bases, err := s.randomBases(ctx, s.nextProbes(), s.unusualReach(s.rays))
	if err != nil {
		return false, err
	}
	bases = slices.DeleteFunc(bases, func(b *basis) bool { return b.reach < farReach || holds(s.mixture.bases, b) })
	const drawsEach = 4
	perBlock := s.lanes / drawsEach
	blocks := (len(bases) + perBlock - 1) / perBlock
	missed, stream := make([]bool, len(bases)), s.streams(blocks)
	err = s.onWorkers(ctx, blocks, float64(s.lanes)*(s.cost+s.mixture.cost()), func(_ context.Context, w *worker, block int) {
		random := stream(block)
		w.proposer.use(s.problem, s.mixture)
		for slot := range perBlock {
			w.proposer.points.Restart(random, drawsEach)
			w.proposer.points.Select(0, drawsEach)
			w.proposer.drawBasis(columnsOf(w.drawn, slot*drawsEach, (slot+1)*drawsEach), bases[(block*perBlock+slot)%len(bases)])
		}
		w.weigh(w.logRatios, w.drawn)
		for slot := range min(perBlock, len(bases)-block*perBlock) {
			missed[block*perBlock+slot] = slices.Max(w.logRatios[slot*drawsEach:][:drawsEach]) > limit
		}
	})
	var found []*basis
	for i, b := range bases {
		if missed[i] {
			found = append(found, b)
		}
	}
	added := found[:min(len(found), max(maxBases-len(s.mixture.bases), 0))]
	s.mixture = withBases(s.problem, s.mixture, added, min(0.5, float64(len(added))/float64(1+len(s.mixture.bases))))
	s.probesHit = s.probesHit || len(found) > 0
	return len(found) == 0 && err == nil, err
}
