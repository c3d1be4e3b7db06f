package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/go-chi/chi/v5"

	"github.com/regretd/regretd/api"
	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/server/jobs"
	"github.com/regretd/regretd/server/pool"
	"github.com/regretd/regretd/server/store"
	"github.com/regretd/regretd/server/streams"
)

// statusClientLeft appears only in logs and metrics.
const statusClientLeft = 499

// A refusal is an error that has chosen its status.
type refusal struct {
	status int
	detail string
}

func (r *refusal) Error() string { return r.detail }

func refusef(status int, format string, args ...any) error {
	return &refusal{status, fmt.Sprintf(format, args...)}
}

var errStopping = refusef(http.StatusServiceUnavailable, "the service is stopping; send what was not answered again")

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// classify gives an error's status and what the client may be told of it.
func classify(err error) (status int, detail string) {
	if refused, ok := errors.AsType[*refusal](err); ok {
		return refused.status, refused.detail
	}
	switch {
	case is[*compute.SyntaxError](err):
		return http.StatusBadRequest, err.Error()
	case is[*compute.InputError](err), is[*compute.LimitError](err):
		return http.StatusUnprocessableEntity, err.Error()
	case errors.Is(err, jobs.ErrNotFound):
		return http.StatusNotFound, err.Error()
	case errors.Is(err, streams.ErrNotFound):
		return http.StatusNotFound, err.Error() + "; PUT /streams/{name} makes one"
	case errors.Is(err, streams.ErrConflict):
		return http.StatusConflict, err.Error() + "; delete it, or choose another name"
	case errors.Is(err, streams.ErrDamaged):
		return http.StatusInternalServerError, err.Error()
	case is[*pool.FullError](err), errors.Is(err, jobs.ErrFull):
		return http.StatusServiceUnavailable, err.Error()
	case errors.Is(err, store.ErrUnavailable):
		return http.StatusServiceUnavailable, "storage is failing; try again shortly"
	case errors.Is(err, context.Canceled):
		return statusClientLeft, "the client left"
	}
	return http.StatusInternalServerError, "regretd met a fault of its own; the log has the details"
}

// problem describes an error to the client, and logs what is kept from it.
func (s *Server) problem(requestID string, err error) api.Problem {
	if errors.Is(err, context.Canceled) && s.draining.Err() != nil {
		err = errStopping
	}
	status, detail := classify(err)
	if status == http.StatusInternalServerError || errors.Is(err, store.ErrUnavailable) {
		s.logger.Error("failure", "request_id", requestID, "error", err.Error())
	}
	return api.Problem{Status: status, Title: http.StatusText(status), Detail: detail, RequestID: unlessZero(requestID)}
}

// fail answers with a problem document.
func (s *Server) fail(w http.ResponseWriter, r *http.Request, err error) {
	problem := s.problem(requestID(w), err)
	switch problem.Status {
	case http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	// Most clients send their whole body before they read, and would see a broken
	// connection in place of this reply if the rest of it were left unread.
	if r.Header.Get("Expect") == "" {
		discardBody(w, r)
	}
	write(w, problem.Status, "application/problem+json", mustJSON(problem))
}

// discardBody reads what the client is still sending, for a short while.
func discardBody(w http.ResponseWriter, r *http.Request) {
	const pause, patience = 250 * time.Millisecond, 10 * time.Second
	if r.Body == http.NoBody {
		return
	}
	control := http.NewResponseController(w)
	for end := time.Now().Add(patience); time.Now().Before(end); {
		_ = control.SetReadDeadline(time.Now().Add(pause))
		if _, err := io.CopyN(io.Discard, r.Body, firstRead); err != nil {
			return
		}
	}
}

func (s *Server) wrongMethod(w http.ResponseWriter, r *http.Request) {
	var allowed []string
	for _, method := range methods {
		if s.router.Match(chi.NewRouteContext(), method, r.URL.Path) {
			allowed = append(allowed, method)
		}
	}
	w.Header().Set("Allow", strings.Join(allowed, ", "))
	s.fail(w, r, refusef(http.StatusMethodNotAllowed, "this route takes %s", strings.Join(allowed, " or ")))
}
