package server

import (
	"context"
	"net/http"

	"github.com/regretd/regretd/api"
	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/server/request"
)

// DescribeColumns implements POST /columns.
func (s *Server) DescribeColumns(w http.ResponseWriter, r *http.Request, query api.DescribeColumnsParams) {
	s.withRequest(w, r, query, func(in *request.Request) error {
		reading, err := in.TableOptions()
		if err != nil {
			return err
		}
		reading.DescribeOnly = true
		var reply api.TableDescription
		err = in.Task.Do(r.Context(), in.Kind(), within(maxTimeout, "send fewer rows", func(ctx context.Context, options compute.Options) error {
			rows, err := in.Table(ctx, reading, options)
			if err == nil {
				reply = describeTable(rows)
			}
			return err
		}))
		s.respond(w, r, http.StatusOK, reply, err)
		return nil
	})
}

func describeTable(t *table.Table) api.TableDescription {
	read, roles := readingOf(t), t.Suggest()
	columns := each(request.Value(read.Columns), func(c api.Column) api.Column {
		if levels := t.NumericLevels(c.Name); levels != nil {
			c.Levels, c.LevelCount = &levels, new(len(levels))
		}
		return c
	})
	return api.TableDescription{Rows: t.Len(), Columns: columns, Notes: read.Notes, Suggested: api.Roles{
		Label: unlessZero(roles.Label), Count: unlessZero(roles.Count), Trials: unlessZero(roles.Trials), Ignore: unlessEmpty(roles.Ignore),
	}}
}
