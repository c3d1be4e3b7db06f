package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
)

const (
	// postgresConnections is a replica's share, beside one that listens for jobs.
	postgresConnections = 16
	// postgresLocks of them may hold locks, which last through a computation.
	// The rest keep probes and jobs going.
	postgresLocks = 12
	// connectTimeout applies unless the URL sets connect_timeout.
	connectTimeout = 5 * time.Second
	// migrationLock is the key that replicas take in turn as they start.
	migrationLock = -0x72656772657464
)

// lockPatience is how long Lock waits for a key. It is less than Timeout, so that
// a busy key is not taken for a silent database.
var lockPatience = 15 * time.Second

var errLockBusy = fmt.Errorf("other requests have kept this stream, or every connection for streams, busy; %w", ErrBusy)

// PostgreSQL's error codes.
const (
	readOnlyTransaction   = "25006"
	invalidSchemaName     = "3F000"
	insufficientPrivilege = "42501"
	duplicateTable        = "42P07"
	lockNotAvailable      = "55P03"
)

func errorCode(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Code
	}
	return ""
}

// sessionSetup overrides defaults that would break a promise. A commit must
// reach the disk; a statement must see what the lock's last holder committed;
// and the server must drop a replica that vanishes without closing its
// connection, and so free its locks, in about 15 seconds.
const sessionSetup = `
	SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';
	SET default_transaction_isolation = 'read committed';
	SET tcp_keepalives_idle = 5; SET tcp_keepalives_interval = 3; SET tcp_keepalives_count = 3;
	SET tcp_user_timeout = 15000; SET idle_in_transaction_session_timeout = '3min'`

type postgres struct {
	db       *sql.DB
	listener *pgxpool.Pool
	locks    chan struct{}
}

func openPostgres(ctx context.Context, url string) (*postgres, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		// The parser's message can quote the password.
		return nil, errors.New("the database URL cannot be read, or names a file that cannot: " +
			"write postgres://USER:PASSWORD@HOST:PORT/DATABASE, with special characters percent-encoded")
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = connectTimeout
	}
	current := followPrimary(&config.ConnConfig.Config)
	listener, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	db := stdlib.OpenDB(*config.ConnConfig, stdlib.OptionAfterConnect(func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, sessionSetup)
		return err
	}), stdlib.OptionResetSession(current))
	db.SetMaxOpenConns(postgresConnections)
	db.SetMaxIdleConns(postgresConnections)
	db.SetConnMaxIdleTime(5 * time.Minute)
	return &postgres{db: db, listener: listener, locks: make(chan struct{}, postgresLocks)}, nil
}

// followPrimary makes connections go only to a server that takes writes. A
// failover can leave the old one running but read-only. So once a write is
// refused for that reason, the check that it returns rejects every connection
// made until then, and new ones look the hosts up afresh.
func followPrimary(config *pgconn.Config) (check func(context.Context, *pgx.Conn) error) {
	const key = "failovers"
	var failovers atomic.Int64
	config.ValidateConnect = func(ctx context.Context, conn *pgconn.PgConn) error {
		conn.CustomData()[key] = failovers.Load()
		return pgconn.ValidateConnectTargetSessionAttrsReadWrite(ctx, conn)
	}
	keepOpen := config.OnPgError
	config.OnPgError = func(conn *pgconn.PgConn, err *pgconn.PgError) bool {
		if err.Code == readOnlyTransaction {
			failovers.Add(1)
			return false
		}
		return keepOpen(conn, err)
	}
	return func(_ context.Context, conn *pgx.Conn) error {
		if conn.PgConn().CustomData()[key] != failovers.Load() {
			return driver.ErrBadConn
		}
		return nil
	}
}

func (p *postgres) readers() Querier { return p.db }
func (p *postgres) makeRoom() bool   { return false }

func (p *postgres) write(ctx context.Context, change Change) error {
	return transact(ctx, p.db, change)
}

func (p *postgres) river() riverdriver.Driver[*sql.Tx] {
	return riverdatabasesql.NewWithPgxListener(p.db, p.listener)
}

func (p *postgres) migrate(ctx context.Context) error {
	// Not p.lock: its open transaction would block an index built concurrently.
	conn, err := p.db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	if _, err := conn.ExecContext(ctx, `SELECT pg_advisory_lock($1)`, migrationLock); err != nil {
		return err
	}
	if err := upgrade(ctx, goose.DialectPostgres, p.db, p.river()); err != nil {
		return withRemedy(err) // closing the store frees the lock
	}
	_, err = conn.ExecContext(ctx, `SELECT pg_advisory_unlock($1)`, migrationLock)
	return err
}

// withRemedy explains a migration that had nowhere to put its tables. Since
// PostgreSQL 15, only a database's owner may create them in its public schema.
func withRemedy(err error) error {
	const ownSchema = "give regretd a schema of its own: run CREATE SCHEMA regretd AUTHORIZATION its_role as the database's owner, " +
		"and add search_path=regretd to the URL's query"
	switch errorCode(err) {
	case insufficientPrivilege, invalidSchemaName:
		return fmt.Errorf("%w; the role must own regretd's tables and may need GRANT USAGE, CREATE ON SCHEMA public TO its_role, or else %s", err, ownSchema)
	case duplicateTable:
		return fmt.Errorf("%w; another program has a table of that name, so %s", err, ownSchema)
	}
	return err
}

func (p *postgres) close() error {
	p.listener.Close()
	return p.db.Close()
}

// A postgresLock is a transaction that holds an advisory lock, so the lock
// cannot be lost without the commit failing.
type postgresLock struct {
	tx    *sql.Tx
	abort context.CancelFunc
	locks chan struct{}
}

func (p *postgres) lock(ctx context.Context, key int64) (heldLock, error) {
	began := time.Now()
	select {
	case p.locks <- struct{}{}:
	case <-time.After(lockPatience):
		return nil, errLockBusy
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	// The transaction outlives ctx, which only bounds the wait for it.
	life, abort := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, abort)()
	l := &postgresLock{abort: abort, locks: p.locks}
	var err error
	if l.tx, err = p.db.BeginTx(life, nil); err == nil {
		err = l.take(ctx, key, lockPatience-time.Since(began))
	}
	if err != nil {
		l.release()
		return nil, err
	}
	return l, nil
}

// take lets the server end the wait, since its answer shows that it is sound.
func (l *postgresLock) take(ctx context.Context, key int64, patience time.Duration) error {
	var taken bool
	if err := l.tx.QueryRowContext(ctx, `SELECT pg_try_advisory_xact_lock($1)`, key).Scan(&taken); err != nil || taken {
		return err
	}
	_, err := l.tx.ExecContext(ctx, fmt.Sprintf(`SET LOCAL lock_timeout = %d; SELECT pg_advisory_xact_lock('%d'); SET LOCAL lock_timeout TO DEFAULT`,
		max(patience.Milliseconds(), 1), key))
	if errorCode(err) == lockNotAvailable {
		return errLockBusy
	}
	return err
}

func (l *postgresLock) querier() Querier { return l.tx }

func (l *postgresLock) commit(ctx context.Context, change Change) error {
	defer context.AfterFunc(ctx, l.abort)()
	if err := change(ctx, l.tx); err != nil {
		return err
	}
	return l.tx.Commit()
}

func (l *postgresLock) release() {
	if l.tx != nil {
		defer time.AfterFunc(Timeout, l.abort).Stop()
		_ = l.tx.Rollback() // it has been committed, or else the lock goes with the connection
	}
	l.abort()
	<-l.locks
}
