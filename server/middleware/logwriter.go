package middleware

import (
	"io"
	"sync"
	"time"
)

// logDelay is the longest that a line waits, and so what a crash can lose.
const logDelay = 10 * time.Millisecond

// A LogWriter writes lines in batches, since a system call for each one costs a
// small request a tenth of its time.
type LogWriter struct {
	to      io.Writer
	mu      sync.Mutex
	waiting []byte
}

// NewLogWriter returns a LogWriter, which must be flushed before the program ends.
func NewLogWriter(to io.Writer) *LogWriter { return &LogWriter{to: to} }

func (l *LogWriter) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.waiting) == 0 {
		time.AfterFunc(logDelay, l.Flush)
	}
	l.waiting = append(l.waiting, line...)
	return len(line), nil
}

// Flush writes the lines that wait.
func (l *LogWriter) Flush() {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, _ = l.to.Write(l.waiting) // There is nowhere to report a failing log.
	l.waiting = l.waiting[:0]
}
