package server

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/go-chi/chi/v5"

	"github.com/regretd/regretd/server/problem"
)

// eachRoute walks the router itself, so that a route added later is covered.
func eachRoute(s *service, visit func(method, path string, open bool)) {
	open := []string{"/", "/static/*", "/docs", "/docs/", "/docs/*", "/healthz", "/readyz", "/metrics", "/openapi.yaml"}
	fill := strings.NewReplacer("{name}", "x", "{id}", "x", "*", "")
	must(s.t, chi.Walk(s.router, func(method, route string, _ http.Handler, _ ...func(http.Handler) http.Handler) error {
		visit(method, fill.Replace(route), slices.Contains(open, route))
		return nil
	}))
}

func TestATokenGuardsEveryRouteWithDataOrWork(t *testing.T) {
	s := start(t, Config{Token: "secret"})
	eachRoute(s, func(method, path string, open bool) {
		for _, credentials := range []string{"", "Bearer", "Bearer secre", "Basic secret", "bearer secret"} {
			got := s.send(method, path+"?junk", "", "", "Authorization", credentials, "Host", "any.example.com")
			if refused := !open && credentials != "bearer secret"; refused != (got.status == http.StatusUnauthorized) || got.status == http.StatusForbidden {
				t.Errorf("%s %s with %q: got %d", method, path, credentials, got.status)
			}
		}
	})
	s.send(http.MethodHead, "/streams", "", "").expect(http.StatusUnauthorized)
	s.send(http.MethodHead, "/healthz", "", "").expect(http.StatusOK)
	if strings.Contains(s.log.String(), "secret") {
		t.Error("the token is in the log")
	}
}

func TestOtherPagesCannotReachAnOpenService(t *testing.T) {
	s := start(t, Config{Hosts: []string{"Regret.Example.org"}})
	eachRoute(s, func(method, path string, open bool) {
		s.send(method, path, "", "", "Host", "rebound.example.com:8080").expect(http.StatusForbidden)
		if !open {
			s.send(method, path, "", "", "Origin", "http://example.com").expect(http.StatusForbidden)
			s.send(method, path, "", "", "Sec-Fetch-Site", "same-site").expect(http.StatusForbidden)
		}
	})
	for _, host := range []string{"localhost:8080", "[::1]:8080", "127.0.0.1", "regretd:8080", "regret.example.org"} {
		s.get("/streams", "Host", host, "Origin", "http://"+host).expect(http.StatusOK)
	}
}

func TestClientsTextStaysOutOfLabelsAndLogs(t *testing.T) {
	s := start(t, Config{})
	s.get("/streams/EVIL", problem.RequestIDHeader, `"EVIL`)
	s.send("EVIL", "/EVIL", "", "")
	if got := s.get("/healthz", problem.RequestIDHeader, "trace-1").header.Get(problem.RequestIDHeader); got != "trace-1" {
		t.Errorf("the request id is %q", got)
	}
	s.awaitMetric(`regretd_http_request_duration_seconds_count{code="404",method="GET",route="/streams/{name}"} 1`)
	if strings.Contains(s.get("/metrics").text+s.log.String(), "EVIL") {
		t.Error("a client's text is in the metrics or the log")
	}
}
