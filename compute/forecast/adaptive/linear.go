package adaptive

import (
	"math"
	"slices"

	"github.com/regretd/regretd/compute/online"
)

const (
	// forgetEvery is the number of rounds whose forgetting is done at once.
	forgetEvery = 16
)

// A linear member is a softmax model with a Gaussian belief about each logit's
// weights: a full covariance for the dense slots and a diagonal for the tail.
type linear struct {
	// Prior is each weight's variance before any round.
	Prior float64
	// Drift is the share of the way back to the prior variance that a round goes.
	Drift  float64
	Dense  []gaussian
	Tail   []moments // slot by slot, then logit by logit
	Rounds int64
}

type moments struct{ Mean, Variance float64 }

// linearScratch is the working space of one linear member.
type linearScratch struct {
	logits
	gains, spare []float64
	sites        []site
	before       []moments
}

func newLinear(logits int, prior, drift float64) linear {
	m := linear{Prior: prior, Drift: drift, Dense: make([]gaussian, logits)}
	for i := range m.Dense {
		m.Dense[i].grow(1, prior)
		m.Dense[i].Covariance[0] += interceptPrior
	}
	return m
}

// adopt takes another member's beliefs and keeps its own rate of forgetting.
func (m *linear) adopt(other *linear) {
	m.Prior, m.Rounds = other.Prior, other.Rounds
	m.Tail = append(m.Tail[:0], other.Tail...)
	m.Dense = resized(m.Dense, len(other.Dense))
	for i, g := range other.Dense {
		m.Dense[i] = gaussian{slices.Clone(g.Mean), slices.Clone(g.Covariance)}
	}
}

func (m *linear) grow(room shape) {
	for i := range m.Dense {
		m.Dense[i].grow(room.dense, m.Prior)
	}
	for len(m.Tail) < room.tail*len(m.Dense) {
		m.Tail = append(m.Tail, moments{0, m.Prior})
	}
}

func (m *linear) tail(t term) []moments {
	return m.Tail[int(t.slot)*len(m.Dense):][:len(m.Dense)]
}

// project sets the beliefs about a row's logits.
func (m *linear) project(r *row, s *linearScratch) {
	size := len(m.Dense[0].Mean)
	s.gains = resized(s.gains, size*len(m.Dense))
	for i := range m.Dense {
		s.mean[i], s.variance[i] = m.Dense[i].project(r.slots, r.values, s.gains[i*size:][:size])
		s.variance[i] += r.unseen * m.Prior
	}
	for _, t := range r.tail {
		for i, weight := range m.tail(t) {
			s.mean[i] += t.value * weight.Mean
			s.variance[i] += t.value * t.value * weight.Variance
		}
	}
}

// update applies the slopes and curvatures of the row last projected.
func (m *linear) update(r *row, s *linearScratch) {
	size := len(m.Dense[0].Mean)
	for i := range m.Dense {
		if math.Abs(s.curvature[i]) < negligible && math.Abs(s.slope[i]) < negligible {
			continue
		}
		m.Dense[i].update(s.gains[i*size:][:size], s.slope[i], s.curvature[i])
	}
	for _, t := range r.tail {
		weights := m.tail(t)
		for i := range weights {
			w := &weights[i]
			gain := t.value * w.Variance
			w.Mean += s.slope[i] * gain
			w.Variance -= s.curvature[i] * gain * gain
			w.Variance += m.Drift * (m.Prior - w.Variance)
		}
	}
}

// learn takes in the outcome of the row last projected and forecast.
func (m *linear) learn(r *row, label online.Label, forecast []float64, s *linearScratch) {
	s.score(label, forecast)
	m.update(r, s)
	m.Rounds++
	if m.Drift > 0 && m.Rounds%forgetEvery == 0 {
		for i := range m.Dense {
			m.Dense[i].forget(forgetEvery*m.Drift, m.Prior)
		}
	}
}

// play forecasts and learns a run of steps.
func (m *linear) play(steps []step, forecasts []float64, s *linearScratch) {
	classes := len(forecasts) / len(steps)
	s.resize(len(m.Dense))
	for i := range steps {
		step, forecast := &steps[i], forecasts[i*classes:][:classes]
		m.project(&step.row, s)
		s.forecast(forecast)
		if !step.label.Known() {
			continue
		}
		if step.relearned == nil {
			m.learn(&step.row, step.label, forecast, s)
			continue
		}
		m.grow(step.room)
		m.project(step.relearned, s)
		s.spare = resized(s.spare, classes)
		s.forecast(s.spare)
		m.learn(step.relearned, step.label, s.spare, s)
	}
}

// A site is the Gaussian factor that stands for one outcome's effect on a logit.
type site struct{ precision, shift float64 }

// refit starts from the prior and learns the steps again. A member that never
// forgets then revisits each outcome in the light of all the others, which is
// expectation propagation (Minka 2001).
func (m *linear) refit(steps []step, room shape, classes int, s *linearScratch) {
	count := len(m.Dense)
	*m = newLinear(count, m.Prior, m.Drift)
	m.grow(room)
	s.resize(count)
	s.spare = resized(s.spare, classes)
	s.sites = resized(s.sites, len(steps)*count)
	for i := range steps {
		m.project(&steps[i].row, s)
		s.forecast(s.spare)
		m.learn(&steps[i].row, steps[i].label, s.spare, s)
		for logit := range count {
			s.sites[i*count+logit] = s.site(logit)
		}
	}
	if m.Drift > 0 {
		return
	}
	for range int(sweeps) {
		for i := range steps {
			// A diagonal cannot give back what it took from a row.
			if len(steps[i].row.tail) == 0 {
				m.revisit(&steps[i], s.sites[i*count:][:count], s)
			}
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
	m.update(&step.row, s)
}
