package request

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/regretd/regretd/api"
	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/compute/table/xlsx"
	"github.com/regretd/regretd/server/problem"
	"github.com/regretd/regretd/server/wire"
)

// A binaryFormat is a kind of file that is not text. Those that can be read have a
// mediaType, which the spec must list too, and the two functions.
type binaryFormat struct {
	// signature is its first bytes, and what is said when it is sent as something else.
	signature, what string
	mediaType       string
	// check refuses a body quickly, before it waits for a worker.
	check func(body []byte) error
	read  func(context.Context, []byte, api.TableSettings, table.Options, compute.Options) (*table.Table, error)
}

var binaryFormats = []binaryFormat{
	{"PK\x03\x04", "a zip archive, such as an .xlsx workbook; send a workbook with Content-Type: " + wire.XLSXType, wire.XLSXType, checkWorkbook, readWorkbook},
	{signature: "\x1f\x8b", what: "compressed with gzip; add the header Content-Encoding: gzip"},
	{signature: "\xd0\xcf\x11\xe0", what: "an .xls workbook, or one with a password; save it as a plain .xlsx or as CSV"},
	{signature: "PAR1\x15", what: "a Parquet file; save it as CSV"},
	{signature: "ARROW1\x00", what: "an Arrow file; save it as CSV"},
	{signature: "$FL2@(#)", what: "an SPSS .sav file; save it as CSV"},
	{signature: "<stata_dta>", what: "a Stata .dta file; save it as CSV"},
	{signature: strings.Repeat("\x00", 12) + "\xc2\xea", what: "a SAS data set; save it as CSV"},
	{signature: "X\n\x00\x00\x00", what: "an R .rds file; save it as CSV"},
}

// binaryFormatOf returns the format with a media type, or nil for text.
func binaryFormatOf(mediaType string) *binaryFormat {
	for i := range binaryFormats {
		if format := &binaryFormats[i]; format.read != nil && format.mediaType == mediaType {
			return format
		}
	}
	return nil
}

// checkSignature refuses a body that is plainly not of its media type.
func checkSignature(body []byte, mediaType string) error {
	for _, format := range binaryFormats {
		if format.mediaType != mediaType && bytes.HasPrefix(body, []byte(format.signature)) {
			return problem.Errorf(http.StatusUnsupportedMediaType, "the body is %s", format.what)
		}
	}
	return nil
}

func checkWorkbook(body []byte) error {
	_, err := xlsx.Measure(body)
	if errors.Is(err, xlsx.ErrTooLarge) {
		return problem.Errorf(http.StatusRequestEntityTooLarge, "%v", err)
	}
	return err
}

func readWorkbook(ctx context.Context, body []byte, asked api.TableSettings, reading table.Options, options compute.Options) (*table.Table, error) {
	return xlsx.Read(ctx, body, Value(asked.Sheet), reading, options)
}
