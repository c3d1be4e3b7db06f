package server

import (
	"context"
	"net/http"
	"time"

	"github.com/regretd/regretd/api"
	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/audit"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/server/request"
)

var auditAnalysis = analysis{name: "audit", prepare: prepareAudit}

// auditReply is api.Audit.
type auditReply struct {
	audit.Result
	Classes    table.Classes   `json:"classes"`
	Minimax    *api.Regret     `json:"minimax,omitempty"`
	Penalised  *penalisedReply `json:"penalised,omitempty"`
	Guaranteed *bool           `json:"guaranteed,omitempty"`
	reading
}

// penalisedReply is api.Penalised.
type penalisedReply struct {
	*audit.Penalised
	Minimax *api.Regret `json:"minimax,omitempty"`
}

// auditRequest maps the settings of an audit.
func auditRequest(asked api.AuditRequest) audit.Request {
	wanted := audit.Request{A: request.Value(asked.A), Tolerance: request.Value(asked.Tolerance)}
	if asked.Timeout != nil {
		wanted.MinimaxTimeout = timeoutOf(asked.Timeout)
	}
	return wanted
}

// Audit implements POST /audit.
func (s *Server) Audit(w http.ResponseWriter, r *http.Request, query api.AuditParams) {
	s.analyse(w, r, auditAnalysis, query)
}

func prepareAudit(ctx context.Context, in *request.Request, _ time.Duration, options compute.Options) (computation, error) {
	asked, err := request.Settings[api.AuditRequest](in)
	if err != nil {
		return nil, err
	}
	reading, err := in.TableOptions()
	if err != nil {
		return nil, err
	}
	reading.NeedLabels, reading.SoftLabels = true, true
	rows, err := in.Table(ctx, reading, options)
	return func(ctx context.Context, options compute.Options) (answer, error) {
		result, err := audit.Audit(ctx, rows, auditRequest(asked), options)
		return answer{reply: auditReplyOf(rows, result), method: "hindsight"}, err
	}, err
}

func auditReplyOf(rows *table.Table, result audit.Result) auditReply {
	reply := auditReply{Result: result, Classes: rows.Classes(), Minimax: guaranteeReply(result.Guarantee), reading: readingOf(rows)}
	if result.Penalised != nil {
		reply.Penalised = &penalisedReply{result.Penalised, guaranteeReply(result.Penalised.Guarantee)}
	}
	return reply
}

func guaranteeReply(g audit.Guarantee) *api.Regret {
	if g.Minimax == nil {
		return nil
	}
	return new(regretReply(g.Design, *g.Minimax))
}
