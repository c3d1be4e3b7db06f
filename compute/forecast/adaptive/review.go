package adaptive

import (
	"context"
	"math"
	"math/bits"
	"slices"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/online"
)

const (
	// warmUp is the number of rounds that are kept and replayed, unless they hold
	// more than maxHistory numbers.
	warmUp     = sampleSize
	maxHistory = 1 << 18
	// reviewEvery is the number of rounds between reviews after the warm-up.
	reviewEvery = 1024

	// The priors run from narrowestPrior to about 15 in steps of priorStep, and the
	// last is the centroid member's.
	priors         = 5
	narrowestPrior = 0.03
	priorStep      = 8
	centroidPrior  = 0.2
	// Two more members forget, and each starts with driftTrust.
	mostMembers = priors + 2
	slowDrift   = 3e-4
	fastDrift   = 1e-2
	driftTrust  = 0.03

	// A member has clearly done best once its weight passes decisive. The rates of
	// drift then move by rateStep, and the slow one stays above leastDrift.
	decisive   = 0.95
	rateStep   = 8
	leastDrift = 1e-5
	// The shares that Trust and Duel hand back each round. Duel's only keeps its
	// weights from vanishing.
	trustShare = 1e-4
	duelShare  = 1e-12
)

// firstMembers returns a member for each prior, then the two that forget.
func firstMembers(logits int) ([]linear, mixture) {
	parts := 1.0
	if logits == 1 {
		parts = 2 // the one logit is the difference of two
	}
	members, trust := make([]linear, mostMembers), make(mixture, mostMembers)
	for i := range members {
		prior := centroidPrior
		if i < priors-1 {
			prior = narrowestPrior * math.Pow(priorStep, float64(i))
		}
		members[i], trust[i] = newLinear(logits, parts*prior), (1-2*driftTrust)/priors
	}
	members[priors-1].Centroid = true
	members[priors].Drift, trust[priors] = slowDrift, driftTrust
	members[priors+1].Drift, trust[priors+1] = fastDrift, driftTrust
	return members, trust
}

// record counts a learned round and reports whether a review is due. In the
// warm-up that is after 2, 3, 4, 6, 8, 12, … rounds, and from 256 at each doubling.
func (s *state) record(round *online.Round) bool {
	s.Learned++
	if s.Settled {
		return s.Learned%reviewEvery == 0
	}
	label := online.Label{Class: round.Label.Class, Soft: slices.Clone(round.Label.Soft)}
	s.History = append(s.History, online.Round{Features: slices.Clone(round.Features), Label: label})
	s.HistorySize += len(round.Features) + len(label.Soft)
	count := uint(s.Learned)
	digits := bits.Len(count) - bits.TrailingZeros(count)
	return count > 1 && (digits == 1 || digits == 2 && count < 256) || s.HistorySize > maxHistory
}

// replay refits every member to the history, under the present scales. The
// members that forget take the prior that has done best, and the last replay
// drops the other priors.
func (s *state) replay(ctx context.Context, exec compute.Executor, b *block, w *workspace) error {
	b.reset()
	for _, round := range s.History {
		b.add(&s.Encoder, &round, s.Classes)
	}
	best := s.Members[s.Trust[:priors].leader()]
	s.Members[priors].Prior, s.Members[priors+1].Prior = best.Prior, best.Prior
	if s.Learned == warmUp || s.HistorySize > maxHistory {
		s.Members = []linear{best, s.Members[priors], s.Members[priors+1]}
		s.Trust = mixture{vec.Sum(s.Trust[:priors]), s.Trust[priors], s.Trust[priors+1]}
		s.Duel = mixture{0.5, 0.5}
		s.History, s.HistorySize, s.Settled = nil, 0, true
	}
	rows := summarise(b.steps, s.Classes)
	patterns := map[bool][]float64{false: rows.pattern(rows.total, totalShare), true: rows.pattern(rows.between, centroidShare)}
	return b.executor(exec).Run(ctx, len(s.Members)+1, func(_, task int) {
		if task == len(s.Members) {
			s.Neighbours.refit(b.steps, rows.relevance, s.Classes)
			return
		}
		member := &s.Members[task]
		member.refit(b.steps, patterns[member.Centroid], &w.members[task])
	})
}

// retune moves the rates of the steady and the slow member towards whichever
// member has clearly done best, and gives them its beliefs. So they close in on
// the data's own rate of drift, and start afresh after a sudden change.
func (s *state) retune() {
	steady, slow, fast := &s.Members[0], &s.Members[1], &s.Members[2]
	faster := min(slow.Drift*rateStep, fast.Drift/2)
	switch {
	case s.Trust[2] > decisive:
		steady.adopt(fast)
		slow.adopt(fast)
		slow.Drift = max(faster, slowDrift)
	case s.Duel[1] > decisive:
		steady.adopt(slow)
		steady.Drift, slow.Drift = faster/rateStep, faster
	case s.Duel[0] > decisive:
		slow.adopt(steady)
		slow.Drift = max(slow.Drift/rateStep, leastDrift)
		steady.Drift /= rateStep
	default:
		return
	}
	s.Duel[0], s.Duel[1] = 0.5, 0.5
}
