package server

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/regretd/regretd/api"
	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/selection"
	"github.com/regretd/regretd/server/request"
	"github.com/regretd/regretd/server/wire"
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

func prepareSelect(ctx context.Context, in *request.Request, timeout time.Duration, options compute.Options) (computation, error) {
	asked, err := request.Settings[api.SelectRequest](in)
	if err != nil {
		return nil, err
	}
	wanted := selection.Request{Candidates: request.Value(asked.Candidates), Tolerance: request.Value(asked.Tolerance), Timeout: timeout}
	if in.MediaType != wire.JSONType {
		query, err := request.Settings[api.SelectParams](in)
		if err != nil {
			return nil, err
		}
		for _, terms := range request.Value(query.Candidate) {
			wanted.Candidates = append(wanted.Candidates, strings.FieldsFunc(request.Value(terms), func(r rune) bool { return r == ',' }))
		}
	}
	reading, err := in.TableOptions()
	if err != nil {
		return nil, err
	}
	reading.NeedLabels = true
	method := "search"
	if len(wanted.Candidates) > 0 {
		if reading.Terms != nil {
			return nil, compute.Inputf("terms limits a search, and candidates replace it: give one or the other")
		}
		reading.Terms, method = wanted.Terms(), "candidates"
	}
	rows, err := in.Table(ctx, reading, options)
	return func(ctx context.Context, options compute.Options) (answer, error) {
		result, err := selection.Rank(ctx, rows, wanted, options)
		return answer{reply: selectReply{result, readingOf(rows)}, method: method}, err
	}, err
}
