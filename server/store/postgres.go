package store

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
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
	listener, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	db := stdlib.OpenDB(*config.ConnConfig, stdlib.OptionAfterConnect(func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, sessionSetup)
		return err
	}))
	db.SetMaxOpenConns(postgresConnections)
	db.SetMaxIdleConns(postgresConnections)
	db.SetConnMaxIdleTime(5 * time.Minute)
	return &postgres{db: db, listener: listener, locks: make(chan struct{}, postgresLocks)}, nil
}

func (p *postgres) readers() *sql.DB { return p.db }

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
		return err // closing the store frees the lock
	}
	_, err = conn.ExecContext(ctx, `SELECT pg_advisory_unlock($1)`, migrationLock)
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

func (p *postgres) lock(ctx context.Context, key int64) (held, error) {
	select {
	case p.locks <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	// The transaction outlives ctx, which only bounds the wait for it.
	life, abort := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, abort)()
	l := &postgresLock{abort: abort, locks: p.locks}
	var err error
	if l.tx, err = p.db.BeginTx(life, nil); err == nil {
		_, err = l.tx.ExecContext(ctx, `SELECT pg_advisory_xact_lock($1)`, key)
	}
	if err != nil {
		l.release()
		return nil, err
	}
	return l, nil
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
