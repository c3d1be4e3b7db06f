package server

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/regretd/regretd/api"
	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/forecast"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/server/pool"
	"github.com/regretd/regretd/server/streams"
)

const remedyFewerRows = "send fewer rows at a time, or stream them as NDJSON"

// forecasterSettings are those of /predict and of a stream.
type forecasterSettings struct {
	modelSettings
	Strategy      forecast.Strategy `json:"strategy"`
	A             float64           `json:"a"`
	Concentration float64           `json:"concentration"`
	Tolerance     float64           `json:"tolerance"`
	Seed          uint64            `json:"seed"`
}

func (f forecasterSettings) settings() forecast.Settings {
	return forecast.Settings{
		Strategy: f.Strategy, Classes: f.Classes.Classes, Encoding: f.encoding(),
		A: f.A, Concentration: f.Concentration, Tolerance: f.Tolerance, Seed: f.Seed,
	}
}

type predictSettings struct {
	forecasterSettings
	csvSettings
	Stream string `json:"stream"`
}

// A batch is rows with their forecasts. Only a stream's has statuses.
type batch struct {
	rows     *table.Table
	strategy forecast.Strategy
	streams.Result
}

// Predict implements POST /predict.
func (s *Server) Predict(w http.ResponseWriter, r *http.Request, query api.PredictParams) {
	s.withRequest(w, r, query, func(in *request) error {
		var settings predictSettings
		if err := in.decode(&settings); err != nil {
			return err
		}
		if err := checkPredictSettings(in, settings); err != nil {
			return err
		}
		if in.mediaType == ndjsonType {
			return s.predictLines(w, r, in, settings)
		}
		play := s.playOnce
		if settings.Stream != "" {
			play = s.playStream
		}
		played, err := play(r.Context(), in, settings)
		if err != nil {
			return err
		}
		s.writeForecasts(w, r, played)
		return nil
	})
}

func checkPredictSettings(in *request, settings predictSettings) error {
	if settings.Stream == "" && in.mediaType != ndjsonType {
		return nil
	}
	var given map[string]json.RawMessage
	if err := in.decode(&given); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		describesCSV := slices.Contains([]string{"label", "id", "delimiter", "decimal"}, name)
		if describesCSV && in.mediaType == ndjsonType {
			return compute.Syntaxf(`%s describes a CSV: leave it out, and write each line as {"features": …, "label": …, "id": …}`, name)
		}
		if !describesCSV && name != "stream" && settings.Stream != "" {
			return compute.Inputf("a stream's settings were fixed when it was made: leave out %s", name)
		}
	}
	return nil
}

// playOnce plays a table against a forecaster that ends with the request.
func (s *Server) playOnce(ctx context.Context, in *request, settings predictSettings) (*batch, error) {
	wanted := settings.settings()
	resolved, err := wanted.Resolve()
	if err != nil {
		return nil, err
	}
	played := &batch{strategy: resolved.Strategy}
	return played, s.within(ctx, in.class(), maxTimeout, remedyFewerRows, func(ctx context.Context, _ compute.Executor) (err error) {
		exec, began := s.pool.Holding(&in.working), time.Now()
		if played.rows, err = in.table(ctx, exec, settings.addTo(wanted.Options())); err != nil {
			return err
		}
		if err := in.working.Resize(played.rows.Bytes() + forecast.Bytes(played.rows)); err != nil {
			return err
		}
		result, err := forecast.Predict(ctx, exec, wanted, played.rows)
		if err != nil {
			return err
		}
		played.Result.Result = *result
		s.metrics.forecast(played, began)
		return nil
	})
}

func (s *Server) playStream(ctx context.Context, in *request, settings predictSettings) (*batch, error) {
	class := roundsClass(len(in.body))
	stream, err := s.streams.Open(ctx, s.runner(pool.Small), settings.Stream)
	if err != nil {
		return nil, err
	}
	played, began := &batch{strategy: stream.Summary().Settings.Strategy}, time.Now()
	err = s.runner(class)(ctx, func(ctx context.Context, exec compute.Executor) (err error) {
		if played.rows, err = in.table(ctx, exec, settings.addTo(stream.Options())); err != nil {
			return err
		}
		return in.working.Resize(played.rows.Bytes() + forecast.Bytes(played.rows) + 2*streams.BatchBytes(played.rows))
	})
	if err != nil {
		return nil, err
	}
	// Others wait for the stream meanwhile, so this must not queue all over again.
	result, err := stream.Play(ctx, s.runner(class|pool.Resumed), played.rows)
	if err != nil {
		return nil, err
	}
	played.Result = *result
	s.metrics.forecast(played, began)
	return played, nil
}

// roundsClass says how the pool admits rounds that came in so many bytes.
func roundsClass(bytes int) pool.Class {
	if bytes <= fewRounds {
		return pool.Small
	}
	return pool.Large
}

// runner lends the pool to a stream, which takes a worker only while it computes.
func (s *Server) runner(class pool.Class) streams.Runner {
	return func(ctx context.Context, work streams.Work) error {
		if class&pool.Committed != 0 {
			return s.pool.Do(ctx, class, work)
		}
		return s.within(ctx, class, maxTimeout, remedyFewerRows, work)
	}
}
