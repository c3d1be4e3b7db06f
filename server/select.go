package server

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/regretd/regretd/api"
	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/selection"
)

var selectAnalysis = analysis{name: "select", prepare: prepareSelect}

// selectReply is api.Selection.
type selectReply struct {
	selection.Result
	reading
}

// Select implements POST /select.
func (s *Server) Select(w http.ResponseWriter, r *http.Request, query api.SelectParams) {
	s.analyse(w, r, selectAnalysis, query)
}

func prepareSelect(ctx context.Context, exec compute.Executor, in *request, timeout time.Duration) (computation, error) {
	var settings struct {
		tableSettings
		Tolerance  float64    `json:"tolerance"`
		Candidates [][]string `json:"candidates"`
		// Listed holds the candidates of a query string.
		Listed []string `json:"candidate"`
	}
	if err := in.decode(&settings); err != nil {
		return nil, err
	}
	wanted := selection.Request{Candidates: settings.Candidates, Tolerance: settings.Tolerance, Timeout: timeout}
	for _, terms := range settings.Listed {
		wanted.Candidates = append(wanted.Candidates, strings.FieldsFunc(terms, func(r rune) bool { return r == ',' }))
	}
	options, method := settings.options(), "search"
	options.NeedLabels = true
	if len(wanted.Candidates) > 0 {
		if options.Terms != nil {
			return nil, compute.Inputf("terms limits a search, and candidates replace it: give one or the other")
		}
		options.Terms, method = wanted.Terms(), "candidates"
	}
	rows, err := in.table(ctx, exec, options)
	return func(ctx context.Context, options compute.Options) (answer, error) {
		result, err := selection.Rank(ctx, rows, wanted, options)
		return answer{reply: selectReply{result, readingOf(rows)}, method: method}, err
	}, err
}
