package server

import (
	"net/http"

	"github.com/regretd/regretd/api"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/server/request"
	"github.com/regretd/regretd/server/wire"
)

// withRequest reads a request and passes it to handle, whose error it answers
// with. query is the operation's generated parameters.
func (s *Server) withRequest(w http.ResponseWriter, r *http.Request, query any, handle func(*request.Request) error) {
	in := request.New(s.bodies, s.pool)
	err := func() error {
		defer in.Release()
		if err := in.Read(w, r, s.contract.Operation(r), query); err != nil {
			return err
		}
		return handle(in)
	}()
	if err != nil {
		s.fail(w, r, err)
	}
}

// fail answers with a problem document.
func (s *Server) fail(w http.ResponseWriter, r *http.Request, err error) { s.problems.Fail(w, r, err) }

// respond sends a JSON reply, or the problem if there is an error.
func (s *Server) respond(w http.ResponseWriter, r *http.Request, status int, reply any, err error) {
	if err != nil {
		s.fail(w, r, err)
		return
	}
	wire.Write(w, status, wire.JSONType, wire.JSON(reply))
}

// unlessZero and unlessEmpty fill the optional fields of a reply.
func unlessZero[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

func unlessEmpty[T any](values []T) *[]T {
	if len(values) == 0 {
		return nil
	}
	return &values
}

// each converts the elements of a list. The result is never nil.
func each[From, To any](values []From, convert func(From) To) []To {
	converted := make([]To, len(values))
	for i, value := range values {
		converted[i] = convert(value)
	}
	return converted
}

// A reading says how a table was read.
type reading struct {
	Columns *api.Columns `json:"columns,omitempty"`
	Dropped *api.Dropped `json:"dropped,omitempty"`
	Notes   *api.Notes   `json:"notes,omitempty"`
}

func readingOf(t *table.Table) reading {
	columns := each(t.Columns(), func(c table.Column) api.Column {
		return api.Column{
			Name: c.Name, Role: string(c.Role), Kind: unlessZero(api.ColumnKind(c.Kind)), Note: unlessZero(c.Note),
			Levels: unlessEmpty(c.Levels), LevelCount: unlessZero(c.LevelCount), Missing: unlessZero(c.Missing),
		}
	})
	return reading{unlessEmpty(columns), unlessZero(t.Dropped()), unlessEmpty(t.Notes())}
}
