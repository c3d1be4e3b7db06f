package adaptive

import (
	"math"

	"github.com/regretd/regretd/compute/internal/vec"
)

// driftEvery is the number of rounds between tests for drift.
const driftEvery = 16

var (
	// significance is the z-score at which a trend is believed.
	significance = float64(3.2)
	// moveKeep is the share of a sparse weight's earlier moves that outlasts the next.
	moveKeep = float64(0.8)
	// horizons are the numbers of rounds over which trends are looked for.
	horizons = [2]float64{float64(128), float64(1024)}
)

// A trend tests whether outcomes keep pushing logits in a direction known beforehand.
// If the weights are steady and the beliefs right, they push each way as often.
type trend struct {
	// Push is Σ direction·slope. Curvature is its variance under the model, and
	// Squares its variance as observed.
	Push, Curvature, Squares float64
}

func (t *trend) add(direction, slope, curvature float64) {
	push := direction * slope
	t.Push, t.Curvature, t.Squares = t.Push+push, t.Curvature+direction*direction*curvature, t.Squares+push*push
}

// test returns the multiple of the direction that the logits lack, or 0 if chance
// would explain it. The sums start again in the first case, and fade in the second.
func (t *trend) test(keep, below float64) float64 {
	limit := significance
	if t.Push < 0 {
		limit = below
	}
	if variance := max(t.Curvature, t.Squares); t.Push*t.Push > limit*limit*variance && t.Curvature > tiny {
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
	// Lagged has a fading mean of each logit's dense weights. Their direction of
	// travel for a row is its logit now less its lagged one, centred by Usual.
	Lagged         [][]float64
	Usual          []float64
	Slopes, Common trend
	// Intercepts tests each logit for a shift that is common to all rows.
	Intercepts []trend
}

// drift looks for signs that the weights have changed.
type drift struct {
	Horizons [len(horizons)]horizon
	// Tested is the round of the last test of the sparse weights.
	Tested uint64
	// Found has the round in which drift was last found, of the intercepts and of the other weights.
	Found [2]uint64
}

// realign follows a refit. It forgets all movement so far if asked to, or if the dense
// block has changed its size.
func (d *drift) realign(dense []gaussian, restart bool) {
	if !restart && len(d.Horizons[0].Lagged[0]) == len(dense[0].Mean) {
		return
	}
	for h := range d.Horizons {
		fresh := horizon{Usual: make([]float64, len(dense)), Intercepts: make([]trend, len(dense))}
		for _, g := range dense {
			fresh.Lagged = append(fresh.Lagged, append([]float64(nil), g.Mean...))
		}
		d.Horizons[h] = fresh
	}
}

// observe adds a scored row to the tests.
func (d *drift) observe(r *row, l *logits) {
	for h := range d.Horizons {
		horizon := &d.Horizons[h]
		for i, slope := range l.slope {
			direction := l.denseMean[i] - vec.Dot(r.dense, horizon.Lagged[i]) - horizon.Usual[i]
			horizon.Common.add(horizon.Usual[i], slope, l.curvature[i])
			horizon.Usual[i] += direction / 32
			horizon.Slopes.add(direction, slope, l.curvature[i])
			horizon.Intercepts[i].add(1, slope, l.curvature[i])
		}
	}
}

// followDrift widens the beliefs about whatever has been found to drift, so that it
// is learned again.
func (m *linear) followDrift() {
	var added [maxDense]float64
	var found, overdone [2]bool
	each := 1 / float64(len(m.Dense))
	for h, rounds := range horizons {
		horizon, share := &m.Drift.Horizons[h], driftEvery/rounds
		lag := horizon.Slopes.test(1-share, overshoot)
		overdone[0] = horizon.Common.test(1-share, overshoot) < 0 || overdone[0]
		found[1], overdone[1] = found[1] || lag > 0, overdone[1] || lag < 0
		for i := range m.Dense {
			means, lagged := m.Dense[i].Mean, horizon.Lagged[i]
			for at := 1; at < len(means) && lag > 0; at++ {
				move := lag * (means[at] - lagged[at])
				added[at] += each * move * move
			}
			vec.Scale(lagged, 1-share, lagged)
			vec.Axpy(lagged, share, means)
			if shift := horizon.Intercepts[i].test(1-share, significance); shift != 0 {
				added[0], found[0] = added[0]+each*shift*shift, true
			}
		}
		if lag > 0 {
			m.forgetWide(forgetting(lag))
		}
	}
	loose := false
	for at := range m.DenseTenants {
		t, kind := &m.DenseTenants[at], min(at, 1)
		if t.Noise == 0 && !found[kind] || t.Term.Key == 0 {
			continue
		}
		since := float64(m.Rounds-m.Drift.Found[kind]) + driftPatience
		jump := min(jumpGain*added[at], 1)
		t.Noise = t.Noise*(1-noiseFade*driftEvery/since) + noiseGain*jump/since
		if overdone[kind] {
			t.Noise /= cut
		}
		if t.Noise < 1e-12 {
			t.Noise = 0
		}
		t.Prior += jump + driftEvery*t.Noise
		for i := range m.Dense {
			*m.Dense[i].variance(at) += jump + driftEvery*t.Noise
		}
		loose = loose || t.Prior > greatestVariance
	}
	for kind := range found {
		if found[kind] {
			m.Drift.Found[kind] = m.Rounds
		}
	}
	if loose {
		m.applyPriors()
	}
	// Forgetting visits every sparse weight, so a large table is tested less often.
	if m.Rounds-m.Drift.Tested < uint64(max(128, len(m.Sparse.Keys)/16, len(m.Priors.Groups)/4)) {
		return
	}
	m.Drift.Tested = m.Rounds
	var factors []float64
	for i := range m.Priors.Groups {
		if lag := m.Priors.Groups[i].Trend.test(0.95, significance); lag > 0 {
			factors = extended(factors, len(m.Priors.Groups))
			factors[i] = forgetting(lag)
		}
	}
	if factors != nil {
		m.Sparse.forget(factors, &m.Priors)
	}
}

// forgetting returns the factor by which to divide what has been learned, when the
// weights should have moved further by lag times their latest movement.
func forgetting(lag float64) float64 { return math.Min(2+lag, 64) }

// forgetWide divides what the wide weights have learned by a factor.
func (m *linear) forgetWide(factor float64) {
	for _, d := range m.Wide {
		for at, t := range m.WideTenants {
			d.Mean[at], d.Variance[at] = forget(d.Mean[at], d.Variance[at], t.Prior, factor)
		}
	}
}

// forget divides the precision that outcomes have given a weight by a factor, but not
// to under twice the prior's: the prior itself is learned from what is left.
func forget(mean, variance, prior, factor float64) (float64, float64) {
	factor = max(min(factor, (prior/variance-1)/2), 1)
	return changePrior(mean, factor*variance, factor*prior, prior)
}

var (
	driftPatience = float64(1000)
	overshoot     = float64(2.5)
	cut           = float64(4)
	jumpGain      = float64(1)
	noiseGain     = float64(2)
	noiseFade     = float64(0.4)
)
