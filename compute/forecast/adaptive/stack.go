package adaptive

import (
	"math"

	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/online"
)

// Each signal is the log of some evidence for a class. The first is the linear
// forecast, and the others are corrections to it.
const (
	linearSignal = iota
	narrowSignal
	wideSignal
	recentSignal
	treeSignal
	signals
)

const (
	// signalDrift is the share of the way back to its prior that the belief about the
	// signals' weights goes in a round. It is applied every forgetEvery rounds.
	signalDrift = 1e-5
	forgetEvery = 64
	// recentKeep is how much of an outcome is left a round later. Recent outcomes
	// are compared with those expected after adding recentFloor to both.
	recentKeep  = 0.5
	recentFloor = 0.3
	// leastDamping times the surprise stands in for a curvature that is smaller, so
	// that one confident mistake cannot throw the weights far.
	leastDamping = 0.1
	// voteFloor is a number of votes spread evenly over the classes.
	voteFloor = 0.2
)

// signalMeans and signalVariances are the prior of the signals' weights.
var (
	signalMeans     = [signals]float64{linearSignal: 1.1, narrowSignal: 0.25, wideSignal: 0.15, treeSignal: 0.5}
	signalVariances = [signals]float64{0.05, 0.05, 0.05, 0.05, 0.1}
	allSignals      = []uint8{linearSignal, narrowSignal, wideSignal, recentSignal, treeSignal}
)

// A stack corrects the linear forecast with the neighbours' votes, the trees and the
// recent outcomes (stacking: Wolpert 1992). Its logit for a class is a weighted sum of
// signals, and it learns those few weights, which all classes share.
type stack struct {
	Weights gaussian
	// Recent is a fading sum of outcomes, and Expected the same sum of the linear
	// forecasts.
	Recent, Expected []float64
	// Choice weighs the corrected forecast, the linear one and the narrow vote.
	Choice [3]float64
	Rounds uint64
	// VoteBenefit, TreeBenefit and Surprise are for the trials, and cover the rounds since the
	// last refit. Over them the stack's likelihood is Lead·exp(LogLead) times the linear
	// model's.
	VoteBenefit, TreeBenefit, Surprise, Lead, LogLead float64
}

type stackScratch struct {
	signals, narrow, corrected, rivals []float64
}

func newStack(classes int) stack {
	s := stack{Lead: 1, Recent: make([]float64, classes), Expected: make([]float64, classes), Choice: [3]float64{0.6, 0.3, 0.1}}
	s.Weights.resize(padded(signals), 0)
	for i := range signals {
		s.Weights.replace(i, signalMeans[i], signalVariances[i])
	}
	return s
}

// play writes a block's forecasts and learns its outcomes.
func (s *stack) play(b *block, w *stackScratch) {
	classes := len(s.Recent)
	s.gather(b, w)
	w.corrected = resized(w.corrected, classes)
	weights, corrected, logits := (*[signals]float64)(s.Weights.Mean), w.corrected, logitCount(classes)
	for i := range b.steps {
		step, at := &b.steps[i], i*classes
		evidence := w.signals[i*logits*signals:][:logits*signals]
		corrected[0] = 0
		for logit := range logits {
			x := (*[signals]float64)(evidence[logit*signals:])
			x[treeSignal] = b.boosts[i*logits+logit]
			corrected[classes-logits+logit] = (weights[0]*x[0] + weights[1]*x[1]) + (weights[2]*x[2] + weights[3]*x[3]) + weights[4]*x[4]
		}
		softmax(corrected)
		linear, narrow := b.linear[at:][:classes], w.narrow[at:][:classes]
		for class, p := range corrected {
			b.forecasts[at+class] = s.Choice[0]*p + s.Choice[1]*linear[class] + s.Choice[2]*narrow[class]
		}
		if step.label.Known() {
			s.Rounds++
			s.choose(step, corrected, linear, narrow)
			s.learn(&step.label, step.share, corrected, evidence)
		}
	}
}

// choose reweighs the three forecasts by Bayes' rule, with a small share handed round.
func (s *stack) choose(step *step, corrected, linear, narrow []float64) {
	power := min(step.share, 4)
	plain := likelihood(&step.label, linear, power)
	s.Choice[0] *= likelihood(&step.label, corrected, power)
	s.Choice[1] *= plain
	s.Choice[2] *= likelihood(&step.label, narrow, power)
	total := s.Choice[0] + s.Choice[1] + s.Choice[2]
	if s.Lead *= total / plain; s.Lead > 1e9 || s.Lead < 1e-9 {
		s.LogLead, s.Lead = s.LogLead+math.Log(s.Lead), 1
	}
	shared := 0.02 / float64(s.Rounds+200)
	for i := range s.Choice {
		s.Choice[i] = s.Choice[i]*((1-3*shared)/total) + shared
	}
}

// gather works out a block's signals, and the forecasts of the narrow vote: a
// Dirichlet rule whose prior is the linear forecast. With two classes a signal is the
// second's against the first's.
func (s *stack) gather(b *block, w *stackScratch) {
	classes := len(s.Recent)
	logits := logitCount(classes)
	w.signals, w.narrow = resized(w.signals, signals*logits*len(b.steps)), resized(w.narrow, len(b.forecasts))
	for i := range b.steps {
		at, step := i*classes, &b.steps[i]
		narrow, total, floor := w.narrow[at:][:classes], 0.0, voteFloor/float64(classes)
		var first [signals]float64
		for class, p := range b.linear[at:][:classes] {
			narrow[class] = p
			x := [signals]float64{p, 1, 1, (s.Recent[class] + recentFloor) / (s.Expected[class] + recentFloor), 1}
			if len(b.votes) > 0 {
				votes := b.votes[at*voteKinds:]
				narrow[class] += votes[class]
				x[narrowSignal], x[wideSignal] = (narrow[class]+floor)/p, (p+votes[classes+class]+floor)/p
			}
			total += narrow[class]
			switch {
			case logits > 1:
				*(*[signals]float64)(w.signals[(at+class)*signals:]) = x
			case class == 0:
				first = x
			default:
				for j := range x {
					w.signals[i*signals+j] = x[j] / first[j]
				}
			}
			if step.label.Known() {
				// The last term keeps the sum from fading into slow subnormal numbers.
				s.Recent[class] = recentKeep*s.Recent[class] + step.share*step.label.Mass(class) + 1e-30
				s.Expected[class] = recentKeep*s.Expected[class] + step.share*p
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
func (s *stack) learn(label *online.Label, count float64, corrected, evidence []float64) {
	if s.Rounds%forgetEvery == 0 {
		vec.Scale(s.Weights.Covariance, 1-forgetEvery*signalDrift, s.Weights.Covariance)
		for i, variance := range signalVariances {
			*s.Weights.variance(i) += forgetEvery * signalDrift * variance
		}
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
	if surprise < slight {
		count *= thinned(s.Rounds)
	}
	if count*surprise < tiny {
		return
	}
	var direction, gain [2 * vec.SquareMultiple]float64
	for logit, p := range corrected[len(corrected)-len(evidence)/signals:] {
		residual := (label.Mass(len(corrected)-len(evidence)/signals+logit) - p) / surprise
		for j, x := range evidence[logit*signals:][:signals] {
			direction[j] += residual * x
		}
	}
	slope, curvature, weights := count*surprise, count*side*rest, s.Weights.Mean
	// To second order, this is what leaving out a correction would have lost.
	gained := func(move float64) float64 { return move * (slope + curvature*move/2) }
	s.VoteBenefit += gained(weights[narrowSignal]*direction[narrowSignal] + weights[wideSignal]*direction[wideSignal])
	s.TreeBenefit += s.Choice[0] * gained(weights[treeSignal]*direction[treeSignal])
	s.Surprise += slope

	_, variance := s.Weights.project(direction[:], allSignals, gain[:])
	damping := 1 / (1 + variance*max(curvature, leastDamping*slope))
	s.Weights.update(gain[:], slope*damping, curvature*damping)
}

// takeBenefits returns what the votes and the trees have gained since it was last called.
func (s *stack) takeBenefits() (votes, trees benefit) {
	joint := s.LogLead + math.Log(s.Lead)
	votes, trees = benefit{s.VoteBenefit, joint, s.Surprise}, benefit{s.TreeBenefit, joint, s.Surprise}
	if s.Choice[2] > 0.5 {
		votes.Own = joint
	}
	s.VoteBenefit, s.TreeBenefit, s.Surprise, s.Lead, s.LogLead = 0, 0, 0, 1, 0
	return votes, trees
}
