package middleware

import (
	"net/http"
	"regexp"
	"strings"
)

// listMember matches up to the next comma outside a quoted string (RFC 9110, section 5.6).
var listMember = regexp.MustCompile(`(?:"(?:\\.|[^"\\])*"|[^,])+`)

// Lists reports whether a header such as Prefer or Cache-Control has a member of
// this name, with or without a value and parameters (RFC 7240, section 2).
func Lists(r *http.Request, header, name string) bool {
	for _, list := range r.Header.Values(header) {
		if list == name {
			return true
		}
		for _, member := range listMember.FindAllString(list, -1) {
			if end := strings.IndexAny(member, "=;"); end >= 0 {
				member = member[:end]
			}
			if strings.EqualFold(strings.TrimSpace(member), name) {
				return true
			}
		}
	}
	return false
}
