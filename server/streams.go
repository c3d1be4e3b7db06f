package server

import (
	"bytes"
	"cmp"
	"context"
	"net/http"

	"github.com/regretd/regretd/api"
	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/forecast"
	"github.com/regretd/regretd/server/pool"
	"github.com/regretd/regretd/server/request"
	"github.com/regretd/regretd/server/streams"
	"github.com/regretd/regretd/server/wire"
)

const defaultPage = 100

// CreateStream implements PUT /streams/{name}.
func (s *Server) CreateStream(w http.ResponseWriter, r *http.Request, name string) {
	s.withRequest(w, r, nil, func(in *request.Request) error {
		asked, err := request.Settings[api.StreamSettings](in)
		if err != nil {
			return err
		}
		wanted := streams.Settings{LabelWindow: request.Value(asked.LabelWindow)}
		if wanted.Settings, err = forecasterSettings(in); err != nil {
			return err
		}
		if asked.DefaultLabel != nil {
			wanted.DefaultLabel = bytes.TrimSpace(wire.JSON(asked.DefaultLabel))
		}
		summary, created, err := s.streams.Create(r.Context(), name, wanted)
		status := http.StatusOK
		if created {
			status = http.StatusCreated
		}
		s.respond(w, r, status, streamReply(summary), err)
		return nil
	})
}

// GetStream implements GET /streams/{name}.
func (s *Server) GetStream(w http.ResponseWriter, r *http.Request, name string) {
	description, err := s.streams.Describe(r.Context(), runner(s.pool.NewTask(), pool.Small), name)
	reply := streamReply(description.Summary)
	reply.Weights = unlessEmpty(each(description.Weights, func(weight forecast.Weight) api.Belief {
		return api.Belief{Name: weight.Name, Mean: weight.Mean, Deviation: weight.Deviation}
	}))
	s.respond(w, r, http.StatusOK, reply, err)
}

// ListStreams implements GET /streams.
func (s *Server) ListStreams(w http.ResponseWriter, r *http.Request, query api.ListStreamsParams) {
	page, next, err := s.streams.List(r.Context(), request.Value(query.After), cmp.Or(request.Value(query.Limit), defaultPage))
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
	const partBytes = 64 << 10
	stream, err := s.openStream(r.Context(), name)
	if err != nil {
		s.fail(w, r, err)
		return
	}
	w.Header().Set("Content-Type", wire.NDJSONType)
	var part []byte
	begun := false
	err = stream.Rounds(r.Context(), func(round *streams.Round) error {
		if part = append(round.AppendJSON(part), '\n'); len(part) < partBytes {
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
	return s.streams.Open(ctx, runner(s.pool.NewTask(), pool.Small), name)
}

// runner lends a request's task to a stream, which takes a worker only while it computes.
func runner(task *pool.Task, kind pool.Kind) streams.Runner {
	return func(ctx context.Context, work streams.Work) error {
		return task.Do(ctx, kind, within(maxTimeout, remedyFewerRows, func(ctx context.Context, options compute.Options) error {
			return work(ctx, options.Exec())
		}))
	}
}

func streamReply(summary streams.Summary) api.Stream {
	chosen := summary.Settings
	settings := api.StreamSettings{
		Strategy: new(api.Strategy(chosen.Strategy)), Classes: chosen.Classes, LabelWindow: &chosen.LabelWindow,
		A: unlessZero(chosen.A), Concentration: unlessZero(chosen.Concentration),
		Tolerance: unlessZero(chosen.Tolerance), Seed: unlessZero(int64(chosen.Seed)),
		Ignore: unlessEmpty(chosen.Ignore), Categorical: unlessEmpty(chosen.Categorical),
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
	return api.Stream{
		Name: summary.Name, Settings: settings, Created: summary.Created, Learned: summary.Learned, Loss: summary.Loss,
		Pending: summary.Pending, Late: summary.Late, Defaulted: summary.Defaulted, Expired: summary.Expired,
	}
}
