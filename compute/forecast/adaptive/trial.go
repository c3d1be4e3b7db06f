package adaptive

import "math"

const (
	// A correction's trial takes a quarter of the rounds so far, within these bounds.
	shortestTrial = 3000
	longestTrial  = 6000
	// To stay in use it must save half a nat, plus this share of its benefit's Surprise.
	leastBenefit = 0.002
	// A paused one is tried again when the rounds have grown by this factor.
	retrial = 4
)

// A benefit is what a correction has done over some rounds.
type benefit struct {
	// Own estimates the loss that leaving out just this correction would have added.
	// Joint is what all of them have saved, which is exact.
	Own, Joint float64
	// Surprise sums the probability that was given to what did not happen.
	Surprise float64
}

// A trial says whether a costly correction is in use. One that does not help is
// paused, and tried again later.
type trial struct {
	Paused bool
	// Helped is set if it passed its last trial.
	Helped bool
	// Since is the round at which it was last judged or resumed.
	Since   int64
	Benefit benefit
}

// due returns the round at which the correction is next judged, if it is in use. Its
// trial is longer by the factor stretch.
func (t *trial) due(stretch float64) int64 {
	if t.Paused {
		return math.MaxInt64
	}
	length := int64(stretch * float64(min(max(t.Since/4, shortestTrial), longestTrial)))
	if t.Helped {
		length = max(length, t.Since/2)
	}
	return t.Since + length
}

// judge takes the benefit since it was last called, and pauses or resumes the correction.
func (t *trial) judge(learned int64, latest benefit, stretch float64) {
	if t.Paused {
		if learned >= retrial*t.Since {
			*t = trial{Since: learned}
		}
		return
	}
	t.Benefit = benefit{t.Benefit.Own + latest.Own, t.Benefit.Joint + latest.Joint, t.Benefit.Surprise + latest.Surprise}
	if learned >= t.due(stretch) {
		helped := min(t.Benefit.Own, t.Benefit.Joint) >= leastBenefit*t.Benefit.Surprise+0.5
		*t = trial{Paused: !helped, Helped: helped, Since: learned}
	}
}
