package store_test

import (
	"context"
	"database/sql"
	"os"
	"path/filepath"
	"testing"

	"github.com/pressly/goose/v3"

	"github.com/regretd/regretd/server/store"
	"github.com/regretd/regretd/server/store/storetest"
)

func run(statement string) store.Change {
	return func(ctx context.Context, tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, statement)
		return err
	}
}

// useGoose runs migrations that do nothing, under goose's default table name.
func useGoose(t *testing.T, config store.Config, versions ...int64) *sql.DB {
	dialect, driver, name := goose.DialectPostgres, "pgx", config.URL
	if name == "" {
		dialect, driver, name = goose.DialectSQLite3, "sqlite", filepath.Join(config.Dir, "regretd.db")
	}
	db, err := sql.Open(driver, name)
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	var migrations []*goose.Migration
	for _, version := range versions {
		migrations = append(migrations, goose.NewGoMigration(version, nil, nil))
	}
	provider, err := goose.NewProvider(dialect, db, nil, goose.WithGoMigrations(migrations...))
	must(t, err)
	_, err = provider.Up(t.Context())
	must(t, err)
	return db
}

func TestOtherUsersOfGooseAreLeftAlone(t *testing.T) {
	initial, err := os.ReadFile("migrations/00001_initial.sql")
	must(t, err)
	for name, test := range map[string]struct {
		versions []int64
		// ours says that versions 1 and 2 are regretd's. left is the rows that must remain.
		ours bool
		left int
	}{
		"only theirs": {[]int64{1, 2}, false, 3},
		"only ours":   {[]int64{1, 2}, true, 0},
		"both":        {[]int64{1, 2, 20260101000000}, true, 4},
	} {
		t.Run(name, func(t *testing.T) {
			storetest.Both(t, func(t *testing.T, config store.Config) {
				db := useGoose(t, config, test.versions...)
				if test.ours {
					_, err := db.ExecContext(t.Context(), string(initial))
					must(t, err)
				}
				must(t, storetest.Open(t, config).Write(t.Context(), run(`DELETE FROM stream_replies`)))
				var left int
				err := db.QueryRowContext(t.Context(), `SELECT count(*) FROM goose_db_version`).Scan(&left)
				if left != test.left || (err != nil) != (test.left == 0) {
					t.Errorf("%d rows are left (%v), want %d", left, err, test.left)
				}
			})
		})
	}
}
