package streams

import (
	"container/list"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/server/store"
)

const (
	// idleShares times the cache's own memory may stay in use while streams are
	// idle and nothing else wants it.
	idleShares = 3
	// memoryPatience is how long a request waits for memory, looking every memoryPoll.
	memoryPatience = 30 * time.Second
	memoryPoll     = 20 * time.Millisecond
	// jumpBytes may be reserved ahead of the requests that wait for memory, so that
	// large streams do not hold up small ones.
	jumpBytes = 1 << 20
)

var errNoMemory = fmt.Errorf("the memory for streams is in use; %w", store.ErrBusy)

// A resident is a stream that is in memory, or that a request is waiting for.
type resident struct {
	id int64
	// leader is held by the goroutine that runs a transaction, and calls hands
	// that goroutine more work for the same commit.
	leader chan struct{}
	calls  chan *call

	// The rest belongs to the cache. Between transactions a resident that has a
	// state is in the idle list, at place.
	users int
	state *state
	view  *view
	place *list.Element
	bytes int64
}

// A cache bounds the memory of streams, in use or idle. Memory is reserved before
// it is allocated, by borrowing or else by evicting the streams that were used
// longest ago. Eviction writes nothing, because all they hold is already durable.
type cache struct {
	own    int64
	borrow func(bytes int64) error

	mu        sync.Mutex
	bytes     int64
	residents map[int64]*resident
	idle      list.List
	idleBytes int64
	// waiting holds the one request that is next in line for memory.
	waiting chan struct{}
	freed   chan struct{}
}

func newCache(own int64, borrow func(int64) error) *cache {
	if borrow == nil {
		borrow = func(int64) error { return nil }
	}
	return &cache{own: own, borrow: borrow, residents: map[int64]*resident{}, waiting: make(chan struct{}, 1), freed: make(chan struct{}, 1)}
}

// acquire returns a stream's resident, which is the same for everyone until release.
func (c *cache) acquire(id int64) *resident {
	c.mu.Lock()
	defer c.mu.Unlock()
	r := c.residents[id]
	if r == nil {
		r = &resident{id: id, leader: make(chan struct{}, 1), calls: make(chan *call)}
		c.residents[id] = r
	}
	r.users++
	return r
}

func (c *cache) release(r *resident) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if r.users--; r.users == 0 && r.state == nil {
		delete(c.residents, r.id)
	}
}

// checkOut gives the leader the stream's state, or nil, until checkIn. It first
// waits for so many bytes. The state can be evicted meanwhile, so two streams
// never wait for each other's memory.
func (c *cache) checkOut(ctx context.Context, r *resident, bytes int64) (*state, error) {
	if bytes == 0 {
		return c.tryCheckOut(r, 0)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, memoryPatience, errNoMemory)
	defer cancel()
	select {
	case c.waiting <- struct{}{}:
		defer func() { <-c.waiting }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	for {
		if s, err := c.tryCheckOut(r, bytes); !errors.Is(err, errNoMemory) {
			return s, err
		}
		select {
		case <-c.freed:
		case <-time.After(memoryPoll): // the lender does not say when it has more
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func (c *cache) tryCheckOut(r *resident, bytes int64) (*state, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	before := r.bytes
	if err := c.grow(r, bytes); err != nil {
		return nil, err
	}
	if r.place != nil {
		c.idle.Remove(r.place)
		c.idleBytes -= before
	}
	s := r.state
	r.state, r.place = nil, nil
	return s, nil
}

// reserve raises the memory of a stream that is checked out, or fails at once.
func (c *cache) reserve(r *resident, bytes int64) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.waiting) > 0 && bytes > r.bytes+jumpBytes {
		return errNoMemory
	}
	return c.grow(r, bytes)
}

func (c *cache) grow(r *resident, bytes int64) error {
	if bytes <= r.bytes {
		return nil
	}
	err := c.fit(r, bytes-r.bytes)
	if _, never := errors.AsType[*compute.LimitError](err); never && c.bytes == r.bytes {
		return compute.Limitf("the stream would need %d MiB of memory, more than there is; use fewer columns or classes, or raise --memory", bytes>>20)
	} else if err != nil {
		return errNoMemory
	}
	c.bytes, r.bytes = c.bytes+bytes-r.bytes, bytes
	return nil
}

// fit borrows, or else evicts, until there is room for more bytes. It returns the
// lender's refusal if there is none.
func (c *cache) fit(spared *resident, more int64) error {
	for {
		if err := c.borrow(max(c.bytes+more-c.own, 0)); err == nil || !c.evictOldest(spared) {
			return err
		}
	}
}

// settle replaces what a stream has reserved by what it turned out to need.
func (c *cache) settle(r *resident, bytes int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.bytes, r.bytes = c.bytes+bytes-r.bytes, bytes
	_ = c.fit(r, 0) // the memory is already in use
	select {
	case c.freed <- struct{}{}:
	default:
	}
}

// checkIn ends a transaction with the state and the durable view. Either may be nil.
func (c *cache) checkIn(r *resident, s *state, durable *view) {
	var bytes int64
	if s != nil {
		bytes = s.bytes()
	}
	c.settle(r, bytes)
	c.mu.Lock()
	defer c.mu.Unlock()
	if r.state, r.view = s, durable; s != nil {
		r.place, c.idleBytes = c.idle.PushBack(r), c.idleBytes+bytes
	}
	// The latest stays whatever its size, or it would load for every request.
	for c.idleBytes > idleShares*c.own && c.evictOldest(r) {
	}
}

// peek returns the view that was last checked in, or nil.
func (c *cache) peek(id int64) *view {
	c.mu.Lock()
	defer c.mu.Unlock()
	if r := c.residents[id]; r != nil {
		return r.view
	}
	return nil
}

// forget evicts a stream if it is idle.
func (c *cache) forget(id int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if r := c.residents[id]; r != nil && r.place != nil {
		c.evict(r)
	}
}

// giveBack evicts idle streams until so many borrowed bytes are free, if it can.
func (c *cache) giveBack(bytes int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for wanted := max(c.bytes-bytes, c.own); c.bytes > wanted && c.evictOldest(nil); {
	}
}

// evictOldest reports whether there was an idle stream to evict, other than spared.
func (c *cache) evictOldest(spared *resident) bool {
	for place := c.idle.Front(); place != nil; place = place.Next() {
		if r := place.Value.(*resident); r != spared {
			c.evict(r)
			return true
		}
	}
	return false
}

func (c *cache) evict(r *resident) {
	c.idle.Remove(r.place)
	c.bytes, c.idleBytes = c.bytes-r.bytes, c.idleBytes-r.bytes
	r.state, r.view, r.place, r.bytes = nil, nil, nil, 0
	if r.users == 0 {
		delete(c.residents, r.id)
	}
	_ = c.borrow(max(c.bytes-c.own, 0)) // less is never refused
}
