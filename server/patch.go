package server

import (
	"net/http"

	"github.com/regretd/regretd/api"
)

// ChangeStream implements PATCH /streams/{name}.
func (s *Server) ChangeStream(w http.ResponseWriter, r *http.Request, name string) {
	api.Unimplemented{}.ChangeStream(w, r, name)
}

// StreamWeights implements GET /streams/{name}/weights.
func (s *Server) StreamWeights(w http.ResponseWriter, r *http.Request, name string, params api.StreamWeightsParams) {
	api.Unimplemented{}.StreamWeights(w, r, name, params)
}
