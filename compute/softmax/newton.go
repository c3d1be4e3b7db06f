package softmax

import "math"

const (
	epsilon = 0x1p-52
	// maxPasses ends a search that does not converge. Separated ones take about 10 to 40.
	// One that has to prove its end, on many scales in turn, gets extraPasses more.
	maxPasses, extraPasses = 300, 5000
	// maxLongSteps and maxLength limit the lengthened steps that Value cannot judge.
	maxLongSteps, maxLength = 8, 24
	// farDecrement is one that shows the maximum to be many steps away.
	farDecrement = 10
	// nearReach is the change in a logit below which a step proves that the maximum is finite.
	nearReach = 0.25
	// roundingRidge scales the ridge that keeps rounding in the gradient from passing
	// for a gain: its decrement is then a quarter of the value's own rounding.
	roundingRidge = 4 * epsilon
	// regularPivot is the share of a parameter's largest possible information
	// above which that ridge and rounding cannot hide a flat direction.
	regularPivot = 1e-9
)

// A Result is the supremum of a log likelihood, with its penalty if it has one.
type Result struct {
	// Value is the supremum, and Error estimates its distance from the truth.
	// If the fit did not converge, Value is a lower bound and Error is +Inf.
	Value, Error float64
	// Interior reports that Weights is a proven finite maximum. Otherwise the
	// fit stopped because its steps gained nothing, which is right under
	// separation unless the rows differ by scales beyond about 1e6.
	Interior bool
	// Stall is the slope, for a unit of logit, that a [Fitter] left along directions
	// whose curvature was lost to rounding. Beside Error, the supremum may be
	// higher by Stall times the ratio of the rows' scales.
	Stall float64
	// Weights is where the fit ended.
	Weights []float64
}

// An Iterate is what an arithmetic finds at the weights on trial.
type Iterate struct {
	// Value is the objective, and Noise bounds its rounding error.
	Value, Noise float64
	// Decrement is the slope along Newton's step: twice the gain that it predicts.
	Decrement float64
	// Reach bounds the step's change to a logit, and Size the logits themselves.
	Reach, Size float64
	// Inexact says that the step came from an approximation to the Hessian.
	Inexact bool

	// On rows of very different scales, the gains on the small ones are lost in the
	// rounding of Value. An arithmetic that looks further sets these two.
	//
	// Unproven forbids a stop, however small the decrement.
	Unproven bool
	// Rise is the most that the step raises a class against the likeliest of its row,
	// and positive. It replaces Size, and the steps that it allows are never taken back.
	Rise float64
}

// A Move is what a [Search] asks of its arithmetic. After any but Stop, the next
// weights on trial are anchor + Length · direction.
type Move uint8

// The moves.
const (
	// Advance makes the weights on trial the anchor, and their step the direction.
	Advance Move = iota
	// Retry keeps the anchor and the direction.
	Retry
	// Restart gives up a bad start: the anchor and the direction become zero.
	Restart
	// Stop ends the search.
	Stop
)

// A Search holds the rules of Newton's method: how far to step, when to step back
// and when to stop. It sees only an [Iterate], so any arithmetic can follow it.
type Search struct {
	// Tolerance is the error to reach, beyond rounding.
	Tolerance float64
	// Baseline is the objective at zero weights. A start that is worse is given up.
	Baseline float64

	// Length multiplies the direction. It is 0 until there is an anchor.
	Length float64
	// Value is the objective at the anchor. After Stop it is the supremum, to within Error.
	Value, Error float64
	// Near, after Stop, says that the last step is short enough to take, and
	// proves the maximum finite if its Hessian was regular.
	Near bool

	// decrement is the anchor's, and overshoots counts the lengthened steps that failed.
	decrement                               float64
	passes, patience, overshoots, longSteps int
}

// Next judges the weights on trial.
//
// When a step changes no logit by more than r < 1, its linearised
// probabilities have the wanted statistic, and their entropy bounds the
// supremum from above. That puts it within about r · decrement / 3 of
// value + decrement / 2. Under separation no step is that short, and the
// decrement itself is about what is left to gain.
func (s *Search) Next(at *Iterate) Move {
	gains := func(gain float64) bool { return at.Value >= s.Value+gain-2*at.Noise }
	remainder, allowed := at.Decrement, s.Tolerance+at.Noise
	near := at.Reach < nearReach
	if near && !at.Inexact {
		remainder, allowed = at.Decrement*at.Reach/2, s.Tolerance+at.Noise/8
	}
	s.passes++
	if at.Unproven {
		s.patience = extraPasses
	}
	switch {
	case remainder <= allowed && !at.Unproven && (!at.Inexact || s.Length == 0 || gains(0)):
		s.Value, s.Error, s.Near = at.Value+at.Decrement/2, remainder+at.Noise/2, near
		return Stop
	case s.passes > maxPasses+s.patience:
		s.Value, s.Error = max(s.Baseline, s.Value), math.Inf(1)
		return Stop
	case s.passes == 1 && !(at.Value >= s.Baseline-at.Noise):
		return Restart
	case at.Rise > 0:
		// Such an arithmetic's steps need no check.
	case s.Length > 1 && !gains(s.decrement/2):
		s.Length = 1
		s.overshoots++
		return Retry
	case s.Length > 0 && !gains(min(s.Length, 1)*s.decrement/8):
		s.Length /= 3
		return Retry
	}
	s.Value, s.decrement, s.Length = at.Value, at.Decrement, s.stepLength(at)
	return Advance
}

// stepLength chooses how much of a new step to try. Under separation a plain step
// divides the decrement by only e, where one of length 1 − ln(decrement) squares it.
func (s *Search) stepLength(at *Iterate) float64 {
	if at.Rise > 0 {
		return s.safeLength(at)
	}
	length := 1.0
	slow := s.Length > 1 || s.Length == 1 && at.Decrement > s.decrement/4
	switch {
	case !slow || at.Inexact || at.Reach <= 0.5 || s.overshoots >= 2:
	case at.Decrement < 0.1:
		length = 1 - math.Log(max(at.Decrement, (s.Tolerance+at.Noise)/at.Decrement))
	case at.Decrement > farDecrement && at.Reach > at.Size/4:
		length = 3 // The logits are still growing in proportion, as on a long, nearly separated table.
	}
	// The quadratic model says nothing of logits far beyond those at hand.
	if limit := 6 + 2*at.Size; length*at.Reach > limit {
		return limit / at.Reach
	}
	return length
}

// safeLength is stepLength where Value may not show an overshoot. Long steps are then
// few, and a plain one follows each.
func (s *Search) safeLength(at *Iterate) float64 {
	if at.Unproven && at.Decrement < 0.1 && at.Decrement > 1e-20 && s.Length <= 1 && s.longSteps < maxLongSteps {
		if longer := min(1-math.Log(at.Decrement), maxLength); longer*at.Rise < 1 {
			s.longSteps++
			return longer
		}
	}
	// The curvature along a step grows by at most e^(rise · length), so this length is sure to gain.
	return math.Log1p(at.Rise) / at.Rise
}
