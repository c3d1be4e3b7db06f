package server

import (
	"net/http"

	"github.com/regretd/regretd/server/problem"
	"github.com/regretd/regretd/server/wire"
)

const textType = "text/plain; charset=utf-8"

// Health implements GET /healthz.
func (s *Server) Health(w http.ResponseWriter, _ *http.Request) {
	wire.Write(w, http.StatusOK, textType, []byte("ok\n"))
}

// Ready implements GET /readyz.
func (s *Server) Ready(w http.ResponseWriter, r *http.Request) {
	err := problem.ErrStopping
	if s.draining.Err() == nil {
		err = s.store.Ready(r.Context())
	}
	if err != nil {
		s.fail(w, r, err)
		return
	}
	s.Health(w, r)
}

// Specification implements GET /openapi.yaml.
func (s *Server) Specification(w http.ResponseWriter, _ *http.Request) {
	wire.Write(w, http.StatusOK, "application/yaml", s.config.Spec)
}
