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
	"github.com/regretd/regretd/server/request"
)

// StreamRegret implements GET /streams/{name}/regret.
func (s *Server) StreamRegret(w http.ResponseWriter, r *http.Request, name string, query api.StreamRegretParams) {
	reply, err := s.auditStream(r.Context(), name, query)
	s.respond(w, r, http.StatusOK, reply, err)
}

func (s *Server) auditStream(ctx context.Context, name string, query api.StreamRegretParams) (reply auditReply, err error) {
	timeout, began := timeoutOf(query.Timeout), time.Now()
	if timeout > maxTimeout {
		return reply, compute.Syntaxf("timeout is at most %v seconds here", maxTimeout.Seconds())
	}
	task, rounds := s.pool.NewTask(), int64(0)
	defer task.Memory.Release()
	history, err := s.streams.History(ctx, s.smallRunner(), name, request.Value(query.Last), timeout, func(bytes int64) error {
		rounds = bytes
		return task.Memory.Resize(bytes)
	})
	if err != nil {
		return reply, err
	}
	own, left := history.Settings, timeout-time.Since(began)
	wanted := auditRequest(api.AuditRequest{A: query.A, Timeout: query.Timeout})
	wanted.A = cmp.Or(wanted.A, own.A)

	err = task.Do(ctx, pool.Large, func(ctx context.Context, options compute.Options) error {
		timed, cancel := context.WithTimeout(ctx, left)
		defer cancel()
		rows, weights, err := history.Table(ctx, func(bytes int64) error { return task.Memory.Resize(rounds + bytes) }, options)
		if err != nil {
			return err
		}
		result, err := audit.History(timed, rows, weights, wanted, options)
		result.Omitted = append(history.Omitted, result.Omitted...)
		reply = auditReplyOf(rows, result)
		// A column with gaps may be one that the forecaster passed over.
		gaps := own.Missing == table.MissingError && slices.ContainsFunc(rows.Columns(), func(c table.Column) bool { return c.Missing > 0 })
		whole := result.Rounds == history.Learned && history.Omitted == nil && !result.Reduced && !gaps
		reply.Guaranteed = new(own.Strategy == forecast.Bayes && wanted.A == own.A && history.InOrder && weights == nil && whole)
		return err
	})
	if err == nil {
		s.metrics.computed("audit", "history", began)
	}
	return reply, err
}
