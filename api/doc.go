// Package api holds the types, the chi interface and the Go client of regretd,
// all generated from openapi.yaml.
package api

//go:generate go tool oapi-codegen -config codegen.yaml ../openapi.yaml
//go:generate gofmt -w -r "runtime.BindQueryParameterWithOptions(s, e, q, n, u.Query(), d, o) -> bindQuery(s, e, q, n, u, d, o)" api.gen.go
