package server

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"
	"slices"
	"time"
	"unicode/utf8"

	"golang.org/x/net/html/charset"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/server/pool"
)

const (
	byteOrderMark = "\ufeff"
	// firstRead is the room that a body gets before any of it has come.
	firstRead = 32 << 10
)

var errBodyTooLarge = refusef(http.StatusRequestEntityTooLarge,
	"the body is larger than the limit of %d MiB; merge equal rows with counts, or stream rounds as NDJSON", maxBodyBytes>>20)

// readBody returns a request's body as UTF-8, counting it against memory as it arrives.
func readBody(r *http.Request, memory *pool.Hold) ([]byte, error) {
	if r.ContentLength > maxBodyBytes {
		return nil, errBodyTooLarge
	}
	body := make([]byte, 0, min(max(r.ContentLength, 511), firstRead)+1)
	for {
		if len(body) == cap(body) {
			// Room for a declared length is made once the client has begun to send it.
			body = slices.Grow(body, max(int(r.ContentLength)+1-len(body), min(len(body), maxBodyBytes+1-len(body))))
		}
		n, err := r.Body.Read(body[len(body):cap(body)])
		body = body[:len(body)+n]
		if len(body) > maxBodyBytes {
			return nil, errBodyTooLarge
		}
		if err := memory.Resize(int64(cap(body))); err != nil {
			return nil, err
		}
		if err == io.EOF {
			break
		}
		if err != nil {
			return nil, readFailure(err, transferTimeout)
		}
	}
	r.Body = http.NoBody // Nothing is left to discard.
	return decodeText(body, r.Header.Get("Content-Type"))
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
