package server

import (
	"net/http"

	"github.com/regretd/regretd/api"
)

// StreamMetrics implements GET /metrics/streams.
func (s *Server) StreamMetrics(w http.ResponseWriter, r *http.Request) {
	api.Unimplemented{}.StreamMetrics(w, r)
}
