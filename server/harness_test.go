package server

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/go-chi/chi/v5"
	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/goleak"

	"github.com/regretd/regretd/server/middleware"
	"github.com/regretd/regretd/server/store/storetest"
	"github.com/regretd/regretd/server/wire"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	doses = `{"features": [[1,0],[1,1],[1,2],[1,3]], "counts": [5,5,5,5]}`
	// dosesRegret was summed over every count vector in 128-bit arithmetic.
	dosesRegret = 3.4866646405794075
	dosesCSV    = "dose,n\n0,5\n1,5\n2,5\n3,5\n"
	// endless asks for an integral that never reaches its tolerance. It lacks its closing brace.
	endless = `{"method": "asymptotic", "tolerance": 1e-12, "counts": [9,8,7,6,5,4,3,2],
		"features": [[1,0,0,0],[1,0,0,1],[1,0,1,0],[1,0,1,1],[1,1,0,0],[1,1,0,1],[1,1,1,0],[1,1,1,1]]`
)

const jsonType, csvType, ndjsonType = wire.JSONType, wire.CSVType, wire.NDJSONType

var must, mustJSON = storetest.Must, wire.JSON

// A service is a running server whose every reply is checked against openapi.yaml.
type service struct {
	*Server
	t      testing.TB
	url    string
	client *http.Client
	log    lockedBuffer
	// stop drains the server and waits for it.
	stop func()
}

type lockedBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *lockedBuffer) Write(text []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(text)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

const testGrace = 3 * time.Second

// start runs a server until the test ends. With no workers set, it has two and a queue.
func start(t testing.TB, config Config) *service {
	t.Helper()
	var err error
	config.Spec, err = os.ReadFile("../openapi.yaml")
	must(t, err)
	if config.Workers == 0 {
		config.Workers, config.Queue = 2, 16
	}
	s := &service{t: t, client: &http.Client{Transport: new(http.Transport)}}
	var log io.Writer = &s.log
	if _, isBenchmark := t.(*testing.B); isBenchmark {
		log = io.Discard
	}
	s.Server, err = New(t.Context(), config, storetest.Open(t, storetest.SQLite(t)), slog.New(slog.NewJSONHandler(log, nil)), prometheus.NewRegistry())
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	s.url = "http://" + listener.Addr().String()

	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error)
	go func() { served <- s.Serve(ctx, listener, testGrace) }()
	s.stop = sync.OnceFunc(func() {
		s.client.CloseIdleConnections()
		cancel()
		if err := <-served; err != nil {
			t.Errorf("serving: %v", err)
		}
	})
	t.Cleanup(func() {
		s.stop()
		if left := s.bodies.Used() + s.pool.Memory.Used() + s.exchanges.Disk.Used(); left != 0 {
			t.Errorf("%d bytes were never released", left)
		}
	})
	return s
}

// A reply is a finished exchange.
type reply struct {
	t      testing.TB
	status int
	header http.Header
	text   string
}

// request builds a request. The headers are pairs of name and value.
func (s *service) request(ctx context.Context, method, path, contentType string, body io.Reader, headers ...string) *http.Request {
	request, err := http.NewRequestWithContext(ctx, method, s.url+path, body)
	must(s.t, err)
	if contentType != "" {
		request.Header.Set("Content-Type", contentType)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	if host := request.Header.Get("Host"); host != "" {
		request.Host = host
	}
	return request
}

func (s *service) send(method, path, contentType, body string, headers ...string) reply {
	s.t.Helper()
	request := s.request(s.t.Context(), method, path, contentType, strings.NewReader(body), headers...)
	response, err := s.client.Do(request)
	must(s.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(s.t, err)
	if err := s.checkReply(request, response, text); err != nil {
		s.t.Errorf("%s %s with %.300s: the reply %.300s is outside the spec: %.500s", method, path, body, text, err)
	}
	return reply{s.t, response.StatusCode, response.Header, string(text)}
}

func (s *service) get(path string, headers ...string) reply {
	s.t.Helper()
	return s.send(http.MethodGet, path, "", "", headers...)
}

func (s *service) post(path, body string, headers ...string) reply {
	s.t.Helper()
	return s.send(http.MethodPost, path, jsonType, body, headers...)
}

func (s *service) checkReply(request *http.Request, response *http.Response, body []byte) error {
	op, known := s.contract[middleware.Endpoint{Method: request.Method, Route: s.router.Find(chi.NewRouteContext(), request.Method, request.URL.Path)}]
	if !known {
		return nil
	}
	if response.Header.Get("Content-Type") != ndjsonType {
		return openapi3filter.ValidateResponse(request.Context(), &openapi3filter.ResponseValidationInput{
			RequestValidationInput: &openapi3filter.RequestValidationInput{Request: request, Route: &routers.Route{Operation: op.Operation, Spec: &openapi3.T{OpenAPI: "3.0.3"}}},
			Status:                 response.StatusCode, Header: response.Header, Body: io.NopCloser(bytes.NewReader(body)),
		})
	}
	schema := op.Responses.Status(http.StatusOK).Value.Content.Get(ndjsonType).Schema.Value
	for line := range bytes.Lines(body) {
		if err := fits(schema, line); err != nil {
			return err
		}
	}
	return nil
}

func fits(schema *openapi3.Schema, text []byte) error {
	var value any
	if err := json.Unmarshal(text, &value); err != nil {
		return err
	}
	return schema.VisitJSON(value)
}

// expect checks the status, and that the text has each of the fragments.
func (r reply) expect(status int, fragments ...string) reply {
	r.t.Helper()
	if r.status != status {
		r.t.Errorf("got %d, want %d: %.400s", r.status, status, r.text)
	}
	for _, fragment := range fragments {
		if !strings.Contains(r.text, fragment) {
			r.t.Errorf("%.400s lacks %q", r.text, fragment)
		}
	}
	return r
}

// decoded reads a successful reply.
func decoded[T any](r reply) (value T) {
	r.t.Helper()
	if r.status >= http.StatusMultipleChoices {
		r.t.Fatalf("got %d: %.400s", r.status, r.text)
	}
	must(r.t, json.Unmarshal([]byte(r.text), &value))
	return value
}

func decodedLines[T any](r reply) (values []T) {
	r.t.Helper()
	for line := range strings.Lines(r.text) {
		values = append(values, decoded[T](reply{t: r.t, status: r.status, text: line}))
	}
	return values
}

// awaitMetric waits for a line of /metrics.
func (s *service) awaitMetric(line string) {
	s.t.Helper()
	storetest.Eventually(s.t, line, func() bool { return strings.Contains(s.get("/metrics").text, "\n"+line+"\n") })
}

// occupy keeps a worker or a place in the queue until leave is called.
func (s *service) occupy(headers ...string) (leave func()) {
	ctx, cancel := context.WithCancel(s.t.Context())
	request := s.request(ctx, http.MethodPost, "/regret", jsonType, strings.NewReader(endless+`, "timeout": 60}`), headers...)
	var waiting sync.WaitGroup
	waiting.Go(func() {
		if response, err := s.client.Do(request); err == nil {
			response.Body.Close()
		}
	})
	return func() {
		cancel()
		waiting.Wait()
	}
}
