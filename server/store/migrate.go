package store

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"io/fs"
	"log/slog"

	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/rivermigrate"
)

// migrations serve both databases. A released one is never edited. An upgrade
// of River that changes its tables needs one too, if only an empty one, so that
// older versions refuse the result.
//
//go:embed migrations/*.sql
var migrations embed.FS

// upgrade brings our tables and River's up to date.
func upgrade(ctx context.Context, dialect goose.Dialect, db *sql.DB, driver riverdriver.Driver[*sql.Tx]) error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	uncompressed := goose.NewGoMigration(2, &goose.GoFunc{RunTx: func(ctx context.Context, tx *sql.Tx) (err error) {
		if dialect == goose.DialectPostgres {
			// Its compression would take longer than all the rest of a write.
			_, err = tx.ExecContext(ctx, `
				ALTER TABLE stream_blocks ALTER data SET STORAGE EXTERNAL;
				ALTER TABLE stream_snapshots ALTER data SET STORAGE EXTERNAL;
				ALTER TABLE stream_ids ALTER data SET STORAGE EXTERNAL;
				ALTER TABLE job_requests ALTER data SET STORAGE EXTERNAL`)
		}
		return err
	}}, nil)
	provider, err := goose.NewProvider(dialect, db, files, goose.WithDisableGlobalRegistry(true), goose.WithGoMigrations(uncompressed))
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
