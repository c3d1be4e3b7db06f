// Package storetest gives tests real databases, and ways to make them fail.
package storetest

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/regretd/regretd/server/store"
)

// Variable names the environment variable that holds the URL of a PostgreSQL
// database for tests.
const Variable = "REGRETD_TEST_DATABASE"

// Quiet is a logger that discards everything.
var Quiet = slog.New(slog.DiscardHandler)

// SQLite returns an empty data folder.
func SQLite(t testing.TB) store.Config { return store.Config{Dir: t.TempDir()} }

// Postgres returns an empty schema that is dropped after the test. It skips the
// test if Variable is not set.
func Postgres(t testing.TB) store.Config {
	t.Helper()
	base := os.Getenv(Variable)
	if base == "" {
		t.Skipf("set %s to a PostgreSQL URL to run this test", Variable)
	}
	schema := "test_" + strings.ToLower(rand.Text())
	execute(t, base, "CREATE SCHEMA "+schema)
	t.Cleanup(func() { execute(t, base, "DROP SCHEMA "+schema+" CASCADE") })
	address, err := url.Parse(base)
	Must(t, err)
	query := address.Query()
	query.Set("search_path", schema)
	address.RawQuery = query.Encode()
	return store.Config{URL: address.String()}
}

func execute(t testing.TB, address, statements string) {
	t.Helper()
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, address)
	Must(t, err)
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, statements)
	Must(t, err)
}

// Dump returns the SQL, from pg_dump, with which Load fills any other schema.
func Dump(t testing.TB, config store.Config) []byte {
	t.Helper()
	address, err := url.Parse(config.URL)
	Must(t, err)
	schema := address.Query().Get("search_path")
	dump, err := exec.Command("pg_dump", "--no-owner", "--inserts", "--schema", schema, os.Getenv(Variable)).Output()
	Must(t, err)
	setup := regexp.MustCompile(`(?m)^(--.*|SET .*|.*set_config.*|CREATE SCHEMA .*|\\.*|)\n|` + schema + `\.`)
	return setup.ReplaceAll(dump, nil)
}

// Load fills an empty schema from a Dump.
func Load(t testing.TB, config store.Config, dump []byte) {
	t.Helper()
	execute(t, config.URL, string(dump))
}

// Both runs a test on an empty database of each kind.
func Both(t *testing.T, test func(*testing.T, store.Config)) {
	t.Run("sqlite", func(t *testing.T) { test(t, SQLite(t)) })
	t.Run("postgres", func(t *testing.T) { test(t, Postgres(t)) })
}

// Open opens a store until the test ends.
func Open(t testing.TB, config store.Config) *store.Store {
	t.Helper()
	s, err := store.Open(t.Context(), config, Quiet)
	Must(t, err)
	t.Cleanup(func() { Must(t, s.Close()) })
	return s
}

// Exec runs a statement.
func Exec(t testing.TB, s *store.Store, statement string, args ...any) {
	t.Helper()
	Must(t, s.Write(context.Background(), func(ctx context.Context, tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, statement, args...)
		return err
	}))
}

// Number runs a query that gives one whole number.
func Number(t testing.TB, s *store.Store, query string, args ...any) (number int64) {
	t.Helper()
	Must(t, s.Read(t.Context(), func(ctx context.Context, db store.Querier) error {
		return db.QueryRowContext(ctx, query, args...).Scan(&number)
	}))
	return number
}

// FillDisk stops an SQLite database from growing until free is called.
func FillDisk(t testing.TB, s *store.Store) (free func()) {
	t.Helper()
	// SQLite raises a limit that is too low to the present size.
	Exec(t, s, "PRAGMA max_page_count = 1")
	return func() { Exec(t, s, "PRAGMA max_page_count = 4294967294") }
}

// SmallDisk returns a folder on a file system of so many MiB. It skips the test
// where it may not mount one.
func SmallDisk(t testing.TB, mib int) string {
	t.Helper()
	dir := t.TempDir()
	if output, err := exec.Command("mount", "-t", "tmpfs", "-o", fmt.Sprintf("size=%dm", mib), "tmpfs", dir).CombinedOutput(); err != nil {
		t.Skipf("this test mounts a tmpfs: %v: %s", err, output)
	}
	t.Cleanup(func() { Must(t, exec.Command("umount", dir).Run()) })
	return dir
}

// Must stops the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually waits for a condition, and stops the test if it never holds.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
