package streams

import (
	"math"
	"slices"

	"github.com/regretd/regretd/compute/online"
)

// Recent covers the span being filled and the full ones before it.
const (
	recentSpans = 9
	spanRounds  = 125
)

// trustedLabels of an uncommon class put its rate within about a quarter.
const trustedLabels = 20

// A tally is the weight that labels have given each class.
type tally struct {
	classes []float64
	total   float64
}

func (t *tally) add(label online.Label, weight float64) {
	t.total += weight
	if label.Soft == nil {
		t.classes[label.Class] += weight
	}
	for class, mass := range label.Soft {
		t.classes[class] += weight * mass
	}
}

// rate is the Krichevsky–Trofimov estimate of a class's probability. Weight that
// was added and taken back can leave a rounding error below 0.
func (t *tally) rate(class int) float64 {
	return (max(t.classes[class], 0) + 0.5) / (max(t.total, 0) + 0.5*float64(len(t.classes)))
}

// loss is that of forecasting the rates.
func (t *tally) loss(label online.Label) (loss float64) {
	if label.Soft == nil {
		return -math.Log(t.rate(label.Class))
	}
	for class, mass := range label.Soft {
		if mass > 0 {
			loss += mass * (math.Log(mass) - math.Log(t.rate(class)))
		}
	}
	return loss
}

// A span sums the losses of some consecutive rounds.
type span struct{ rounds, weight, loss, baseLoss float64 }

// A baseRate is the running share of each class, which ignores the features. It
// is the yardstick of a stream's loss, and stands in for a forecaster that has
// yet to be taught.
//
// Under a default label only some labels come, so those alone would give a wrong
// rate. A waiting row therefore counts as the default once any row after it has
// a label, which shows that its own has had time to come.
type baseRate struct {
	// seen has the labels that were scored, and the waiting rows that count as the default.
	seen tally
	// taught has the labels that the forecaster was given.
	taught tally
	// The waiting rows from entry tooNew on do not count yet, and weigh tooNewWeight.
	tooNew       int64
	tooNewWeight float64

	// loss is the base rate's own, over every round.
	loss  float64
	spans [recentSpans]span
}

// widen adds classes, up to so many in all.
func (b *baseRate) widen(classes int) {
	b.seen.classes, b.taught.classes = padded(b.seen.classes, classes), padded(b.taught.classes, classes)
}

// score adds a round's loss, and the base rate's, to the sums.
func (b *baseRate) score(e *entry, loss float64) {
	baseLoss := e.weight() * b.seen.loss(e.label)
	b.loss += baseLoss
	if b.spans[0].rounds == spanRounds {
		copy(b.spans[1:], b.spans[:])
		b.spans[0] = span{}
	}
	b.spans[0].add(span{1, e.weight(), loss, baseLoss})
}

func (s *span) add(other span) {
	*s = span{s.rounds + other.rounds, s.weight + other.weight, s.loss + other.loss, s.baseLoss + other.baseLoss}
}

// settle counts the rows up to w as the default, and then takes w itself out,
// because its wait is over.
func (b *baseRate) settle(w *waiter, rows *queue, defaultLabel online.Label) {
	for before := range rows.from(b.tooNew) {
		if before.number > w.number {
			break
		}
		b.seen.add(defaultLabel, before.weight)
		b.tooNew, b.tooNewWeight = before.number+1, max(b.tooNewWeight-before.weight, 0)
	}
	b.seen.add(defaultLabel, -w.weight)
}

// blend makes up, in place, for a forecaster that has yet to be taught most of
// what has been seen. It is trusted by the number n of labels outside the
// commonest class that it has been taught:
//
//	forecast[c] = (n × forecast[c] + trustedLabels × rate[c]) / (n + trustedLabels)
//
// It returns the forecaster's share.
func (b *baseRate) blend(forecast []float64, defaultLabel online.Label) (share float64) {
	// The silence of the newest rows may mean the default, or only slow labels.
	// Counting the logarithm of their number costs little in either case.
	silence := math.Log1p(b.tooNewWeight)
	if b.seen.total+silence <= 2*b.taught.total {
		return 1
	}
	n := max(b.taught.total-slices.Max(b.taught.classes), 0)
	share = n / (n + trustedLabels)
	for class := range forecast {
		rate := (max(b.seen.classes[class], 0) + silence*defaultLabel.Mass(class) + 0.5) / (b.seen.total + silence + 0.5*float64(len(forecast)))
		forecast[class] = share*forecast[class] + (1-share)*rate
	}
	return share
}

// extend returns a forecast that can be scored against a label. If the label's
// class was added after the forecast, the new classes get their base rates.
func (b *baseRate) extend(forecast []float64, label online.Label) []float64 {
	if !math.IsInf(label.Loss(forecast), 1) {
		return forecast
	}
	extended, rest := make([]float64, len(forecast)), 1.0
	for class, p := range forecast {
		if p == 0 {
			extended[class] = b.seen.rate(class)
			rest -= extended[class]
		}
	}
	for class, p := range forecast {
		extended[class] += rest * p
	}
	return extended
}

// Recent describes the last thousand rounds or so.
type Recent struct {
	Rounds int64
	// Loss is their mean loss, and BaseLoss that of the running base rate.
	Loss, BaseLoss float64
}

func (b *baseRate) recent() Recent {
	var sum span
	for _, s := range b.spans {
		sum.add(s)
	}
	if sum.rounds == 0 {
		return Recent{}
	}
	return Recent{int64(sum.rounds), sum.loss / sum.weight, sum.baseLoss / sum.weight}
}

// numbers lists the floats that a snapshot holds.
func (b *baseRate) numbers() []*float64 {
	numbers := []*float64{&b.seen.total, &b.taught.total, &b.tooNewWeight, &b.loss}
	for class := range b.seen.classes {
		numbers = append(numbers, &b.seen.classes[class], &b.taught.classes[class])
	}
	for i := range b.spans {
		s := &b.spans[i]
		numbers = append(numbers, &s.rounds, &s.weight, &s.loss, &s.baseLoss)
	}
	return numbers
}

// padded returns values with zeros added, up to a length.
func padded(values []float64, length int) []float64 {
	if len(values) >= length {
		return values
	}
	return append(make([]float64, 0, length), values...)[:length]
}
