package adaptive

import (
	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/online"
)

// Each signal is the log of some evidence for a class.
const (
	linearSignal = iota
	narrowSignal
	wideSignal
	recentSignal
	signals
)

const (
	// signalPrior is the prior variance of each signal's weight, and signalDrift
	// the share of the way back to it that a round goes.
	signalPrior = 0.05
	signalDrift = 1e-5
	// voteFloor is a number of votes spread evenly over the classes.
	voteFloor = 0.2
	// recentKeep is how much of an outcome is left a round later. Recent outcomes
	// are compared with those expected after adding recentFloor to both.
	recentKeep  = 0.5
	recentFloor = 0.3
	// choiceShare is the share that Choice hands back each round.
	choiceShare = 1e-4
	// leastDamping times the surprise stands in for a curvature that is smaller, so
	// that one confident mistake cannot throw the weights far.
	leastDamping = 0.1
)

var allSignals = []uint8{linearSignal, narrowSignal, wideSignal, recentSignal}

// A stack corrects the linear forecast with the neighbours' votes and the recent
// outcomes. Its logit for a class is a weighted sum of signals, and it learns
// those few weights, which all classes share, as a linear member would.
type stack struct {
	Weights gaussian
	// Recent is a fading sum of outcomes, and Expected the same sum of the linear
	// forecasts.
	Recent, Expected []float64
	// Choice weighs the linear forecast, the narrow vote and the corrected forecast.
	Choice mixture
	Rounds uint64
}

type stackScratch struct {
	signals, narrow, corrected []float64
}

// newStack starts from a correction that leans on the linear forecast and is a
// little sharper than it, and prefers that to the other choices.
func newStack(classes int) stack {
	s := stack{Recent: make([]float64, classes), Expected: make([]float64, classes), Choice: mixture{0.3, 0.1, 0.6}}
	s.Weights.grow(signals, signalPrior)
	copy(s.Weights.Mean, []float64{linearSignal: 0.7, narrowSignal: 0.25, wideSignal: 0.15})
	return s
}

// play writes a block's final forecasts and learns its outcomes.
func (s *stack) play(b *block, w *stackScratch) {
	classes := len(s.Recent)
	s.gather(b, w)
	w.corrected = resized(w.corrected, len(b.forecasts))
	experts := [][]float64{b.linear, w.narrow, w.corrected}
	weights := (*[signals]float64)(s.Weights.Mean)
	for i := range b.steps {
		at := i * classes
		corrected, evidence := w.corrected[at:][:classes], w.signals[at*signals:]
		for class := range corrected {
			x := (*[signals]float64)(evidence[class*signals:])
			corrected[class] = (weights[0]*x[0] + weights[1]*x[1]) + (weights[2]*x[2] + weights[3]*x[3])
		}
		softmax(corrected)
		s.Choice.blend(b.forecasts[at:][:classes], experts, at)
		if label := &b.steps[i].label; label.Known() {
			s.Choice.learn(label, experts, at, choiceShare)
			s.learn(label, corrected, evidence)
		}
	}
}

// gather works out a block's signals, and the forecasts of the narrow vote: a
// Dirichlet rule whose prior is the linear forecast.
func (s *stack) gather(b *block, w *stackScratch) {
	classes := len(s.Recent)
	w.signals, w.narrow = resized(w.signals, signals*len(b.forecasts)), resized(w.narrow, len(b.forecasts))
	floor := voteFloor / float64(classes)
	for i := range b.steps {
		at, label := i*classes, &b.steps[i].label
		narrow, votes := w.narrow[at:][:classes], b.votes[at*voteKinds:]
		total := 0.0
		for class, p := range b.linear[at:][:classes] {
			narrow[class] = p + votes[class]
			total += narrow[class]
			x := (*[signals]float64)(w.signals[(at+class)*signals:])
			x[linearSignal] = p
			x[narrowSignal] = narrow[class] + floor
			x[wideSignal] = p + votes[classes+class] + floor
			x[recentSignal] = (s.Recent[class] + recentFloor) / (s.Expected[class] + recentFloor)
			if label.Known() {
				// The last term keeps the sum from fading into slow subnormal numbers.
				s.Recent[class] = recentKeep*s.Recent[class] + label.Mass(class) + 1e-30
				s.Expected[class] = recentKeep*s.Expected[class] + p
			}
		}
		for class := range narrow {
			narrow[class] /= total
		}
	}
	vec.Log(w.signals, w.signals)
}

// learn treats the round as one between two sides: the classes that were given
// too little, and the rest. That is exact for two classes, and for more it keeps
// the gradient and the main direction of the curvature.
func (s *stack) learn(label *online.Label, corrected, evidence []float64) {
	if s.Rounds++; s.Rounds%forgetEvery == 0 {
		s.Weights.forget(forgetEvery*signalDrift, signalPrior)
	}
	var side, rest, surprise float64
	for class, p := range corrected {
		if residual := label.Mass(class) - p; residual > 0 {
			side += p
			surprise += residual
		} else {
			rest += p
		}
	}
	factor := 1.0
	if surprise < slight {
		factor = thinned(s.Rounds)
	}
	if factor*surprise < tiny {
		return
	}
	var direction, gain [signals]float64
	for class, p := range corrected {
		vec.Axpy(direction[:], (label.Mass(class)-p)/surprise, evidence[class*signals:])
	}
	slope, curvature := factor*surprise, factor*side*rest
	_, variance := s.Weights.project(direction[:], allSignals, gain[:])
	damping := 1 / (1 + variance*max(curvature, leastDamping*slope))
	s.Weights.update(gain[:], slope*damping, curvature*damping)
}
