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
	"github.com/regretd/regretd/server/streams"
)

// StreamRegret implements GET /streams/{name}/regret.
func (s *Server) StreamRegret(w http.ResponseWriter, r *http.Request, name string, query api.StreamRegretParams) {
	reply, err := s.auditStream(r.Context(), name, api.AuditRequest{A: query.A, Timeout: query.Timeout})
	s.respond(w, r, http.StatusOK, reply, err)
}

func (s *Server) auditStream(ctx context.Context, name string, asked api.AuditRequest) (reply auditReply, err error) {
	if timeoutOf(asked.Timeout) > maxTimeout {
		return reply, compute.Syntaxf("timeout is at most %v seconds here", maxTimeout.Seconds())
	}
	stream, err := s.openStream(ctx, name)
	if err != nil {
		return reply, err
	}
	summary := stream.Summary()
	own := summary.Settings
	wanted := auditRequest(asked)
	wanted.A = cmp.Or(wanted.A, own.A)

	const roundBytes = 1 << 10 // A guess, until the history has been read.
	in := request.New(s.bodies, s.pool)
	defer in.Release()
	err = in.Task.Do(ctx, pool.Large, within(maxTimeout, "export its rounds, and audit them as a job", func(ctx context.Context, options compute.Options) error {
		began := time.Now()
		if err := in.Task.Memory.Resize(min(summary.Learned*roundBytes, streams.MaxHistoryBytes)); err != nil {
			return err
		}
		if in.Bulk, err = stream.History(ctx); err != nil {
			return err
		}
		if err := in.Memory.Resize(int64(len(in.Bulk.Features) + len(in.Bulk.Labels) + len(in.Bulk.Forecasts))); err != nil {
			return err
		}
		rows, err := in.Table(ctx, historyOptions(stream), options)
		if err != nil {
			return err
		}
		result, err := audit.History(ctx, rows, nil, wanted, options)
		if reply = auditReplyOf(rows, result); err == nil {
			s.metrics.computed("audit", "history", began)
		}
		return err
	}))
	reply.Guaranteed = new(own.Strategy == forecast.Bayes && wanted.A == own.A && summary.Late == 0)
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
