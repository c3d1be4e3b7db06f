package store_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/regretd/regretd/server/store"
	"github.com/regretd/regretd/server/store/storetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var must = storetest.Must

func put(name string, bytes int) store.Change {
	return func(ctx context.Context, tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `INSERT INTO settings (name, value) VALUES ($1, $2)`, name, make([]byte, bytes))
		return err
	}
}

func TestTokenOutlivesARestart(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		var tokens [2]string
		for i := range tokens {
			s, err := store.Open(t.Context(), config, storetest.Quiet)
			must(t, err)
			tokens[i], err = s.Token(t.Context())
			must(t, errors.Join(err, s.Ready(t.Context()), s.Close()))
		}
		if len(tokens[0]) < 26 || tokens[0] != tokens[1] {
			t.Errorf("tokens %q", tokens)
		}
	})
}

func TestReplicasStartTogether(t *testing.T) {
	config := storetest.Postgres(t)
	var tokens [4]string
	var replicas sync.WaitGroup
	for i := range tokens {
		replicas.Go(func() {
			s, err := store.Open(t.Context(), config, storetest.Quiet)
			if err == nil {
				tokens[i], err = s.Token(t.Context())
				err = errors.Join(err, s.Close())
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	replicas.Wait()
	if first := tokens[0]; tokens != [4]string{first, first, first, first} {
		t.Errorf("tokens %q", tokens)
	}
}

func TestNewerSchemaIsRefused(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		s, err := store.Open(t.Context(), config, storetest.Quiet)
		must(t, err)
		storetest.Exec(t, s, `INSERT INTO regretd_migrations (version_id, is_applied) VALUES (9999, true)`)
		must(t, s.Close())
		if _, err := store.Open(t.Context(), config, storetest.Quiet); !errors.Is(err, store.ErrNewerSchema) {
			t.Errorf("got %v", err)
		}
	})
}

func TestFolderIsPrivateAndExclusive(t *testing.T) {
	config := store.Config{Dir: filepath.Join(t.TempDir(), "odd ?#% name")}
	must(t, storetest.Open(t, config).Ready(t.Context()))
	if _, err := store.Open(t.Context(), config, storetest.Quiet); !errors.Is(err, store.ErrInUse) {
		t.Errorf("a second open gave %v", err)
	}
	for _, name := range []string{".", "regretd.db", "regretd.db-wal", "regretd.db-shm", "regretd.lock"} {
		info, err := os.Stat(filepath.Join(config.Dir, name))
		must(t, err)
		if info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", name, info.Mode())
		}
	}
}

func TestSQLiteFlushesEveryCommit(t *testing.T) {
	var journal string
	var synchronous int
	must(t, storetest.Open(t, storetest.SQLite(t)).Write(t.Context(), func(ctx context.Context, tx *sql.Tx) error {
		return tx.QueryRowContext(ctx, `SELECT * FROM pragma_journal_mode, pragma_synchronous`).Scan(&journal, &synchronous)
	}))
	if journal != "wal" || synchronous != 2 {
		t.Errorf("journal %s, synchronous %d", journal, synchronous)
	}
}

func TestSQLiteLogStaysShort(t *testing.T) {
	config := storetest.SQLite(t)
	s := storetest.Open(t, config)
	for i := range 20 {
		must(t, s.Write(t.Context(), put(fmt.Sprint(i), 1<<20)))
	}
	log, err := os.Stat(filepath.Join(config.Dir, "regretd.db-wal"))
	must(t, err)
	if log.Size() > 8<<20 {
		t.Errorf("the log has %d bytes", log.Size())
	}
}

func TestErrorsHoldNoPassword(t *testing.T) {
	refuses := func(url string) {
		_, err := store.Open(t.Context(), store.Config{URL: url}, storetest.Quiet)
		if err == nil || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%s gave %v", url, err)
		}
	}
	refuses("postgres://user:hunter%zz2@127.0.0.1:port/db")
	refuses("password='hunter2 port=none")
	proxy := storetest.NewProxy(t, storetest.Postgres(t))
	proxy.Cut()
	address, err := url.Parse(proxy.Config.URL)
	must(t, err)
	address.User = url.UserPassword("user", "hunter2")
	refuses(address.String())
}

func TestAFailedChangeSparesItsGroup(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		s := storetest.Open(t, config)
		var writers sync.WaitGroup
		for i := range 60 {
			writers.Go(func() {
				err := s.Write(t.Context(), func(ctx context.Context, tx *sql.Tx) error {
					if err := put(fmt.Sprint(i), 1)(ctx, tx); err != nil || i%3 > 0 {
						return err
					}
					return errors.New("broken")
				})
				if errors.Is(err, store.ErrUnavailable) != (i%3 == 0) {
					t.Errorf("change %d gave %v", i, err)
				}
			})
		}
		writers.Wait()
		if got := storetest.Number(t, s, `SELECT count(*) FROM settings`); got != 40 {
			t.Errorf("%d changes were made, want 40", got)
		}
	})
}

func TestFailureShowsAndHeals(t *testing.T) {
	check := func(t *testing.T, s *store.Store, fail func() (restore func())) {
		must(t, s.Ready(t.Context()))
		restore := fail()
		for _, err := range []error{s.Write(t.Context(), put("large", 200_000)), s.Ready(t.Context())} {
			if !errors.Is(err, store.ErrUnavailable) {
				t.Errorf("got %v", err)
			}
		}
		restore()
		storetest.Eventually(t, "it is ready", func() bool { return s.Ready(t.Context()) == nil })
		must(t, s.Write(t.Context(), put("large", 200_000)))
	}
	t.Run("full disk", func(t *testing.T) {
		s := storetest.Open(t, storetest.SQLite(t))
		check(t, s, func() func() { return storetest.FillDisk(t, s) })
	})
	t.Run("lost database", func(t *testing.T) {
		proxy := storetest.NewProxy(t, storetest.Postgres(t))
		check(t, storetest.Open(t, proxy.Config), func() func() { proxy.Cut(); return proxy.Restore })
	})
}

func TestLockOrdersReplicas(t *testing.T) {
	config := storetest.Postgres(t)
	stores := []*store.Store{storetest.Open(t, config), storetest.Open(t, config)}
	appendNext := func(s *store.Store) error {
		lock, err := s.Lock(t.Context(), 7)
		if err != nil {
			return err
		}
		defer lock.Release()
		var count string
		if err := lock.Read(t.Context(), func(ctx context.Context, db store.Querier) error {
			return db.QueryRowContext(ctx, `SELECT count(*) FROM settings`).Scan(&count)
		}); err != nil {
			return err
		}
		return lock.Commit(t.Context(), put(count, 1))
	}
	var writers sync.WaitGroup
	for i := range 40 {
		writers.Go(func() {
			if err := appendNext(stores[i%2]); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	if got := storetest.Number(t, stores[0], `SELECT count(*) FROM settings`); got != 40 {
		t.Errorf("%d rows, want 40", got)
	}
}
