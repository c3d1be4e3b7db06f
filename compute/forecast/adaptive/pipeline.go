package adaptive

import (
	"context"
	"sync"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/online"
)

const (
	// blockWork and sharedWork count multiplications, roughly. A block takes each
	// stage under a millisecond, and is shared between cores only if that saves more
	// than waking one costs.
	blockWork  = 1 << 21
	sharedWork = 1 << 16
	// maxCount bounds how many times the models learn one round.
	maxCount = 1e9
	// heaviestShare bounds a round's weight in the corrections, against the mean weight.
	heaviestShare = 15
)

// A step is an encoded round.
type step struct {
	row   row
	label online.Label
	// count is the round's weight, and share its ratio to the mean weight so far.
	count, share float64
}

// A block is a run of rounds on its way through the stages.
type block struct {
	steps []step
	store rowStore
	work  int
	// These are the outputs of the stages. The caller owns forecasts.
	linear, votes, boosts, forecasts []float64
	_                                padding
}

func (b *block) reset() {
	b.steps, b.work, b.forecasts = b.steps[:0], 0, nil
	b.store.reset()
}

// addStep encodes a round at the end of a block.
func (s *state) addStep(b *block, round *online.Round, learn bool) {
	b.steps = append(b.steps, step{label: round.Label, count: round.Weight()})
	added := &b.steps[len(b.steps)-1]
	r := &added.row
	s.Encoder.encode(round.Features, learn, r, &b.store)
	if learn {
		s.Counts += min(added.count, maxCount)
	}
	if round.Label.Known() {
		added.share = min(min(added.count, maxCount)*float64(s.Encoder.Learned)/s.Counts, heaviestShare)
	}
	b.work += 8*len(round.Features) + logitCount(s.Classes)*(len(r.dense)*len(r.support)+4*len(r.wide)+32*len(r.sparse)+1024)
}

// A workspace is the scratch memory of one call.
type workspace struct {
	blocks [3]block
	linear linearScratch
	trees  treeScratch
	stack  stackScratch
}

// workspaces are shared, so that an idle forecaster holds none.
var workspaces = sync.Pool{New: func() any { return new(workspace) }}

// play runs a pipeline: while the linear model and the neighbours play one block, the
// encoder prepares the next, and the trees and the stack finish the one before. No
// stage reads another's state between refits, so each may have a core of its own, and
// each does the same arithmetic wherever the blocks are cut.
func (s *state) play(ctx context.Context, exec compute.Executor, rounds []online.Round, forecasts []float64, w *workspace) error {
	behind, current, ahead := &w.blocks[0], &w.blocks[1], &w.blocks[2]
	const stageCount = 4
	due := false
	stages := func(_, stage int) {
		switch stage {
		case 0:
			s.Linear.play(current, &w.linear, s.Classes)
		case 1:
			s.Trees.play(behind, s.Classes, &w.trees)
			s.Stack.play(behind, &w.stack)
			s.Mixture.play(behind, &w.stack)
		case 2:
			for ahead.reset(); len(ahead.steps) < len(rounds) && !due && ahead.work < blockWork; {
				round := &rounds[len(ahead.steps)]
				s.addStep(ahead, round, round.Label.Known())
				due = round.Label.Known() && s.record(round)
			}
			s.Encoder.Factors.extract(ahead.steps, &ahead.store)
			size := len(ahead.steps) * s.Classes
			ahead.forecasts, rounds, forecasts = forecasts[:size], rounds[len(ahead.steps):], forecasts[size:]
		case 3:
			s.Neighbours.play(current, s.Classes)
		}
	}
	for len(rounds) > 0 {
		if err := ctx.Err(); err != nil {
			return err
		}
		behind.reset()
		current.reset()
		for busy := true; busy; busy = len(behind.steps)+len(current.steps) > 0 {
			if behind.work+current.work >= sharedWork {
				if err := exec.Run(ctx, stageCount, stages); err != nil {
					return err
				}
			} else {
				for stage := range stageCount {
					stages(0, stage)
				}
			}
			behind.reset()
			behind, current, ahead = current, ahead, behind
		}
		if due {
			s.refit(w)
			due = false
		}
	}
	return nil
}
