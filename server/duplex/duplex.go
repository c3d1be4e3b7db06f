// Package duplex carries NDJSON both ways on one HTTP request.
//
// Clients differ. One waits for each reply before it sends the next line; one
// sends everything before it reads; and nginx stops sending for good once a
// reply begins. To serve them all, readahead.go reads the body on a goroutine of
// its own, spool.go keeps the replies that are not yet read, and this file
// decides when the reply may begin.
package duplex

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/regretd/regretd/server/pool"
	"github.com/regretd/regretd/server/problem"
	"github.com/regretd/regretd/server/wire"
)

const (
	// MaxLineBytes bounds one line of a request.
	MaxLineBytes = 4 << 20
	// lineTimeout is how long a client may be silent.
	lineTimeout = time.Hour
	// silence is the pause after which a client is taken to have stopped sending.
	silence = time.Second
	// headerDelay is how long the status waits for a first line that might be bad.
	// Some clients send nothing until they have the status.
	headerDelay = 250 * time.Millisecond
)

// Resources are what all exchanges share.
type Resources struct {
	// Memory is the budget that callers count Bytes against, and Disk is for unread replies.
	Memory, Disk *pool.Budget
	// Stopping is closed when the service is asked to stop.
	Stopping <-chan struct{}
}

// An Exchange is one NDJSON request and its reply.
type Exchange struct {
	shared  Resources
	body    *readAhead
	replies *spool
	// prepared says that the body's length is declared. Such a body exists whole,
	// so its sender does not need replies to go on, and they wait for its end.
	prepared bool

	// text is what has been taken from the body. Its first given bytes are the
	// lines that Read last returned.
	text  []byte
	given int
	// err is why the body ended.
	err      error
	answered bool
}

// Open begins to read a request's body. The exchange must be closed before the
// handler returns, or writes to w itself.
func Open(w http.ResponseWriter, r *http.Request, shared Resources) (*Exchange, error) {
	control := http.NewResponseController(w)
	if err := control.EnableFullDuplex(); err != nil {
		return nil, err
	}
	// RFC 9110, section 15.2: an HTTP/1.0 client must get no 1xx reply.
	if r.Header.Get("Expect") != "" && r.ProtoAtLeast(1, 1) {
		w.WriteHeader(http.StatusContinue)
	}
	// The body may be left unfinished, and then the connection cannot be used again.
	w.Header().Set("Connection", "close")
	e := &Exchange{shared: shared, body: newReadAhead(r.Body, control), replies: newSpool(w, shared.Disk), prepared: r.ContentLength >= 0}
	r.Body = http.NoBody // It is no longer anyone else's to read.
	return e, nil
}

// Read waits for whole lines and returns all that have come, which are valid
// until the next call. After the last it returns io.EOF.
func (e *Exchange) Read(ctx context.Context) ([]byte, error) {
	e.text, e.given = e.text[:copy(e.text, e.text[e.given:])], 0
	for e.given == 0 {
		if e.err != nil {
			return nil, e.err
		}
		if len(e.text) > MaxLineBytes {
			return nil, problem.Errorf(http.StatusRequestEntityTooLarge, "a line is longer than the limit of %d MiB; end each round with a newline", MaxLineBytes>>20)
		}
		searched := len(e.text)
		if e.text, e.err = e.take(ctx); errors.Is(e.err, io.EOF) {
			e.given = len(e.text)
		} else if last := bytes.LastIndexByte(e.text[searched:], '\n'); last >= 0 {
			e.given = searched + last + 1
		}
	}
	if e.given > smallBuffer/2 && !e.body.large() && e.shared.Memory.Ample() {
		e.body.enlarge() // This client sends in bulk.
	}
	return e.text[:e.given], nil
}

// Ready reports whether another whole line has come, so that Read need not wait.
func (e *Exchange) Ready() bool {
	e.body.mu.Lock()
	defer e.body.mu.Unlock()
	return bytes.IndexByte(e.body.pending, '\n') >= 0
}

// take appends the next text. A client that falls silent may be waiting for the
// reply, which then begins; or the service may be waiting for it, to stop.
func (e *Exchange) take(ctx context.Context) ([]byte, error) {
	if !e.replies.begun {
		patience := headerDelay
		if e.prepared {
			patience = silence
		}
		if text, err := e.body.take(ctx, e.text, time.After(patience), nil); !errors.Is(err, errSilent) {
			return text, err
		}
		e.replies.begin()
	}
	text, err := e.body.take(ctx, e.text, nil, e.shared.Stopping)
	if errors.Is(err, errSilent) {
		text, err = e.body.take(ctx, e.text, time.After(silence), nil)
	}
	if errors.Is(err, errSilent) {
		err = problem.ErrStopping
	}
	return text, err
}

// Write adds lines to the reply. It waits only if the client is far behind.
func (e *Exchange) Write(ctx context.Context, lines []byte) error {
	if len(lines) == 0 {
		return nil
	}
	e.answered = true
	e.replies.put(lines)
	if !e.prepared || e.err != nil {
		e.replies.begin()
	}
	return e.replies.waitForRoom(ctx)
}

// Bytes estimates the memory held: the text, and about as much again both in the
// read-ahead and in the table made from it.
func (e *Exchange) Bytes() int64 {
	bytes := int64(3 * cap(e.text))
	if e.body.large() {
		bytes = max(bytes, 8*largeBuffer)
	}
	return bytes
}

// Close ends the exchange, after the failure err or else with success. If
// nothing has been answered yet, it returns err for the caller to answer with its
// own status. Otherwise the reply's last line is what describe makes of it.
func (e *Exchange) Close(ctx context.Context, err error, describe func(error) []byte) error {
	defer e.body.close()
	defer e.replies.close()
	if err != nil && (e.answered || e.replies.begun) {
		e.replies.put(describe(err))
		if !e.prepared {
			e.replies.begin()
		}
		e.discard(ctx)
	} else if err != nil {
		e.discard(ctx)
		return err
	}
	e.replies.begin()
	return nil
}

// discard reads on while the client keeps sending, since many read no reply
// until they have sent everything.
func (e *Exchange) discard(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, wire.TransferTimeout)
	defer cancel()
	for e.err == nil {
		e.text, e.err = e.body.take(ctx, e.text[:0], time.After(silence), nil)
	}
}
