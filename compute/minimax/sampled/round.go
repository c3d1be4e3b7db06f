package sampled

import (
	"context"
	"math"
)

// A round is samples from one mixture at one effort.
type round struct {
	*tally
	effort effort
	// spanned, priorSquares and ownShare sum those of the batches.
	spanned                *tally
	priorSquares, ownShare float64
	// blocks is the size of its batches, and cost that of a sample.
	blocks int
	cost   float64
	// first holds the batches to learn from.
	first []*batch
}

// newRound prepares for about that many samples.
func (s *sampler) newRound(effort effort, samples float64) *round {
	r := &round{tally: newTally(), spanned: newTally(), effort: effort, blocks: 1}
	if effort.regions != nil {
		r.cost, r.mostlyMisses = 50*s.cost, true
		return r
	}
	r.cost = s.cost + s.mixture.cost()
	if effort.draws > 0 {
		r.cost = r.cost*float64(effort.candidates) + s.cost*float64(50+2*effort.draws)
	} else {
		r.blocks = max(1, int(min(samples/minBatches, maxBatch, waveCost/minBatches/r.cost))/s.lanes)
	}
	return r
}

// extend adds at least that many samples to a round, or as many as make a wave.
// If ctx ends it adds those that were finished.
func (s *sampler) extend(ctx context.Context, r *round, samples float64) error {
	size := r.blocks * s.lanes
	const fewestBatches = 4
	n := int(math.Ceil(min(samples, maxWave, max(waveCost/r.cost, float64(fewestBatches*size))) / float64(size)))
	batches, stream := make([]*batch, n), s.streams(n)
	keeps := func(i int) bool { return r.effort.draws == 0 && r.count+i*size < maxTraining }
	err := s.crew.run(ctx, n, func(w *worker, i int) {
		batches[i] = w.sample(s.mixture, r.effort, r.blocks, keeps(i), stream(i))
	})
	for _, b := range batches {
		if b != nil {
			r.add(b.logWeights)
			r.spanned.add(b.spanned)
			r.priorSquares, r.ownShare = r.priorSquares+b.priorSquares, r.ownShare+b.ownShare
			if len(r.first)*size < maxTraining {
				r.first = append(r.first, b)
			}
		}
	}
	return err
}
