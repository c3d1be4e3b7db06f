package wire

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"time"
)

// The media types of requests and replies.
const (
	JSONType   = "application/json"
	CSVType    = "text/csv"
	NDJSONType = "application/x-ndjson"
	XLSXType   = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
)

// TransferTimeout is how long a body, or a part of a reply, may take to get through.
const TransferTimeout = time.Minute

// Write sends a whole reply.
func Write(w http.ResponseWriter, status int, contentType string, body []byte) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(status)
	_ = Send(w, body) // A client that has left cannot be told so.
}

// Send writes part of a reply, and gives up on a client that does not read it.
func Send(w http.ResponseWriter, part []byte) error {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(TransferTimeout))
	if _, err := w.Write(part); err != nil {
		return ClientLeft(err)
	}
	return nil
}

// ClientLeft marks a failed write as the client's doing, not the service's.
func ClientLeft(cause error) error { return fmt.Errorf("%w: %w", context.Canceled, cause) }

// JSON encodes a value as one line. Only a NaN or an infinity can fail, and
// that is a fault in a computation like any other panic.
func JSON(value any) []byte {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return append(text, '\n')
}
