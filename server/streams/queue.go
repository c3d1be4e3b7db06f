package streams

import (
	"cmp"
	"iter"
	"math"
	"slices"
)

// waiterBytes is the size of a waiter.
const waiterBytes = 40

// A waiter stands for an entry that waits: a row for its label, or a label for
// its row. The entry itself stays in the database.
type waiter struct {
	number   int64
	deadline int64
	weight   float64
	// fingerprint is 0 once the wait is over.
	fingerprint fingerprint
	// queued is the number of the entry that has a row's label, or 0.
	queued int64
}

// due returns when the wait ends, once those before it have.
func (w *waiter) due() int64 {
	if w.queued != 0 {
		return 0
	}
	return w.deadline
}

// A queue lists waiters, oldest first. Those that have been closed are removed
// in bulk, but the first is always open.
type queue struct {
	waiters []waiter
	closed  int
	// labelled counts the open waiters whose labels are queued.
	labelled int
}

func (q *queue) len() int { return len(q.waiters) - q.closed }

// oldest returns the first waiter, or else one that is after every entry and never due.
func (q *queue) oldest() *waiter {
	if len(q.waiters) == 0 {
		return &waiter{number: math.MaxInt64, deadline: math.MaxInt64}
	}
	return &q.waiters[0]
}

func (q *queue) search(number int64) (int, bool) {
	if len(q.waiters) == 0 || number < q.waiters[0].number {
		return 0, false
	}
	return slices.BinarySearchFunc(q.waiters, number, func(w waiter, number int64) int { return cmp.Compare(w.number, number) })
}

// find returns the waiter of an entry, or nil if it does not wait.
func (q *queue) find(number int64) *waiter {
	if i, found := q.search(number); found && q.waiters[i].fingerprint != 0 {
		return &q.waiters[i]
	}
	return nil
}

// from yields the open waiters from an entry on.
func (q *queue) from(number int64) iter.Seq[*waiter] {
	return func(yield func(*waiter) bool) {
		for i, _ := q.search(number); i < len(q.waiters); i++ {
			if w := &q.waiters[i]; w.fingerprint != 0 && !yield(w) {
				return
			}
		}
	}
}

func (q *queue) add(w waiter) {
	if q.waiters = append(q.waiters, w); w.queued != 0 {
		q.labelled++
	}
}

func (q *queue) close(w *waiter) {
	if w.queued != 0 {
		q.labelled--
	}
	w.fingerprint = 0
	q.closed++
	for len(q.waiters) > 0 && q.waiters[0].fingerprint == 0 {
		q.waiters, q.closed = q.waiters[1:], q.closed-1
	}
	if q.closed >= q.len() {
		q.waiters = slices.Clone(slices.DeleteFunc(q.waiters, func(w waiter) bool { return w.fingerprint == 0 }))
		q.closed = 0
	}
}

// follow opens, labels or closes the waiter that an entry concerns. hash is that
// of the entry's id.
func (q *queue) follow(e *entry, number int64, hash fingerprint) {
	if e.event.waits() {
		q.add(waiter{number: number, deadline: e.deadline, weight: e.weight(), fingerprint: hash.at(number)})
		return
	}
	switch w := q.find(e.waited); {
	case w == nil:
	case e.event == queued:
		w.queued = number
		q.labelled++
	default:
		q.close(w)
	}
}

// due returns up to limit waiters whose waits can end now.
func (q *queue) due(now int64, limit int) (due []waiter) {
	for w := range q.from(0) {
		if w.due() > now || len(due) == limit {
			break
		}
		due = append(due, *w)
	}
	return due
}

// queues are all that waits in a stream.
type queues struct{ rows, labels queue }

func (q *queues) follow(e *entry, number int64, hash fingerprint) {
	switch {
	case e.event == held || e.event == released:
		q.labels.follow(e, number, hash)
	case e.event == waiting || e.event.follows():
		q.rows.follow(e, number, hash)
	}
}

// waits reports whether an entry still waits.
func (q *queues) waits(number int64) bool {
	return q.rows.find(number) != nil || q.labels.find(number) != nil
}
