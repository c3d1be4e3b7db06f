package server

import (
	"cmp"
	"encoding/json"
	"net/http"

	"github.com/regretd/regretd/api"
	"github.com/regretd/regretd/compute/forecast"
	"github.com/regretd/regretd/server/pool"
	"github.com/regretd/regretd/server/streams"
)

const defaultPage = 100

// CreateStream implements PUT /streams/{name}.
func (s *Server) CreateStream(w http.ResponseWriter, r *http.Request, name string) {
	s.withRequest(w, r, nil, func(in *request) error {
		var settings struct {
			forecasterSettings
			LabelWindow  float64         `json:"label_window"`
			DefaultLabel json.RawMessage `json:"default_label"`
		}
		if err := in.decode(&settings); err != nil {
			return err
		}
		wanted := streams.Settings{Settings: settings.settings(), LabelWindow: settings.LabelWindow, DefaultLabel: settings.DefaultLabel}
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
	description, err := s.streams.Describe(r.Context(), s.runner(pool.Small), name)
	reply := streamReply(description.Summary)
	reply.Weights = unlessEmpty(each(description.Weights, func(weight forecast.Weight) api.Belief {
		return api.Belief{Name: weight.Name, Mean: weight.Mean, Deviation: weight.Deviation}
	}))
	s.respond(w, r, http.StatusOK, reply, err)
}

// ListStreams implements GET /streams.
func (s *Server) ListStreams(w http.ResponseWriter, r *http.Request, query api.ListStreamsParams) {
	page, next, err := s.streams.List(r.Context(), valueOf(query.After), cmp.Or(valueOf(query.Limit), defaultPage))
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
	const pieceBytes = 64 << 10
	stream, err := s.streams.Open(r.Context(), s.runner(pool.Small), name)
	if err != nil {
		s.fail(w, r, err)
		return
	}
	w.Header().Set("Content-Type", ndjsonType)
	var piece []byte
	begun := false
	err = stream.Rounds(r.Context(), func(round *streams.Round) error {
		if piece = append(round.AppendJSON(piece), '\n'); len(piece) < pieceBytes {
			return nil
		}
		full := piece
		piece, begun = piece[:0], true
		return send(w, full)
	})
	switch {
	case err == nil:
		_ = send(w, piece)
	case begun:
		s.abort(w, err)
	default:
		s.fail(w, r, err)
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
