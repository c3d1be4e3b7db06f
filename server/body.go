package server

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"
	"sync"
	"time"
	"unicode/utf8"

	"golang.org/x/net/html/charset"

	"github.com/regretd/regretd/compute"
)

const (
	byteOrderMark = "\ufeff"
	// firstRead is the room that a body gets before any of it has come.
	firstRead = 32 << 10
)

var errBodyTooLarge = refusef(http.StatusRequestEntityTooLarge,
	"the body is larger than the limit of %d MiB; merge equal rows with counts, or stream rounds as NDJSON", maxBodyBytes>>20)

// spareBodies holds large buffers for use again, since the page faults of a new
// one take longer than filling it.
var spareBodies sync.Pool

// roomFor returns an empty buffer of at least the given size, and at most twice that.
func roomFor(bytes int) []byte {
	if spare, ok := spareBodies.Get().(*[]byte); ok && bytes <= cap(*spare) && cap(*spare) <= min(2*bytes, maxBodyBytes+1) {
		return (*spare)[:0]
	}
	return make([]byte, 0, bytes)
}

// readBody sets in.body to the body as UTF-8, and counts it against the memory.
func (in *request) readBody(r *http.Request) (err error) {
	if r.ContentLength > maxBodyBytes {
		return errBodyTooLarge
	}
	body := make([]byte, 0, min(max(r.ContentLength, 511), firstRead)+1)
	for ended := false; !ended; {
		if len(body) == cap(body) {
			// Room for a declared length is made once the client has begun to send it.
			size := min(max(int(r.ContentLength)+1, 2*len(body)), maxBodyBytes+1)
			if err := in.memory.Resize(int64(size)); err != nil {
				return err
			}
			body = append(roomFor(size), body...)
			in.buffer = body
		}
		n, err := r.Body.Read(body[len(body):cap(body)])
		if ended = errors.Is(err, io.EOF); err != nil && !ended {
			return readFailure(err, transferTimeout)
		}
		if body = body[:len(body)+n]; len(body) > maxBodyBytes {
			return errBodyTooLarge
		}
	}
	r.Body = http.NoBody // Nothing is left to discard.
	if in.body, err = decodeText(body, r.Header.Get("Content-Type")); err != nil {
		return err
	}
	return in.memory.Resize(int64(max(len(in.body), cap(body))))
}

func readFailure(err error, allowed time.Duration) error {
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return refusef(http.StatusRequestTimeout, "the body did not arrive within %v", allowed)
	}
	return compute.Syntaxf("the body was cut short: %v", err)
}

// decodeText follows a byte-order mark or a declared charset.
func decodeText(body []byte, contentType string) ([]byte, error) {
	// The library would search ASCII for HTML, which is slow and not wanted.
	mark := bytes.TrimRightFunc(body[:min(len(body), len(byteOrderMark))], func(r rune) bool { return r < utf8.RuneSelf })
	encoding, name, declared := charset.DetermineEncoding(mark, contentType)
	if declared && name != "utf-8" {
		var err error
		if body, err = encoding.NewDecoder().Bytes(body); err != nil {
			return nil, compute.Syntaxf("the body is not valid %s: %v", name, err)
		}
	}
	return bytes.TrimPrefix(body, []byte(byteOrderMark)), nil
}
