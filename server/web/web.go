// Package web serves the page at / and the API reference at /docs. Both are in
// the binary, load nothing from elsewhere and use only the public API. Every
// address in them is relative, so a proxy may serve them under any prefix.
package web

import (
	"embed"
	"net/http"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"
	"github.com/swaggest/swgui/v5emb"
)

//go:embed index.html reference.html static
var files embed.FS

const (
	basePolicy = "default-src 'none'; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
	// Trusted Types make it an error to turn any text into markup.
	pagePolicy = basePolicy + "script-src 'self'; style-src 'self'; img-src 'self'; require-trusted-types-for 'script'"
	// Swagger UI has inline styles.
	docsPolicy = basePolicy + "script-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:"
)

// Mount adds the routes of the page and the reference.
func Mount(router chi.Router) {
	page := router.With(middleware.SetHeader("Content-Security-Policy", pagePolicy), middleware.SetHeader("Cache-Control", "no-cache"))
	docs := router.With(middleware.SetHeader("Content-Security-Policy", docsPolicy))
	assets := http.FileServerFS(files)
	page.Get("/", assets.ServeHTTP)
	page.Get("/static/*", assets.ServeHTTP)
	docs.Get("/docs", func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, files, "reference.html") })
	docs.Get("/docs/", func(w http.ResponseWriter, _ *http.Request) {
		// http.Redirect would make the address absolute.
		w.Header().Set("Location", "../docs")
		w.WriteHeader(http.StatusFound)
	})
	docs.Get("/docs/*", v5emb.New("", "", "/docs/").ServeHTTP)
}
