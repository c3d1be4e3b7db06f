package adaptive

import (
	"slices"

	"github.com/regretd/regretd/compute/internal/vec"
)

const (
	// driftEvery is the number of rounds between tests for drift.
	driftEvery = 16
	// At a z-score of −overshoot the weights are taken to be following noise.
	overshoot = 2.5
	// Drift that is found again is expected to go on at noiseGain times its mean rate since it
	// was last found, counting from driftPatience rounds. The expectation then fades as
	// that time to the power −noiseFade.
	noiseGain     = 2
	driftPatience = 1000
	noiseFade     = 0.4
	// moveKeep is the share of a sparse weight's earlier moves that outlasts the next.
	moveKeep = 0.8
)

// horizons are the numbers of rounds over which drift is looked for.
var horizons = [...]float64{128, 1024}

// A trend tests whether outcomes keep pushing logits in a direction known beforehand,
// such as that in which they have been moving. If the weights are steady and the
// beliefs right, the pushes average 0.
type trend struct {
	// Push is Σ direction·slope. Curvature is its variance under the model, and
	// Squares its variance as observed.
	Push, Curvature, Squares float64
}

func (t *trend) add(direction, slope, curvature float64) {
	push := direction * slope
	t.Push, t.Curvature, t.Squares = t.Push+push, t.Curvature+direction*direction*curvature, t.Squares+push*push
}

// significance returns the z-score at which drift is believed, some rounds after it was
// last found. It rises, so that false alarms stay few however long the calm lasts.
func significance(calm uint64) float64 { return 2.8 + 0.2*roughLog2(1+float64(calm)/driftPatience) }

// test returns the multiple of the direction that the logits lack, and starts again,
// if the z-score is over above or under −below. Otherwise it returns 0, and
// the sums fade.
func (t *trend) test(keep, above, below float64) float64 {
	limit := above
	if t.Push < 0 {
		limit = below
	}
	if t.Push*t.Push > limit*limit*max(t.Curvature, t.Squares) && t.Curvature > tiny {
		lack := t.Push / t.Curvature
		*t = trend{}
		return lack
	}
	// The last term keeps the sums from fading into slow subnormal numbers.
	*t = trend{keep*t.Push + 1e-30, keep*keep*t.Curvature + 1e-30, keep*keep*t.Squares + 1e-30}
	return 0
}

// A horizon looks for drift of the dense weights over one span of time.
type horizon struct {
	// Lagged has a fading mean of each logit's dense weights. A row's movement is its
	// logit less its lagged one, and Usual is a fading mean of that.
	Lagged [][]float64
	Usual  []float64
	// Slopes tests the movement less the usual one, and Common the usual one.
	Slopes, Common trend
	// Intercepts tests each logit for a shift that all rows share.
	Intercepts []trend
}

// Drift of the intercepts is followed apart from that of the other dense weights, so
// that a moving base rate wipes out nothing else.
const (
	ofIntercepts = iota
	ofSlopes
)

// drift holds the tests for a change in the weights.
type drift struct {
	Horizons [len(horizons)]horizon
	// Found has the last round in which each kind of drift was found.
	Found [2]uint64
	// Tested is the round of the last test of the sparse weights.
	Tested uint64
}

// restart forgets all movement of the dense weights so far.
func (d *drift) restart(dense []gaussian) {
	for h := range d.Horizons {
		fresh := horizon{Usual: make([]float64, len(dense)), Intercepts: make([]trend, len(dense))}
		for _, g := range dense {
			fresh.Lagged = append(fresh.Lagged, slices.Clone(g.Mean))
		}
		d.Horizons[h] = fresh
	}
}

// observe adds a scored row to the tests.
func (d *drift) observe(r *row, l *logits) {
	for h := range d.Horizons {
		horizon := &d.Horizons[h]
		for i, slope := range l.slope {
			movement := l.denseMean[i] - vec.Dot(r.dense, horizon.Lagged[i]) - horizon.Usual[i]
			horizon.Slopes.add(movement, slope, l.curvature[i])
			horizon.Common.add(horizon.Usual[i], slope, l.curvature[i])
			horizon.Intercepts[i].add(1, slope, l.curvature[i])
			horizon.Usual[i] += movement / 32
		}
	}
}

// findings are the outcome of the tests on the dense weights.
type findings struct {
	// jumps has the square of how far each slot's weights are behind.
	jumps [DenseColumns]float64
	// drifting and overshooting are indexed by the kind of drift.
	drifting, overshooting [2]bool
	// lag is how far the slopes are behind, in multiples of their latest movement.
	lag float64
}

// test runs one horizon's tests and moves its lagged weights a share of the way.
func (h *horizon) test(dense []gaussian, share float64, limits [2]float64, found *findings) {
	lag, each := h.Slopes.test(1-share, limits[ofSlopes], overshoot), 1/float64(len(dense))
	if lag > 0 {
		found.drifting[ofSlopes], found.lag = true, max(found.lag, lag)
	} else if lag < 0 {
		found.overshooting[ofSlopes] = true
	}
	if h.Common.test(1-share, limits[ofIntercepts], overshoot) < 0 {
		found.overshooting[ofIntercepts] = true
	}
	for i := range dense {
		means, lagged := dense[i].Mean, h.Lagged[i]
		for at := 1; at < len(means) && lag > 0; at++ {
			behind := lag * (means[at] - lagged[at])
			found.jumps[at] += each * behind * behind
		}
		vec.Scale(lagged, 1-share, lagged)
		vec.Axpy(lagged, share, means)
		if shift := h.Intercepts[i].test(1-share, limits[ofIntercepts], limits[ofIntercepts]); shift != 0 {
			found.jumps[0], found.drifting[ofIntercepts] = found.jumps[0]+each*shift*shift, true
		}
	}
}

// followDrift widens the beliefs about whatever drifts, so that it is learned again.
func (m *linear) followDrift() {
	var found findings
	limits := [2]float64{significance(m.Rounds - m.Drift.Found[ofIntercepts]), significance(m.Rounds - m.Drift.Found[ofSlopes])}
	for h, rounds := range horizons {
		m.Drift.Horizons[h].test(m.Dense, driftEvery/rounds, limits, &found)
	}
	m.addNoise(&found)
	for kind, drifting := range found.drifting {
		if drifting {
			m.Drift.Found[kind] = m.Rounds
		}
	}
	for i := 0; i < len(m.Wide) && found.lag > 0; i++ {
		d := m.Wide[i]
		for at, t := range m.WideSlots {
			d.Mean[at], d.Variance[at] = forget(d.Mean[at], d.Variance[at], t.Prior, found.lag)
		}
	}

	// Forgetting visits every sparse weight, so a large table is tested less often.
	if m.Rounds-m.Drift.Tested < uint64(max(128, len(m.Sparse.Keys)/16, len(m.Priors.Groups)/4)) {
		return
	}
	m.Drift.Tested = m.Rounds
	var lags []float64
	for i := range m.Priors.Groups {
		if lag := m.Priors.Groups[i].Trend.test(0.95, significance(driftPatience), overshoot); lag > 0 {
			lags = extended(lags, len(m.Priors.Groups))
			lags[i] = lag
		}
	}
	if lags != nil {
		m.Sparse.forget(lags)
	}
}

// addNoise adds to each dense weight's variance what it is behind by, and what it is
// expected to drift by before the next test, as a Kalman filter's process noise.
func (m *linear) addNoise(found *findings) {
	loose := false
	for at := range m.DenseSlots {
		t, kind := &m.DenseSlots[at], min(at, ofSlopes)
		if t.Noise == 0 && !found.drifting[kind] || t.Term.Key == 0 {
			continue
		}
		since, jump := float64(m.Rounds-m.Drift.Found[kind])+driftPatience, min(found.jumps[at], 1)
		t.Noise *= 1 - noiseFade*driftEvery/since
		if m.Drift.Found[kind] > 0 {
			t.Noise += noiseGain * jump / since
		}
		if found.overshooting[kind] {
			t.Noise /= 4
		}
		if t.Noise < tiny {
			t.Noise = 0
		}
		added := jump + driftEvery*t.Noise
		for i := range m.Dense {
			*m.Dense[i].variance(at) += added
		}
		t.Prior += added
		loose = loose || t.Prior > 2*greatestVariance
	}
	if loose {
		m.applyPriors()
	}
}

// forget returns the belief about an independent weight that lags by a multiple of its
// latest movement. What outcomes have taught is divided by about that much, but is left
// at twice the prior's precision, from which the prior itself can still be learned.
func forget(mean, variance, prior, lag float64) (float64, float64) {
	factor := max(min(2+lag, 64, (prior/variance-1)/2), 1)
	return changePrior(mean, factor*variance, factor*prior, prior)
}
