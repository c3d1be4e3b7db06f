package store

import (
	"context"
	"database/sql"
)

// A heldLock is one database's side of a Lock.
type heldLock interface {
	querier() Querier
	commit(ctx context.Context, change Change) error
	release()
}

// A Lock keeps other processes off a key while its holder reads, computes and
// commits. It does not order the goroutines of one process. It is lost with
// its process or connection, and then Commit fails.
type Lock struct {
	store *Store
	held  heldLock
	// staged waits for the changes that Stage has begun, and returns the first error.
	staged func() error
}

// Lock waits for a key, or gives up with ErrBusy. The caller must call Release,
// and until then uses the database through the Lock alone.
func (s *Store) Lock(ctx context.Context, key int64) (*Lock, error) {
	lock := &Lock{store: s, staged: func() error { return nil }}
	err := s.attempt(ctx, func(ctx context.Context) (err error) {
		lock.held, err = s.db.lock(ctx, key)
		return err
	})
	if err != nil {
		return nil, err
	}
	return lock, nil
}

// Read is Store.Read, except that ctx does not cut it short: that would break
// the connection that holds the lock.
func (l *Lock) Read(ctx context.Context, query Query) error {
	if err := l.staged(); err != nil {
		return err
	}
	return l.store.read(context.WithoutCancel(ctx), l.held.querier(), query)
}

// Stage begins a change in the background that will be committed or lost with the
// rest, so that the database works while the holder computes. It is only for a
// Shared store: SQLite's one writer must not wait for a computation.
func (l *Lock) Stage(ctx context.Context, change Change) {
	tx := l.held.querier().(*sql.Tx)
	earlier, done := l.staged, make(chan struct{})
	var err error
	go func() {
		defer close(done)
		if err = earlier(); err == nil {
			err = l.store.attempt(context.WithoutCancel(ctx), func(ctx context.Context) error { return change(ctx, tx) })
		}
	}()
	l.staged = func() error {
		<-done
		return err
	}
}

// Commit is Store.Write. Only Release may follow it.
func (l *Lock) Commit(ctx context.Context, change Change) error {
	if err := l.staged(); err != nil {
		return err
	}
	return l.store.attempt(context.WithoutCancel(ctx), func(ctx context.Context) error { return l.held.commit(ctx, change) })
}

// Release gives up the key.
func (l *Lock) Release() {
	_ = l.staged() // they are rolled back, unless Commit has succeeded
	l.held.release()
}
