package server

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/regretd/regretd/api"
	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/audit"
	"github.com/regretd/regretd/compute/forecast"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/server/pool"
	"github.com/regretd/regretd/server/streams"
)

var auditAnalysis = analysis{name: "audit", prepare: prepareAudit}

// auditReply is api.Audit.
type auditReply struct {
	audit.Result
	Classes    table.Classes `json:"classes"`
	Minimax    *api.Regret   `json:"minimax,omitempty"`
	Guaranteed *bool         `json:"guaranteed,omitempty"`
	reading
}

type auditSettings struct {
	tableSettings
	runSettings
	A         float64 `json:"a"`
	Tolerance float64 `json:"tolerance"`
}

func (a auditSettings) request() audit.Request {
	request := audit.Request{A: a.A, Tolerance: a.Tolerance}
	if a.Timeout != 0 {
		request.MinimaxTimeout = a.timeout()
	}
	return request
}

// Audit implements POST /audit.
func (s *Server) Audit(w http.ResponseWriter, r *http.Request, query api.AuditParams) {
	s.analyse(w, r, auditAnalysis, query)
}

func prepareAudit(ctx context.Context, exec compute.Executor, in *request, _ time.Duration) (computation, error) {
	var settings auditSettings
	if err := in.decode(&settings); err != nil {
		return nil, err
	}
	options := settings.options()
	options.NeedLabels, options.SoftLabels = true, true
	rows, err := in.table(ctx, exec, options)
	return func(ctx context.Context, options compute.Options) (answer, error) {
		reply, err := auditTable(ctx, rows, settings.request(), options)
		return answer{reply: reply, method: "hindsight"}, err
	}, err
}

func auditTable(ctx context.Context, rows *table.Table, request audit.Request, options compute.Options) (auditReply, error) {
	result, err := audit.Audit(ctx, rows, request, options)
	reply := auditReply{Result: result, Classes: rows.Classes(), reading: readingOf(rows)}
	if result.Minimax != nil {
		reply.Minimax = new(regretReply(result.Design, *result.Minimax))
	}
	return reply, err
}

// StreamRegret implements GET /streams/{name}/regret.
func (s *Server) StreamRegret(w http.ResponseWriter, r *http.Request, name string, query api.StreamRegretParams) {
	reply, err := s.auditStream(r.Context(), name, auditSettings{A: valueOf(query.A), runSettings: runSettings{Timeout: valueOf(query.Timeout)}})
	s.respond(w, r, http.StatusOK, reply, err)
}

func (s *Server) auditStream(ctx context.Context, name string, settings auditSettings) (reply auditReply, err error) {
	if settings.timeout() > maxTimeout {
		return reply, compute.Syntaxf("timeout is at most %v seconds here", maxTimeout.Seconds())
	}
	stream, err := s.streams.Open(ctx, s.runner(pool.Small), name)
	if err != nil {
		return reply, err
	}
	summary := stream.Summary()
	own := summary.Settings
	request := settings.request()
	request.A, request.Curve = cmp.Or(request.A, own.A), true
	options := historyOptions(stream)

	const roundBytes = 1 << 10 // A guess, until the history has been read.
	err = s.within(ctx, pool.Large, maxTimeout, "export its rounds, and audit them as a job", func(ctx context.Context, _ compute.Executor) error {
		in := s.newRequest()
		defer in.release()
		exec, began := s.pool.Holding(&in.working), time.Now()
		if err := in.working.Resize(min(summary.Learned*roundBytes, streams.MaxHistoryBytes)); err != nil {
			return err
		}
		if in.bulk, err = stream.History(ctx); err != nil {
			return err
		}
		if err := in.memory.Resize(int64(len(in.bulk.Features) + len(in.bulk.Labels) + len(in.bulk.Forecasts))); err != nil {
			return err
		}
		rows, err := in.table(ctx, exec, options)
		if err != nil {
			return err
		}
		if reply, err = auditTable(ctx, rows, request, compute.Options{Executor: exec}); err == nil {
			s.metrics.computed("audit", "history", began)
		}
		return err
	})
	reply.Guaranteed = new(own.Strategy == forecast.Bayes && request.A == own.A && summary.Late == 0)
	return reply, err
}

// historyOptions reads a stream's stored rows, which lack the columns that it
// ignores or has yet to meet, and may have the gaps that adaptive allows.
func historyOptions(stream *streams.Stream) table.Options {
	live := stream.Options()
	options := table.Options{Encoding: live.Encoding, Classes: live.Classes, NeedLabels: true, SoftLabels: true}
	options.Ignore, options.Missing = nil, cmp.Or(live.Missing, table.MissingCategory)
	options.Categorical = slices.DeleteFunc(slices.Clone(live.Categorical), func(column string) bool { return live.KindOf(column) == "" })
	return options
}
