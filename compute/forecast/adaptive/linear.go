package adaptive

import (
	"slices"

	"github.com/regretd/regretd/compute/internal/vec"
)

// A slotUse is the term that has a slot, with the prior variance that its weights now
// hold. A free slot has the key 0.
type slotUse struct {
	Term  term
	Prior float64
	// Noise is the variance that drift adds to a dense weight each round.
	Noise float64
}

// A diagonal is a belief about independent weights.
type diagonal struct{ Mean, Variance []float64 }

// linear is a softmax model with a Gaussian belief about each logit's weights.
// Frequent terms share a full covariance, in the dense block. The numbers that do not
// fit there are in the wide block, and all other terms in the sparse table.
type linear struct {
	Dense                 []gaussian
	Wide                  []diagonal
	Sparse                sparseTable
	DenseSlots, WideSlots []slotUse
	Priors                priors
	Drift                 drift
	Rounds                uint64
}

// linearScratch is the working space of the linear model.
type linearScratch struct {
	logits
	gains, before []float64
	sites         []site
	// places has the place in the sparse table of each entry of the row, or -1.
	places []int32
	_      padding
}

func newLinear(logits int) linear {
	m := linear{Dense: make([]gaussian, logits), Wide: make([]diagonal, logits), Sparse: sparseTable{Logits: logits}}
	m.Priors.Families = firstVariances
	m.resizeDense(padded(1))
	m.assign(0, term{1, newGroup(interceptFamily, 0, 0)})
	m.Sparse.reindex()
	m.Drift.restart(m.Dense)
	return m
}

// project sets the beliefs about a row's logits.
func (m *linear) project(r *row, s *linearScratch) {
	m.projectDense(r, s)
	if len(r.wide) > 0 {
		for i := range m.Wide {
			s.mean[i] += vec.Dot(r.wide, m.Wide[i].Mean)
			s.variance[i] += vec.WeightedSquares(r.wide, m.Wide[i].Variance)
		}
	}
	s.places = resized(s.places, len(r.sparse))
	for e := range r.sparse {
		s.places[e] = m.Sparse.find(r.sparse[e].Key)
	}
	means, variances, unseen := s.mean, s.variance[:len(s.mean)], 0.0
	for e, place := range s.places {
		value := r.sparse[e].value
		if place < 0 {
			unseen += value * value * m.Priors.variance(r.sparse[e].Group)
			continue
		}
		weights := m.Sparse.weights(place)
		for i := range means {
			means[i] += value * weights[i*sparseStride+sparseMean]
			variances[i] += value * value * weights[i*sparseStride+sparseVariance]
		}
	}
	for i := range variances {
		variances[i] += unseen
	}
}

// projectDense is like project for the dense block alone.
func (m *linear) projectDense(r *row, s *linearScratch) {
	size := len(r.dense)
	s.gains = resized(s.gains, size*len(m.Dense))
	for i := range m.Dense {
		mean, variance := m.Dense[i].project(r.dense, r.support, s.gains[i*size:])
		variance = max(variance, 0)
		s.mean[i], s.denseMean[i], s.variance[i], s.denseVariance[i] = mean, mean, variance, variance
	}
}

// updateDense applies the slopes and curvatures to the dense block of the row last
// projected. A slight curvature is multiplied by slightFactor.
func (m *linear) updateDense(r *row, s *linearScratch, slightFactor float64) {
	size := len(r.dense)
	for i := range m.Dense {
		curvature := s.curvature[i]
		if curvature*s.denseVariance[i] < slight {
			curvature *= slightFactor
		}
		m.Dense[i].update(s.gains[i*size:][:size], s.slope[i], curvature)
	}
}

// update applies the slopes and curvatures to the row last projected.
func (m *linear) update(r *row, s *linearScratch, slightFactor float64) {
	for i, slope := range s.slope {
		m.Priors.Squares += slope * slope
		m.Priors.Curvatures += s.curvature[i]
	}
	m.updateDense(r, s, slightFactor)
	if len(r.wide) > 0 {
		for i := range m.Wide {
			vec.MatchMoments(r.wide, m.Wide[i].Mean, m.Wide[i].Variance, s.slope[i], s.curvature[i])
		}
	}
	table := &m.Sparse
	for e, place := range s.places {
		in := &r.sparse[e]
		if place < 0 {
			if len(table.Keys) >= table.capacity() {
				continue
			}
			prior := m.Priors.place(in.Group)
			place = table.add(in.Key, prior, m.Priors.Groups[prior].Variance)
		}
		table.Seen[place] = uint32(m.Rounds)
		weights, trend := table.weights(place), &m.Priors.Groups[table.Groups[place]].Trend
		for i, slope := range s.slope {
			w := (*[sparseStride]float64)(weights[i*sparseStride:])
			gain := in.value * w[sparseVariance]
			trend.add(in.value*w[sparseMove], slope, s.curvature[i])
			w[sparseMean] += slope * gain
			w[sparseMove] = moveKeep*w[sparseMove] + slope*gain
			w[sparseVariance] -= s.curvature[i] * gain * gain
		}
	}
	if len(table.Keys) >= table.capacity() {
		table.evict(uint32(m.Rounds))
	}
}

// play forecasts and learns a block.
func (m *linear) play(b *block, s *linearScratch, classes int) {
	s.resize(len(m.Dense))
	b.linear = resized(b.linear, len(b.steps)*classes)
	for i := range b.steps {
		step, forecast := &b.steps[i], b.linear[i*classes:][:classes]
		m.project(&step.row, s)
		s.forecast(forecast)
		if !step.label.Known() {
			continue
		}
		s.score(step.label, step.count, forecast)
		m.Drift.observe(&step.row, &s.logits)
		m.update(&step.row, s, thinned(m.Rounds))
		if m.Rounds++; m.Rounds%driftEvery == 0 {
			m.followDrift()
		}
	}
}

// learnPriors learns each group's prior variance from its weights, and gives the
// weights the beliefs that they would have had under it.
func (m *linear) learnPriors() {
	groups := &m.Priors
	for i := range groups.Groups {
		groups.Groups[i].found, groups.Groups[i].Words.found = evidence{}, shareEvidence{}
	}
	for at, t := range m.DenseSlots {
		if t.Term.Key != 0 {
			place := groups.place(t.Term.Group)
			for i := range m.Dense {
				groups.Groups[place].observe(m.Dense[i].Mean[at], *m.Dense[i].variance(at), t.Prior)
			}
		}
	}
	for at, t := range m.WideSlots {
		place := groups.place(t.Term.Group)
		for _, d := range m.Wide {
			groups.Groups[place].observe(d.Mean[at], d.Variance[at], t.Prior)
		}
	}
	m.Sparse.gather(groups)
	groups.learn()
	m.Sparse.applyPriors(groups)
	m.applyPriors()
	for i := range groups.Groups {
		groups.Groups[i].Words.learn()
	}
}

// applyPriors gives the dense and wide weights their groups' prior variances.
func (m *linear) applyPriors() {
	for at := range m.DenseSlots {
		t := &m.DenseSlots[at]
		to := m.Priors.variance(t.Term.Group)
		if t.Term.Group.family() == wordFamily {
			own := wordEvidence{group: &m.Priors.Groups[m.Priors.place(t.Term.Group)]}
			for i := range m.Dense {
				own.add(m.Dense[i].Mean[at], *m.Dense[i].variance(at), t.Prior)
			}
			to = own.variance()
		}
		if t.Term.Key != 0 && (to > 1.05*t.Prior || to < t.Prior/1.05) {
			for i := range m.Dense {
				m.Dense[i].changePrior(at, t.Prior, to)
			}
			t.Prior = to
		}
	}
	for at := range m.WideSlots {
		t := &m.WideSlots[at]
		to := m.Priors.variance(t.Term.Group)
		for _, d := range m.Wide {
			d.Mean[at], d.Variance[at] = changePrior(d.Mean[at], d.Variance[at], t.Prior, to)
		}
		t.Prior = to
	}
}

// dropGroups forgets the sparse weights of some groups.
func (m *linear) dropGroups(dropped []group) {
	if len(dropped) == 0 {
		return
	}
	gone := make([]bool, len(m.Priors.Groups))
	for i := range gone {
		gone[i] = slices.Contains(dropped, m.Priors.Groups[i].Group)
	}
	m.Sparse.filter(func(place int32) bool { return !gone[m.Sparse.Groups[place]] })
	m.Sparse.shrink()
}
