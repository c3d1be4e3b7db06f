package adaptive

import (
	"math/bits"
	"slices"
)

// A sparse weight is three numbers in a row.
const (
	sparseMean = iota
	sparseVariance
	// sparseMove is a fading sum of the mean's latest moves.
	sparseMove
	sparseStride
)

// A sparseTable holds the weights of the terms that have no slot, each independent
// of all others.
type sparseTable struct {
	// Each term has a key, the place of its group, the round in which it was last learned,
	// a weight for each logit, and the prior variance that those now hold.
	Keys    []uint64
	Groups  []int32
	Seen    []uint32
	Weights []float64
	Priors  []float64
	Logits  int
	// index is an open-addressed hash table of 1 + each term's place.
	index []int32
}

// capacity is the most terms that the table holds.
func (t *sparseTable) capacity() int { return MaxWeights / t.Logits }

func (t *sparseTable) weights(place int32) []float64 {
	width := sparseStride * t.Logits
	return t.Weights[int(place)*width:][:width]
}

// reindex builds the index, with room for more terms.
func (t *sparseTable) reindex() {
	if size := 4 << bits.Len(uint(len(t.Keys)+1)); size == len(t.index) {
		clear(t.index)
	} else {
		t.index = make([]int32, size)
	}
	for place, key := range t.Keys {
		t.index[t.probe(key)] = int32(place) + 1
	}
}

// probe returns where a key is in the index, or would be.
func (t *sparseTable) probe(key uint64) uint64 {
	mask := uint64(len(t.index) - 1)
	at := key >> 8 & mask
	for t.index[at] != 0 && t.Keys[t.index[at]-1] != key {
		at = (at + 1) & mask
	}
	return at
}

// find returns a term's place, or -1.
func (t *sparseTable) find(key uint64) int32 { return t.index[t.probe(key)] - 1 }

// add returns the place of a new term whose weights have their prior.
func (t *sparseTable) add(key uint64, group int32, variance float64) int32 {
	t.Keys, t.Groups, t.Seen, t.Priors = append(t.Keys, key), append(t.Groups, group), append(t.Seen, 0), append(t.Priors, variance)
	for range t.Logits {
		t.Weights = append(t.Weights, 0, variance, 0)
	}
	if t.index[t.probe(key)] = int32(len(t.Keys)); 3*len(t.Keys) > len(t.index) {
		t.reindex()
	}
	return int32(len(t.Keys) - 1)
}

// filter keeps the terms whose places pass a test.
func (t *sparseTable) filter(keep func(place int32) bool) {
	kept := int32(0)
	for place := range int32(len(t.Keys)) {
		if keep(place) {
			t.Keys[kept], t.Groups[kept], t.Seen[kept], t.Priors[kept] = t.Keys[place], t.Groups[place], t.Seen[place], t.Priors[place]
			copy(t.weights(kept), t.weights(place))
			kept++
		}
	}
	if int(kept) < len(t.Keys) {
		t.Keys, t.Groups, t.Seen, t.Priors = t.Keys[:kept], t.Groups[:kept], t.Seen[:kept], t.Priors[:kept]
		t.Weights = t.Weights[:int(kept)*sparseStride*t.Logits]
		t.reindex()
	}
}

// shrink gives back memory if most of the table's room is empty.
func (t *sparseTable) shrink() {
	if 2*len(t.Keys) < cap(t.Keys) {
		t.Keys, t.Groups, t.Seen = slices.Clone(t.Keys), slices.Clone(t.Groups), slices.Clone(t.Seen)
		t.Weights, t.Priors = slices.Clone(t.Weights), slices.Clone(t.Priors)
	}
}

// evict drops the quarter of the terms that are worth least: those whose weights
// are nearest their prior, for the time since they were last seen.
func (t *sparseTable) evict(now uint32) {
	worth := func(place int32) float64 {
		learned, prior := 0.0, t.Priors[place]
		for w := range slices.Chunk(t.weights(place), sparseStride) {
			learned += w[sparseMean]*w[sparseMean] + (prior-w[sparseVariance])/8
		}
		return learned / (1 + float64(now-t.Seen[place]))
	}
	sample := make([]float64, min(len(t.Keys), 1024))
	for i := range sample {
		sample[i] = worth(int32(i * len(t.Keys) / len(sample)))
	}
	slices.Sort(sample)
	t.filter(func(place int32) bool { return worth(place) > sample[len(sample)/4] })
}

// gather adds the weights to their groups' evidence.
func (t *sparseTable) gather(priors *priors) {
	for place, at := range t.Groups {
		p, weights := &priors.Groups[at], t.weights(int32(place))
		for i := 0; i < len(weights); i += sparseStride {
			p.observe(weights[i+sparseMean], weights[i+sparseVariance], t.Priors[place])
		}
	}
}

// applyPriors gives the weights their groups' prior variances.
func (t *sparseTable) applyPriors(priors *priors) {
	for place, at := range t.Groups {
		from, to, weights := t.Priors[place], priors.Groups[at].Variance, t.weights(int32(place))
		if priors.Groups[at].Group.family() == wordFamily {
			own := wordEvidence{group: &priors.Groups[at]}
			for i := 0; i < len(weights); i += sparseStride {
				own.add(weights[i+sparseMean], weights[i+sparseVariance], from)
			}
			to = own.variance()
		}
		for i := 0; i < len(weights); i += sparseStride {
			weights[i+sparseMean], weights[i+sparseVariance] = changePrior(weights[i+sparseMean], weights[i+sparseVariance], from, to)
		}
		t.Priors[place] = to
	}
}

// forget widens the beliefs about the weights of the groups that lag.
func (t *sparseTable) forget(lags []float64) {
	for place, at := range t.Groups {
		weights := t.weights(int32(place))
		for i := 0; i < len(weights) && lags[at] > 0; i += sparseStride {
			weights[i+sparseMean], weights[i+sparseVariance] = forget(weights[i+sparseMean], weights[i+sparseVariance], t.Priors[place], lags[at])
		}
	}
}
