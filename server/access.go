package server

import (
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

var sameOrigin = http.NewCrossOriginProtection()

// authorise decides whether a request may see users' data or spend CPU.
func (s *Server) authorise(r *http.Request) error {
	// Reads count too, since some of them compute.
	if sameOrigin.Check(&http.Request{Method: http.MethodPost, Header: r.Header, Host: r.Host, URL: r.URL}) != nil {
		return refusef(http.StatusForbidden, "a web page from another origin may not call this service")
	}
	if s.config.Token == "" {
		return nil
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") || subtle.ConstantTimeCompare([]byte(token), []byte(s.config.Token)) != 1 {
		return refusef(http.StatusUnauthorized, "send the service's token in the header Authorization: Bearer TOKEN")
	}
	return nil
}

// checkHost stops a web page that has pointed its own domain at this service,
// and so is the same origin to its browser. A token stops it just as well.
func (s *Server) checkHost(next http.Handler) http.Handler {
	if s.config.Token != "" {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !s.knowsHost(r.Host) {
			s.fail(w, r, refusef(http.StatusForbidden,
				"without a token, this service answers only to IP addresses and local names; start it with --allow-host NAME or --token"))
			return
		}
		next.ServeHTTP(w, r)
	})
}

// knowsHost accepts the names that nobody can register in the public DNS.
func (s *Server) knowsHost(hostAndPort string) bool {
	host := strings.ToLower((&url.URL{Host: hostAndPort}).Hostname())
	if _, err := netip.ParseAddr(host); err == nil {
		return true
	}
	return !strings.Contains(host, ".") || strings.HasSuffix(host, ".localhost") ||
		slices.ContainsFunc(s.config.Hosts, func(known string) bool { return strings.EqualFold(known, host) })
}
