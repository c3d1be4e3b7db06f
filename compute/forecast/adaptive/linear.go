package adaptive

import "slices"

const (
	// interceptPrior is added to the intercept's prior variance, since the classes
	// may be far from even where the features tell little.
	interceptPrior = 0.5
	// leastCeiling lets a member that began with a narrow prior follow a large drift.
	leastCeiling = 4
	// mostOwed is the most drift that waits to be added.
	mostOwed = 0.1
)

// A linear member is a softmax model with a Gaussian belief about each logit's
// weights: a full covariance for the dense slots and a diagonal for the tail.
type linear struct {
	// Prior is each weight's variance before any round.
	Prior float64
	// Centroid confines the prior, nearly, to the directions in which the classes'
	// means differ. Such a member learns fastest when every feature tells a little.
	Centroid bool
	// Drift is the variance that a well-known weight gains each round.
	// Owed is the drift not yet added to the dense covariances.
	Drift, Owed float64
	Dense       []gaussian
	Tail        []moments // slot by slot, then logit by logit
	Rounds      uint64
	_           apart
}

type moments struct{ Mean, Variance float64 }

// linearScratch is the working space of one linear member.
type linearScratch struct {
	logits
	// forecasts holds a block's, and spare one that is needed only for learning.
	forecasts, spare []float64
	gains            []float64
	sites            []site
	before           []moments
	_                apart
}

func newLinear(logits int, prior float64) linear {
	m := linear{Prior: prior, Dense: make([]gaussian, logits)}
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
		s.mean[i], s.denseVariance[i], s.variance[i] = mean, variance, variance+r.unseen*m.Prior
	}
	for entry, value := range r.values {
		for i, weight := range m.tail(r.slots[entry]) {
			s.mean[i] += value * weight.Mean
			s.variance[i] += value * value * weight.Variance
		}
	}
}

// update applies the slopes and curvatures to the row last projected. A curvature
// that is slight for a dense covariance is multiplied by slightFactor.
func (m *linear) update(r *row, s *linearScratch, slightFactor float64) {
	size := len(r.dense)
	for i := range m.Dense {
		curvature := s.curvature[i]
		if curvature*s.denseVariance[i] < slight {
			curvature *= slightFactor
		}
		m.Dense[i].update(s.gains[i*size:][:size], s.slope[i], curvature)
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
func (m *linear) learn(r *row, s *linearScratch, slightFactor float64) {
	m.update(r, s, slightFactor)
	m.Rounds++
	if m.Owed += m.Drift; m.Owed > 0 && (m.Owed >= mostOwed || m.Rounds%forgetEvery == 0) {
		for i := range m.Dense {
			m.Dense[i].forget(m.Owed/m.ceiling(), m.ceiling())
		}
		m.Owed = 0
	}
}

// play forecasts and learns a block.
func (m *linear) play(b *block, s *linearScratch) {
	classes := len(b.forecasts) / len(b.steps)
	s.resize(len(m.Dense))
	s.forecasts, s.spare = resized(s.forecasts, len(b.forecasts)), resized(s.spare, classes)
	for i := range b.steps {
		step := &b.steps[i]
		r, forecast := &step.row, s.forecasts[i*classes:][:classes]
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
		m.learn(r, s, thinned(m.Rounds))
	}
}
