package server

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/server/middleware"
)

var (
	generatedRequests = flag.Int("requests", 400, "how many requests to generate from the spec")
	generatorSeed     = flag.Uint64("seed", 1, "their seed")
)

// examplesOf returns what /docs offers for a body, each with the query string that its summary asks for.
func examplesOf(content *openapi3.MediaType) (examples map[string]any) {
	examples = map[string]any{}
	for _, named := range content.Examples {
		examples[regexp.MustCompile(`\?\w+=\S+`).FindString(named.Value.Summary)] = named.Value.Value
	}
	for _, example := range []any{content.Example, content.Schema.Value.Example} {
		if len(examples) == 0 && example != nil {
			examples[""] = example
		}
	}
	return examples
}

// The examples of replies are checked against their schemas when the spec is loaded.
func TestEveryExampleInTheSpecWorks(t *testing.T) {
	s := start(t, Config{})
	for at, op := range s.contract {
		if op.RequestBody == nil {
			continue
		}
		for contentType, content := range op.RequestBody.Value.Content {
			examples := examplesOf(content)
			if len(examples) == 0 && content.Schema.Value.Format != "binary" {
				t.Errorf("%v has no example of %s", at, contentType)
			}
			for query, example := range examples {
				// /docs sends a text as it stands, and anything else as indented JSON.
				body, isText := example.(string)
				if !isText {
					indented, err := json.MarshalIndent(example, "", "  ")
					must(t, err)
					body = string(indented)
				}
				if at.Method == http.MethodPatch {
					s.send(http.MethodPut, "/streams/PATCH", jsonType, "{}").expect(http.StatusCreated)
				}
				got := s.send(at.Method, strings.Replace(at.Route, "{name}", at.Method, 1)+query, contentType, body)
				if got.status >= http.StatusMultipleChoices || strings.Contains(got.text, `"detail"`) {
					t.Errorf("%v as %s: %s", at, contentType, got.text)
				}
			}
		}
	}
}

// A generator makes values that fit a schema, and now and then one that does not.
type generator struct {
	*rand.Rand
	// rows and width are shared by a request's lists, so that most are not ragged.
	rows, width int
	named       bool
}

func oneOf[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g *generator) number() float64 {
	if g.IntN(12) == 0 {
		return oneOf(g, 1e-300, 1e300, -1.7e308, 5e-324, 1e-6, 2001, 1e15, 1e6, 0.30000000000000004)
	}
	return oneOf(g, 0, 1, 1, 2, 3, -1, 0.5, 0.25)
}

func (g *generator) list(length int, item func() any) []any {
	return each(make([]any, length), func(any) any { return item() })
}

func (g *generator) row() any {
	if !g.named {
		return g.list(g.width, func() any { return g.number() })
	}
	return map[string]any{"x": g.number(), "y": oneOf[any](g, "u", "v", "w"), "z": oneOf[any](g, true, false, true, false, true, false, nil)}
}

// member returns a value for a property or parameter. Half of the lists of rows
// are made to hang together, and the rest follow the schema alone.
func (g *generator) member(name string, schema *openapi3.Schema) any {
	item, isRows := map[string]func() any{
		"features":  g.row,
		"labels":    func() any { return g.IntN(2) },
		"counts":    func() any { return oneOf(g, 0, 1, 1, 2, 7, 1000, 1<<40) },
		"ids":       func() any { return g.IntN(50) },
		"forecasts": func() any { return oneOf(g, 0.5, 0.1, 1e-300, 0.999) },
	}[name]
	switch {
	case name == "timeout":
		return oneOf(g, 1e-9, 0.001, 0.05, 0.05, 0.05)
	case name == "stream":
		return oneOf(g, "u", "v")
	case isRows && g.IntN(8) > 0:
		return g.list(g.rows, item)
	}
	return g.value(schema)
}

func (g *generator) value(schema *openapi3.Schema) any {
	switch {
	case g.IntN(40) == 0:
		return oneOf[any](g, nil, "", -1, 1.5, true, []any{}, map[string]any{}, []any{[]any{[]any{}}})
	case schema.Enum != nil:
		return oneOf(g, schema.Enum...)
	case schema.AnyOf != nil:
		return g.value(oneOf(g, schema.AnyOf...).Value)
	case schema.Type.Is("array"):
		return g.list(g.IntN(4), func() any { return g.value(schema.Items.Value) })
	case schema.Type.Is("string"):
		return oneOf(g, "x", "y", "z", "x:y", "y:z", "u", "NA", "2", "\x00<é>")
	case schema.Type.Is("boolean"):
		return g.IntN(2) == 0
	case schema.Type.Is("integer"):
		return oneOf(g, 1, 2, 2, 3, 3, 5, 40, 1_000_000, 1<<53-1)
	case schema.Type.Is("number"):
		return g.number()
	case schema.Properties == nil:
		return g.row()
	}
	object := map[string]any{}
	for _, name := range slices.Sorted(maps.Keys(schema.Properties)) {
		if slices.Contains([]string{"features", "labels", "timeout"}, name) || g.IntN(7) == 0 {
			object[name] = g.member(name, schema.Properties[name].Value)
		}
	}
	return object
}

func (g *generator) query(op middleware.Operation) string {
	query := url.Values{}
	for _, ref := range op.Parameters {
		if p := ref.Value; p.In == openapi3.ParameterInQuery && (p.Name == "timeout" || g.IntN(12) == 0) {
			query.Set(p.Name, strings.ReplaceAll(strings.Trim(fmt.Sprint(g.member(p.Name, p.Schema.Value)), "[]"), " ", ","))
		}
	}
	return "?" + query.Encode()
}

// TestGeneratedRequests also shows that the quick decoder of rows agrees with the
// spec: what the spec forbids is refused, even where the validator never sees it.
func TestGeneratedRequests(t *testing.T) {
	s := start(t, Config{})
	endpoints := slices.SortedFunc(maps.Keys(s.contract), func(a, b middleware.Endpoint) int { return strings.Compare(a.Route+a.Method, b.Route+b.Method) })
	for _, at := range slices.Clone(endpoints) {
		if at.Method == http.MethodPost {
			endpoints = append(endpoints, slices.Repeat([]middleware.Endpoint{at}, 8)...)
		}
	}
	succeeded := 0
	for i := range *generatedRequests {
		g := &generator{Rand: compute.Random(*generatorSeed, uint64(i))}
		g.rows, g.width, g.named = 1+g.IntN(9), 1+g.IntN(4), g.IntN(2) == 0
		at := oneOf(g, endpoints...)
		op, contentType, body := s.contract[at], "", ""
		path := strings.NewReplacer("{name}", oneOf(g, "u", "v"), "{id}", "x").Replace(at.Route)
		var invalid error
		if op.RequestBody != nil {
			content := op.RequestBody.Value.Content
			contentType = oneOf(g, append(slices.Sorted(maps.Keys(content)), jsonType, jsonType)...)
			switch schema := content[contentType].Schema.Value; contentType {
			case jsonType:
				body = string(mustJSON(g.value(schema)))
				invalid = fits(schema, []byte(body))
			case ndjsonType, "application/jsonl":
				label := content[jsonType].Schema.Value.Properties["labels"].Value.Items.Value
				body = strings.Join(each(make([]int, g.rows), func(int) string {
					return string(mustJSON(map[string]any{"features": g.row(), "label": g.value(label)}))
				}), "")
			default:
				body = "x,y,z\n" + strings.Join(each(make([]int, g.rows), func(int) string {
					return fmt.Sprintf("%v,%s,%d\n", g.number(), oneOf(g, "u", "v", "w"), g.IntN(2))
				}), "")
			}
		}
		if contentType != jsonType {
			path += g.query(op)
		}
		if contentType == csvType && !strings.Contains(path, "label=") {
			path += "&label=z"
		}
		got := s.send(at.Method, path, contentType, body)
		if got.status >= 500 || strings.Contains(got.text, `"status":500`) || invalid != nil && got.status < 400 {
			t.Errorf("%s %s with %s: got %d %.300s; by the spec: %.200v", at.Method, path, body, got.status, got.text, invalid)
		}
		if got.status < 300 {
			succeeded++
		}
	}
	if succeeded < *generatedRequests/5 {
		t.Errorf("only %d of %d requests got past the checks", succeeded, *generatedRequests)
	}
	for line := range strings.Lines(s.log.String()) {
		if strings.Contains(line, `"ERROR"`) {
			t.Errorf("%.1500s", line)
		}
	}
}
