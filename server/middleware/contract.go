package middleware

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/go-chi/chi/v5"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/server/problem"
	"github.com/regretd/regretd/server/wire"
)

// A Contract holds the operations of openapi.yaml, to check requests against.
type Contract map[Endpoint]Operation

// An Endpoint is a method and a route, such as GET and /jobs/{id}.
type Endpoint struct{ Method, Route string }

// An Operation is what the contract says of one Endpoint.
type Operation struct{ *openapi3.Operation }

// LoadContract reads the text of openapi.yaml.
func LoadContract(ctx context.Context, spec []byte) (Contract, error) {
	document, err := openapi3.NewLoader().LoadFromData(spec)
	if err != nil {
		return nil, err
	}
	if err := document.Validate(ctx); err != nil {
		return nil, err
	}
	operations := Contract{}
	for route, item := range document.Paths.Map() {
		for method, op := range item.Operations() {
			operations[Endpoint{method, route}] = Operation{op}
		}
	}
	return operations, nil
}

// Operation returns the operation that the router chose for a request.
func (c Contract) Operation(r *http.Request) Operation {
	route := chi.RouteContext(r.Context())
	// A HEAD request is routed as a GET.
	return c[Endpoint{cmp.Or(route.RouteMethod, r.Method), route.RoutePattern()}]
}

func (o Operation) public() bool { return o.Security != nil && len(*o.Security) == 0 }

// checkParameters validates the path and the query. Bodies are left to
// CheckSettings, because the library would read them whole and without limit.
func (o Operation) checkParameters(r *http.Request) error {
	path := chi.RouteContext(r.Context()).URLParams
	if r.URL.RawQuery == "" && len(path.Keys) == 0 {
		return nil
	}
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return compute.Syntaxf("the query string cannot be read (%v): percent-encode its values", err)
	}
	input := &openapi3filter.RequestValidationInput{Request: r, QueryParams: query, PathParams: map[string]string{}}
	for i, name := range path.Keys {
		input.PathParams[name] = path.Values[i]
	}
	var known []string
	for _, ref := range o.Parameters {
		parameter := ref.Value
		if parameter.In == openapi3.ParameterInQuery {
			known = append(known, parameter.Name)
		}
		if parameter.In != openapi3.ParameterInPath && !query.Has(parameter.Name) {
			continue
		}
		if err := openapi3filter.ValidateParameter(r.Context(), input, parameter); err != nil {
			return compute.Syntaxf("%s parameter %s: %s", parameter.In, parameter.Name, explain(err, parameter.Schema.Value))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(query)) {
		if !slices.Contains(known, name) {
			return compute.Syntaxf("unknown query parameter %.40q; this route takes: %s", name, strings.Join(known, ", "))
		}
	}
	return nil
}

// NoSettings is the text of a request's settings when it has none. Small requests
// often do, and encoding/json would take a twentieth of their time.
const NoSettings = "{}"

// CheckSettings validates a JSON body from which the members named in bulk have
// been cut, to be checked by the quicker reader of tables. It returns the settings in a
// normal form, in which 1e4 is 10000.
func (o Operation) CheckSettings(envelope []byte, bulk []string) ([]byte, error) {
	var fields map[string]any
	if string(envelope) != NoSettings {
		if err := json.Unmarshal(envelope, &fields); err != nil {
			return nil, compute.Syntaxf("a field holds a value that cannot be read: %.200s", err)
		}
	}
	schema := o.RequestBody.Value.Content.Get(wire.JSONType).Schema.Value
	names := append(slices.Sorted(maps.Keys(fields)), bulk...)
	for _, name := range names {
		property, known := schema.Properties[name]
		if !known {
			return nil, compute.Syntaxf("unknown field %.40q; this route takes: %s", name, strings.Join(slices.Sorted(maps.Keys(schema.Properties)), ", "))
		}
		// Field by field, the validator does not walk the many that are absent.
		if value, isSetting := fields[name]; isSetting {
			if err := property.Value.VisitJSON(value); err != nil {
				return nil, compute.Syntaxf("field %s: %s", name, explain(err, property.Value))
			}
		}
	}
	for _, name := range schema.Required {
		if !slices.Contains(names, name) {
			return nil, compute.Syntaxf("field %s: it is missing. %s", name, oneLine(schema.Properties[name].Value.Description))
		}
	}
	if fields == nil {
		return envelope, nil
	}
	return wire.JSON(fields), nil
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// explain gives the validator's reason without its dump of the schema, and then
// the description, which says what is wanted.
func explain(err error, schema *openapi3.Schema) string {
	reason := fmt.Sprintf("%.200s", err)
	if invalid, ok := errors.AsType[*openapi3.SchemaError](err); ok {
		reason = invalid.Reason
		if invalid.SchemaField == "anyOf" {
			reason = "this value is not allowed"
		}
	} else if unreadable, ok := errors.AsType[*openapi3filter.ParseError](err); ok {
		reason = fmt.Sprintf("%.200s", unreadable)
	}
	if wanted := oneLine(schema.Description); wanted != "" && schema.Enum == nil {
		return reason + ". " + wanted
	}
	return reason
}

// synonyms are the media types that are read as another one is.
var synonyms = map[string]string{"text/tab-separated-values": wire.CSVType, "application/jsonl": wire.NDJSONType}

// MediaType returns the type of a request's body, if the operation reads it.
func (o Operation) MediaType(r *http.Request) (string, error) {
	declared, _, _ := strings.Cut(r.Header.Get("Content-Type"), ";")
	declared = strings.ToLower(strings.TrimSpace(declared))
	content := o.RequestBody.Value.Content
	if _, ok := content[declared]; ok {
		return cmp.Or(synonyms[declared], declared), nil
	}
	hint := ""
	switch {
	case declared == "application/x-www-form-urlencoded" || declared == "multipart/form-data":
		hint = "; with curl, send a file by --data-binary"
	case strings.HasSuffix(declared, "gzip"):
		hint = ", for what is inside, with Content-Encoding: gzip"
	}
	return "", problem.Errorf(http.StatusUnsupportedMediaType, "the body's type is %.60q; send the header Content-Type: %s%s",
		declared, strings.Join(slices.Sorted(maps.Keys(content)), " or "), hint)
}
