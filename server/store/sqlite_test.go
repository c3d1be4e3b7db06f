package store_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/regretd/regretd/server/store"
	"github.com/regretd/regretd/server/store/storetest"
)

// The forms are those of sqlite.org/uri.html.
func TestFileURI(t *testing.T) {
	for path, want := range map[string]string{
		"/home/fred/data.db":             "file:///home/fred/data.db",
		"C:/Documents and Settings/a.db": "file:///C:/Documents%20and%20Settings/a.db",
		"//server/share/a?#%.db":         "file:////server/share/a%3F%23%25.db",
	} {
		if got := store.FileURI(path, nil); got != want {
			t.Errorf("%s gave %s", path, got)
		}
	}
}

func TestBackupOfARunningStore(t *testing.T) {
	config, restored := storetest.SQLite(t), storetest.SQLite(t)
	file := filepath.Join(restored.Dir, "regretd.db")
	if err := store.Backup(t.Context(), config, file); err == nil {
		t.Error("an empty folder was backed up")
	}
	must(t, storetest.Open(t, config).Write(t.Context(), put("only in the log", 10)))
	must(t, store.Backup(t.Context(), config, file))
	if err := store.Backup(t.Context(), config, file); err == nil {
		t.Error("a backup was overwritten")
	}
	files, err := os.ReadDir(restored.Dir)
	must(t, err)
	info, err := os.Stat(file)
	must(t, err)
	if len(files) != 1 || info.Mode().Perm() != 0o600 {
		t.Errorf("files %v, mode %v", files, info.Mode())
	}
	if got := storetest.Number(t, storetest.Open(t, restored), `SELECT count(*) FROM settings`); got != 1 {
		t.Errorf("the backup has %d rows", got)
	}
}

func TestAFullDiskCanBeEmptied(t *testing.T) {
	for _, bytes := range []int{100_000, 7_000_000} {
		for _, restart := range []bool{false, true} {
			t.Run(fmt.Sprint(bytes, restart), func(t *testing.T) {
				config := store.Config{Dir: storetest.SmallDisk(t, 40)}
				s, err := store.Open(t.Context(), config, storetest.Quiet)
				must(t, err)
				for i := 0; err == nil; i++ {
					err = s.Write(t.Context(), put(fmt.Sprint(i), bytes))
				}
				for i := 0; s.Write(t.Context(), put(fmt.Sprint("small", i), 20_000)) == nil; i++ {
				}
				if restart {
					must(t, s.Close())
					// Another program takes what closing has freed.
					_ = os.WriteFile(filepath.Join(config.Dir, "other"), make([]byte, 40<<20), 0o600)
					s, err = store.Open(t.Context(), config, storetest.Quiet)
					must(t, err)
				}
				err = s.Delete(t.Context(), func(ctx context.Context, tx *sql.Tx) error {
					_, err := tx.ExecContext(ctx, `DELETE FROM settings`)
					return err
				})
				for i := range 100 {
					err = errors.Join(err, s.Write(t.Context(), put(fmt.Sprint(i), 100_000)))
				}
				must(t, errors.Join(err, s.Close()))
			})
		}
	}
}
