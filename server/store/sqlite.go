package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	_ "modernc.org/sqlite" // registers the driver
)

// sqliteReaders bounds the reading connections, each with a 2 MB page cache.
const sqliteReaders = 4

// sqlite has one writing connection, which River shares, and a few readers.
type sqlite struct {
	folder *flock.Flock
	writer *sql.DB
	reader *sql.DB
	*committer
}

func openSQLite(dir string) (*sqlite, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("making the data folder: %w", err)
	}
	s := &sqlite{folder: flock.New(filepath.Join(dir, "regretd.lock"), flock.SetPermissions(0o600))}
	locked, err := s.folder.TryLock()
	if err != nil {
		return nil, fmt.Errorf("locking the data folder: %w", err)
	}
	if !locked {
		return nil, fmt.Errorf("%w: %s; choose another folder, or share a PostgreSQL database", ErrInUse, dir)
	}
	if err := s.connect(filepath.Join(dir, "regretd.db")); err != nil {
		return nil, errors.Join(err, s.folder.Close())
	}
	s.committer = newCommitter(s.writer)
	return s, nil
}

func (s *sqlite) connect(path string) error {
	// SQLite would make the file readable by all. Its log inherits this mode.
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(file.Chmod(0o600), file.Close()); err != nil {
		return err
	}
	open := func(connections int, pragmas ...string) (*sql.DB, error) {
		options := url.Values{"_txlock": {"immediate"}, "_pragma": append(pragmas, "busy_timeout(10000)", "temp_store(memory)")}
		db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, RawQuery: options.Encode()}).String())
		if err == nil {
			db.SetMaxOpenConns(connections)
			db.SetMaxIdleConns(connections)
		}
		return db, err
	}
	s.writer, err = open(1, "journal_mode(wal)", "synchronous(full)", "fullfsync(on)",
		"wal_autocheckpoint(4000)", "journal_size_limit(16777216)")
	if err != nil {
		return err
	}
	if s.reader, err = open(sqliteReaders, "query_only(on)"); err != nil {
		return errors.Join(err, s.writer.Close())
	}
	return nil
}

func (s *sqlite) readers() *sql.DB                   { return s.reader }
func (s *sqlite) river() riverdriver.Driver[*sql.Tx] { return riversqlite.New(s.writer) }

func (s *sqlite) migrate(ctx context.Context) error {
	return upgrade(ctx, goose.DialectSQLite3, s.writer, s.river())
}

func (s *sqlite) close() error {
	s.stop()
	return errors.Join(s.reader.Close(), s.writer.Close(), s.folder.Close())
}

// The lock on the folder already keeps other processes off every key.
func (s *sqlite) lock(context.Context, int64) (held, error)       { return s, nil }
func (s *sqlite) querier() Querier                                { return s.reader }
func (s *sqlite) commit(ctx context.Context, change Change) error { return s.write(ctx, change) }
func (s *sqlite) release()                                        {}
