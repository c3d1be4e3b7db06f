package adaptive

// A site is the Gaussian factor that stands for one outcome's effect on the dense
// part of a logit. It comes with the belief, before the outcome, about the rest.
type site struct{ precision, shift, restMean, restVariance float64 }

// site returns the site of the outcome last scored.
func (l *logits) site(i int) site {
	left := 1 - l.denseVariance[i]*l.curvature[i]
	return site{l.curvature[i] / left, (l.slope[i] + l.curvature[i]*l.denseMean[i]) / left, l.mean[i] - l.denseMean[i], l.variance[i] - l.denseVariance[i]}
}

// replay starts from the priors and learns a block. It then revisits each outcome in
// the light of all the others, which is a sweep of expectation propagation (Minka
// 2001), and leaves in the block the forecasts that the others give.
func (m *linear) replay(b *block, s *linearScratch, classes int) {
	for at, t := range m.DenseSlots {
		m.assign(at, t.Term)
	}
	for at := range m.WideSlots {
		t := &m.WideSlots[at]
		t.Prior = m.Priors.variance(t.Term.Group)
		for _, d := range m.Wide {
			d.Mean[at], d.Variance[at] = 0, t.Prior
		}
	}
	m.Sparse.filter(func(int32) bool { return false })
	m.Priors.Squares, m.Priors.Curvatures = 0, 0
	count := len(m.Dense)
	s.resize(count)
	s.sites, b.linear = resized(s.sites, len(b.steps)*count), resized(b.linear, len(b.steps)*classes)
	for i := range b.steps {
		step, forecast := &b.steps[i], b.linear[i*classes:][:classes]
		m.project(&step.row, s)
		s.forecast(forecast)
		s.score(step.label, step.count, forecast)
		m.update(&step.row, s, 1)
		for logit := range count {
			s.sites[i*count+logit] = s.site(logit)
		}
	}
	m.learnPriors()
	for i := range b.steps {
		m.revisit(&b.steps[i], s.sites[i*count:][:count], s, b.linear[i*classes:][:classes])
	}
	m.learnPriors()
	for i := range m.Priors.Groups {
		m.Priors.Groups[i].Trend = trend{}
	}
}

// revisit replaces the sites of one step.
func (m *linear) revisit(step *step, sites []site, s *linearScratch, forecast []float64) {
	m.projectDense(&step.row, s)
	s.before = append(append(s.before[:0], s.mean...), s.variance...)
	for i, old := range sites {
		left := 1 - s.variance[i]*old.precision
		if left < leastLeft { // too little of the belief is the other outcomes'
			return
		}
		s.denseMean[i], s.denseVariance[i] = (s.mean[i]-s.variance[i]*old.shift)/left, s.variance[i]/left
		s.mean[i], s.variance[i] = s.denseMean[i]+old.restMean, s.denseVariance[i]+old.restVariance
	}
	s.forecast(forecast)
	s.score(step.label, step.count, forecast)
	for i, old := range sites {
		sites[i] = s.site(i)
		precision, shift := sites[i].precision-old.precision, sites[i].shift-old.shift
		growth := 1 + s.before[len(sites)+i]*precision
		s.slope[i], s.curvature[i] = (shift-precision*s.before[i])/growth, precision/growth
	}
	m.updateDense(&step.row, s, 1)
}
