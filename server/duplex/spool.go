package duplex

import (
	"context"
	"net/http"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/regretd/regretd/server/pool"
	"github.com/regretd/regretd/server/problem"
	"github.com/regretd/regretd/server/wire"
)

const (
	// spoolMemory is how much a spool keeps in memory before it turns to disk.
	spoolMemory = 64 << 10
	// maxSpoolBytes is how much it keeps on disk.
	maxSpoolBytes = 1 << 30
	// readerPatience is how long a full spool waits for the client to read anything.
	readerPatience = 10 * time.Second
)

// A spool writes a reply on a goroutine of its own and keeps what the client has
// not read, so that one which sends everything before it reads cannot deadlock.
type spool struct {
	w          http.ResponseWriter
	control    *http.ResponseController
	added      signal
	progressed signal
	writing    sync.WaitGroup
	begun      bool

	mu sync.Mutex
	// What is unread is early, then the file from start to end, then late, which
	// holds what the file had no room for.
	early, late []byte
	file        *os.File
	unlinked    bool
	start, end  int64
	disk        pool.Hold
	closed      bool
	err         error
}

func newSpool(w http.ResponseWriter, disk *pool.Budget) *spool {
	return &spool{w: w, control: http.NewResponseController(w), added: newSignal(), progressed: newSignal(), disk: disk.Hold()}
}

// begin sends the status, and from then on whatever has been put.
func (s *spool) begin() {
	if !s.begun {
		s.begun = true
		s.w.Header().Set("Content-Type", wire.NDJSONType)
		s.w.Header().Set("X-Accel-Buffering", "no") // nginx need not keep a copy.
		s.w.WriteHeader(http.StatusOK)
		s.writing.Go(s.write)
	}
}

// put adds to the reply without waiting. After waitForRoom has failed, only one
// last line may follow.
func (s *spool) put(text []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.added.raise()
	if s.err == nil && s.end == 0 && len(s.early) < spoolMemory {
		s.early = append(s.early, text...)
		return
	}
	if s.err == nil {
		s.err = s.spill(text)
	}
	if s.err != nil {
		s.late = append(s.late, text...)
	}
}

func (s *spool) spill(text []byte) (err error) {
	if err := s.disk.Resize(s.end + int64(len(text))); err != nil {
		return err
	}
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "regretd-replies-"); err == nil {
			// Unlinked, it goes with the process however that ends.
			s.unlinked = os.Remove(s.file.Name()) == nil
		}
	}
	if err == nil {
		_, err = s.file.WriteAt(text, s.end)
	}
	if err != nil {
		return problem.Errorf(http.StatusServiceUnavailable, "there is no disk for replies that have not been read; read them as you send, or send fewer lines")
	}
	s.end += int64(len(text))
	return nil
}

// waitForRoom holds back a request whose replies are too far behind.
func (s *spool) waitForRoom(ctx context.Context) error {
	for {
		s.mu.Lock()
		full, err := s.end > maxSpoolBytes, s.err
		s.mu.Unlock()
		if err != nil || !full {
			return err
		}
		s.begin()
		select {
		case <-s.progressed:
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(readerPatience):
			return problem.Errorf(http.StatusRequestEntityTooLarge, "%d MiB of replies are unread, which is the limit; read them as you send, or send fewer lines", maxSpoolBytes>>20)
		}
	}
}

func (s *spool) write() {
	var part []byte
	err := s.control.Flush()
	for more := true; more && err == nil; {
		if part, more, err = s.next(part[:0]); len(part) > 0 {
			if _, err = s.w.Write(part); err == nil {
				err = s.control.Flush()
			}
			s.progressed.raise()
		} else if more {
			<-s.added
		}
	}
	if err != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.err = wire.ClientLeft(err)
		s.progressed.raise()
	}
}

// next returns the oldest unread text, in or in exchange for an empty buffer,
// and whether any may follow.
func (s *spool) next(buffer []byte) (part []byte, more bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.setDeadline()
	switch {
	case len(s.early) > 0:
		part, s.early = s.early, buffer
	case s.end > 0:
		part = slices.Grow(buffer, spoolMemory)[:min(s.end-s.start, spoolMemory)]
		if _, err := s.file.ReadAt(part, s.start); err != nil {
			return nil, false, err
		}
		if s.start += int64(len(part)); s.start == s.end {
			s.start, s.end, err = 0, 0, s.file.Truncate(0)
			s.disk.Release()
		}
	default:
		part, s.late = s.late, buffer
	}
	return part, len(part) > 0 || !s.closed, err
}

// setDeadline lets a client put off reading for as long as it may be sending.
func (s *spool) setDeadline() {
	allowed := lineTimeout
	if s.closed {
		allowed = wire.TransferTimeout
	}
	_ = s.control.SetWriteDeadline(time.Now().Add(allowed))
}

// close waits until the reply is written, or the client has stopped reading.
func (s *spool) close() {
	s.mu.Lock()
	s.closed = true
	s.setDeadline()
	s.mu.Unlock()
	s.added.raise()
	s.writing.Wait()
	s.disk.Release()
	if s.file != nil {
		_ = s.file.Close()
		if !s.unlinked { // Windows removes no file that is open.
			_ = os.Remove(s.file.Name())
		}
	}
}
