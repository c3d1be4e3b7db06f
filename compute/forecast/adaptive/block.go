package adaptive

import (
	"context"
	"sync"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/online"
)

const (
	// blockWork and sharedWork count one linear member's multiplications, roughly.
	// A block takes it about a millisecond at most, and is shared between cores
	// only if that saves more than waking one costs.
	blockWork  = 1 << 22
	sharedWork = 1 << 16
)

// A step is an encoded round.
type step struct {
	row   row
	label online.Label
	// change is set if learning the round gave out slots or moved a scale.
	change *change
}

// A change is a step's row as it is to be learned, and the room that it needs.
type change struct {
	row  row
	room shape
}

// A block is a run of rounds on its way from the encoder, through the members,
// to the stack.
type block struct {
	steps []step
	store rowStore
	work  int
	// due is set if a review follows the last step.
	due bool
	// linear is the mixture of the linear members' forecasts, votes are the
	// neighbours', and forecasts is the caller's room for the final ones.
	linear, votes, forecasts []float64
	_                        apart
}

func (b *block) reset() {
	b.steps, b.work, b.due, b.forecasts = b.steps[:0], 0, false, nil
	b.store.reset()
}

// add appends a round's step, and reports whether its features are familiar.
func (b *block) add(e *encoder, round *online.Round, classes int) (*step, bool) {
	b.steps = append(b.steps, step{label: round.Label})
	added := &b.steps[len(b.steps)-1]
	familiar := e.encode(round.Features, &added.row, &b.store)
	size := len(added.row.dense)
	b.work += logitCount(classes) * (2*size*size + 16*len(added.row.slots) + 512)
	return added, familiar
}

func (b *block) executor(exec compute.Executor) compute.Executor {
	if b.work < sharedWork {
		return compute.Serial
	}
	return exec
}

// A workspace is the scratch memory of one call.
type workspace struct {
	blocks  [3]block
	members [mostMembers]linearScratch
	stack   stackScratch
}

// workspaces are shared, so that an idle forecaster holds none.
var workspaces = sync.Pool{New: func() any { return new(workspace) }}

// play runs a pipeline: while the members play one block, the encoder prepares
// the next and the stack finishes the one before. No part reads another's state
// between reviews, so each may have a core of its own, and each does the same
// arithmetic wherever the blocks are cut.
func (s *state) play(ctx context.Context, exec compute.Executor, rounds []online.Round, forecasts []float64, w *workspace) error {
	behind, current, ahead := &w.blocks[0], &w.blocks[1], &w.blocks[2]
	fill := func(b *block) {
		s.encodeBlock(b, rounds)
		size := len(b.steps) * s.Classes
		b.forecasts, rounds, forecasts = forecasts[:size], rounds[len(b.steps):], forecasts[size:]
	}
	behind.reset()
	for fill(current); len(current.steps) > 0; behind, current, ahead = current, ahead, behind {
		// A replay needs the encoder as this block left it.
		replay := current.due && !s.Settled
		err := current.executor(exec).Run(ctx, len(s.Members)+3, func(_, task int) {
			// The longest tasks go first.
			switch member := len(s.Members) - task; {
			case task == 0:
				current.votes = resized(current.votes, voteKinds*len(current.forecasts))
				s.Neighbours.play(current.steps, current.votes, s.Classes)
			case member >= 0:
				s.Members[member].play(current, &w.members[member])
			case member == -2:
				s.Stack.play(behind, &w.stack)
			case !replay:
				fill(ahead)
			}
		})
		if err != nil {
			return err
		}
		s.mixMembers(current, w)
		if replay {
			if err := s.replay(ctx, exec, ahead, w); err != nil {
				return err
			}
			fill(ahead)
		} else if current.due {
			s.retune()
		}
	}
	s.Stack.play(behind, &w.stack)
	behind.reset()
	ahead.reset()
	return nil
}

// encodeBlock encodes rounds until the block is full or a review is due.
func (s *state) encodeBlock(b *block, rounds []online.Round) {
	b.reset()
	for i := 0; i < len(rounds) && !b.due && b.work < blockWork; i++ {
		round := &rounds[i]
		added, familiar := b.add(&s.Encoder, round, s.Classes)
		if !round.Label.Known() {
			continue
		}
		if !familiar && s.Encoder.observe(round.Features, s.Learned == 0) {
			added.change = &change{room: s.Encoder.shape()}
			s.Encoder.encode(round.Features, &added.change.row, &b.store)
		}
		if s.Learned%strayEvery == 0 {
			s.Encoder.spotCheck(round.Features)
		}
		b.due = s.record(round)
	}
}

// mixMembers blends the linear members' forecasts and learns whom to trust.
func (s *state) mixMembers(b *block, w *workspace) {
	b.linear = resized(b.linear, len(b.forecasts))
	members := make([][]float64, len(s.Members), mostMembers)
	for m := range members {
		members[m] = w.members[m].forecasts
	}
	for i := range b.steps {
		at := i * s.Classes
		s.Trust.blend(b.linear[at:][:s.Classes], members, at)
		if label := &b.steps[i].label; label.Known() {
			s.Trust.learn(label, members, at, trustShare)
			if s.Duel != nil {
				s.Duel.learn(label, members, at, duelShare)
			}
		}
	}
}
