package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"
)

const (
	// probeInterval is how long a verdict stands, so that callers of Ready
	// cannot keep the disk busy.
	probeInterval = 250 * time.Millisecond
	// probePatience is how long Ready waits for a silent database.
	probePatience = 5 * time.Second
	// recoveryBytes must be writable before failed storage counts as healed. A
	// full disk often still has room for a few bytes.
	recoveryBytes = 1 << 20
)

type health struct {
	failing atomic.Bool
	probes  singleflight.Group
	last    atomic.Pointer[verdict]
}

type verdict struct {
	at  time.Time
	err error
}

// Ready returns nil if the database takes writes, which it finds out by making
// one. Nothing needs resetting after a failure.
func (s *Store) Ready(ctx context.Context) error {
	last := s.health.last.Load()
	if last != nil && time.Since(last.at) < probeInterval && (last.err != nil) == s.health.failing.Load() {
		return last.err
	}
	probed := s.health.probes.DoChan("", func() (any, error) {
		err := s.probe(context.WithoutCancel(ctx))
		s.health.last.Store(&verdict{time.Now(), err})
		return nil, err
	})
	select {
	case result := <-probed:
		return result.Err
	case <-time.After(probePatience):
		return fmt.Errorf("%w: no answer in %v", ErrUnavailable, probePatience)
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *Store) probe(ctx context.Context) error {
	write := func(bytes int) error {
		noise := make([]byte, bytes)
		rand.Read(noise)
		return s.Write(ctx, func(ctx context.Context, tx *sql.Tx) error {
			_, err := tx.ExecContext(ctx, `
				INSERT INTO settings (name, value) VALUES ('probe', $1)
				ON CONFLICT (name) DO UPDATE SET value = excluded.value`, noise)
			return err
		})
	}
	recovering := s.health.failing.Load()
	if recovering {
		if err := write(recoveryBytes); err != nil {
			return err
		}
	}
	if err := write(8); err != nil {
		return err
	}
	if recovering {
		s.health.failing.Store(false)
		s.logger.Info("storage has recovered")
	}
	return nil
}
