package server

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/regretd/regretd/api"
	"github.com/regretd/regretd/compute/table"
)

const (
	jsonType   = "application/json"
	csvType    = "text/csv"
	ndjsonType = "application/x-ndjson"
)

// write sends a whole reply.
func write(w http.ResponseWriter, status int, contentType string, body []byte) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(status)
	_ = send(w, body) // A client that has left cannot be told so.
}

// send writes part of a reply, and gives up on a client that does not read it.
func send(w http.ResponseWriter, part []byte) error {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(transferTimeout))
	if _, err := w.Write(part); err != nil {
		return clientLeft(err)
	}
	return nil
}

func clientLeft(cause error) error { return fmt.Errorf("%w: %w", context.Canceled, cause) }

// respond sends a JSON reply, or the problem if there is an error.
func (s *Server) respond(w http.ResponseWriter, r *http.Request, status int, reply any, err error) {
	if err != nil {
		s.fail(w, r, err)
		return
	}
	write(w, status, jsonType, mustJSON(reply))
}

// mustJSON encodes a value as one line. Only a NaN or an infinity can fail, and
// that is a fault in a computation like any other panic.
func mustJSON(value any) []byte {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return append(text, '\n')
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

// valueOf reads an optional field of a request.
func valueOf[T any](field *T) (value T) {
	if field != nil {
		value = *field
	}
	return value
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
