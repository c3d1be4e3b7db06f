package server

import (
	"context"
	"net/http"
	"time"

	"github.com/regretd/regretd/api"
	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/audit"
	"github.com/regretd/regretd/compute/forecast"
	"github.com/regretd/regretd/compute/online"
)

var simulateAnalysis = analysis{name: "simulate", prepare: prepareSimulate}

// simulateReply is api.Simulation.
type simulateReply struct {
	Strategy forecast.Strategy `json:"strategy"`
	A        float64           `json:"a"`
	audit.Simulation
}

// Simulate implements POST /simulate.
func (s *Server) Simulate(w http.ResponseWriter, r *http.Request, query api.SimulateParams) {
	s.analyse(w, r, simulateAnalysis, query)
}

func prepareSimulate(_ context.Context, _ compute.Executor, in *request, _ time.Duration) (computation, error) {
	var asked api.SimulateRequest
	if err := in.decode(&asked); err != nil {
		return nil, err
	}
	game, err := audit.Game{
		Dimension: valueOf(asked.Dimension), Classes: valueOf(asked.Classes), Rounds: valueOf(asked.Rounds), Trials: valueOf(asked.Trials),
		A: valueOf(asked.A), Concentration: valueOf(asked.AdversaryConcentration),
	}.Resolve()
	if err != nil {
		return nil, err
	}
	player := forecast.Settings{
		Strategy: forecast.Strategy(valueOf(asked.Strategy)), Concentration: valueOf(asked.Concentration), Tolerance: valueOf(asked.Tolerance),
	}
	player.Classes.Count = game.Classes
	// Every strategy is judged with the penalty a, but only one has it as a setting.
	if player.Strategy == forecast.Bayes || player.Strategy == "" {
		player.A = valueOf(asked.A)
	}
	if player, err = player.Resolve(); err != nil {
		return nil, err
	}
	game.NewPlayer = func() (online.Forecaster, error) { return forecast.NewForecaster(player) }
	_, err = game.NewPlayer()
	return func(ctx context.Context, options compute.Options) (answer, error) {
		simulation, err := audit.Simulate(ctx, game, options)
		return answer{reply: simulateReply{player.Strategy, game.A, simulation}, method: string(player.Strategy)}, err
	}, err
}
