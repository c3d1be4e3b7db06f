package duplex

import (
	"context"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/regretd/regretd/server/problem"
)

// These are how far the body is read ahead. All that has come is played and made
// durable together, so more means fewer waits for the disk.
const (
	smallBuffer = 16 << 10
	largeBuffer = 1 << 20
)

var errSilent = errors.New("no text came")

// A signal wakes one goroutine, and is not lost if none is waiting yet.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// A readAhead reads a request's body on a goroutine of its own, gathering what
// arrives while earlier lines are played.
type readAhead struct {
	control        *http.ResponseController
	arrived, taken signal
	reading        sync.WaitGroup

	mu      sync.Mutex
	pending []byte
	room    int
	// err is why the reading ended.
	err error
}

func newReadAhead(body io.Reader, control *http.ResponseController) *readAhead {
	in := &readAhead{control: control, arrived: newSignal(), taken: newSignal(), room: smallBuffer}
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

// large is for the goroutine that calls enlarge, and so needs no lock.
func (in *readAhead) large() bool { return in.room == largeBuffer }

func (in *readAhead) enlarge() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.room = largeBuffer
}

// waitForRoom returns the buffer's size, or 0 to stop. It sets the deadline under
// the lock, so that it cannot undo the one with which close interrupts a read.
func (in *readAhead) waitForRoom() int {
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

func (in *readAhead) add(text []byte, err error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.pending = append(in.pending, text...)
	if errors.Is(err, io.EOF) {
		in.err = err
	} else if err != nil {
		in.err = problem.Unread(err, lineTimeout)
	}
	in.arrived.raise()
}

// take waits for text and appends it to out. The last comes with io.EOF. It
// returns errSilent if either of the channels is ready first.
func (in *readAhead) take(ctx context.Context, out []byte, timeout <-chan time.Time, stop <-chan struct{}) ([]byte, error) {
	select {
	case <-in.arrived:
		in.mu.Lock()
		defer in.mu.Unlock()
		out, in.pending = append(out, in.pending...), in.pending[:0]
		in.taken.raise()
		return out, in.err
	case <-timeout:
	case <-stop:
	case <-ctx.Done():
		return out, ctx.Err()
	}
	return out, errSilent
}

// close stops the reading, which must not outlive the handler.
func (in *readAhead) close() {
	in.mu.Lock()
	if in.err == nil {
		in.err = io.ErrClosedPipe
		_ = in.control.SetReadDeadline(time.Now())
	}
	in.mu.Unlock()
	in.taken.raise()
	in.reading.Wait()
}
