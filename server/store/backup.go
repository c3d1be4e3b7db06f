package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// Backup writes a consistent copy of the SQLite database to a new file that only
// its owner can read. The service may be running. The file appears only once it
// is whole and on the disk.
func Backup(ctx context.Context, config Config, file string) error {
	if config.URL != "" {
		return errors.New("back up a PostgreSQL database with pg_dump")
	}
	source, err := filepath.Abs(filepath.Join(config.Dir, databaseFile))
	if err != nil {
		return err
	}
	if _, err := os.Stat(source); err != nil {
		return fmt.Errorf("finding the database, whose folder --data names: %w", err)
	}
	if _, err := os.Lstat(file); err == nil {
		return fmt.Errorf("%s exists; choose another name, or remove it", file)
	}
	// An absolute name cannot be taken for a URI.
	if file, err = filepath.Abs(file); err != nil {
		return err
	}
	partial, err := os.CreateTemp(filepath.Dir(file), filepath.Base(file)+".partial")
	if err != nil {
		return err
	}
	defer os.Remove(partial.Name())
	if err := errors.Join(vacuumInto(ctx, source, partial.Name()), partial.Sync(), partial.Close()); err != nil {
		return fmt.Errorf("copying the database: %w", err)
	}
	return os.Rename(partial.Name(), file)
}

func vacuumInto(ctx context.Context, source, target string) error {
	db, err := connectSQLite(source, 1)
	if err != nil {
		return err
	}
	_, err = db.ExecContext(ctx, `VACUUM INTO $1`, target)
	return errors.Join(err, db.Close())
}
