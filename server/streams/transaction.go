package streams

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"slices"
	"time"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/server/store"
)

// groupTime is how long a transaction takes on more work before it commits.
const groupTime = 20 * time.Millisecond

// errAgain tells a call that it had no effect and must join another transaction.
var errAgain = errors.New("the call must be made again")

// A call is one request's use of a stream.
type call struct {
	ctx    context.Context
	run    Runner
	use    func(*transaction, *call) error
	result chan error
	// memory, if not 0, is what the stream needed for this call and could not have.
	memory int64
}

// A transaction is one goroutine's hold on a stream, against other goroutines and
// replicas. It catches up, serves the calls that are waiting, and commits all
// their entries at once. No call returns before that commit.
type transaction struct {
	*state
	manager  *Manager
	resident *resident
	lock     *store.Lock
	// serving is the call that is being served.
	serving *call

	// blocks holds the entries from committed on, which are not yet durable.
	committed int64
	blocks    []block
	// staged counts the blocks that the database already has.
	staged int
	// changes are committed after the blocks and any snapshot.
	changes []store.Change
	// These ask for a snapshot, or for trimming, even if nothing else is to be written.
	mustSnapshot, mustTrim bool
	// keys are the idempotency keys whose replies are among the changes.
	keys []string
	// copying says that the changes begin a copy of the stream.
	copying bool
	// closed says that no further call may join.
	closed bool
	// invalid says that the state may not be what the log and the blocks imply.
	invalid bool

	// lastRead is the block that entry last read.
	lastRead page
}

// do makes a call, in a transaction of its own or in that of another goroutine.
func (m *Manager) do(ctx context.Context, id int64, run Runner, use func(*transaction, *call) error) error {
	r := m.cache.acquire(id)
	defer m.cache.release(r)
	c := &call{ctx: ctx, run: run, use: use, result: make(chan error, 1)}
	for ctx.Err() == nil {
		join := r.calls
		if c.memory > 0 {
			join = nil // only a leader can wait for memory
		}
		select {
		case r.leader <- struct{}{}:
			m.lead(r, c)
		case join <- c:
		case <-ctx.Done():
			continue
		}
		if err := <-c.result; !errors.Is(err, errAgain) {
			return m.explain(ctx, id, err)
		}
	}
	return ctx.Err()
}

// lead runs a transaction, and sends a result to every call that it takes on.
func (m *Manager) lead(r *resident, first *call) {
	s, err := m.cache.checkOut(first.ctx, r, first.memory)
	if err != nil {
		<-r.leader
		first.result <- err
		return
	}
	t := &transaction{state: s, manager: m, resident: r, serving: first}
	calls, results := []*call{first}, []error{errAgain}
	var durable *view
	defer func() {
		if value := recover(); value != nil {
			t.invalid = true
			for i := range results {
				results[i] = errAgain
			}
			results[len(results)-1] = compute.Recovered(value)
		}
		if t.lock != nil {
			t.lock.Release()
		}
		if t.invalid {
			t.state = nil
		}
		m.cache.checkIn(r, t.state, durable)
		<-r.leader
		for i, c := range calls {
			c.result <- results[i]
		}
	}()

	if t.lock, results[0] = m.store.Lock(first.ctx, r.id); results[0] != nil {
		return
	}
	results[0] = t.catchUp(first)
	caughtUp := results[0] == nil
	if !caughtUp && !t.mustSnapshot {
		t.invalid = t.invalid || errors.Is(results[0], ErrNotFound)
		return
	}
	began := time.Now()
	if caughtUp {
		results[0] = t.closeWindows(first, began)
	}
	if results[0] == nil {
		results[0] = first.use(t, first)
		for t.next(began) {
			calls, results = append(calls, t.serving), append(results, nil)
			results[len(results)-1] = t.serving.use(t, t.serving)
		}
	}
	// If the last call has left the state invalid, the others lose their work too.
	err, affected := errAgain, results[:len(results)-1]
	if !t.invalid {
		err, affected = t.commit(context.WithoutCancel(first.ctx)), results
	}
	if err != nil {
		for i := range affected {
			affected[i] = err
		}
	} else if t.taught == t.head && caughtUp {
		durable = new(t.currentView())
	}
}

// next takes on a waiting call, if there is one and time for it.
func (t *transaction) next(began time.Time) bool {
	if t.invalid || t.closed || time.Since(began) > groupTime {
		return false
	}
	select {
	case t.serving = <-t.resident.calls:
		return true
	default:
		return false
	}
}

// reserve makes sure of so much memory for the stream. If there is none now, the
// call is made again once there is.
func (t *transaction) reserve(bytes int64) error {
	if t.manager.cache.reserve(t.resident, bytes) != nil {
		t.serving.memory = max(t.serving.memory, bytes)
		return errAgain
	}
	return nil
}

// reserveToPlay covers what rows may add to the session, the queues and the index.
func (t *transaction) reserveToPlay(rows *table.Table) error {
	more := t.session.Growth(rows)
	if rows.HasIDs() {
		more += int64(rows.Len()) * 2 * waiterBytes
		if !t.ids.hasRoom(rows.Len()) {
			more += 16 * int64(t.ids.used)
		}
	}
	return t.reserve(t.bytes() + more)
}

// compute runs work that changes the state, and indexes the ids that it adds. If
// it fails after changing anything, the state is invalid.
func (t *transaction) compute(c *call, work Work) error {
	return c.run(c.ctx, func(ctx context.Context, exec compute.Executor) error {
		t.invalid = true
		began, head, learned, indexed := time.Now(), t.head, t.session.Learned(), len(t.newIDs)
		if err := work(ctx, exec); err != nil {
			t.invalid = !errors.Is(err, errAgain) || t.head != head || t.session.Learned() != learned
			return err
		}
		t.index(t.newIDs[indexed:])
		t.replayTime += time.Since(began)
		t.invalid = false
		// What the call has had to wait for stays reserved, or it might wait for ever.
		t.manager.cache.settle(t.resident, t.bytes(), max(min(c.memory, t.manager.cache.limit())-t.bytes(), 0))
		return nil
	})
}

// record adds an entry to the log and the totals, and returns its loss. The caller
// has taught the session. An entry with an id must be recorded within compute.
func (t *transaction) record(e *entry, hash fingerprint) (loss float64) {
	t.blocks = appendEntry(t.blocks, t.head, t.classes(), e)
	loss = t.apply(e, hash)
	t.taught = t.head

	totals := &t.summary.Totals
	totals.Pending, totals.Held = int64(t.rows.len()-t.rows.labelled), int64(t.labels.len())
	if e.event.scores() {
		totals.Learned++
		totals.Loss, totals.BaseLoss = totals.Loss+loss, t.baseRate.loss
	}
	switch e.event {
	case labelled, queued:
		totals.Late++
	case defaulted:
		totals.Late++
		totals.Defaulted++
	case expired:
		totals.Expired++
	}
	return loss
}

// stage sends the full blocks ahead of the commit, if the database can take them.
func (t *transaction) stage(ctx context.Context) {
	if full := len(t.blocks) - 1; full > t.staged && t.manager.store.Shared() {
		t.lock.Stage(ctx, insertBlocks(t.row.id, t.blocks[t.staged:full]))
		t.staged = full
	}
}

// entry reads one entry, committed or not, which is valid until the next. It is
// quick in ascending order. An entry that trimming has removed is blank.
func (t *transaction) entry(ctx context.Context, number int64) (*entry, error) {
	p := &t.lastRead
	if number < p.start || number >= p.end() {
		blocks, err := t.blockOf(ctx, number)
		if p.entries = p.entries[:0]; len(blocks) > 0 && err == nil {
			p.start = blocks[0].start
			p.entries, err = blocks[0].decode(p.entries, t.classes())
		}
		if err != nil {
			return nil, err
		}
	}
	switch {
	case number >= p.start && number < p.end():
		return &p.entries[number-p.start], nil
	case number < t.first:
		return &entry{event: blank}, nil
	}
	return nil, damaged("entry %d is missing", number)
}

// blockOf returns the last block that starts at or before an entry, or none.
func (t *transaction) blockOf(ctx context.Context, number int64) ([]block, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	for i := len(t.blocks) - 1; number >= t.committed; i-- {
		if t.blocks[i].start <= number {
			return t.blocks[i : i+1], nil
		}
	}
	return t.log(t.lock).blocks(ctx, `start <= $2 ORDER BY start DESC LIMIT 1`, number)
}

// entries returns copies of the entries with the given numbers, reading each
// block once. Past about maxBytes it returns only the first few, at least one.
func (t *transaction) entries(ctx context.Context, numbers []int64, maxBytes int) ([]entry, error) {
	order := make([]int, len(numbers))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(i, j int) int { return cmp.Compare(numbers[i], numbers[j]) })
	entries, bytes := make([]entry, len(numbers)), 0
	for _, i := range order {
		if i >= len(entries) {
			continue
		}
		e, err := t.entry(ctx, numbers[i])
		if err != nil {
			return nil, err
		}
		entries[i], bytes = e.clone(), bytes+len(e.row)+8*len(e.forecast)
		for last := len(entries) - 1; bytes > maxBytes && last > 0; last-- {
			bytes -= len(entries[last].row) + 8*len(entries[last].forecast)
			entries[last], entries = entry{}, entries[:last]
		}
	}
	return entries, nil
}

// commit makes the transaction durable, or else leaves the state invalid. A
// commit whose reply was lost may have been made, and only the database knows.
func (t *transaction) commit(ctx context.Context) error {
	if len(t.blocks) == 0 && len(t.changes) == 0 && !t.mustSnapshot && !t.mustTrim {
		return nil
	}
	t.invalid = true
	t.replayTime += time.Duration(len(t.blocks)) * blockTime
	if err := t.trim(ctx); err != nil {
		return err
	}
	changes := []store.Change{insertBlocks(t.row.id, t.blocks[t.staged:])}
	if t.mustSnapshot || t.snapshotDue() {
		// One that is only due can wait for memory to be free.
		if err := t.manager.cache.reserve(t.resident, t.bytes()+snapshotMemory(t.bytes())); err == nil || t.mustSnapshot {
			save, err := t.takeSnapshot()
			if err != nil {
				return err
			}
			changes = append(changes, save, t.forgetReplies())
		}
	}
	var exists bool
	err := t.lock.Commit(ctx, func(ctx context.Context, tx *sql.Tx) (err error) {
		if exists, err = t.saveTotals(ctx, tx); err != nil {
			return err
		} else if !exists {
			return statement(`DELETE FROM stream_blocks WHERE stream = $1 AND start >= $2`, t.row.id, t.committed)(ctx, tx)
		}
		return all(append(changes, t.changes...)...)(ctx, tx)
	})
	if err == nil && !exists {
		return ErrNotFound
	}
	t.invalid = err != nil
	return err
}

// saveTotals comes first in a commit because it locks the row against Delete.
// Were the stream's lock ever to fail, the blocks' key would still refuse a
// second writer.
func (t *transaction) saveTotals(ctx context.Context, tx *sql.Tx) (exists bool, err error) {
	totals := t.summary.Totals
	return store.Changed(ctx, tx, `
		UPDATE streams SET head = $2, first_entry = $3, memory = $4, learned = $5, loss = $6, base_loss = $7,
			pending = $8, late = $9, defaulted = $10, expired = $11, held = $12, dropped = $13
		WHERE id = $1 AND name IS NOT NULL`,
		t.row.id, max(t.head, t.committed), t.first, t.bytes(), totals.Learned, totals.Loss, totals.BaseLoss,
		totals.Pending, totals.Late, totals.Defaulted, totals.Expired, totals.Held, totals.Dropped)
}
