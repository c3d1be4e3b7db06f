package adaptive

import "github.com/regretd/regretd/compute/internal/vec"

// A site is the Gaussian factor that stands for one outcome's effect on a logit.
type site struct{ precision, shift float64 }

// refit starts from the prior and learns the steps again. A member that never
// forgets then revisits each outcome in the light of all the others, which is a
// sweep of expectation propagation (Minka 2001).
func (m *linear) refit(steps []step, pattern []float64, s *linearScratch) {
	count := len(m.Dense)
	m.Owed = 0
	for _, g := range m.Dense {
		clear(g.Mean)
		vec.Scale(g.Covariance, m.Prior, pattern)
		g.Covariance[0] += interceptPrior
	}
	for i := range m.Tail {
		m.Tail[i] = moments{0, m.Prior}
	}
	s.sites = resized(s.sites, len(steps)*count)
	for i := range steps {
		m.project(&steps[i].row, s)
		s.forecast(s.spare)
		s.score(steps[i].label, s.spare)
		m.learn(&steps[i].row, s, 1)
		for logit := range count {
			s.sites[i*count+logit] = s.site(logit)
		}
	}
	if m.Drift > 0 {
		return
	}
	for i := range steps {
		// A diagonal cannot give back what it took from a row.
		if len(steps[i].row.slots) == 0 {
			m.revisit(&steps[i], s.sites[i*count:][:count], s)
		}
	}
}

func (l *logits) site(logit int) site {
	left := 1 - l.variance[logit]*l.curvature[logit]
	return site{l.curvature[logit] / left, (l.slope[logit] + l.curvature[logit]*l.mean[logit]) / left}
}

// revisit replaces the sites of one step.
func (m *linear) revisit(step *step, sites []site, s *linearScratch) {
	m.project(&step.row, s)
	s.before = resized(s.before, len(sites))
	for i, old := range sites {
		s.before[i] = moments{s.mean[i], s.variance[i]}
		left := 1 - s.variance[i]*old.precision
		if left < 1e-3 { // only rounding can take it this low
			return
		}
		s.mean[i] = (s.mean[i] - s.variance[i]*old.shift) / left
		s.variance[i] /= left
	}
	s.forecast(s.spare)
	s.score(step.label, s.spare)
	for i, old := range sites {
		sites[i] = s.site(i)
		precision, shift := sites[i].precision-old.precision, sites[i].shift-old.shift
		growth := 1 + s.before[i].Variance*precision
		s.slope[i] = (shift - precision*s.before[i].Mean) / growth
		s.curvature[i] = precision / growth
	}
	m.update(&step.row, s, 1)
}
