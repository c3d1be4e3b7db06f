package server

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/server/pool"
)

// A request is what a client sent, checked against the contract, in a form that
// is the same whether its settings came in a JSON body or in the query string.
type request struct {
	mediaType string
	// settings is a JSON object.
	settings []byte
	// body is the whole body, unless it is NDJSON, and bulk its rows if it is JSON.
	body []byte
	bulk table.Bulk
	// buffer is where a large body was read. Nothing may refer to it after release.
	buffer []byte
	// memory counts the body, and working what is made from it.
	memory, working pool.Hold
}

func (s *Server) newRequest() *request {
	return &request{memory: s.bodies.Hold(), working: s.pool.Memory.Hold()}
}

func (in *request) release() {
	if in.buffer != nil {
		spareBodies.Put(new(in.buffer))
	}
	in.memory.Release()
	in.working.Release()
}

// withRequest reads a request and passes it to handle, whose error it answers
// with. query is the operation's generated parameters.
func (s *Server) withRequest(w http.ResponseWriter, r *http.Request, query any, handle func(*request) error) {
	in := s.newRequest()
	err := func() error {
		defer in.release()
		if err := in.read(r, s.contract.operation(r), query); err != nil {
			return err
		}
		return handle(in)
	}()
	if err != nil {
		s.fail(w, r, err)
	}
}

func (in *request) read(r *http.Request, op operation, query any) (err error) {
	if in.mediaType, err = op.mediaType(r); err != nil {
		return err
	}
	if in.mediaType != jsonType {
		in.settings = mustJSON(query)
		if in.mediaType == csvType {
			err = in.readBody(r)
		}
		return err
	}
	if r.URL.RawQuery != "" {
		return compute.Syntaxf("with a JSON body the settings go in the body: move them out of the query string")
	}
	if err := in.readBody(r); err != nil {
		return err
	}
	var envelope []byte
	if in.bulk, envelope, err = table.SplitJSON(in.body); err != nil {
		return err
	}
	in.settings, err = op.checkSettings(envelope, in.bulk)
	return err
}

// decode fills a route's settings.
func (in *request) decode(settings any) error {
	err := json.Unmarshal(in.settings, settings)
	if is[*json.UnmarshalTypeError](err) {
		return compute.Syntaxf("a setting is out of range: %v", err)
	}
	return err
}

// class says how the pool admits work on this request that has no side effects.
func (in *request) class() pool.Class {
	if len(in.body) <= smallBody {
		return pool.Repeatable
	}
	return pool.Large
}

// table reads the rows of a JSON or CSV request.
func (in *request) table(ctx context.Context, exec compute.Executor, options table.Options) (*table.Table, error) {
	options.Afford = in.working.Resize
	if in.mediaType == csvType {
		return table.ReadCSV(ctx, exec, in.body, options)
	}
	return table.ReadJSON(ctx, exec, in.bulk, options)
}

// modelSettings say how rows and labels become a model's features and classes.
type modelSettings struct {
	table.Encoding
	Intercept *bool   `json:"intercept"`
	Classes   classes `json:"classes"`
}

func (m modelSettings) encoding() table.Encoding {
	m.NoIntercept = m.Intercept != nil && !*m.Intercept
	return m.Encoding
}

// classes also reads the text form of the query string.
type classes struct{ table.Classes }

func (c *classes) UnmarshalJSON(text []byte) (err error) {
	var listed string
	if json.Unmarshal(text, &listed) != nil {
		return c.Classes.UnmarshalJSON(text)
	}
	c.Classes, err = table.ParseClasses(listed)
	return err
}

// csvSettings say how a CSV is laid out.
type csvSettings struct {
	Label     string   `json:"label"`
	Count     string   `json:"count"`
	ID        string   `json:"id"`
	Forecast  []string `json:"forecast"`
	Delimiter string   `json:"delimiter"`
	Decimal   string   `json:"decimal"`
}

func (c csvSettings) addTo(options table.Options) table.Options {
	options.Label, options.Count, options.ID, options.Forecast = c.Label, c.Count, c.ID, c.Forecast
	options.Delimiter, options.Decimal = c.Delimiter, c.Decimal
	return options
}

// tableSettings describe a table that is read whole.
type tableSettings struct {
	modelSettings
	csvSettings
}

func (t tableSettings) options() table.Options {
	return t.addTo(table.Options{Encoding: t.encoding(), Classes: t.Classes.Classes})
}
