package request

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"net/http"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/server/problem"
	"github.com/regretd/regretd/server/wire"
)

const byteOrderMark = "\ufeff"

// unpacked returns a reader of the body with its Content-Encoding undone.
func unpacked(r *http.Request) (io.Reader, error) {
	switch encoding := strings.ToLower(r.Header.Get("Content-Encoding")); encoding {
	case "", "identity":
		return r.Body, nil
	case "gzip", "x-gzip":
		reader, err := gzip.NewReader(r.Body)
		if errors.Is(err, gzip.ErrHeader) {
			return nil, compute.Syntaxf("the body is not gzip: leave out Content-Encoding, or with curl send it by --data-binary")
		}
		if err != nil {
			return nil, problem.Unread(err, wire.TransferTimeout)
		}
		return reader, nil
	default:
		return nil, problem.Errorf(http.StatusUnsupportedMediaType, "the body's encoding is %.40q; send it as it is, or with Content-Encoding: gzip", encoding)
	}
}

// decode checks that a body is of its media type, and returns text as UTF-8.
func decode(body []byte, mediaType, contentType string) ([]byte, error) {
	if err := checkSignature(body, mediaType); err != nil {
		return nil, err
	}
	if format := binaryFormatOf(mediaType); format != nil {
		return body, format.check(body)
	}
	if mediaType == wire.JSONType {
		contentType = "" // JSON has no charset (RFC 8259), and some clients add a wrong one.
	}
	// A byte-order mark or the charset decides. The library would also search ASCII
	// for HTML, which is slow and not wanted.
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
