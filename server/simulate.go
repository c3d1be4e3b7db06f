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
	"github.com/regretd/regretd/server/request"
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

func prepareSimulate(_ context.Context, in *request.Request, _ time.Duration, _ compute.Options) (computation, error) {
	asked, err := request.Settings[api.SimulateRequest](in)
	if err != nil {
		return nil, err
	}
	game, err := audit.Game{
		Dimension: request.Value(asked.Dimension), Classes: request.Value(asked.Classes), Rounds: request.Value(asked.Rounds), Trials: request.Value(asked.Trials),
		A: request.Value(asked.A), Concentration: request.Value(asked.AdversaryConcentration),
	}.Resolve()
	if err != nil {
		return nil, err
	}
	player := forecast.Settings{
		Strategy: forecast.Strategy(request.Value(asked.Strategy)), Concentration: request.Value(asked.Concentration), Tolerance: request.Value(asked.Tolerance),
	}
	player.Classes.Count = game.Classes
	// Every strategy is judged with the penalty a, but only one has it as a setting.
	if player.Strategy == forecast.Bayes || player.Strategy == "" {
		player.A = request.Value(asked.A)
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
