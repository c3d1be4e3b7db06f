package bayes

import (
	"math"

	"github.com/regretd/regretd/compute/internal/vec"
)

const (
	// maxDeviations is the most standard errors that must fit in the tolerance. It
	// keeps the error of 10,000 forecasts within it even if each has the largest allowed.
	maxDeviations = 6
	// gridBias bounds, for each parameter, the error from the finite table of normal
	// quantiles behind a qmc.Lattice.
	gridBias = 5e-6
	// leastProbability keeps every loss finite.
	leastProbability = 1e-300
)

// A round is a row in the coordinates of the span, with its outcome and weight.
type round struct {
	row []float64
	// outcome holds a probability for each class, or is nil.
	outcome []float64
	weight  float64
}

// A forecast is the probabilities for a row, with what is known of their errors.
type forecast struct {
	classes []classForecast
	// guessed is the probability that refineTails added by guessing, and bias bounds
	// any other error that is not random.
	bias, guessed float64
	// population made the forecast. A fresh one of needed points would just have met the tolerance.
	population *population
	needed     float64
	// logLikelihoods holds each of its points' log likelihood of the outcome, or is nil.
	logLikelihoods []float64
}

// A classForecast is one class's part of a forecast.
type classForecast struct {
	// deviation is the standard error of probability.
	probability, deviation float64
	// resolved says that enough points bear on it to judge its relative error,
	// which is then relative.
	resolved bool
	relative noise
	// mean is the population's own estimate.
	mean mean
}

// A mean is the weighted mean of the points' probabilities of one class.
type mean struct {
	value float64
	noise
	// support is the effective number of points that contribute.
	support float64
}

// wantedDeviation is the standard error that keeps the error of all the forecasts
// so far within the tolerance. The first few rounds need less margin than many.
func (p *posterior) wantedDeviation() float64 {
	return p.tolerance / min(3.3*math.Pow(float64(p.Rounds+10), 1.0/tailPower), maxDeviations)
}

// forecast returns the forecast for a round, from ever larger populations until one
// meets the tolerance or no larger is affordable. It does not depend on the outcome,
// and changes nothing that later forecasts depend on.
func (p *posterior) forecast(ws *workspace, r round) *forecast {
	f := &forecast{classes: make([]classForecast, p.history.Classes), population: p.population}
	if known := r.row[:min(len(r.row), p.history.Dimension)]; vec.Dot(known, known) == 0 {
		// Nothing learned bears on the row, and the prior is symmetric.
		for class := range f.classes {
			f.classes[class] = classForecast{probability: 1 / float64(len(f.classes)), resolved: true}
		}
		return f
	}

	if f.bias = gridBias * float64(p.history.Parameters()); p.Collapsed {
		f.bias = 1
	}
	for next := p.population; next != nil && ws.err == nil; next = p.enlarged(ws, next, f.needed) {
		var means []mean
		means, f.logLikelihoods = next.widenedFor(ws, r.row).score(ws, r)
		f.population = next
		worst := 0.0
		for class, m := range means {
			c := classForecast{probability: m.value, deviation: m.deviation(), resolved: m.support >= leastSupport, mean: m}
			if c.resolved {
				c.relative.add(1/m.value, m.noise)
			}
			f.classes[class], worst = c, max(worst, c.deviation)
		}
		excess := worst / p.wantedDeviation()
		f.needed = min(excess*excess*float64(next.size())*min(next.effective/next.FirstEffective, 1), maxNumbers)
		if !(excess > 1) {
			break
		}
	}
	if ws.err != nil {
		return f
	}
	p.refineTails(ws, r.row, f)
	p.addThinningNoise(r.row, f.classes)

	total := 0.0
	for _, c := range f.classes {
		total += c.probability
	}
	for class, c := range f.classes {
		f.classes[class].probability = max(c.probability/total, leastProbability)
	}
	return f
}

// score returns the mean probability of each class for a round's row. If the
// round has an outcome, it also returns each point's log likelihood of that,
// which lasts until the next call.
func (p *population) score(ws *workspace, r round) (means []mean, logLikelihoods []float64) {
	if r.outcome != nil {
		ws.logLikelihoods = vec.Resized(ws.logLikelihoods, p.size())
		logLikelihoods = ws.logLikelihoods
	}
	lanes := p.lanes()
	firsts, seconds := vec.Zeros(replicates, p.Classes), vec.Zeros(replicates, p.Classes)
	p.eachLogits(ws, r.row, func(scratch *arena, replicate, first int, logits vec.Matrix) {
		tops, sums := scratch.take(lanes), scratch.take(lanes)
		var logs []float64
		if r.outcome != nil {
			logs = logLikelihoods[first:][:lanes]
			vec.MatMul(vec.Dense(logs, 1, lanes), vec.Dense(r.outcome, 1, p.Classes), logits)
		}
		if exponentiate(logits.Data, tops, sums); r.outcome != nil {
			vec.Sub(logs, logs, tops)
			vec.AddLog(logs, -1, sums)
		}
		vec.Div(sums, p.weights[first:], sums)
		for class := range p.Classes {
			terms := logits.Row(class)
			vec.Mul(terms, terms, sums)
			firsts.Row(replicate)[class] += vec.Sum(terms)
			seconds.Row(replicate)[class] += vec.Dot(terms, terms)
		}
	})
	means = make([]mean, p.Classes)
	for class := range means {
		m, squares := &means[class], 0.0
		for replicate := range replicates {
			m.Residuals[replicate], squares = firsts.Row(replicate)[class], squares+seconds.Row(replicate)[class]
		}
		m.value = vec.Sum(m.Residuals[:])
		if vec.Axpy(m.Residuals[:], -m.value, p.shares[:]); squares > 0 {
			m.support = m.value * m.value / squares
		}
	}
	return means, logLikelihoods
}
