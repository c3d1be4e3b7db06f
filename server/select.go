package server

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/regretd/regretd/api"
	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/selection"
	"github.com/regretd/regretd/compute/table/formula"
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
	wanted := selection.Request{
		Candidates: request.Value(asked.Candidates), Code: selection.Code(request.Value(asked.Code)), Keep: in.List(asked.Keep),
		MainEffects: request.Value(asked.MainEffects), Tolerance: request.Value(asked.Tolerance), Timeout: timeout,
	}
	if in.MediaType != wire.JSONType {
		if wanted.Candidates, err = queryCandidates(in); err != nil {
			return nil, err
		}
	}
	reading, err := in.TableOptions()
	if err == nil {
		reading, err = wanted.Reading(reading)
	}
	if err != nil {
		return nil, err
	}
	method := "search"
	if len(wanted.Candidates) > 0 {
		method = "candidates"
	}
	rows, err := in.Table(ctx, reading, options)
	return func(ctx context.Context, options compute.Options) (answer, error) {
		result, err := selection.Rank(ctx, rows, wanted, options)
		reply := selectReply{result, readingOf(rows)}
		reply.Notes = unlessEmpty(append(request.Value(reply.Notes), result.Remarks...))
		return answer{reply: reply, method: method}, err
	}, err
}

// queryCandidates reads each candidate of a query string: a list of terms, or
// after a tilde the right-hand side of a formula.
func queryCandidates(in *request.Request) (candidates [][]string, _ error) {
	query, err := request.Settings[api.SelectParams](in)
	if err != nil {
		return nil, err
	}
	for _, given := range request.Value(query.Candidate) {
		text := strings.TrimSpace(request.Value(given))
		if !strings.HasPrefix(text, "~") {
			candidates = append(candidates, formula.SplitList(text))
			continue
		}
		f, err := formula.Parse(text)
		switch {
		case err != nil:
			return nil, err
		case f.NoIntercept || len(f.Ignore)+len(f.Categorical) > 0:
			return nil, compute.Syntaxf("candidate: factor(), - 1 and . - x would change every candidate: use categorical, intercept and ignore")
		case f.Terms == nil:
			f.Terms = []formula.Term{{{}}} // the wildcard
		}
		candidates = append(candidates, f.TermTexts())
	}
	return candidates, nil
}
