package streams

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/server/store"
)

const (
	// blockBytes is the size at which a block is closed. Larger blocks are written
	// faster, and each late label reads a whole one.
	blockBytes = 32 << 10
	// turnTime is how long a turn takes on more work before it commits.
	turnTime = 20 * time.Millisecond
)

// errAgain tells a call that it had no effect and must wait for another turn.
var errAgain = errors.New("the call must be made again")

// A call is one request's use of a stream.
type call struct {
	ctx    context.Context
	run    Runner
	use    func(*turn, *call) error
	result chan error
}

// A turn is one goroutine's hold on a stream, against other goroutines and
// replicas. It catches up, serves the calls that are waiting, and commits all
// their entries at once. No call returns before that commit.
type turn struct {
	*state
	manager  *Manager
	resident *resident
	lock     *store.Lock

	// draft holds the entries from base on, which are not yet durable.
	base  int64
	draft []block
	// spoilt says that the state may not be what the log and the draft imply.
	spoilt bool
	// cached is the block that entry last read, which starts at cachedStart.
	cached      []entry
	cachedStart int64
}

// do makes a call, in a turn of its own or in that of another goroutine.
func (m *Manager) do(ctx context.Context, id int64, run Runner, use func(*turn, *call) error) error {
	r := m.cache.acquire(id)
	defer m.cache.release(r)
	c := &call{ctx: ctx, run: run, use: use, result: make(chan error, 1)}
	for ctx.Err() == nil {
		select {
		case r.turn <- struct{}{}:
			m.lead(r, c)
		case r.calls <- c:
		case <-ctx.Done():
			continue
		}
		if err := <-c.result; !errors.Is(err, errAgain) {
			return m.explain(ctx, id, err)
		}
	}
	return ctx.Err()
}

// lead takes a turn, and sends a result to every call that it takes on.
func (m *Manager) lead(r *resident, first *call) {
	t := &turn{state: r.state, manager: m, resident: r}
	calls, results := []*call{first}, []error{errAgain}
	var durable *view
	defer func() {
		if value := recover(); value != nil {
			t.spoilt = true
			for i := range results {
				results[i] = errAgain
			}
			results[len(results)-1] = compute.Recovered(value)
		}
		if t.lock != nil {
			t.lock.Release()
		}
		if r.state = t.state; t.spoilt {
			r.state = nil
		}
		m.cache.publish(r, durable)
		<-r.turn
		for i, c := range calls {
			c.result <- results[i]
		}
	}()

	if t.lock, results[0] = m.store.Lock(first.ctx, r.id); results[0] != nil {
		return
	}
	if results[0] = t.catchUp(first); results[0] != nil {
		t.spoilt = t.spoilt || errors.Is(results[0], ErrNotFound)
		return
	}
	began := time.Now()
	if results[0] = t.closeWindows(first, began); results[0] == nil {
		results[0] = first.use(t, first)
		for c := t.next(began); c != nil; c = t.next(began) {
			calls, results = append(calls, c), append(results, nil)
			results[len(results)-1] = c.use(t, c)
		}
	}
	// If the last call has spoilt the state, the others lose their work too.
	err, affected := errAgain, results[:len(results)-1]
	if !t.spoilt {
		err, affected = t.commit(first.ctx), results
	}
	if err == nil {
		durable = new(t.view())
		return
	}
	for i := range affected {
		affected[i] = err
	}
}

// next returns a waiting call, if the turn should take on another.
func (t *turn) next(began time.Time) *call {
	if t.spoilt || time.Since(began) > turnTime {
		return nil
	}
	select {
	case c := <-t.resident.calls:
		return c
	default:
		return nil
	}
}

// compute runs work that changes the state. If it fails once it has begun, the
// state is spoilt.
func (t *turn) compute(c *call, work Work) error {
	return c.run(c.ctx, func(ctx context.Context, exec compute.Executor) error {
		t.spoilt = true
		began := time.Now()
		if err := work(ctx, exec); err != nil {
			return err
		}
		t.debt += time.Since(began)
		t.spoilt = false
		return nil
	})
}

// record adds an entry to the draft and the totals, and returns its loss. The
// caller has taught the session, and passes the new marks to remember.
func (t *turn) record(e *entry, hash mark) (loss float64) {
	if len(t.draft) == 0 {
		t.draft = append(t.draft, block{start: t.head})
	} else if len(t.draft[len(t.draft)-1].data) >= blockBytes {
		t.draft = append(t.draft, block{start: t.head, data: make([]byte, 0, blockBytes+blockBytes/8)})
	}
	last := &t.draft[len(t.draft)-1]
	last.data = e.appendTo(last.data)
	t.apply(e, hash)

	totals := &t.summary.Totals
	totals.Pending = int64(t.pending.len() - t.pending.held)
	if e.event.scores() {
		loss = e.label.Loss(e.forecast)
		totals.Learned++
		totals.Loss += loss
	}
	switch e.event {
	case labelled, held:
		totals.Late++
	case defaulted:
		totals.Late++
		totals.Defaulted++
	case expired:
		totals.Expired++
	}
	return loss
}

// entry reads one entry of the log or the draft. It is quick in ascending order.
func (t *turn) entry(ctx context.Context, number int64) (*entry, error) {
	if number < t.cachedStart || number >= t.cachedStart+int64(len(t.cached)) {
		b, err := t.blockOf(ctx, number)
		if err != nil {
			return nil, err
		}
		t.cachedStart = b.start
		if t.cached, err = b.decode(t.cached[:0], t.classes()); err != nil {
			return nil, err
		}
		if number >= b.start+int64(len(t.cached)) {
			return nil, damaged("entry %d is missing", number)
		}
	}
	return &t.cached[number-t.cachedStart], nil
}

func (t *turn) blockOf(ctx context.Context, number int64) (block, error) {
	if err := ctx.Err(); err != nil {
		return block{}, err
	}
	for i := len(t.draft) - 1; number >= t.base; i-- {
		if t.draft[i].start <= number {
			return t.draft[i], nil
		}
	}
	blocks, err := readBlocks(ctx, t.lock, t.id, `start <= $2 ORDER BY start DESC LIMIT 1`, number)
	if err != nil {
		return block{}, err
	}
	return blocks[0], nil
}

// commit makes the draft durable, or else spoils the state. A commit whose
// reply was lost may have been made, and only the database knows.
func (t *turn) commit(ctx context.Context) (err error) {
	if len(t.draft) == 0 && !t.rebuilt {
		return nil
	}
	t.spoilt = true
	t.debt += time.Duration(len(t.draft)) * blockDebt
	obsolete := t.head - IDWindow
	if t.rebuilt {
		obsolete = t.head
	}
	var taken *snapshot
	if t.wantsSnapshot() {
		if taken, err = t.takeSnapshot(); err != nil {
			return err
		}
	}
	for i := range t.draft {
		t.draft[i].data = seal(t.draft[i].data)
	}
	var exists bool
	err = t.lock.Commit(ctx, func(ctx context.Context, tx *sql.Tx) (err error) {
		if exists, err = t.saveDraft(ctx, tx); err != nil || !exists || taken == nil {
			return err
		}
		return taken.save(ctx, tx, t.id, t.head, obsolete)
	})
	if err == nil && !exists {
		return ErrNotFound
	}
	t.spoilt = err != nil
	return err
}

func (t *turn) saveDraft(ctx context.Context, tx *sql.Tx) (exists bool, err error) {
	// This comes first because it locks the row against Delete. Were the turn's
	// lock ever to fail, the blocks' key would still refuse a second writer.
	totals := t.summary.Totals
	exists, err = store.Changed(ctx, tx, `
		UPDATE streams SET head = $2, checkpoint = $3, learned = $4, loss = $5, pending = $6, late = $7, defaulted = $8, expired = $9
		WHERE id = $1 AND name IS NOT NULL`,
		t.id, t.head, t.checkpoint, totals.Learned, totals.Loss, totals.Pending, totals.Late, totals.Defaulted, totals.Expired)
	for i := 0; i < len(t.draft) && exists && err == nil; i++ {
		_, err = tx.ExecContext(ctx, `INSERT INTO stream_blocks (stream, start, data) VALUES ($1, $2, $3)`, t.id, t.draft[i].start, t.draft[i].data)
	}
	return exists, err
}
