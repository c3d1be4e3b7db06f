package server

import (
	"context"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"
)

const (
	// These are how far an inbox reads ahead. All that has come is played and made
	// durable together, so more means fewer waits for the disk.
	narrowInbox = 16 << 10
	wideInbox   = 1 << 20
	// silence is the pause after which a client is taken to have stopped sending.
	silence = time.Second
)

// A signal wakes one goroutine, and is not lost if none is waiting yet.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// An inbox reads a request's body on a goroutine of its own, gathering what
// arrives while earlier lines are played.
type inbox struct {
	control        *http.ResponseController
	arrived, taken signal
	reading        sync.WaitGroup

	mu      sync.Mutex
	pending []byte
	room    int
	// err is why the reading ended.
	err error
}

func newInbox(body io.Reader, control *http.ResponseController) *inbox {
	in := &inbox{control: control, arrived: newSignal(), taken: newSignal(), room: narrowInbox}
	in.reading.Go(func() {
		buffer := make([]byte, 4<<10)
		for room := in.waitForRoom(); room > 0; room = in.waitForRoom() {
			if len(buffer) < room/8 {
				buffer = make([]byte, room/8)
			}
			n, err := body.Read(buffer)
			in.add(buffer[:n], err)
		}
	})
	return in
}

func (in *inbox) widen() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.room = wideInbox
}

// waitForRoom returns the inbox's size, or 0 to stop. It sets the deadline under
// the lock, so that it cannot undo the one with which close interrupts a read.
func (in *inbox) waitForRoom() int {
	in.mu.Lock()
	defer in.mu.Unlock()
	for in.err == nil && len(in.pending) >= in.room {
		in.mu.Unlock()
		<-in.taken
		in.mu.Lock()
	}
	if in.err != nil {
		return 0
	}
	_ = in.control.SetReadDeadline(time.Now().Add(lineTimeout))
	return in.room
}

func (in *inbox) add(text []byte, err error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.pending = append(in.pending, text...)
	if errors.Is(err, io.EOF) {
		in.err = err
	} else if err != nil {
		in.err = readFailure(err, lineTimeout)
	}
	in.arrived.raise()
}

// take waits for text and appends it to out. The last comes with io.EOF. Once
// stopping is closed, it gives up on a client that falls silent.
func (in *inbox) take(ctx context.Context, stopping <-chan struct{}, out []byte) ([]byte, error) {
	var silent <-chan time.Time
	for {
		select {
		case <-in.arrived:
			in.mu.Lock()
			defer in.mu.Unlock()
			out, in.pending = append(out, in.pending...), in.pending[:0]
			in.taken.raise()
			return out, in.err
		case <-stopping:
			stopping, silent = nil, time.After(silence)
		case <-silent:
			return out, errStopping
		case <-ctx.Done():
			return out, ctx.Err()
		}
	}
}

// discard reads on while the client keeps sending, since many read no reply
// until they have sent everything.
func (in *inbox) discard(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, transferTimeout)
	defer cancel()
	closed := make(chan struct{})
	close(closed)
	in.arrived.raise() // The end of the body may have been taken already.
	var text []byte
	for err := error(nil); err == nil; {
		text, err = in.take(ctx, closed, text[:0])
	}
}

// close stops the reading, which must not outlive the handler.
func (in *inbox) close() {
	in.mu.Lock()
	if in.err == nil {
		in.err = io.ErrClosedPipe
		_ = in.control.SetReadDeadline(time.Now())
	}
	in.mu.Unlock()
	in.taken.raise()
	in.reading.Wait()
}
