package middleware

import (
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/regretd/regretd/server/problem"
)

// Access says who may use the service.
type Access struct {
	// Token, if not empty, must come with every request for data or computation.
	Token string
	// Hosts lists the domain names that requests may use when there is no token.
	Hosts []string
}

// CheckHost stops a web page that has pointed its own domain at this service,
// and so is the same origin to its browser. A token stops it just as well.
func CheckHost(access Access, problems problem.Reporter) func(http.Handler) http.Handler {
	return func(next http.Handler) http.Handler {
		if access.Token != "" {
			return next
		}
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if host := strings.ToLower((&url.URL{Host: r.Host}).Hostname()); !access.knows(host) {
				problems.Fail(w, r, problem.Errorf(http.StatusForbidden,
					"without a token, this service answers only to IP addresses and local names, and the Host header names %.80q; start it with --allow-host NAME or --token", host))
				return
			}
			next.ServeHTTP(w, r)
		})
	}
}

// knows accepts the listed hosts, and those that nobody can register in the public DNS.
func (a Access) knows(host string) bool {
	if _, err := netip.ParseAddr(host); err == nil {
		return true
	}
	return !strings.Contains(host, ".") || strings.HasSuffix(host, ".localhost") ||
		slices.ContainsFunc(a.Hosts, func(known string) bool { return strings.EqualFold(known, host) })
}

// Admit lets through the requests that may use their route and whose parameters
// fit its contract. It runs once the router has chosen the route.
func Admit(access Access, contract Contract, problems problem.Reporter) func(http.Handler) http.Handler {
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			operation := contract.Operation(r)
			var err error
			if !operation.public() {
				err = access.authorise(r)
			}
			if err == nil {
				err = operation.checkParameters(r)
			}
			if err != nil {
				problems.Fail(w, r, err)
				return
			}
			next.ServeHTTP(w, r)
		})
	}
}

var sameOrigin = http.NewCrossOriginProtection()

// authorise decides whether a request may see users' data or spend CPU.
func (a Access) authorise(r *http.Request) error {
	if a.Token != "" {
		// A browser never adds this header unasked, so the request's origin does not matter.
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		if !strings.EqualFold(scheme, "Bearer") || subtle.ConstantTimeCompare([]byte(token), []byte(a.Token)) != 1 {
			return problem.Errorf(http.StatusUnauthorized, "send the service's token in the header Authorization: Bearer TOKEN")
		}
		return nil
	}
	// Reads are checked as if they were writes, since some of them compute.
	if sameOrigin.Check(&http.Request{Method: http.MethodPost, Header: r.Header, Host: r.Host, URL: r.URL}) != nil {
		return problem.Errorf(http.StatusForbidden, "without a token, a web page from another origin may not call this service; "+
			"a proxy must pass on the client's Host header (in nginx, proxy_set_header Host $http_host)")
	}
	return nil
}
