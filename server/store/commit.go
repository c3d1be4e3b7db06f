package store

import (
	"context"
	"database/sql"
	"errors"
	"sync"
)

const (
	// maxGroup bounds the changes in one transaction, and so the first one's wait.
	maxGroup = 256
	// checkpointPages is the length of SQLite's log at which it is copied into the database.
	checkpointPages = 1000
	pageBytes       = 4096
)

// A committer gives SQLite group commit: the changes that arrive during one
// flush of the disk share the next. PostgreSQL does the same by itself.
type committer struct {
	db *sql.DB
	// upkeep guards the reserve, and keeps checkpoints apart.
	upkeep  sync.Mutex
	reserve reserve

	waiting chan submission
	quit    chan struct{}
	done    chan struct{}
}

type submission struct {
	change Change
	result chan error
}

func newCommitter(db *sql.DB, reservePath string) *committer {
	c := &committer{db: db, reserve: reserve{path: reservePath}, waiting: make(chan submission), quit: make(chan struct{}), done: make(chan struct{})}
	go c.run()
	return c
}

func (c *committer) write(ctx context.Context, change Change) error {
	result := make(chan error, 1)
	select {
	case c.waiting <- submission{change, result}:
		// Giving up now would let the change land after its caller had moved on.
		return <-result
	case <-c.quit:
		return errors.New("the database is closed")
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *committer) stop() {
	close(c.quit)
	<-c.done
}

func (c *committer) run() {
	defer close(c.done)
	for {
		select {
		case first := <-c.waiting:
			c.commitGroup(c.gather(first))
			c.checkpoint()
		case <-c.quit:
			return
		}
	}
}

// checkpoint runs after the replies, while their callers compute. SQLite's own
// would run inside the commit, so it is set to come later, as a backstop.
// A failure loses nothing: the log grows, and the next commit tries again.
func (c *committer) checkpoint() {
	c.upkeep.Lock()
	defer c.upkeep.Unlock()
	var busy, logged, copied int64
	ctx := context.Background()
	err := c.db.QueryRowContext(ctx, `PRAGMA wal_checkpoint(NOOP)`).Scan(&busy, &logged, &copied)
	if err == nil && logged >= checkpointPages {
		_, err = c.db.ExecContext(ctx, `PRAGMA wal_checkpoint(PASSIVE)`)
	}
	if err == nil {
		c.reserve.cover(logged * pageBytes)
	}
}

// makeRoom spends the reserve on copying the log into the database, after which
// the log's own space can be used again.
func (c *committer) makeRoom() bool {
	c.upkeep.Lock()
	defer c.upkeep.Unlock()
	c.reserve.release()
	_, _ = c.db.ExecContext(context.Background(), `PRAGMA wal_checkpoint(RESTART)`) // a deletion may fit even so
	return true
}

func (c *committer) gather(first submission) []submission {
	group := []submission{first}
	for len(group) < maxGroup {
		select {
		case next := <-c.waiting:
			group = append(group, next)
		default:
			return group
		}
	}
	return group
}

func (c *committer) commitGroup(group []submission) {
	culprit := -1
	err := transact(context.Background(), c.db, func(ctx context.Context, tx *sql.Tx) error {
		for i, member := range group {
			if err := member.change(ctx, tx); err != nil {
				culprit = i
				return err
			}
		}
		return nil
	})
	for i, member := range group {
		if culprit < 0 || i == culprit {
			member.result <- err
		} else {
			// It was rolled back through no fault of its own.
			c.commitGroup(group[i : i+1])
		}
	}
}

func transact(ctx context.Context, db *sql.DB, change Change) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	if err := change(ctx, tx); err != nil {
		_ = tx.Rollback() // the first error is the cause
		return err
	}
	return tx.Commit()
}
