// Package problem turns errors into problem documents (RFC 9457). An error's
// kind gives its status, and classify is the one place that says how.
package problem

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/regretd/regretd/api"
	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/server/jobs"
	"github.com/regretd/regretd/server/pool"
	"github.com/regretd/regretd/server/store"
	"github.com/regretd/regretd/server/streams"
	"github.com/regretd/regretd/server/wire"
)

// RequestIDHeader names the header of a reply that finds its request in the log.
const RequestIDHeader = "X-Request-Id"

// RequestID returns the id of the request that w answers.
func RequestID(w http.ResponseWriter) string { return w.Header().Get(RequestIDHeader) }

// statusClientLeft appears only in logs and metrics.
const statusClientLeft = 499

// Internal is all that a client is told of a fault in the service.
var Internal = api.Problem{
	Status: http.StatusInternalServerError, Title: http.StatusText(http.StatusInternalServerError),
	Detail: "regretd met a fault of its own; the log has the details",
}

// ErrStopping answers the requests that a stopping service will not finish.
var ErrStopping = Errorf(http.StatusServiceUnavailable, "the service is stopping; send what was not answered again")

type statusError struct {
	status int
	detail string
}

func (e *statusError) Error() string { return e.detail }

// Errorf returns an error with a status of its own. The text names the cause and the remedy.
func Errorf(status int, format string, args ...any) error {
	return &statusError{status, fmt.Sprintf(format, args...)}
}

// Unread explains the failure to read a body that was allowed so much time.
func Unread(err error, allowed time.Duration) error {
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return Errorf(http.StatusRequestTimeout, "the body did not arrive within %v", allowed)
	}
	return compute.Syntaxf("the body was cut short: %v", err)
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// classify gives an error's status and what the client may be told of it.
func classify(err error) (status int, detail string) {
	if chosen, ok := errors.AsType[*statusError](err); ok {
		return chosen.status, chosen.detail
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
	case is[*pool.FullError](err), errors.Is(err, jobs.ErrFull), errors.Is(err, store.ErrBusy):
		return http.StatusServiceUnavailable, err.Error()
	case errors.Is(err, store.ErrUnavailable):
		return http.StatusServiceUnavailable, "storage is failing; try again shortly"
	case errors.Is(err, context.Canceled):
		return statusClientLeft, "the client left"
	}
	return Internal.Status, Internal.Detail
}

// A Reporter tells clients of errors, and logs what is kept from them.
type Reporter struct {
	Logger *slog.Logger
	// Stopping is closed when the service is asked to stop.
	Stopping <-chan struct{}
}

// Describe returns the problem document of an error.
func (p Reporter) Describe(requestID string, err error) api.Problem {
	select {
	case <-p.Stopping:
		if errors.Is(err, context.Canceled) {
			err = ErrStopping
		}
	default:
	}
	status, detail := classify(err)
	if status == http.StatusInternalServerError || errors.Is(err, store.ErrUnavailable) {
		p.Logger.Error("failure", "request_id", requestID, "error", err.Error())
	}
	problem := api.Problem{Status: status, Title: http.StatusText(status), Detail: detail}
	if requestID != "" {
		problem.RequestID = &requestID
	}
	return problem
}

// Fail answers with a problem document.
func (p Reporter) Fail(w http.ResponseWriter, r *http.Request, err error) {
	problem := p.Describe(RequestID(w), err)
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
	wire.Write(w, problem.Status, "application/problem+json", wire.JSON(problem))
}

// Abort cuts off a reply that has begun and cannot be finished, so that the
// client cannot take it for a whole one. It does not return.
func (p Reporter) Abort(w http.ResponseWriter, err error) {
	p.Describe(RequestID(w), err)
	// Under HTTP/1.0, which nginx speaks by default, a closed connection is the
	// normal end of a reply. Only a reset shows that something is missing.
	if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
		if tcp, ok := conn.(*net.TCPConn); ok {
			_ = tcp.SetLinger(0)
		}
		_ = conn.Close()
	}
	panic(http.ErrAbortHandler)
}

// discardBody reads what the client is still sending, for a short while.
func discardBody(w http.ResponseWriter, r *http.Request) {
	const pause, patience, leastBytes = 250 * time.Millisecond, 10 * time.Second, 32 << 10
	if r.Body == http.NoBody {
		return
	}
	control := http.NewResponseController(w)
	for end := time.Now().Add(patience); time.Now().Before(end); {
		_ = control.SetReadDeadline(time.Now().Add(pause))
		if _, err := io.CopyN(io.Discard, r.Body, leastBytes); err != nil {
			return
		}
	}
}
