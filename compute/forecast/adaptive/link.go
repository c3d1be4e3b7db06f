package adaptive

import (
	"math"
	"slices"

	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/online"
)

const (
	// probit makes the normal distribution's slope at 0 that of the logistic.
	probit = math.Pi / 8
	// widestLogit bounds the log of a ratio of two probabilities.
	widestLogit = 40
	// leastLeft is the least share of a logit's variance that one round leaves.
	leastLeft = 1e-3
	// tiny is a variance that only rounding explains.
	tiny = 1e-12
)

// logits holds independent Gaussian beliefs about the classes' logits. Two
// classes have just one, the second against the first.
type logits struct {
	mean, variance []float64
	// denseMean and denseVariance are the parts that are due to dense weights.
	denseMean, denseVariance []float64
	// slope and curvature are the first and the negated second derivative of the
	// log of an outcome's probability in each mean. Matching moments moves a mean
	// by variance·slope and lowers a variance by variance²·curvature.
	slope, curvature []float64
	// odds and shrink, the derivatives from moderate, are left by compare.
	odds, shrink []float64
	// saved is working space for score.
	saved []float64
}

func logitCount(classes int) int {
	if classes == 2 {
		return 1
	}
	return classes
}

func (l *logits) resize(count int) {
	for _, field := range []*[]float64{&l.mean, &l.variance, &l.denseMean, &l.denseVariance, &l.slope, &l.curvature, &l.odds, &l.shrink} {
		*field = resized(*field, count)
	}
}

// logistic writes the probabilities of two classes from the second's lead.
func logistic(forecast []float64, lead float64) {
	if math.Abs(lead) > widestLogit {
		lead = math.Copysign(widestLogit, lead)
	}
	odds := math.Exp(lead)
	forecast[0] = 1 / (1 + odds)
	forecast[1] = odds * forecast[0]
}

// softmax replaces logits with probabilities.
func softmax(logits []float64) {
	if len(logits) == 2 {
		logistic(logits, logits[1]-logits[0])
		return
	}
	top := slices.Max(logits)
	for class, logit := range logits {
		logits[class] = max(logit-top, -widestLogit)
	}
	vec.Exp(logits, logits)
	vec.Scale(logits, 1/vec.Sum(logits), logits)
}

// moderate returns the logit of E σ(z) for a Gaussian z, and its derivative in the
// mean. MacKay's (1992) mean/√(1 + π/8·variance) is good near 0, but far too timid in
// the tails, where the answer is |mean| − variance/2. So the factor π/8 falls off there.
func moderate(mean, variance float64) (logit, derivative float64) {
	tail := 0.85 * mean * mean / (1 + probit*variance)
	square := 1 / (1/(probit*probit) + tail)
	spread := math.Sqrt(square) * variance
	left := 1 / (1 + spread)
	shrink := math.Sqrt(left)
	return mean * shrink, shrink * (1 + spread*left*tail*square/2)
}

// forecast writes the expected softmax.
func (l *logits) forecast(forecast []float64) {
	if len(l.mean) == 1 {
		var lead float64
		lead, l.shrink[0] = moderate(l.mean[0], l.variance[0])
		logistic(forecast, lead)
		return
	}
	top := 0
	for class, mean := range l.mean {
		if mean > l.mean[top] || mean == l.mean[top] && l.variance[class] > l.variance[top] {
			top = class
		}
	}
	l.compare(l.mean[top], l.variance[top])
	copy(forecast, l.odds)
}

// compare sets odds to the softmax of each logit's lead over a reference, with
// the lead shrunk for the variance of both.
func (l *logits) compare(mean, variance float64) {
	for class := range l.mean {
		l.odds[class], l.shrink[class] = moderate(l.mean[class]-mean, l.variance[class]+variance)
	}
	softmax(l.odds)
}

// score sets slope and curvature for an outcome that counts some number of times,
// given what forecast wrote. The outcome is taken in parts that double in size, each
// under the belief that the earlier ones leave.
func (l *logits) score(label online.Label, count float64, forecast []float64) {
	if l.scoreOnce(label, forecast); count == 1 {
		return
	}
	l.saved = append(append(append(l.saved[:0], l.mean...), l.variance...), forecast...)
	mean, variance, later := l.saved, l.saved[len(l.mean):], l.saved[2*len(l.mean):]
	count = min(count, maxCount)
	for done := 0.0; done < count; {
		part := min(max(done, 1), count-done)
		for i, v := range l.variance {
			// The bound on the move guards against an outcome far out in a flat tail.
			move := v * part / (1 + (part-1)*v*l.curvature[i])
			l.mean[i] += min(max(move*l.slope[i], -2-v), 2+v)
			l.variance[i] = max(v*(1-move*l.curvature[i]), leastLeft*variance[i])
		}
		if done += part; done < count {
			l.forecast(later)
			l.scoreOnce(label, later)
		}
	}
	for i, v := range variance[:len(l.mean)] {
		l.slope[i], l.curvature[i] = (l.mean[i]-mean[i])/(v+tiny), (v-l.variance[i])/(v*v+tiny*tiny)
		l.mean[i], l.variance[i] = mean[i], v
	}
}

// scoreOnce is score for a count of 1.
func (l *logits) scoreOnce(label online.Label, forecast []float64) {
	if len(l.mean) == 1 {
		shrink := l.shrink[0]
		l.slope[0] = shrink * (label.Mass(1)*forecast[0] - label.Mass(0)*forecast[1])
		l.curvature[0] = bounded(shrink*shrink*forecast[0]*forecast[1], l.variance[0])
		return
	}
	var mean, variance float64
	for class := range l.mean {
		mass := label.Mass(class)
		mean += mass * l.mean[class]
		variance += mass * l.variance[class]
	}
	l.compare(mean, variance)
	var first, second float64
	for class, odds := range l.odds {
		first += odds * l.shrink[class]
		second += odds * l.shrink[class] * l.shrink[class]
	}
	for class, odds := range l.odds {
		mass, shrink := label.Mass(class), l.shrink[class]
		slope := mass*first - odds*shrink
		l.slope[class] = slope
		l.curvature[class] = bounded(mass*mass*second+(1-2*mass)*odds*shrink*shrink-slope*slope, l.variance[class])
	}
}

// bounded limits a curvature to those that leave a variance positive and no larger.
func bounded(curvature, variance float64) float64 {
	switch {
	case curvature < 0:
		return 0
	case curvature*variance > 0.9:
		return 0.9 / variance
	}
	return curvature
}
