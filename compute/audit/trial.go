package audit

import (
	"context"
	"math"
	"math/rand/v2"
	"time"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/hindsight"
	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/online"
)

// A score is one trial's penalised regret at a horizon, for the player and for
// the best possible one.
type score struct{ regret, optimal float64 }

// A worker plays every stride-th trial, a little at a time.
type worker struct {
	game   Game
	seed   uint64
	stops  []int64
	number int
	stride int

	trial    *trial
	finished [][]score
	played   int64
	err      error

	// batch is how many rounds go to the player at once.
	batch            int
	rounds           []online.Round
	features         []online.Feature
	forecasts, ideal []float64
}

// maxBatch keeps a batch in cache.
const maxBatch = 512

func (s *worker) done() bool { return s.number >= s.game.Trials }

func (s *worker) playFor(ctx context.Context, duration time.Duration) {
	if s.batch == 0 {
		s.batch, s.rounds, s.features = 1, make([]online.Round, maxBatch), make([]online.Feature, maxBatch)
		s.forecasts, s.ideal = make([]float64, maxBatch*s.game.Classes), make([]float64, maxBatch*s.game.Classes)
	}
	for end := time.Now().Add(duration); !s.done() && s.err == nil; {
		start := time.Now()
		if start.After(end) {
			return
		}
		s.err = s.playBatch(ctx)
		if time.Since(start) < duration/4 {
			s.batch = min(2*s.batch, maxBatch)
		} else {
			s.batch = max(s.batch/2, 1)
		}
	}
}

// A trial is one play of a Game.
//
// Outcomes are drawn from Pólya's urn, which has the law of the Dirichlet mixture
// and whose probabilities are the best possible forecasts (Lemma 4). The player is
// charged what that one loses plus its divergence from it. That has the mean of
// its own loss and less variance.
type trial struct {
	player online.Forecaster
	random *rand.Rand
	round  int64
	// counts holds the outcomes of each row by class.
	counts            []float64
	idealLoss, excess float64
	scores            []score
}

func (s *worker) playBatch(ctx context.Context) error {
	g := s.game
	if s.trial == nil {
		player, err := g.NewPlayer()
		if err != nil {
			return err
		}
		s.trial = &trial{player: player, random: compute.Random(s.seed, uint64(s.number)), counts: make([]float64, g.Dimension*g.Classes)}
	}
	t := s.trial
	stop := s.stops[len(t.scores)]
	size := int(min(int64(s.batch), stop-t.round))
	forecasts, ideal := s.forecasts[:size*g.Classes], s.ideal[:size*g.Classes]
	for i := range size {
		cell, class := t.draw(g, ideal[i*g.Classes:][:g.Classes])
		s.features[i] = online.Feature{Index: int32(cell), Kind: online.Indicator, Value: 1}
		s.rounds[i] = online.Round{Features: s.features[i : i+1], Label: online.Label{Class: class}}
	}
	if _, err := t.player.Play(ctx, s.rounds[:size], forecasts, compute.Options{Executor: compute.Serial}); err != nil {
		return err
	}
	s.played += int64(size)
	vec.Div(forecasts, forecasts, ideal)
	vec.Log(forecasts, forecasts)
	for i, probability := range ideal {
		t.excess -= probability * forecasts[i]
	}
	if t.round < stop {
		return nil
	}
	if err := t.score(ctx, g); err != nil {
		return err
	}
	if len(t.scores) == len(s.stops) {
		s.finished, s.trial, s.number = append(s.finished, t.scores), nil, s.number+s.stride
	}
	return nil
}

// draw writes the next round's probabilities, and returns its row and outcome.
func (t *trial) draw(g Game, probabilities []float64) (cell, class int) {
	cell, visits := int(t.round%int64(g.Dimension)), float64(t.round/int64(g.Dimension))
	counts, share := t.counts[cell*g.Classes:][:g.Classes], 1/(visits+float64(g.Classes)*g.Concentration)
	left := t.random.Float64()
	for k, count := range counts {
		probabilities[k] = (count + g.Concentration) * share
		if left >= 0 {
			class = k
		}
		left -= probabilities[k]
	}
	t.idealLoss -= math.Log(probabilities[class])
	counts[class]++
	t.round++
	return cell, class
}

// score records the regrets so far. No weight serves two rows, so each row that
// has been played is a fit of its own.
func (t *trial) score(ctx context.Context, g Game) error {
	optimal := t.idealLoss
	for cell := range int(min(t.round, int64(g.Dimension))) {
		row := hindsight.Labelled{Dimension: 1, Classes: g.Classes, Rows: []float64{1}, Masses: t.counts[cell*g.Classes:][:g.Classes]}
		fit, err := hindsight.Best(ctx, compute.Serial, row, g.A)
		if err != nil {
			return err
		}
		optimal -= fit.Loss
	}
	t.scores = append(t.scores, score{optimal + t.excess, optimal})
	return nil
}
