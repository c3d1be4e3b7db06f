package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/gofrs/flock"
	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	_ "modernc.org/sqlite" // registers the driver
)

const (
	databaseFile = "regretd.db"
	// sqliteReaders bounds the reading connections, each with a 2 MB page cache.
	sqliteReaders = 4
)

// sqlite has one writing connection, which River shares, and a few readers.
type sqlite struct {
	folder *flock.Flock
	writer *sql.DB
	reader *preparingDB
	*committer
}

func openSQLite(dir string, logger *slog.Logger) (*sqlite, error) {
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
	if err := s.connect(filepath.Join(dir, databaseFile), logger); err != nil {
		return nil, errors.Join(err, s.folder.Close())
	}
	s.committer = newCommitter(s.writer, filepath.Join(dir, "regretd.reserve"))
	return s, nil
}

func (s *sqlite) connect(path string, logger *slog.Logger) error {
	// SQLite would make the file readable by all. Its log inherits this mode.
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	// Only the owner may change a mode, and a mounted volume often has another.
	if err := file.Chmod(0o600); err != nil {
		logger.Warn("the database could not be made private, so its volume decides who may read it", "error", err)
	}
	if err := file.Close(); err != nil {
		return err
	}
	s.writer, err = connectSQLite(path, 1, "journal_mode(wal)", "synchronous(full)", "fullfsync(on)",
		"wal_autocheckpoint(4000)", "journal_size_limit(16777216)")
	if err != nil {
		return err
	}
	s.reader = new(preparingDB)
	if s.reader.DB, err = connectSQLite(path, sqliteReaders, "query_only(on)"); err != nil {
		return errors.Join(err, s.writer.Close())
	}
	return nil
}

func connectSQLite(path string, connections int, pragmas ...string) (*sql.DB, error) {
	options := url.Values{"_txlock": {"immediate"}, "_pragma": append(pragmas, "busy_timeout(10000)", "temp_store(memory)")}
	db, err := sql.Open("sqlite", fileURI(filepath.ToSlash(path), options))
	if err == nil {
		db.SetMaxOpenConns(connections)
		db.SetMaxIdleConns(connections)
	}
	return db, err
}

// fileURI names an absolute path that is written with slashes. A Windows drive
// needs a slash before it, or SQLite would take it for a host (sqlite.org/uri.html).
func fileURI(path string, options url.Values) string {
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(path, "/"), RawQuery: options.Encode()}).String()
}

func (s *sqlite) readers() Querier                   { return s.reader }
func (s *sqlite) river() riverdriver.Driver[*sql.Tx] { return riversqlite.New(s.writer) }

func (s *sqlite) migrate(ctx context.Context) error {
	return upgrade(ctx, goose.DialectSQLite3, s.writer, s.river())
}

func (s *sqlite) close() error {
	s.stop()
	return errors.Join(s.reader.Close(), s.writer.Close(), s.folder.Close())
}

// The lock on the folder already keeps other processes off every key.
func (s *sqlite) lock(context.Context, int64) (heldLock, error)   { return s, nil }
func (s *sqlite) querier() Querier                                { return s.reader }
func (s *sqlite) commit(ctx context.Context, change Change) error { return s.write(ctx, change) }
func (s *sqlite) release()                                        {}

// A preparingDB compiles each query once. pgx does so by itself, but SQLite's driver
// does not, and compiling a stream's queries takes longer than running them.
type preparingDB struct {
	*sql.DB
	statements sync.Map
}

func (db *preparingDB) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	statement, found := db.statements.Load(query)
	if !found {
		prepared, err := db.PrepareContext(ctx, query)
		if err != nil {
			return nil, err
		}
		if statement, found = db.statements.LoadOrStore(query, prepared); found {
			_ = prepared.Close() // another goroutine was first
		}
	}
	return statement.(*sql.Stmt).QueryContext(ctx, args...)
}
