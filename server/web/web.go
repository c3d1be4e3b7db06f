// Package web serves the page at / and the API reference at /docs. Both are in
// the binary, load nothing from elsewhere and use only the public API.
package web

import (
	"embed"
	"net/http"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"
	"github.com/swaggest/swgui/v5emb"
)

//go:embed index.html static
var files embed.FS

const (
	basePolicy = "default-src 'none'; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
	// Trusted Types make it an error to turn any text into markup.
	pagePolicy = basePolicy + "script-src 'self'; style-src 'self'; img-src 'self'; require-trusted-types-for 'script'"
	// Swagger UI has inline scripts and styles.
	docsPolicy = basePolicy + "script-src 'self' 'unsafe-inline'; style-src 'self' 'unsafe-inline'; img-src 'self' data:"
)

// Mount adds the routes of the page and the reference.
func Mount(router chi.Router) {
	page := router.With(middleware.SetHeader("Content-Security-Policy", pagePolicy), middleware.SetHeader("Cache-Control", "no-cache"))
	docs := router.With(middleware.SetHeader("Content-Security-Policy", docsPolicy))
	assets, reference := http.FileServerFS(files), v5emb.New("regretd API", "/openapi.yaml", "/docs/")
	page.Get("/", assets.ServeHTTP)
	page.Get("/static/*", assets.ServeHTTP)
	docs.Get("/docs", reference.ServeHTTP)
	docs.Get("/docs/*", reference.ServeHTTP)
}
