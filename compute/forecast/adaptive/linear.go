package adaptive

import (
	"slices"

	"github.com/regretd/regretd/compute"
)

const (
	// forgetEvery is the number of rounds whose forgetting is done at once.
	forgetEvery = 16
	// An outcome that would take less than the share slight from a logit's
	// variance updates the covariance one time in thinning, that many times over.
	slight   = 1e-3
	thinning = 16
	// interceptPrior is added to the intercept's prior variance, since the classes
	// may be far from even where the features tell little.
	interceptPrior = 0.5
	// leastCeiling lets a member that began with a narrow prior follow a large drift.
	leastCeiling = 4
)

// A linear member is a softmax model with a Gaussian belief about each logit's
// weights: a full covariance for the dense slots and a diagonal for the tail.
type linear struct {
	// Prior is each weight's variance before any round.
	Prior float64
	// Drift is the variance that a well-known weight gains each round.
	Drift  float64
	Dense  []gaussian
	Tail   []moments // slot by slot, then logit by logit
	Rounds uint64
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
		m.Dense[i].grow(padded(1), prior)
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

// tail returns the weights of a slot of the tail.
func (m *linear) tail(slot int32) []moments {
	return m.Tail[int(slot)*len(m.Dense):][:len(m.Dense)]
}

// project sets the beliefs about a row's logits.
func (m *linear) project(r *row, s *linearScratch) {
	size := len(r.dense)
	s.gains = resized(s.gains, size*len(m.Dense))
	for i := range m.Dense {
		mean, variance := m.Dense[i].project(r.dense, r.support, s.gains[i*size:])
		s.mean[i], s.variance[i] = mean, variance+r.unseen*m.Prior
	}
	for entry, value := range r.values {
		for i, weight := range m.tail(r.slots[entry]) {
			s.mean[i] += value * weight.Mean
			s.variance[i] += value * value * weight.Variance
		}
	}
}

// update applies the slopes and curvatures to the row last projected.
func (m *linear) update(r *row, s *linearScratch) {
	size := len(r.dense)
	for i := range m.Dense {
		m.Dense[i].update(s.gains[i*size:][:size], s.slope[i], s.curvature[i])
	}
	for entry, value := range r.values {
		weights := m.tail(r.slots[entry])
		for i := range weights {
			w := &weights[i]
			gain := value * w.Variance
			w.Mean += s.slope[i] * gain
			w.Variance += m.Drift*(1-w.Variance/m.ceiling()) - s.curvature[i]*gain*gain
		}
	}
}

// ceiling is the variance that forgetting leads to.
func (m *linear) ceiling() float64 { return max(m.Prior, leastCeiling) }

// learn applies the slopes and curvatures, and then forgets.
func (m *linear) learn(r *row, s *linearScratch) {
	m.update(r, s)
	m.Rounds++
	if m.Drift > 0 && m.Rounds%forgetEvery == 0 {
		for i := range m.Dense {
			m.Dense[i].forget(forgetEvery*m.Drift/m.ceiling(), m.ceiling())
		}
	}
}

// thin drops most of the slight curvatures and scales up the others. Which it
// keeps is scrambled, so that it cannot fall in step with periodic data.
func (m *linear) thin(l *logits) {
	factor := 0.0
	if compute.Subseed(0, m.Rounds)%thinning == 0 {
		factor = thinning
	}
	for i, curvature := range l.curvature {
		if curvature*l.variance[i] < slight {
			l.curvature[i] = factor * curvature
		}
	}
}

// play forecasts and learns a run of steps.
func (m *linear) play(steps []step, forecasts []float64, s *linearScratch) {
	classes := len(forecasts) / len(steps)
	s.resize(len(m.Dense))
	s.spare = resized(s.spare, classes)
	for i := range steps {
		step := &steps[i]
		r, forecast := &step.row, forecasts[i*classes:][:classes]
		m.project(r, s)
		s.forecast(forecast)
		if !step.label.Known() {
			continue
		}
		if step.change != nil {
			r, forecast = &step.change.row, s.spare
			m.grow(step.change.room)
			m.project(r, s)
			s.forecast(forecast)
		}
		s.score(step.label, forecast)
		m.thin(&s.logits)
		m.learn(r, s)
	}
}
