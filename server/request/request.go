// Package request reads what a client sent, in a form that is the same whether
// its settings came in a JSON body or in the query string.
//
// body.go reads the bytes within the memory budget, decode.go unpacks them and
// makes text UTF-8, request.go checks them against the contract, and table.go makes a
// table of them. formats.go lists the kinds of file that are not text.
package request

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"

	"github.com/regretd/regretd/compute"
	tablejson "github.com/regretd/regretd/compute/table/json"
	"github.com/regretd/regretd/server/middleware"
	"github.com/regretd/regretd/server/pool"
	"github.com/regretd/regretd/server/wire"
)

// A Request is a checked request, with the memory that it holds.
type Request struct {
	MediaType string
	// Settings is a JSON object.
	Settings []byte
	// Body is the whole body, unless it is NDJSON, and Bulk its rows if it is JSON.
	Body []byte
	Bulk tablejson.Bulk

	// Memory counts the body.
	Memory pool.Hold
	// Task runs the request's work, and counts what is made from the body.
	Task *pool.Task

	// buffer is where a large body was read. Nothing may refer to it after Release.
	buffer []byte
}

// New returns an empty request, which must be released.
func New(bodies *pool.Budget, workers *pool.Pool) *Request {
	return &Request{Memory: bodies.Hold(), Task: workers.NewTask()}
}

// Release gives back the request's memory.
func (in *Request) Release() {
	if in.buffer != nil {
		spareBodies.Put(new(in.buffer))
	}
	in.Memory.Release()
	in.Task.Memory.Release()
}

// Read fills the request from a client. query is the operation's generated parameters.
func (in *Request) Read(w http.ResponseWriter, r *http.Request, op middleware.Operation, query any) (err error) {
	if in.MediaType, err = op.MediaType(r); err != nil {
		return err
	}
	if in.MediaType != wire.JSONType {
		in.Settings = wire.JSON(query)
		if in.MediaType == wire.NDJSONType {
			lines, err := unpacked(r)
			if err == nil && lines != r.Body {
				r.Body = io.NopCloser(lines) // The server closes the body that it made.
			}
			return err
		}
		return in.readBody(w, r)
	}
	if r.URL.RawQuery != "" {
		return compute.Syntaxf("with a JSON body the settings go in the body: move them out of the query string")
	}
	if err := in.readBody(w, r); err != nil {
		return err
	}
	var envelope []byte
	if in.Bulk, envelope, err = tablejson.Split(in.Body); err != nil {
		return err
	}
	in.Settings, err = op.CheckSettings(envelope, in.Bulk.Names())
	return err
}

// Restore fills the request from the fields of one that was read earlier.
func (in *Request) Restore(mediaType string, settings, body []byte) (err error) {
	in.MediaType, in.Settings, in.Body = mediaType, settings, body
	if mediaType == wire.JSONType {
		in.Bulk, _, err = tablejson.Split(body)
	}
	return err
}

// Settings returns a request's settings as one of package api's request types.
// The rows are not among them: Table reads those.
func Settings[T any](in *Request) (settings T, err error) {
	if string(in.Settings) == middleware.NoSettings {
		return settings, nil
	}
	err = json.Unmarshal(in.Settings, &settings)
	// The contract has checked each type, so only a number's size can be wrong.
	if unfit, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = compute.Syntaxf("field %s: this number is too large", unfit.Field)
	}
	return settings, err
}

// smallBody is the most that may be worth trying when every worker is busy.
const smallBody = 64 << 10

// Kind says how the pool admits work on this request that has no side effects.
func (in *Request) Kind() pool.Kind {
	if len(in.Body) <= smallBody && binaryFormatOf(in.MediaType) == nil {
		return pool.Repeatable
	}
	return pool.Large
}
