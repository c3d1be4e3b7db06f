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
	"github.com/regretd/regretd/server/request"
	"github.com/regretd/regretd/server/streams"
	"github.com/regretd/regretd/server/wire"
)

const remedyFewerRows = "send fewer rows at a time, or stream them as NDJSON"

// forecasterSettings maps the settings that /predict and a stream share.
func forecasterSettings(in *request.Request) (forecast.Settings, error) {
	asked, err := request.Settings[api.PredictRequest](in)
	if err != nil {
		return forecast.Settings{}, err
	}
	reading, err := in.TableOptions()
	return forecast.Settings{
		Strategy: forecast.Strategy(request.Value(asked.Strategy)), Classes: reading.Classes, Encoding: reading.Encoding,
		A: request.Value(asked.A), Concentration: request.Value(asked.Concentration), Tolerance: request.Value(asked.Tolerance), Seed: uint64(request.Value(asked.Seed)),
		Ordered: request.Value(asked.Ordered),
	}, err
}

// A batch is rows with their forecasts. Only a stream's has statuses.
type batch struct {
	rows     *table.Table
	strategy forecast.Strategy
	streams.Result
}

// Predict implements POST /predict.
func (s *Server) Predict(w http.ResponseWriter, r *http.Request, query api.PredictParams) {
	s.withRequest(w, r, query, func(in *request.Request) error {
		asked, err := request.Settings[api.PredictRequest](in)
		if err != nil {
			return err
		}
		stream := request.Value(asked.Stream)
		if err := checkPredictSettings(in, stream); err != nil {
			return err
		}
		retry := streams.Retry{Key: request.Value(query.IdempotencyKey)}
		var played *batch
		switch {
		case in.MediaType == wire.NDJSONType && stream != "" && retry.Key != "":
			return compute.Syntaxf("Idempotency-Key needs a whole JSON or CSV body: with NDJSON, give each line an id")
		case in.MediaType == wire.NDJSONType:
			return s.predictLines(w, r, in, stream)
		case stream != "":
			if retry.Key != "" {
				retry.Request = streams.Digest(in.MediaType, r.URL.RawQuery, in.Body)
			}
			played, err = s.playStream(r.Context(), in, stream, retry)
		default:
			played, err = s.playOnce(r.Context(), in)
		}
		if err == nil {
			s.writeForecasts(w, r, in.Task, played)
		}
		return err
	})
}

func checkPredictSettings(in *request.Request, stream string) error {
	if stream == "" && in.MediaType != wire.NDJSONType {
		return nil
	}
	given, err := request.Settings[map[string]json.RawMessage](in)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		describesCSV := slices.Contains([]string{"label", "count", "id", "delimiter", "decimal", "skip", "sheet", "successes", "trials"}, name)
		if describesCSV && in.MediaType == wire.NDJSONType {
			return compute.Syntaxf(`%s describes a CSV: leave it out, and write each line as {"features": …, "label": …, "id": …}`, name)
		}
		if !describesCSV && stream != "" && !slices.Contains([]string{"stream", "ordered", "na", "Idempotency-Key"}, name) {
			return compute.Inputf("a stream has its own settings: leave out %s, and change them with PATCH or in a copy", name)
		}
	}
	return nil
}

// playOnce plays a table against a forecaster that ends with the request.
func (s *Server) playOnce(ctx context.Context, in *request.Request) (*batch, error) {
	wanted, err := forecasterSettings(in)
	if err != nil {
		return nil, err
	}
	resolved, err := wanted.Resolve()
	if err != nil {
		return nil, err
	}
	reading, err := in.WithLayout(wanted.Options())
	if err != nil {
		return nil, err
	}
	played := &batch{strategy: resolved.Strategy}
	return played, in.Task.Do(ctx, in.Kind(), within(maxTimeout, remedyFewerRows, func(ctx context.Context, options compute.Options) (err error) {
		began := time.Now()
		if played.rows, err = in.Table(ctx, reading, options); err != nil {
			return err
		}
		result, err := forecast.Predict(ctx, wanted, played.rows, options)
		if err != nil {
			return err
		}
		played.Result.Result = *result
		s.metrics.forecast(played, began)
		return nil
	}))
}

func (s *Server) playStream(ctx context.Context, in *request.Request, name string, retry streams.Retry) (*batch, error) {
	stream, err := s.openStream(ctx, name)
	if err != nil {
		return nil, err
	}
	reading, err := in.WithLayout(stream.Options())
	if err != nil {
		return nil, err
	}
	played, began := &batch{strategy: stream.Summary().Settings.Strategy}, time.Now()
	first, locked := roundKinds(len(in.Body))
	err = in.Task.Do(ctx, first, within(maxTimeout, remedyFewerRows, func(ctx context.Context, options compute.Options) (err error) {
		if played.rows, err = in.Table(ctx, reading, options); err != nil {
			return stream.Explain(err)
		}
		return in.Task.Memory.Resize(played.rows.Bytes() + forecast.ResultBytes(played.rows) + 2*streams.BatchBytes(played.rows))
	}))
	if err != nil {
		return nil, err
	}
	result, err := stream.PlayOnce(ctx, runner(in.Task, locked), played.rows, retry)
	if err != nil {
		return nil, err
	}
	played.Result = *result
	s.metrics.forecast(played, began)
	return played, nil
}

// roundKinds says how the pool admits rounds that came in so many bytes: at
// first, and once they have locked a stream, for which others then wait.
func roundKinds(bytes int) (first, locked pool.Kind) {
	if bytes <= fewRounds {
		return pool.Small, pool.Small
	}
	return pool.Large, pool.Urgent
}
