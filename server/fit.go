package server

import (
	"net/http"

	"github.com/regretd/regretd/api"
)

// Fit implements POST /fit.
func (s *Server) Fit(w http.ResponseWriter, r *http.Request, params api.FitParams) {
	api.Unimplemented{}.Fit(w, r, params)
}
