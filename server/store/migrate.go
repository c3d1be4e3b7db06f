package store

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"io/fs"
	"log/slog"

	"github.com/pressly/goose/v3"
	goosedb "github.com/pressly/goose/v3/database"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/rivermigrate"
)

// migrations serve both databases. A released one is never edited. An upgrade
// of River that changes its tables needs one too, if only an empty one, so that
// older versions refuse the result.
//
//go:embed migrations/*.sql
var migrations embed.FS

// versionTable lists the migrations that have run. Under goose's default name it
// would be shared with any other program that uses goose in the same database.
const versionTable = "regretd_migrations"

// upgrade brings our tables and River's up to date.
func upgrade(ctx context.Context, dialect goose.Dialect, db *sql.DB, driver riverdriver.Driver[*sql.Tx]) error {
	if err := transact(ctx, db, func(ctx context.Context, tx *sql.Tx) error { return adoptVersions(ctx, dialect, tx) }); err != nil {
		return err
	}
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(dialect, db, files,
		goose.WithTableName(versionTable), goose.WithDisableGlobalRegistry(true), goose.WithGoMigrations(
			uncompressed(dialect, 2, "stream_blocks", "stream_snapshots", "stream_ids", "job_requests"),
			uncompressed(dialect, 4, "stream_snapshots", "stream_replies"),
		))
	if err != nil {
		return err
	}
	found, known, err := provider.GetVersions(ctx)
	if err != nil {
		return err
	}
	if found > known {
		return fmt.Errorf("%w: its schema is version %d and this program knows %d; upgrade, or restore a backup",
			ErrNewerSchema, found, known)
	}
	if _, err := provider.Up(ctx); err != nil {
		return err
	}
	migrator, err := rivermigrate.New(driver, &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	_, err = migrator.Migrate(ctx, rivermigrate.DirectionUp, nil)
	return err
}

// uncompressed is the migration that turns off PostgreSQL's compression of some
// tables' data, which would take longer than all the rest of a write.
func uncompressed(dialect goose.Dialect, version int64, tables ...string) *goose.Migration {
	return goose.NewGoMigration(version, &goose.GoFunc{RunTx: func(ctx context.Context, tx *sql.Tx) (err error) {
		for i := 0; i < len(tables) && dialect == goose.DialectPostgres && err == nil; i++ {
			_, err = tx.ExecContext(ctx, `ALTER TABLE `+tables[i]+` ALTER data SET STORAGE EXTERNAL`)
		}
		return err
	}}, nil)
}

// adoptVersions starts versionTable for a database whose migrations 1 and 2 were
// listed under goose's default name. Such a database is known by its tables,
// since the list may be another program's. The old list is dropped only if it
// holds nothing else.
func adoptVersions(ctx context.Context, dialect goose.Dialect, tx *sql.Tx) error {
	tables := `SELECT name FROM sqlite_schema`
	if dialect == goose.DialectPostgres {
		tables = `SELECT tablename FROM pg_tables WHERE schemaname = current_schema()`
	}
	has := map[string]bool{}
	err := Each(ctx, tx, func(rows *sql.Rows) error {
		var name string
		err := rows.Scan(&name)
		has[name] = true
		return err
	}, tables)
	if err != nil || has[versionTable] || !has["stream_blocks"] || !has["job_requests"] {
		return err
	}
	versions, err := goosedb.NewStore(dialect, versionTable)
	if err != nil {
		return err
	}
	if err := versions.CreateVersionTable(ctx, tx); err != nil {
		return err
	}
	// The tables prove migration 1. Migration 2 does no harm if it runs twice.
	for version := range int64(2) {
		if err := versions.Insert(ctx, tx, goosedb.InsertRequest{Version: version}); err != nil {
			return err
		}
	}
	if !has[goose.DefaultTablename] {
		return nil
	}
	var foreign bool
	err = tx.QueryRowContext(ctx, `SELECT count(*) > 3 OR coalesce(max(version_id), 0) > 2 FROM goose_db_version`).Scan(&foreign)
	if err == nil && !foreign {
		_, err = tx.ExecContext(ctx, `DROP TABLE goose_db_version`)
	}
	return err
}
