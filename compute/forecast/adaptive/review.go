package adaptive

import (
	"context"
	"math/bits"
	"slices"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/online"
)

const (
	// warmUp is the number of rounds that are kept and replayed, unless they hold
	// more than maxHistory numbers.
	warmUp     = sampleSize
	maxHistory = 1 << 18
	// reviewEvery is the number of rounds between reviews after the warm-up.
	reviewEvery = 1024

	mostMembers = 8
)

// firstMembers returns a member for each prior, and last one that forgets.
func firstMembers(logits int) ([]linear, mixture) {
	members, trust := make([]linear, 0, int(priorCount)+1), make(mixture, 0, int(priorCount)+1)
	prior := priorLow
	if logits == 1 {
		prior *= 2
	}
	for range int(priorCount) {
		members = append(members, newLinear(logits, prior, 0))
		trust = append(trust, (1-driftTrust)/priorCount)
		prior *= priorStep
	}
	return append(members, newLinear(logits, members[1].Prior, fastDrift)), append(trust, driftTrust)
}

// record counts a learned round and reports whether a review is due.
func (s *state) record(round *online.Round) bool {
	s.Learned++
	if s.Settled {
		return s.Learned%reviewEvery == 0
	}
	label := online.Label{Class: round.Label.Class, Soft: slices.Clone(round.Label.Soft)}
	s.History = append(s.History, online.Round{Features: slices.Clone(round.Features), Label: label})
	s.HistorySize += len(round.Features) + len(label.Soft)
	count := uint(s.Learned)
	return count > 1 && bits.Len(count)-bits.TrailingZeros(count) <= int(reviewBits) || s.HistorySize > maxHistory
}

func (s *state) review(ctx context.Context, exec compute.Executor, w *workspace) error {
	if s.Settled {
		return nil
	}
	if err := s.replay(ctx, exec, w); err != nil {
		return err
	}
	if s.Learned == warmUp || s.HistorySize > maxHistory {
		s.settle()
	}
	return nil
}

// replay refits every member to the history, under the present scales.
func (s *state) replay(ctx context.Context, exec compute.Executor, w *workspace) error {
	w.reset()
	for _, round := range s.History {
		next := step{row: s.Encoder.encode(round.Features, &w.store), label: round.Label}
		w.work += s.work(&next.row)
		w.steps = append(w.steps, next)
	}
	last, room := len(s.Members)-1, s.Encoder.shape()
	s.Members[last].Prior = s.Members[s.Trust[:last].leader()].Prior
	return w.executor(exec).Run(ctx, 1+len(s.Members), func(_, task int) {
		if task == 0 {
			s.Neighbours.refit(w.steps, room, s.Classes)
			return
		}
		s.Members[task-1].refit(w.steps, room, s.Classes, &w.members[task-1])
	})
}

// settle ends the warm-up. The best prior goes on at three rates of forgetting.
func (s *state) settle() {
	last := len(s.Members) - 1
	steady, slow := s.Members[s.Trust[:last].leader()], linear{Drift: slowDrift}
	slow.adopt(&steady)
	rest := 0.0
	for _, weight := range s.Trust[:last] {
		rest += weight
	}
	s.Members, s.Trust = []linear{steady, slow, s.Members[last]}, mixture{rest / 2, rest / 2, s.Trust[last]}
	s.History, s.HistorySize, s.Settled = nil, 0, true
}
