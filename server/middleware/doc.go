// Package middleware holds what every request passes on its way to a handler.
//
// In order: connections.go bounds the open connections; observe.go gives the
// request an id, a log line and a latency; access.go checks who sent it; and
// contract.go checks it against openapi.yaml.
package middleware
