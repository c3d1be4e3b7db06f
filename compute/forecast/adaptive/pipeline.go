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
	blockWork  = 1 << 20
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
	// work is the cost of the steps, in the units of blockWork.
	work int
	// These hold, for each step, the linear forecast, the neighbours' votes, the trees'
	// correction and the final forecast. The caller owns forecasts.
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
	b.work += 24*len(round.Features) + logitCount(s.Classes)*(len(r.dense)*len(r.support)+4*len(r.wide)+32*len(r.sparse)+1024)
}

// A workspace is the scratch memory of one call.
type workspace struct {
	blocks [4]block
	linear linearScratch
	trees  treeScratch
	stack  stackScratch
}

// workspaces are shared, so that an idle forecaster holds none.
var workspaces = sync.Pool{New: func() any { return new(workspace) }}

// play runs a pipeline of four blocks: one is encoded, one has its factors extracted,
// one is played by the linear model and the neighbours, and one is finished by the trees,
// the stack and the mixture. No stage reads what another writes between refits, so each
// may have a core of its own, and each does the same arithmetic wherever blocks are cut.
func (s *state) play(ctx context.Context, exec compute.Executor, rounds []online.Round, forecasts []float64, w *workspace) error {
	finished, played, encoded, next := &w.blocks[0], &w.blocks[1], &w.blocks[2], &w.blocks[3]
	due := false
	encode := func() {
		for len(next.steps) < len(rounds) && !due && next.work < blockWork {
			round := &rounds[len(next.steps)]
			s.addStep(next, round, round.Label.Known())
			due = round.Label.Known() && s.record(round)
		}
		size := len(next.steps) * s.Classes
		next.forecasts, rounds, forecasts = forecasts[:size], rounds[len(next.steps):], forecasts[size:]
	}
	// The stages that may be slowest start first, so that the cores finish together.
	const stageCount = 5
	stage := func(_, number int) {
		switch number {
		case 0:
			s.Linear.play(played, &w.linear, s.Classes)
		case 1:
			s.finish(finished, w)
		case 2:
			encode()
		case 3:
			s.Neighbours.play(played, s.Classes)
		case 4:
			s.Encoder.Factors.extract(encoded.steps, &encoded.store)
		}
	}
	for len(rounds) > 0 {
		if err := ctx.Err(); err != nil {
			return err
		}
		for i := range w.blocks {
			w.blocks[i].reset()
		}
		if encode(); next.work < sharedWork {
			// A short run goes straight through.
			s.Encoder.Factors.extract(next.steps, &next.store)
			s.Linear.play(next, &w.linear, s.Classes)
			s.Neighbours.play(next, s.Classes)
			s.finish(next, w)
			next.reset()
		}
		for finished.work+played.work+encoded.work+next.work > 0 {
			finished, played, encoded, next = played, encoded, next, finished
			if err := exec.Run(ctx, stageCount, stage); err != nil {
				return err
			}
			finished.reset()
		}
		if due {
			s.refit(w)
			due = false
		}
	}
	return nil
}

// finish turns a block's linear forecasts and votes into the final forecasts.
func (s *state) finish(b *block, w *workspace) {
	s.Trees.play(b, s.Classes, &w.trees)
	s.Stack.play(b, &w.stack)
	s.Mixture.play(b, &w.stack)
}
