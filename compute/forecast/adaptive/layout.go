package adaptive

import (
	"cmp"
	"slices"

	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/online"
)

const (
	// maxCovariances is the most elements of all the logits' covariance matrices together.
	maxCovariances = 1 << 17
	// maxWide is the most wide slots, and maxWideWeights their most weights.
	maxWide        = 8192
	maxWideWeights = 1 << 19
	// denseShare is the share of rounds that must hold a term for it to get a dense slot.
	// It loses the slot at a third of that.
	denseShare = 1.0 / 32
	// wideShare is the least share of rounds that hold a term of the wide block.
	wideShare = 0.25
	// countedRounds is about the number of rounds over which terms are counted.
	countedRounds = 4096
)

// denseRoom returns the most dense slots for a number of logits.
func denseRoom(logits int) int {
	room := DenseColumns
	for logits*room*room > maxCovariances {
		room -= vec.SquareMultiple
	}
	return room
}

// A candidate is a term that is frequent enough for a slot.
type candidate struct {
	term  term
	usage *usage
}

// eachTerm visits the terms of the features.
func (e *encoder) eachTerm(visit func(f *feature, index int32, view int, use *usage)) {
	for index := range e.Features {
		f := &e.Features[index]
		if f.Number == 0 {
			visit(f, int32(index), 0, &f.Usage)
			continue
		}
		for view := range views {
			visit(f, int32(index), view, &e.Numbers[f.Number-1].Views[view])
		}
	}
}

// assignSlots takes dense slots from terms that have become infrequent, and gives
// slots to those that have become frequent. Each takes its weights along.
func (s *state) assignSlots() {
	e, m := &s.Encoder, &s.Linear
	candidates, numbers := s.countTerms()
	room := denseRoom(len(m.Dense))
	free := m.freeSlots()
	// If the numbers would crowd out everything else, many go to the wide block, and
	// leave room for its factors.
	forNumbers, taken := free, room-free-len(e.Factors.Slots)
	switch {
	case numbers <= 7*free/8 && e.WideSize == 0:
	case numbers+e.WideSize < 3*room/2:
		forNumbers, free = 3*room/4-taken, min(7*room/8-taken, free)
	default:
		forNumbers, free = room/8-taken, min(room/2-taken, free)
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(b.priority(), a.priority()) })
	for _, a := range candidates {
		family := a.term.Group.family()
		wide := (family == numberFamily || family == curveFamily) && float64(a.usage.Count) >= wideShare*e.Counted
		if free > 0 && (!wide || forNumbers > 0) {
			a.usage.Slot, free, forNumbers = m.promote(a.term), free-1, forNumbers-1
		} else if wide && len(m.WideSlots) < min(maxWide, maxWideWeights/len(m.Dense)) {
			a.usage.Slot = m.widen(a.term)
		}
	}
	e.WideSize = len(m.WideSlots)
}

// countTerms frees the dense slots that are no longer earned, and fades the counts. It
// returns the terms that deserve a slot, and how many of them are common numbers.
func (s *state) countTerms() (candidates []candidate, numbers int) {
	e, m := &s.Encoder, &s.Linear
	kept := [DenseColumns]bool{0: true}
	for _, at := range e.Factors.Slots {
		kept[at] = true
	}
	fading := min(countedRounds/e.Counted, 1)
	e.eachTerm(func(f *feature, index int32, view int, use *usage) {
		share := float64(use.Count) / e.Counted
		common := f.Number != 0 && view == straightView && share >= wideShare
		switch {
		case use.Slot > 0 && share >= denseShare/3:
			kept[use.Slot] = true
		case use.Slot > 0:
			m.retire(int(use.Slot))
			use.Slot = 0
			e.clearPlain(index)
		case use.Slot == 0 && share >= denseShare && (use.Count > 1 || e.Counted < 16) && f.Kind != online.Intercept:
			if candidates = append(candidates, candidate{f.term(index, view), use}); common {
				numbers++
			}
		}
		if use.Count *= float32(fading); use.Count < 1e-6 {
			use.Count = 0
		}
		if f.Number != 0 && view == straightView && share >= denseShare && f.Category == 0 && e.Numbers[f.Number-1].Scale.mayBeLevels(common && use.Slot > 0) {
			if f.Category = e.Crosses.add(category{Column: f.Column, Whole: true, Unproven: true}); f.Category != 0 {
				e.clearPlain(index)
			}
		}
	})
	e.Counted *= fading
	for at, t := range m.DenseSlots {
		if !kept[at] && t.Term.Key != 0 {
			m.assign(at, term{})
		}
	}
	return candidates, numbers
}

// freeSlots returns how many more terms the dense block can take.
func (m *linear) freeSlots() int {
	free := denseRoom(len(m.Dense))
	for _, t := range m.DenseSlots {
		if t.Term.Key != 0 {
			free--
		}
	}
	return free
}

// priority orders the candidates for slots: the most frequent first, and logarithms
// and logits late.
func (a candidate) priority() float32 {
	if a.term.Group.family() == curveFamily {
		return a.usage.Count / 8
	}
	return a.usage.Count
}

// resizeDense gives the dense block a number of slots, of which the new ones are free.
func (m *linear) resizeDense(size int) {
	m.DenseSlots = extended(m.DenseSlots, size)[:size]
	for i := range m.Dense {
		m.Dense[i].resize(size, 1)
	}
}

// assign gives a dense slot to a term, with its prior for a belief.
func (m *linear) assign(at int, t term) {
	m.DenseSlots[at] = slotUse{Term: t, Prior: m.Priors.variance(t.Group)}
	for i := range m.Dense {
		m.Dense[i].replace(at, 0, m.DenseSlots[at].Prior)
	}
}

// take removes what the sparse table has learned of a term, and passes it on under its
// group's prior.
func (m *linear) take(t term, give func(logit int, mean, variance float64)) {
	place := m.Sparse.find(t.Key)
	if place < 0 {
		return
	}
	weights, prior := m.Sparse.weights(place), m.Sparse.Priors[place]
	for i := range m.Dense {
		w := weights[i*sparseStride:]
		mean, variance := changePrior(w[sparseMean], w[sparseVariance], prior, m.Priors.variance(t.Group))
		give(i, mean, variance)
		w[sparseMean], w[sparseVariance], w[sparseMove] = 0, prior, 0
	}
}

// promote moves a term from the sparse table to a free dense slot.
func (m *linear) promote(t term) slot {
	at := slices.IndexFunc(m.DenseSlots, func(t slotUse) bool { return t.Term.Key == 0 })
	if at < 0 {
		at = len(m.DenseSlots)
		m.resizeDense(padded(at + 1))
	}
	m.assign(at, t)
	m.take(t, func(logit int, mean, variance float64) { m.Dense[logit].replace(at, mean, variance) })
	return slot(at)
}

// widen moves a term from the sparse table to a new wide slot.
func (m *linear) widen(t term) slot {
	at, from := len(m.WideSlots), m.Priors.variance(t.Group)
	for i := range m.Wide {
		d := &m.Wide[i]
		d.Mean, d.Variance = append(d.Mean, 0), append(d.Variance, from)
	}
	m.take(t, func(logit int, mean, variance float64) {
		m.Wide[logit].Mean[at], m.Wide[logit].Variance[at] = mean, variance
	})
	m.WideSlots = append(m.WideSlots, slotUse{Term: term{t.Key, t.Group.in(wideFamily)}, Prior: from})
	return slot(-1 - at)
}

// retire copies the weights of a dense slot to the sparse table.
func (m *linear) retire(at int) {
	t, table := m.DenseSlots[at], &m.Sparse
	prior, place := m.Priors.place(t.Term.Group), table.find(t.Term.Key)
	to := m.Priors.Groups[prior].Variance
	if place < 0 {
		place = table.add(t.Term.Key, prior, to)
	}
	table.Seen[place], table.Priors[place] = uint32(m.Rounds), to
	for i := range m.Dense {
		w := table.weights(place)[i*sparseStride:]
		w[sparseMean], w[sparseVariance] = changePrior(m.Dense[i].Mean[at], *m.Dense[i].variance(at), t.Prior, to)
	}
}

// trimDense drops the free slots at the end of the dense block, and returns its size.
func (m *linear) trimDense() int {
	size := len(m.DenseSlots)
	for m.DenseSlots[size-1].Term.Key == 0 {
		size--
	}
	m.resizeDense(padded(size))
	return len(m.DenseSlots)
}
