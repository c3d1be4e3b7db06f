package adaptive

import (
	"math"
	"slices"

	"github.com/regretd/regretd/compute/online"
)

// returnShare is the model's share for its rivals, against theirs for it.
const returnShare = 1.0 / 16

// The weights of a mixture start with these two, and go on with the experts'.
const (
	modelWeight = iota
	baseWeight
	firstExpert
)

// A mixture weighs the model against its rivals, the running base rate and the
// experts, by Bayes' rule. After round t each rival hands 1/(t + 1) of its weight to
// the model, which so pays little for their presence. A rival keeps at least 1/T of
// its weight over T rounds, which bounds the regret against it. The model hands a
// smaller share back, so that a rival that was poor for long can lead again.
type mixture struct {
	Weights []float64
	// Experts has each expert's feature index.
	Experts []int32
	// Outcomes counts each class, starting from ½ (Krichevsky and Trofimov 1981).
	Outcomes []float64
	// Total is the sum of Outcomes, and Heaviest the largest count of a round, or 1.
	Total, Heaviest float64
	Rounds          float64
}

func newMixture(classes int) mixture {
	return mixture{Weights: []float64{0.5, 0.5}, Outcomes: slices.Repeat([]float64{0.5}, classes), Total: float64(classes) / 2, Heaviest: 1}
}

// play replaces a block's forecasts, which are the model's, with the mixture's.
func (m *mixture) play(b *block, w *stackScratch) {
	classes := len(m.Outcomes)
	w.rivals = resized(w.rivals, 2*classes)
	model, base := w.rivals[:classes], w.rivals[classes:]
	for i := range b.steps {
		step, forecast := &b.steps[i], b.forecasts[i*classes:][:classes]
		opinions, current := step.row.experts, m
		if classes > 2 {
			opinions = nil
		}
		for j, o := range opinions {
			if current.weightOf(j, o) == nil {
				// A round that is not learned must leave no trace.
				if !step.label.Known() && current == m {
					current = &mixture{Weights: slices.Clone(m.Weights), Experts: slices.Clone(m.Experts)}
				}
				current.admit(o.index)
			}
		}
		weights, perOutcome := current.Weights, 1/m.Total
		awake := weights[modelWeight] + weights[baseWeight]
		for class, p := range forecast {
			model[class], base[class] = p, m.Outcomes[class]*perOutcome
			forecast[class] = weights[modelWeight]*p + weights[baseWeight]*base[class]
		}
		for j, o := range opinions {
			weight := *current.weightOf(j, o)
			awake, forecast[0], forecast[1] = awake+weight, forecast[0]+weight*(1-o.chance), forecast[1]+weight*o.chance
		}
		for class := range forecast {
			forecast[class] /= awake
		}
		if step.label.Known() {
			m.learn(step, model, base, opinions, awake)
		}
	}
}

// weightOf returns the weight of the expert whose opinion is a row's ith.
func (m *mixture) weightOf(i int, o opinion) *float64 {
	// Experts nearly always come in the same order.
	if i >= len(m.Experts) || m.Experts[i] != o.index {
		if i = slices.Index(m.Experts, o.index); i < 0 {
			return nil
		}
	}
	return &m.Weights[firstExpert+i]
}

// admit gives a new expert an even share, as if it had been there from the start.
func (m *mixture) admit(index int32) {
	share := 1 / float64(len(m.Weights)+1)
	for i := range m.Weights {
		m.Weights[i] *= 1 - share
	}
	m.Weights, m.Experts = append(m.Weights, share), append(m.Experts, index)
}

// learn reweighs those that gave a forecast, whose weights sum to awake. An absent
// expert keeps its weight.
func (m *mixture) learn(step *step, model, base []float64, opinions []opinion, awake float64) {
	m.Heaviest = max(m.Heaviest, step.count)
	weights, power := m.Weights, step.count/m.Heaviest
	weights[modelWeight] *= likelihood(&step.label, model, power)
	weights[baseWeight] *= likelihood(&step.label, base, power)
	total := weights[modelWeight] + weights[baseWeight]
	for j, o := range opinions {
		weight := m.weightOf(j, o)
		*weight *= likelihood(&step.label, []float64{1 - o.chance, o.chance}, power)
		total += *weight
	}
	scale := awake / total
	weights[modelWeight], weights[baseWeight] = scale*weights[modelWeight], scale*weights[baseWeight]
	for j, o := range opinions {
		*m.weightOf(j, o) *= scale
	}
	m.Rounds++
	handOver(weights, 1/(m.Rounds+1), returnShare/(m.Rounds+1))

	count := min(step.count, 1e100)
	if m.Total += count; step.label.Soft == nil {
		m.Outcomes[step.label.Class] += count
	}
	for class, mass := range step.label.Soft {
		m.Outcomes[class] += count * mass
	}
}

// handOver has every weight but the first hand it a share, and it hand back another,
// split evenly.
func handOver(weights []float64, given, returned float64) {
	back := returned * weights[0]
	weights[0] -= back
	for i := 1; i < len(weights); i++ {
		weights[0] += given * weights[i]
		weights[i] += back/float64(len(weights)-1) - given*weights[i]
	}
}

// likelihood returns exp(−power · loss) for a forecast.
func likelihood(label *online.Label, forecast []float64, power float64) float64 {
	if label.Soft == nil && power == 1 {
		return forecast[label.Class]
	}
	return math.Exp(-max(power, math.SmallestNonzeroFloat64) * label.Loss(forecast))
}
