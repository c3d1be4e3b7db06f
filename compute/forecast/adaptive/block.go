package adaptive

import (
	"context"
	"sync"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/online"
)

const (
	// blockWork and sharedWork are in the units of state.work. A block takes a
	// member about a millisecond at most, and is shared between cores only if that
	// saves more than waking one costs.
	blockWork  = 1 << 22
	sharedWork = 1 << 16
)

// A step is an encoded round.
type step struct {
	row   row
	label online.Label
	// relearned is the row as it is learned, if this round gave it new slots or
	// scales, and room is then the shape that it needs.
	relearned *row
	room      shape
}

// A workspace holds a block of rounds on its way through the members. No member
// reads another's state within a block, so they can play it on different cores,
// and each does the same arithmetic wherever the block is cut.
type workspace struct {
	steps []step
	store rowStore
	work  int
	// members and forecasts have an entry for each linear member.
	members       [mostMembers]linearScratch
	forecasts     [mostMembers][]float64
	votes, linear []float64
	stack         stackScratch
}

// workspaces are shared, so that an idle forecaster holds none.
var workspaces = sync.Pool{New: func() any { return new(workspace) }}

func (w *workspace) reset() {
	w.steps, w.work = w.steps[:0], 0
	w.store.reset()
}

func (w *workspace) executor(exec compute.Executor) compute.Executor {
	if w.work < sharedWork {
		return compute.Serial
	}
	return exec
}

// work is roughly the multiplications that one linear member spends on a row.
func (s *state) work(r *row) int {
	size := len(s.Members[0].Dense[0].Mean)
	return logitCount(s.Classes) * (size*(size+len(r.slots)) + 16*len(r.tail) + 256)
}

// encodeBlock encodes rounds until the block is full or a review is due.
func (s *state) encodeBlock(rounds []online.Round, w *workspace) (count int, due bool) {
	w.reset()
	for count < len(rounds) && !due && w.work < blockWork {
		round := &rounds[count]
		count++
		next := step{row: s.Encoder.encode(round.Features, &w.store), label: round.Label}
		w.work += s.work(&next.row)
		if round.Label.Known() {
			if s.Encoder.observe(round.Features, s.Learned == 0) {
				relearned := s.Encoder.encode(round.Features, &w.store)
				next.relearned, next.room = &relearned, s.Encoder.shape()
			}
			due = s.record(round)
		}
		w.steps = append(w.steps, next)
	}
	return count, due
}

// playBlock has every member play the block, then combines their forecasts.
func (s *state) playBlock(ctx context.Context, exec compute.Executor, w *workspace, forecasts []float64) error {
	classes := s.Classes
	err := w.executor(exec).Run(ctx, 1+len(s.Members), func(_, task int) {
		if task == 0 {
			w.votes = resized(w.votes, voteKinds*len(forecasts))
			s.Neighbours.play(w.steps, w.votes, classes)
			return
		}
		member := task - 1
		w.forecasts[member] = resized(w.forecasts[member], len(forecasts))
		s.Members[member].play(w.steps, w.forecasts[member], &w.members[member])
	})
	if err != nil {
		return err
	}
	w.linear = resized(w.linear, classes)
	var buffer [mostMembers][]float64
	experts := buffer[:len(s.Members)]
	for i := range w.steps {
		label := w.steps[i].label
		for member := range experts {
			experts[member] = w.forecasts[member][i*classes:][:classes]
		}
		s.Trust.blend(w.linear, experts)
		if label.Known() {
			s.Trust.learn(label, experts, trustShare)
		}
		s.Stack.play(label, w.linear, w.votes[i*voteKinds*classes:][:voteKinds*classes], forecasts[i*classes:][:classes], &w.stack)
	}
	return nil
}
