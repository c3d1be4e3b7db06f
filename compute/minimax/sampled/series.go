package sampled

import (
	"context"
	"maps"
	"math"
	"slices"

	"github.com/regretd/regretd/compute"
)

// A series is samples from one mixture at one effort.
type series struct {
	*tally
	effort effort
	// spanned, priorSquares, ownShare and unfinished sum those of the batches.
	spanned                *tally
	priorSquares, ownShare float64
	unfinished             int
	// prospects sums their samples by their whole log weight.
	prospects map[int]float64
	// blocks is the size of its batches, and cost that of a sample.
	blocks int
	cost   float64
	// first holds the batches to learn from.
	first []*batch
}

// newSeries prepares for about that many samples.
func (s *sampler) newSeries(effort effort, samples float64) *series {
	r := &series{tally: newTally(), spanned: newTally(), prospects: map[int]float64{}, effort: effort, blocks: 1}
	if effort.vertices != nil {
		r.cost, r.mostlyMisses = 50*s.cost, true
		return r
	}
	r.cost = s.cost + s.mixture.cost() + float64(effort.stages)*s.stageCost()
	if effort.draws > 0 {
		r.cost = r.cost*float64(effort.candidates) + s.cost*float64(50+2*effort.draws)
	} else {
		r.blocks = max(1, int(min(samples/minBatches, maxBatch, waveCost/minBatches/r.cost))/s.lanes)
	}
	return r
}

// estimate widens the tally's by the labels that it cannot have counted.
//
// When q finds only a sliver of a posterior, as with mixed scales, those labels
// count through rare, huge weights. Their prospects show it even when none has
// been drawn: a weight near the whole sum is one that the series has missed.
func (r *series) estimate() compute.Estimate {
	// Labels' terms differ, and those missed may be the larger.
	const termRatio = 1.5
	estimate, limit, missed := r.tally.estimate(), r.shift+math.Log(r.sum), 0.0
	if r.effort.stages > 0 && r.efficiency() > even && r.count >= 4*minSamples {
		estimate = r.replicated()
	}
	for _, logWeight := range slices.Sorted(maps.Keys(r.prospects)) {
		if float64(logWeight) > limit {
			missed += r.prospects[logWeight] / float64(r.count)
		}
	}
	estimate.Error += math.Log1p(termRatio * missed / max(1-missed, 0))
	// A fit that stopped short leaves its term too low, seldom by more than this factor.
	const shortfall = 8
	estimate.Error += math.Log1p(shortfall * float64(r.unfinished) / float64(max(r.count, 1)))
	return estimate
}

// draw returns a series of at least that many samples.
func (s *sampler) draw(ctx context.Context, effort effort, samples float64) (r *series, err error) {
	for r = s.newSeries(effort, samples); err == nil && float64(r.count) < samples; {
		err = s.extend(ctx, r, samples-float64(r.count))
	}
	return r, err
}

// extend adds at least that many samples to a series, or as many as make a wave.
// If ctx ends it adds those that were finished.
func (s *sampler) extend(ctx context.Context, r *series, samples float64) error {
	size := r.blocks * s.lanes
	const fewestBatches = 4
	n := int(math.Ceil(min(samples, maxWave, max(waveCost/r.cost, float64(fewestBatches*size))) / float64(size)))
	batches, stream := make([]*batch, n), s.streams(n)
	keeps := func(i int) bool { return r.effort.draws == 0 && r.count+i*size < maxTraining }
	err := s.onWorkers(ctx, n, float64(size)*r.cost, func(ctx context.Context, w *worker, i int) {
		batches[i] = w.sample(ctx, s.mixture, r.effort, r.blocks, keeps(i), stream(i))
	})
	for _, b := range batches {
		if b != nil {
			r.add(b.logWeights)
			r.spanned.add(b.spanned)
			r.unfinished += b.unfinished
			r.priorSquares, r.ownShare = r.priorSquares+b.priorSquares, r.ownShare+b.ownShare
			for _, p := range b.prospects {
				r.prospects[int(math.Ceil(p.logWeight))] += p.samples
			}
			if len(r.first)*size < maxTraining {
				r.first = append(r.first, b)
			}
		}
	}
	return err
}
