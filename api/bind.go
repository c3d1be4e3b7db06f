package api

import (
	"net/url"
	"strings"

	"github.com/oapi-codegen/runtime"
)

// bindQuery stands in the generated handlers for the runtime's binder. They
// would parse the query string again for each of a route's two dozen parameters,
// which takes a tenth of a small request, so it first passes over an optional
// one whose name is absent. A name that is percent-encoded could hide.
//
//nolint:unparam // It takes whatever the generated calls pass.
func bindQuery(style string, explode, required bool, name string, address *url.URL, into any, options runtime.BindQueryParameterOptions) error {
	if !required && !strings.Contains(address.RawQuery, name) && !strings.Contains(address.RawQuery, "%") {
		return nil
	}
	return runtime.BindQueryParameterWithOptions(style, explode, required, name, address.Query(), into, options)
}
