package pool

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/regretd/regretd/compute"
)

// freeBytes is what a request holds without counting against a Budget, so that
// large requests cannot shut out small ones. The number of requests is bounded too.
const freeBytes = 64 << 10

// reclaimInterval is how often a waiting request asks again for spare bytes,
// which may have been in use.
const reclaimInterval = 100 * time.Millisecond

// A Budget is a number of bytes that requests share.
type Budget struct {
	limit int64
	what  string

	mu   sync.Mutex
	used int64
	// stuck is the part of used whose holders are waiting for more.
	stuck int64
	// freed, if anyone waits, is closed when used falls.
	freed chan struct{}
	// reclaim, if not nil, asks the holders of spare bytes to give some back.
	reclaim func(bytes int64)
}

// NewBudget returns a budget. what completes "the 64 MiB of …" in its errors.
func NewBudget(limit int64, what string) *Budget { return &Budget{limit: limit, what: what} }

// Used returns the bytes that are taken.
func (b *Budget) Used() int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.used
}

// Ample reports whether less than half is taken.
func (b *Budget) Ample() bool { return b.Used() < b.limit/2 }

// refusal explains why a request cannot have so many bytes in all.
func (b *Budget) refusal(bytes int64) error {
	if bytes > b.limit {
		return compute.Limitf("this request alone needs more than the %d MiB of %s; send less at a time", b.limit>>20, b.what)
	}
	return &FullError{fmt.Sprintf("the %d MiB of %s is in use; try again shortly", b.limit>>20, b.what)}
}

func (b *Budget) change(bytes int64) {
	if b.used += bytes; bytes < 0 && b.freed != nil {
		close(b.freed)
		b.freed = nil
	}
}

// A Hold is one request's part of a Budget. It is not safe for concurrent use.
type Hold struct {
	budget  *Budget
	counted int64
	spare   bool
}

// Hold returns an empty hold.
func (b *Budget) Hold() Hold { return Hold{budget: b} }

// SpareHold returns an empty hold for a cache, which uses what requests leave
// free. Before the budget refuses a request or makes it wait, it calls reclaim,
// without any lock, with the bytes that are lacking; reclaim should shrink the
// hold by that much if it can. A budget has one such hold, made before it is used.
func (b *Budget) SpareHold(reclaim func(bytes int64)) Hold {
	b.reclaim = reclaim
	return Hold{budget: b, spare: true}
}

// makeRoom reclaims spare bytes if so many more would not fit.
func (b *Budget) makeRoom(bytes int64) {
	if lacking := b.Used() + bytes - b.limit; b.reclaim != nil && lacking > 0 && bytes <= b.limit {
		b.reclaim(lacking)
	}
}

// Resize makes the hold the given size, or refuses at once with a *FullError,
// or with a *compute.LimitError if it could never be had.
func (h *Hold) Resize(bytes int64) error {
	b, counted := h.budget, max(bytes-freeBytes, 0)
	if counted == h.counted {
		return nil
	}
	if counted > h.counted && !h.spare {
		b.makeRoom(counted - h.counted)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.used+counted-h.counted > b.limit {
		return b.refusal(counted)
	}
	b.change(counted - h.counted)
	h.counted = counted
	return nil
}

// Release empties the hold.
func (h *Hold) Release() { _ = h.Resize(0) }

// reserve takes bytes on top of the hold, and waits for them if they will come.
//
// Two holders that each wait for the other's bytes would wait for ever. So one
// waits only if those who are not waiting will free enough. Then the latest
// waiter can always be served, and after it the one before.
func (h *Hold) reserve(ctx context.Context, bytes int64) (release func(), err error) {
	b := h.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	b.stuck += h.counted
	defer func() { b.stuck -= h.counted }()
	if b.stuck+bytes > b.limit {
		return nil, b.refusal(h.counted + bytes)
	}
	for b.used+bytes > b.limit {
		if b.freed == nil {
			b.freed = make(chan struct{})
		}
		freed := b.freed
		b.mu.Unlock()
		select {
		case <-freed:
		case <-time.After(reclaimInterval):
		case <-ctx.Done():
		}
		b.makeRoom(bytes)
		b.mu.Lock()
		if err := ctx.Err(); err != nil {
			return nil, err
		}
	}
	return b.take(bytes), nil
}

// tryReserve takes bytes if they are free.
func (b *Budget) tryReserve(bytes int64) (release func(), ok bool) {
	b.makeRoom(bytes)
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.used+bytes > b.limit {
		return nil, false
	}
	return b.take(bytes), true
}

// take is called with the lock held, and release without it.
func (b *Budget) take(bytes int64) (release func()) {
	b.change(bytes)
	return func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.change(-bytes)
	}
}
