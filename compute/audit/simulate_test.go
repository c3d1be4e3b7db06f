package audit

import (
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"testing"

	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat/combin"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/forecast"
	"github.com/regretd/regretd/compute/online"
	"github.com/regretd/regretd/compute/table"
)

// against returns the game with a strategy as its player.
func against(game Game, settings forecast.Settings) Game {
	settings.Classes = table.Classes{Count: game.Classes}
	game.NewPlayer = func() (online.Forecaster, error) { return forecast.NewForecaster(settings) }
	return game
}

var counting = forecast.Settings{Strategy: forecast.Dirichlet}

func mustSimulate(t testing.TB, game Game, options compute.Options) []Horizon {
	t.Helper()
	simulation, err := Simulate(t.Context(), game, options)
	if err != nil || !simulation.Converged {
		t.Fatalf("%+v, %v", simulation, err)
	}
	return simulation.Curve
}

// expectedCoinRegret sums over the number of heads. The rule that adds own to each
// count gives a sequence the probability B(heads+own, tails+own) / B(own, own).
func expectedCoinRegret(rounds int, a, adversary, own float64) (regret float64) {
	for heads := range rounds + 1 {
		h, n := float64(heads), float64(rounds)
		logChance := func(c float64) float64 { return mathext.Lbeta(h+c, n-h+c) - mathext.Lbeta(c, c) }
		// The weights ±logit/2 cost a · logit²/2. Bisection finds where the slope is zero.
		logit := 0.0
		for step := 32.0; step > 1e-12; step /= 2 {
			logit -= math.Copysign(step, n/(1+math.Exp(-logit))-h+a*logit)
		}
		best := n*math.Log1p(math.Exp(logit)) - h*logit + a*logit*logit/2
		regret += math.Exp(combin.LogGeneralizedBinomial(n, h)+logChance(adversary)) * (-logChance(own) - best)
	}
	return regret
}

func TestSimulatedIntervalsCoverTheExactMeans(t *testing.T) {
	for _, trials := range []int{3, 200} {
		game := against(Game{Dimension: 1, Classes: 2, Rounds: 50, Trials: trials, A: 0.2}, counting)
		covered, intervals := 0, 0
		for seed := range uint64(60) {
			for _, h := range mustSimulate(t, game, compute.Options{Seed: seed})[1:] {
				for _, c := range [][3]float64{{h.Regret, h.Error, 0.5}, {h.Optimal, h.OptimalError, 3}} {
					if intervals++; math.Abs(c[0]-expectedCoinRegret(int(h.Rounds), 0.2, 3, c[2])) <= c[1] {
						covered++
					}
				}
				if trials == 200 && h.Error > 0.2 {
					t.Fatalf("the error %g says little", h.Error)
				}
			}
		}
		if share := float64(covered) / float64(intervals); share < 0.92 {
			t.Errorf("%d trials: %.3f of the intervals cover", trials, share)
		}
	}
}

func TestSimulationHasTheSameDigitsOnAnyWidth(t *testing.T) {
	game := against(Game{Dimension: 3, Classes: 3, Rounds: 700, Trials: 7}, forecast.Settings{})
	serial := mustSimulate(t, game, compute.Options{Executor: compute.Serial})
	if wide := mustSimulate(t, game, compute.Options{Executor: compute.Parallel(3)}); !reflect.DeepEqual(serial, wide) {
		t.Errorf("%v on one core and %v on three", serial, wide)
	}
}

func TestSimulatedBoundsAreThoseOfItsRows(t *testing.T) {
	curve := mustSimulate(t, against(Game{Dimension: 3, Classes: 4, Rounds: 4, Trials: 2}, counting), compute.Options{})
	rows := fields{"features": [][]float64{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}, {1, 0, 0}}, "labels": []int{0, 1, 2, 3}}
	same(t, curve[2].Bounds, mustAudit(t, readFields(t, rows, labelled(4)), Request{A: DefaultA}).Penalised.Bounds)
}

// A deadline is a context that passes its deadline when it is told to.
type deadline struct {
	context.Context
	passed bool
}

func (d *deadline) Err() error {
	if d.passed {
		return context.DeadlineExceeded
	}
	return nil
}

func TestAtTheDeadlineTheFinishedTrialsCount(t *testing.T) {
	game := against(Game{Classes: 2, Rounds: 30, Trials: 50}, counting)
	stopAfter := func(trials int) (Simulation, error) {
		ctx, cut := &deadline{Context: t.Context()}, game
		cut.NewPlayer = func() (online.Forecaster, error) {
			ctx.passed, trials = trials == 0, trials-1
			return game.NewPlayer()
		}
		return Simulate(ctx, cut, compute.Options{Executor: compute.Serial})
	}
	got, err := stopAfter(5)
	if _, early := stopAfter(1); err != nil || !errors.As(early, new(*compute.LimitError)) {
		t.Fatalf("errors %v and %v", err, early)
	}
	game.Trials = 5
	same(t, got, Simulation{Curve: mustSimulate(t, game, compute.Options{}), Trials: 5})
}

func TestGamesPastTheLimitsAreRefused(t *testing.T) {
	for _, game := range []Game{{Classes: 1_000_000}, {Dimension: math.MaxInt}, {Rounds: MaxRounds, Trials: MaxTrials}} {
		if _, err := game.Resolve(); !errors.As(err, new(*compute.LimitError)) {
			t.Errorf("%+v: %v", game, err)
		}
	}
	for _, game := range []Game{{Trials: 1}, {A: math.NaN()}, {Concentration: -1}} {
		if _, err := game.Resolve(); !errors.As(err, new(*compute.SyntaxError)) {
			t.Errorf("%+v: %v", game, err)
		}
	}
}

func BenchmarkSimulate(b *testing.B) {
	game := against(Game{Dimension: 2, Classes: 3, Rounds: 10_000, Trials: 200}, counting)
	for b.Loop() {
		mustSimulate(b, game, compute.Options{})
	}
}

func ExampleSimulate() {
	game := Game{Rounds: 10_000, Trials: 400, NewPlayer: func() (online.Forecaster, error) {
		return forecast.NewForecaster(forecast.Settings{Strategy: forecast.Dirichlet})
	}}
	simulation, _ := Simulate(context.Background(), game, compute.Options{})
	last := simulation.Curve[len(simulation.Curve)-1]
	fmt.Printf("%.0f ≤ %.1f, and B_a has at most %.1f\n", last.Optimal, last.Regret, last.Bounds.Tight)
	// Output: 4 ≤ 4.7, and B_a has at most 4.3
}
