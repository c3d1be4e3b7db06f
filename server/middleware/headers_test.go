package middleware

import (
	"net/http"
	"testing"
)

func TestLists(t *testing.T) {
	for header, want := range map[string]bool{
		"respond-async":                    true,
		"Respond-Async":                    true,
		"respond-async; wait=10":           true,
		"wait=10 ,respond-async ;x":        true,
		`respond-async=""`:                 true,
		`a="x\", y", respond-async`:        true,
		"wait=10; respond-async":           false,
		`note="a, respond-async, b"`:       false,
		"respond-asynchronously, wait=100": false,
		"":                                 false,
	} {
		if got := Lists(&http.Request{Header: http.Header{"Prefer": {"handling=strict", header}}}, "Prefer", "respond-async"); got != want {
			t.Errorf("%s: got %v", header, got)
		}
	}
}
