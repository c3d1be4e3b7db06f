package store

import (
	"crypto/rand"
	"io"
	"os"
)

// The reserve has room for SQLite's log to be copied into the database, and
// minReserve more for the deletions themselves, up to maxReserve.
const (
	minReserve = 1 << 20
	maxReserve = 256 << 20
)

// A reserve is a file that keeps disk space back. SQLite must write to its log
// even to delete, so on a full disk it could otherwise never make room.
type reserve struct {
	path  string
	bytes int64
}

// cover grows the file to suit a log of so many bytes, if the disk has room.
func (r *reserve) cover(logBytes int64) {
	wanted := min((logBytes/minReserve+1)*minReserve, maxReserve)
	if wanted <= r.bytes {
		return
	}
	file, err := os.OpenFile(r.path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return
	}
	defer file.Close()
	if r.bytes, err = file.Seek(0, io.SeekEnd); err != nil || wanted <= r.bytes {
		return
	}
	// Zeros would take no space on a file system that compresses.
	if _, err := io.CopyN(file, rand.Reader, wanted-r.bytes); err != nil {
		_ = file.Truncate(r.bytes) // the database needs the last of the space more
		return
	}
	r.bytes = wanted
}

// release gives the space to the file system.
func (r *reserve) release() {
	_ = os.Remove(r.path) // it may have been released already
	r.bytes = 0
}
