package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/riverqueue/river/riverdriver"
)

// Timeout bounds one operation, so that a database that has gone silent gives
// an error and not a hang.
const Timeout = 20 * time.Second

var (
	// ErrUnavailable is wrapped by every error that means storage is failing.
	// The request may be sent again. The wrapped cause can name hosts and
	// files, so it is for the log.
	ErrUnavailable = errors.New("storage is failing")
	// ErrBusy is wrapped by the error for a wait that was given up while storage
	// was sound. The request may be sent again, and its text is for the client.
	ErrBusy = errors.New("try again shortly")
	// ErrInUse reports a data folder that another process holds.
	ErrInUse = errors.New("the data folder is in use by another process")
	// ErrNewerSchema reports a database written by a later version.
	ErrNewerSchema = errors.New("the database is from a newer version of regretd")
)

// Config says where the state is kept.
type Config struct {
	// Dir is the folder of the SQLite database. It is made if need be.
	Dir string
	// URL, if not empty, names a PostgreSQL database to use instead.
	URL string
}

// A Querier runs SQL. Values go in arguments, because each distinct query is kept.
type Querier interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// A Query reads from the database. Any error it returns counts as a failure of
// storage, so it passes other outcomes out through variables.
type Query func(ctx context.Context, db Querier) error

// A Change writes in a transaction, and treats errors as a Query does. It may
// be rolled back and run again, and other changes may share its transaction.
type Change func(ctx context.Context, tx *sql.Tx) error

// A Reader is a Store or a Lock.
type Reader interface {
	Read(ctx context.Context, query Query) error
}

// database is what differs between SQLite and PostgreSQL.
type database interface {
	readers() Querier
	write(ctx context.Context, change Change) error
	// makeRoom frees disk space for a deletion, and reports whether it could.
	makeRoom() bool
	lock(ctx context.Context, key int64) (heldLock, error)
	migrate(ctx context.Context) error
	river() riverdriver.Driver[*sql.Tx]
	close() error
}

// A Store is an open database. It is safe for concurrent use.
type Store struct {
	db     database
	shared bool
	logger *slog.Logger
	health health
}

// Open connects to the database and brings its schema up to date.
func Open(ctx context.Context, config Config, logger *slog.Logger) (*Store, error) {
	s := &Store{shared: config.URL != "", logger: logger}
	var err error
	if s.shared {
		s.db, err = openPostgres(ctx, config.URL)
	} else {
		s.db, err = openSQLite(config.Dir, logger)
	}
	if err != nil {
		return nil, err
	}
	// The service must start on a full disk, or nothing could be deleted.
	if err = s.db.migrate(ctx); err != nil && !errors.Is(err, ErrNewerSchema) && s.db.makeRoom() {
		err = s.db.migrate(ctx)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("opening the database: %w", err), s.Close())
	}
	return s, nil
}

// Close releases the database. Stop everything that uses it first.
func (s *Store) Close() error { return s.db.close() }

// Shared reports whether other processes may be using the database.
func (s *Store) Shared() bool { return s.shared }

// River returns the driver of the job queue.
func (s *Store) River() riverdriver.Driver[*sql.Tx] { return s.db.river() }

// Read runs a query. Each statement sees all that was committed before it.
func (s *Store) Read(ctx context.Context, query Query) error {
	return s.read(ctx, s.db.readers(), query)
}

func (s *Store) read(ctx context.Context, db Querier, query Query) error {
	return s.attempt(ctx, func(ctx context.Context) error { return query(ctx, db) })
}

// Write makes a change, which is durable when it returns nil. After an error
// the change has been made wholly or not at all. Once begun, it is not cut
// short by ctx.
func (s *Store) Write(ctx context.Context, change Change) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return s.attempt(context.WithoutCancel(ctx), func(ctx context.Context) error { return s.db.write(ctx, change) })
}

// Delete is Write for a change that removes data. On SQLite it works on a full
// disk too.
func (s *Store) Delete(ctx context.Context, change Change) error {
	err := s.Write(ctx, change)
	if errors.Is(err, ErrUnavailable) && s.db.makeRoom() {
		return s.Write(ctx, change)
	}
	return err
}

// attempt runs one operation within Timeout and classifies its error.
func (s *Store) attempt(ctx context.Context, operation func(context.Context) error) error {
	bounded, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	err := operation(bounded)
	switch {
	case err == nil, errors.Is(err, ErrBusy):
		return err
	case ctx.Err() != nil:
		return ctx.Err()
	}
	if !s.health.failing.Swap(true) {
		s.logger.Error("storage is failing", "error", err)
	}
	// The cause is flattened: a timeout here must not pass for the caller's own.
	return fmt.Errorf("%w: %s", ErrUnavailable, err.Error())
}

// Token returns the generated bearer token, making it on first use. Replicas
// of one database get the same one.
func (s *Store) Token(ctx context.Context) (string, error) {
	var token []byte
	err := s.Write(ctx, func(ctx context.Context, tx *sql.Tx) error {
		return tx.QueryRowContext(ctx, `
			INSERT INTO settings (name, value) VALUES ('token', $1)
			ON CONFLICT (name) DO UPDATE SET value = settings.value RETURNING value`, []byte(rand.Text())).Scan(&token)
	})
	return string(token), err
}

// Changed runs a statement and reports whether it touched any row.
func Changed(ctx context.Context, db Querier, statement string, args ...any) (bool, error) {
	result, err := db.ExecContext(ctx, statement, args...)
	if err != nil {
		return false, err
	}
	rows, err := result.RowsAffected()
	return rows > 0, err
}

// Each runs a query and calls scan on each row.
func Each(ctx context.Context, db Querier, scan func(*sql.Rows) error, query string, args ...any) error {
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := scan(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// Found reads the error of a single row's Scan, for which no row is no failure.
func Found(err error) (bool, error) {
	if errors.Is(err, sql.ErrNoRows) {
		return false, nil
	}
	return err == nil, err
}
