package request

import (
	"errors"
	"io"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/regretd/regretd/server/problem"
	"github.com/regretd/regretd/server/wire"
)

const (
	// MaxBodyBytes bounds a body that is read whole.
	MaxBodyBytes = 64 << 20

	// firstRead is the room that a body gets before any of it has come.
	firstRead = 32 << 10
	// A body that has more room than stallBytes may pause for only stallTime,
	// since others need that memory.
	stallBytes = 1 << 20
	stallTime  = 5 * time.Second
)

var errBodyTooLarge = problem.Errorf(http.StatusRequestEntityTooLarge,
	"the body, once unpacked, is larger than the limit of %d MiB; merge equal rows with counts, or stream rounds as NDJSON", MaxBodyBytes>>20)

// spareBodies holds large buffers for use again, since the page faults of a new
// one take longer than filling it.
var spareBodies sync.Pool

// roomFor returns an empty buffer of at least the given size, and at most twice that.
func roomFor(bytes int) []byte {
	if spare, ok := spareBodies.Get().(*[]byte); ok && bytes <= cap(*spare) && cap(*spare) <= min(2*bytes, MaxBodyBytes+1) {
		return (*spare)[:0]
	}
	return make([]byte, 0, bytes)
}

// readBody sets in.Body to the unpacked body, as UTF-8 if it is text, and counts it against the memory.
func (in *Request) readBody(w http.ResponseWriter, r *http.Request) (err error) {
	if r.ContentLength > MaxBodyBytes {
		return errBodyTooLarge
	}
	source, err := unpacked(r)
	if err != nil {
		return err
	}
	body := make([]byte, 0, min(max(r.ContentLength, 511), firstRead)+1)
	deadline := time.Now().Add(wire.TransferTimeout)
	for ended := false; !ended; {
		if len(body) == cap(body) {
			size := nextRoom(len(body), int(r.ContentLength))
			if err := in.Memory.Resize(int64(size)); err != nil {
				return err
			}
			body = append(roomFor(size), body...)
			in.buffer = body
		}
		allowed := wire.TransferTimeout
		if cap(body) > stallBytes {
			allowed = min(stallTime, time.Until(deadline))
			_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(allowed))
		}
		n, err := source.Read(body[len(body):cap(body)])
		if ended = errors.Is(err, io.EOF); err != nil && !ended {
			if allowed == stallTime && errors.Is(err, os.ErrDeadlineExceeded) {
				return problem.Errorf(http.StatusRequestTimeout, "the body stopped arriving for %v; send it without pauses", stallTime)
			}
			return problem.Unread(err, wire.TransferTimeout)
		}
		if body = body[:len(body)+n]; len(body) > MaxBodyBytes {
			return errBodyTooLarge
		}
	}
	r.Body = http.NoBody // Nothing is left to discard.
	if in.Body, err = decode(body, in.MediaType, r.Header.Get("Content-Type")); err != nil {
		return err
	}
	return in.Memory.Resize(int64(max(len(in.Body), cap(body))))
}

// nextRoom returns the size of the buffer that follows a full one. It is at most
// four times what has come, so merely declaring a length takes no memory, and
// the steps end on the declared length, so that little is copied.
func nextRoom(arrived, declared int) int {
	if declared < arrived {
		return min(2*arrived, MaxBodyBytes+1)
	}
	room := declared + 1
	for room/4 > arrived {
		room /= 4
	}
	return room
}
