package server

import (
	"context"
	"net/http"
	"time"

	"github.com/regretd/regretd/api"
	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/inference"
	"github.com/regretd/regretd/server/request"
)

var fitAnalysis = analysis{name: "fit", prepare: prepareFit}

// fitReply is api.Fit.
type fitReply struct {
	inference.Model
	reading
}

// Fit implements POST /fit.
func (s *Server) Fit(w http.ResponseWriter, r *http.Request, query api.FitParams) {
	s.analyse(w, r, fitAnalysis, query)
}

func prepareFit(ctx context.Context, in *request.Request, timeout time.Duration, options compute.Options) (computation, error) {
	asked, err := request.Settings[api.FitRequest](in)
	if err != nil {
		return nil, err
	}
	reading, err := in.TableOptions()
	if err != nil {
		return nil, err
	}
	reading.NeedLabels, reading.SoftLabels, reading.KeepUnlabelled = true, true, true
	rows, err := in.Table(ctx, reading, options)
	wanted := inference.Request{A: request.Value(asked.A), Fitted: request.Value(asked.Fitted), Tolerance: request.Value(asked.Tolerance), Timeout: timeout}
	return func(ctx context.Context, options compute.Options) (answer, error) {
		model, err := inference.Fit(ctx, rows, wanted, options)
		reply := fitReply{model, readingOf(rows)}
		reply.Notes = unlessEmpty(append(request.Value(reply.Notes), model.Remarks...))
		return answer{reply: reply, method: string(model.Method)}, err
	}, err
}
