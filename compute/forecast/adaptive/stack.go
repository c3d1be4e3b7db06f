package adaptive

import (
	"math"

	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/online"
)

// The signals are the logs of ratios by which a forecast may be corrected.
const (
	linearSignal = iota
	narrowSignal
	wideSignal
	lastSignal
	recentSignal
	signals
)

var signalSlots = [signals]int32{0, 1, 2, 3, 4}

// A stack corrects the linear forecast with the neighbours' votes and the recent
// outcomes. Its logit for a class is a weighted sum of signals, and it learns
// those few weights, which all classes share, as a linear member would.
type stack struct {
	Weights gaussian
	// Last is the last outcome. Recent is a moving average of outcomes, and
	// Expected the same average of the linear forecasts.
	Last, Recent, Expected []float64
	// Choice weighs the linear forecast, the narrow vote and the corrected forecast.
	Choice mixture
	Rounds int64
}

type stackScratch struct {
	signals, narrow, corrected []float64
}

func newStack(classes int) stack {
	s := stack{Last: make([]float64, classes), Recent: make([]float64, classes), Expected: make([]float64, classes), Choice: mixture{choiceLinear, choiceNarrow, 1 - choiceLinear - choiceNarrow}}
	s.Weights.grow(signals, 0)
	size := len(s.Weights.Mean)
	copy(s.Weights.Mean, []float64{mean0, mean1, mean2})
	for i, variance := range []float64{var0, var1, var2, var3, var4} {
		s.Weights.Covariance[i*size+i] = variance
	}
	return s
}

// play writes the final forecast of one round, and learns its outcome if known.
func (s *stack) play(label online.Label, linear, votes, forecast []float64, w *stackScratch) {
	classes := len(forecast)
	w.signals, w.narrow, w.corrected = resized(w.signals, signals*classes), resized(w.narrow, classes), resized(w.corrected, classes)
	narrowTotal := narrowBase
	for class, p := range linear {
		row := w.signals[class*signals:][:signals]
		w.narrow[class] = narrowBase*p + votes[class]
		narrowTotal += votes[class]
		row[linearSignal] = p + linearFloor
		row[narrowSignal] = narrowBase*p + votes[class] + narrowFloor/float64(classes)
		row[wideSignal] = wideBase*p + votes[classes+class] + wideFloor/float64(classes)
		row[lastSignal] = 1 + 1.7*s.Last[class]
		row[recentSignal] = (s.Recent[class] + recentBase) / (s.Expected[class]*useExpected + recentBase)
	}
	vec.Log(w.signals, w.signals)
	top := math.Inf(-1)
	for class := range classes {
		w.narrow[class] /= narrowTotal
		logit := 0.0
		for i, signal := range w.signals[class*signals:][:signals] {
			logit += s.Weights.Mean[i] * signal
		}
		w.corrected[class] = logit
		top = max(top, logit)
	}
	softmax(w.corrected, top)
	experts := [][]float64{linear, w.narrow, w.corrected}
	s.Choice.blend(forecast, experts)
	if !label.Known() {
		return
	}
	s.Choice.learn(label, experts, choiceShare)
	s.learn(label, w)
	for class, p := range linear {
		s.Last[class] = label.Mass(class)
		s.Recent[class] = recentKeep*s.Recent[class] + s.Last[class] + 1e-30
		s.Expected[class] = recentKeep*s.Expected[class] + p
	}
}

// learn treats the round as one between two sides: the classes that were given
// too little, and the rest. That is exact for two classes, and for more it keeps
// the gradient and the main direction of the curvature.
func (s *stack) learn(label online.Label, w *stackScratch) {
	var direction [signals]float64
	var side, rest, surprise float64
	for class, p := range w.corrected {
		residual := label.Mass(class) - p
		if residual > 0 {
			side += p
			surprise += residual
		} else {
			rest += p
		}
		for i, signal := range w.signals[class*signals:][:signals] {
			direction[i] += residual * signal
		}
	}
	if surprise < 1e-9 {
		return
	}
	for i := range direction {
		direction[i] /= surprise
	}
	var gain [8]float64
	_, variance := s.Weights.project(signalSlots[:], direction[:], gain[:])
	damping := 1 / (1 + variance*max(side*rest, dampFloor*surprise))
	s.Weights.update(gain[:], surprise*damping, side*rest*damping)
	s.Rounds++
	if s.Rounds%forgetEvery == 0 {
		s.Weights.forget(forgetEvery*stackDrift, 0.1)
	}
}
