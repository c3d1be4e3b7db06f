package server

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"

	"github.com/regretd/regretd/api"
	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/forecast"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/server/pool"
	"github.com/regretd/regretd/server/problem"
	"github.com/regretd/regretd/server/request"
	"github.com/regretd/regretd/server/streams"
	"github.com/regretd/regretd/server/wire"
)

// The default lengths of a page of streams, and of weights.
const (
	streamsPage = 100
	weightsPage = 200
)

// CreateStream implements PUT /streams/{name}.
func (s *Server) CreateStream(w http.ResponseWriter, r *http.Request, name string) {
	s.withRequest(w, r, nil, func(in *request.Request) error {
		summary, created, err := s.createStream(r.Context(), in, name)
		status := http.StatusOK
		if created {
			status = http.StatusCreated
		}
		s.respond(w, r, status, streamReply(summary), err)
		return nil
	})
}

func (s *Server) createStream(ctx context.Context, in *request.Request, name string) (_ streams.Summary, created bool, _ error) {
	asked, err := request.Settings[api.StreamSettings](in)
	if err != nil {
		return streams.Summary{}, false, err
	}
	var source *streams.Stream
	if asked.From != nil {
		if source, err = s.openStream(ctx, *asked.From); errors.Is(err, streams.ErrNotFound) {
			err = problem.Errorf(http.StatusNotFound, "the stream that from names does not exist")
		} else if err == nil {
			in.Settings, err = inherit(in, source.Summary().Settings)
		}
	} else if asked.Rounds != nil {
		err = compute.Syntaxf("rounds says how much of a stream to copy: name that stream in from")
	}
	if err != nil {
		return streams.Summary{}, false, err
	}
	wanted, err := streamSettings(in)
	if err != nil {
		return streams.Summary{}, false, err
	}
	if source == nil {
		return s.streams.Create(ctx, name, wanted)
	}
	return source.Copy(ctx, runner(in.Task, pool.Large), name, *cmp.Or(asked.Rounds, new(int64(streams.AllRounds))), wanted)
}

func streamSettings(in *request.Request) (streams.Settings, error) {
	asked, err := request.Settings[api.StreamSettings](in)
	if err != nil {
		return streams.Settings{}, err
	}
	wanted := streams.Settings{LabelWindow: request.Value(asked.LabelWindow), Retain: request.Value(asked.Retain)}
	if asked.DefaultLabel != nil {
		wanted.DefaultLabel = bytes.TrimSpace(wire.JSON(asked.DefaultLabel))
	}
	wanted.Settings, err = forecasterSettings(in)
	return wanted, err
}

// inherit returns a request's settings, with a source's for those it leaves out.
func inherit(in *request.Request, source streams.Settings) ([]byte, error) {
	asked, err := request.Settings[api.StreamSettings](in)
	if err != nil {
		return nil, err
	}
	if asked.Strategy == nil && asked.A != nil {
		asked.Strategy = new(api.Strategy(forecast.Bayes))
	}
	if strategy := forecast.Strategy(request.Value(asked.Strategy)); strategy != "" && strategy != source.Strategy {
		// These belong to the old strategy, or are its defaults.
		if source.Missing == table.MissingError && source.Strategy != forecast.Adaptive {
			source.Missing = ""
		}
		source.Settings = forecast.Settings{Strategy: strategy, Classes: source.Classes, Encoding: source.Encoding}
	}
	if asked.Formula != nil {
		source.Terms, source.NoIntercept = nil, false
	}
	var merged map[string]json.RawMessage
	err = errors.Join(json.Unmarshal(wire.JSON(settingsReply(source)), &merged), json.Unmarshal(in.Settings, &merged))
	return wire.JSON(merged), err
}

// GetStream implements GET /streams/{name}.
func (s *Server) GetStream(w http.ResponseWriter, r *http.Request, name string) {
	reply, err := s.describeStream(r.Context(), name, 0, weightsPage)
	s.respond(w, r, http.StatusOK, reply, err)
}

// StreamWeights implements GET /streams/{name}/weights.
func (s *Server) StreamWeights(w http.ResponseWriter, r *http.Request, name string, query api.StreamWeightsParams) {
	stream, err := s.describeStream(r.Context(), name, request.Value(query.Offset), cmp.Or(request.Value(query.Limit), weightsPage))
	reply := api.BeliefList{WeightCount: request.Value(stream.WeightCount), Weights: append([]api.Belief{}, request.Value(stream.Weights)...)}
	s.respond(w, r, http.StatusOK, reply, err)
}

func (s *Server) describeStream(ctx context.Context, name string, offset, limit int) (api.Stream, error) {
	stream, err := s.openStream(ctx, name)
	if err != nil {
		return api.Stream{}, err
	}
	description, err := stream.Describe(ctx, s.smallRunner(), offset, limit)
	reply, recent := streamReply(stream.Summary()), description.Recent
	reply.Recent = &api.Recent{Rounds: recent.Rounds, Loss: recent.Loss, BaseLoss: recent.BaseLoss}
	reply.WeightCount = &description.WeightCount
	reply.Weights = unlessEmpty(each(description.Weights, func(weight forecast.Weight) api.Belief {
		return api.Belief{Name: weight.Name, Mean: weight.Mean, Deviation: weight.Deviation}
	}))
	return reply, err
}

// ChangeStream implements PATCH /streams/{name}.
func (s *Server) ChangeStream(w http.ResponseWriter, r *http.Request, name string) {
	s.withRequest(w, r, nil, func(in *request.Request) error {
		change, err := request.Settings[streams.Change](in)
		if err != nil {
			return err
		}
		stream, err := s.openStream(r.Context(), name)
		if err != nil {
			return err
		}
		err = stream.Change(r.Context(), s.smallRunner(), change)
		s.respond(w, r, http.StatusOK, streamReply(stream.Summary()), err)
		return nil
	})
}

// ListStreams implements GET /streams.
func (s *Server) ListStreams(w http.ResponseWriter, r *http.Request, query api.ListStreamsParams) {
	page, next, err := s.streams.List(r.Context(), request.Value(query.Contains), request.Value(query.After), cmp.Or(request.Value(query.Limit), streamsPage))
	s.respond(w, r, http.StatusOK, api.StreamList{Streams: each(page, streamReply), Next: unlessZero(next)}, err)
}

// DeleteStream implements DELETE /streams/{name}.
func (s *Server) DeleteStream(w http.ResponseWriter, r *http.Request, name string) {
	if err := s.streams.Delete(r.Context(), name); err != nil {
		s.fail(w, r, err)
		return
	}
	w.WriteHeader(http.StatusNoContent)
}

// StreamRounds implements GET /streams/{name}/rounds.
func (s *Server) StreamRounds(w http.ResponseWriter, r *http.Request, name string) {
	stream, err := s.openStream(r.Context(), name)
	if err != nil {
		s.fail(w, r, err)
		return
	}
	s.sendLines(w, r, wire.NDJSONType, func(yield func([]byte) error) error { return stream.Export(r.Context(), yield) })
}

// sendLines sends a long reply in parts, as its lines are made.
func (s *Server) sendLines(w http.ResponseWriter, r *http.Request, mediaType string, lines func(yield func([]byte) error) error) {
	const partBytes = 64 << 10
	w.Header().Set("Content-Type", mediaType)
	var part []byte
	begun := false
	err := lines(func(line []byte) error {
		if part = append(part, line...); len(part) < partBytes {
			return nil
		}
		full := part
		part, begun = part[:0], true
		return wire.Send(w, full)
	})
	switch {
	case err == nil:
		_ = wire.Send(w, part)
	case begun:
		s.problems.Abort(w, err)
	default:
		s.fail(w, r, err)
	}
}

func (s *Server) openStream(ctx context.Context, name string) (*streams.Stream, error) {
	return s.streams.Open(ctx, s.smallRunner(), name)
}

// smallRunner is for loading a stream, which computes only briefly at a time.
func (s *Server) smallRunner() streams.Runner { return runner(s.pool.NewTask(), pool.Small) }

// newStreams returns a manager that borrows the memory that computations leave free.
func (s *Server) newStreams(memory int64, logger *slog.Logger) (manager *streams.Manager) {
	spare := s.pool.Memory.SpareHold(func(bytes int64) { manager.Evict(bytes) })
	return streams.New(s.store, streams.Config{Memory: memory, Borrow: spare.Resize}, logger)
}

// runner lends a request's task to a stream, which takes a worker only while it computes.
func runner(task *pool.Task, kind pool.Kind) streams.Runner {
	return func(ctx context.Context, work streams.Work) error {
		return task.Do(ctx, kind, within(maxTimeout, remedyFewerRows, func(ctx context.Context, options compute.Options) error {
			return work(ctx, options.Exec())
		}))
	}
}

func settingsReply(chosen streams.Settings) api.StreamSettings {
	settings := api.StreamSettings{
		Strategy: new(api.Strategy(chosen.Strategy)), Classes: chosen.Classes, LabelWindow: &chosen.LabelWindow,
		A: unlessZero(chosen.A), Concentration: unlessZero(chosen.Concentration),
		Tolerance: unlessZero(chosen.Tolerance), Seed: unlessZero(int64(chosen.Seed)),
		Ignore: unlessEmpty(chosen.Ignore), Categorical: unlessEmpty(chosen.Categorical),
		Text: unlessEmpty(chosen.Text), Experts: unlessEmpty(chosen.Experts), Retain: unlessZero(chosen.Retain),
		FoldCase: chosen.FoldCase, Missing: unlessZero(api.Missing(chosen.Missing)),
	}
	if chosen.Terms != nil {
		settings.Terms = &chosen.Terms
	}
	if chosen.NoIntercept {
		settings.Intercept = new(false)
	}
	if chosen.DefaultLabel != nil {
		settings.DefaultLabel = chosen.DefaultLabel
	}
	return settings
}

func streamReply(summary streams.Summary) api.Stream {
	reply := api.Stream{
		Name: summary.Name, Settings: settingsReply(summary.Settings), Created: summary.Created, Learned: summary.Learned, Loss: summary.Loss,
		Pending: summary.Pending, Late: summary.Late, Defaulted: summary.Defaulted, Expired: summary.Expired,
		Held: &summary.Held, Kept: new(summary.Learned - summary.Dropped),
	}
	if summary.BaseLoss != streams.NotKnown {
		reply.BaseLoss = &summary.BaseLoss
	}
	return reply
}
