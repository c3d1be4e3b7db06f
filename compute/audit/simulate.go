package audit

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/hindsight"
	"github.com/regretd/regretd/compute/online"
)

// The defaults of a Game.
const (
	DefaultRounds        = 1000
	DefaultTrials        = 100
	DefaultA             = 0.5
	DefaultConcentration = 3
)

// The limits of a Game.
const (
	MaxDimension = 1000
	MaxClasses   = 100
	MaxRounds    = 100_000_000
	MaxTrials    = 100_000
	// MaxWork bounds trials × rounds × classes.
	MaxWork = 10_000_000_000
	// MinConcentration and MaxConcentration bound the adversary's.
	MinConcentration, MaxConcentration = 1e-6, 1e6
)

// A Game is the construction in the proof of Theorem 1. The rows cycle through
// the unit vectors. Each has its own class probabilities, drawn once from a
// symmetric Dirichlet distribution, and its outcomes are drawn from those.
//
// A zero number takes its default.
type Game struct {
	// Dimension is 1 by default, and Classes 2.
	Dimension, Classes int
	Rounds, Trials     int
	// A is the penalty on the weights that the player is compared with.
	A float64
	// Concentration is the Dirichlet distribution's. The proof needs more than 2.
	Concentration float64
	// NewPlayer returns a forecaster of Classes classes that has learned nothing.
	// It is called once for each trial, perhaps concurrently.
	NewPlayer func() (online.Forecaster, error)
}

// A Simulation is the mean of a Game's trials.
type Simulation struct {
	Curve []Horizon `json:"curve"`
	// Trials is how many were finished, and Converged says that all were.
	Trials    int  `json:"trials"`
	Converged bool `json:"converged"`
}

// A Horizon is the state of a Game after some rounds.
type Horizon struct {
	Rounds int64 `json:"rounds"`
	// Regret is the player's expected loss less the least of loss + a‖θ‖². Error
	// is the half-width of its 95% interval.
	Regret float64 `json:"regret"`
	Error  float64 `json:"error"`
	// Optimal and OptimalError are the same for the best possible player, and so
	// are the lower bound.
	Optimal      float64 `json:"optimal"`
	OptimalError float64 `json:"optimal_error"`
	// LeadingTerm is dimension × (classes − 1)/2 × ln rounds. It is not a bound.
	LeadingTerm float64 `json:"leading_term"`
	// Bounds hold for B_a with the Game's A.
	Bounds Bounds `json:"bounds"`
}

// Resolve checks a Game's numbers and fills in their defaults.
func (g Game) Resolve() (Game, error) {
	g.Dimension, g.Classes = cmp.Or(g.Dimension, 1), cmp.Or(g.Classes, 2)
	g.Rounds, g.Trials = cmp.Or(g.Rounds, DefaultRounds), cmp.Or(g.Trials, DefaultTrials)
	g.A, g.Concentration = cmp.Or(g.A, DefaultA), cmp.Or(g.Concentration, DefaultConcentration)
	err := cmp.Or(
		checkRange("dimension", g.Dimension, 1, MaxDimension),
		checkRange("classes", g.Classes, 2, MaxClasses),
		checkRange("rounds", g.Rounds, 1, MaxRounds),
		checkRange("trials", g.Trials, 2, MaxTrials),
		hindsight.CheckPenalty(g.A),
		checkRange("adversary_concentration", g.Concentration, MinConcentration, MaxConcentration))
	if work := float64(g.Trials) * float64(g.Rounds) * float64(g.Classes); err == nil && work > MaxWork {
		err = compute.Limitf("trials × rounds × classes is %.3g and the limit is %.3g: ask for fewer", work, float64(MaxWork))
	}
	return g, err
}

func checkRange[T int | float64](name string, value, least, most T) error {
	switch {
	case value < least || math.IsNaN(float64(value)):
		return compute.Syntaxf("%s is %v: give %v or more", name, value, least)
	case value > most:
		return compute.Limitf("%s is %v and the limit is %v", name, value, most)
	}
	return nil
}

// playerBytes is the memory reserved for each player at work.
const playerBytes = 16 << 20

// Simulate plays a Game. The digits depend on the seed and not on the Executor.
// At the deadline of ctx it returns the trials finished so far, or a
// *compute.LimitError if there are fewer than two.
func Simulate(ctx context.Context, game Game, options compute.Options) (Simulation, error) {
	game, err := game.Resolve()
	if err != nil {
		return Simulation{}, err
	}
	exec, stops := options.Exec(), horizons(int64(game.Rounds))
	workers := make([]worker, min(exec.Width(), game.Trials, compute.MaxMemory/playerBytes))
	for i := range workers {
		workers[i] = worker{game: game, seed: options.Seed, stops: stops, number: i, stride: len(workers)}
	}
	release, err := exec.Reserve(ctx, int64(len(workers))*playerBytes)
	if err != nil {
		return Simulation{}, err
	}
	defer release()
	for err == nil && slices.ContainsFunc(workers, func(s worker) bool { return !s.done() }) {
		err = exec.Run(ctx, len(workers), func(_, i int) { workers[i].playFor(ctx, timeSlice) })
		played := 0.0
		for _, s := range workers {
			err, played = cmp.Or(s.err, err), played+float64(s.played)
		}
		options.Report(played / float64(game.Rounds) / float64(game.Trials))
	}
	if err != nil && !errors.Is(err, context.DeadlineExceeded) {
		return Simulation{}, err
	}
	// Trials count only up to the first unfinished one, so that quick ones are not favoured.
	var trials [][]score
	for number := 0; number/len(workers) < len(workers[number%len(workers)].finished); number++ {
		trials = append(trials, workers[number%len(workers)].finished[number/len(workers)])
	}
	if len(trials) < 2 {
		return Simulation{}, compute.Limitf("time ran out before two trials of %d rounds had finished: give a longer timeout or fewer rounds", game.Rounds)
	}
	return game.summarise(stops, trials), nil
}

// timeSlice is how long a worker plays before the Executor has its core back. The
// clock decides only where rounds are cut, which no forecast depends on.
const timeSlice = 3 * time.Millisecond

func (g Game) summarise(stops []int64, trials [][]score) Simulation {
	simulation := Simulation{Trials: len(trials), Converged: len(trials) == g.Trials}
	regrets, optima := make([]float64, len(trials)), make([]float64, len(trials))
	for stop, rounds := range stops {
		for i, scores := range trials {
			regrets[i], optima[i] = scores[stop].regret, scores[stop].optimal
		}
		horizon := Horizon{
			Rounds:      rounds,
			LeadingTerm: float64(g.Dimension*(g.Classes-1)) / 2 * math.Log(float64(rounds)),
			Bounds:      cycleBounds(rounds, g.Dimension, g.Classes, g.A),
		}
		horizon.Regret, horizon.Error = meanWithError(regrets)
		horizon.Optimal, horizon.OptimalError = meanWithError(optima)
		simulation.Curve = append(simulation.Curve, horizon)
	}
	return simulation
}

// unseenSquare is added to the sum of squares as if one trial had been a nat off.
// Early regrets take few values, and a few trials may all take the same one.
const unseenSquare = 1

// meanWithError returns the mean and the half-width of Student's 95% interval.
func meanWithError(values []float64) (mean, halfWidth float64) {
	mean, variance := stat.MeanVariance(values, nil)
	n := float64(len(values))
	quantile := distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile(0.975)
	return mean, quantile * math.Sqrt((variance+unseenSquare/(n-1))/n)
}
