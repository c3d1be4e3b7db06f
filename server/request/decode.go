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
	"github.com/regretd/regretd/compute/table/xlsx"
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

// binaryFormats are what a body is, by its first bytes, if it is not the text
// that it was sent as.
var binaryFormats = []struct{ start, what string }{
	{"PK\x03\x04", "a zip archive, such as an .xlsx workbook; send a workbook with Content-Type: " + wire.XLSXType},
	{"\x1f\x8b", "compressed with gzip; add the header Content-Encoding: gzip"},
	{"\xd0\xcf\x11\xe0", "an .xls workbook, or one with a password; save it as a plain .xlsx or as CSV"},
	{"PAR1\x15", "a Parquet file; save it as CSV"},
	{"ARROW1\x00", "an Arrow file; save it as CSV"},
	{"$FL2@(#)", "an SPSS .sav file; save it as CSV"},
	{"<stata_dta>", "a Stata .dta file; save it as CSV"},
	{strings.Repeat("\x00", 12) + "\xc2\xea", "a SAS data set; save it as CSV"},
	{"X\n\x00\x00\x00", "an R .rds file; save it as CSV"},
}

// decode checks that a body is of its media type, and returns text as UTF-8.
func decode(body []byte, mediaType, contentType string) ([]byte, error) {
	for i, format := range binaryFormats {
		if isWorkbook := i == 0 && mediaType == wire.XLSXType; !isWorkbook && bytes.HasPrefix(body, []byte(format.start)) {
			return nil, problem.Errorf(http.StatusUnsupportedMediaType, "the body is %s", format.what)
		}
	}
	switch mediaType {
	case wire.XLSXType:
		_, err := xlsx.Measure(body)
		if errors.Is(err, xlsx.ErrTooLarge) {
			err = problem.Errorf(http.StatusRequestEntityTooLarge, "%v", err)
		}
		return body, err
	case wire.JSONType:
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
