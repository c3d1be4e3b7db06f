package streams

import (
	"container/list"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/regretd/regretd/server/store"
)

const (
	// shares times the cache's own memory is the most that it uses, by borrowing.
	// Loading and saving streams makes much garbage, for which room must be left.
	shares = 4
	// memoryPatience is how long a request waits for memory, looking every memoryPoll.
	memoryPatience = time.Minute
	memoryPoll     = 20 * time.Millisecond
	// Streams that do not fit together would spend all their time loading. So one
	// that was slow to load stays for repayFactor times as long, up to maxRepayTime,
	// while it is used without a pause of pauseTime.
	repayFactor  = 3
	maxRepayTime = 8 * time.Second
	pauseTime    = 500 * time.Millisecond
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
	// bytes includes those that are only reserved.
	bytes, reserved int64
	// keepUntil is when another stream may evict it.
	keepUntil time.Time
}

// A cache bounds the memory of streams, in use or idle. Memory is reserved before
// it is allocated, by borrowing or else by evicting the streams that were used
// longest ago. Eviction writes nothing, because all they hold is already durable.
type cache struct {
	own    int64
	borrow func(bytes int64) error

	mu              sync.Mutex
	bytes, reserved int64
	residents       map[int64]*resident
	idle            list.List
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
	if err := c.grow(r, bytes); err != nil {
		return nil, err
	}
	if r.place != nil {
		c.idle.Remove(r.place)
	}
	s := r.state
	r.state, r.place = nil, nil
	return s, nil
}

// reserve raises the memory of a stream that is checked out, or fails at once.
func (c *cache) reserve(r *resident, bytes int64) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.waiting) > 0 && min(bytes, c.limit()) > r.bytes+jumpBytes {
		return errNoMemory
	}
	return c.grow(r, bytes)
}

func (c *cache) limit() int64 { return shares * c.own }

// grow gives a stream that asks for more than the limit all of it, so that no
// stream is ever too large to load.
func (c *cache) grow(r *resident, bytes int64) error {
	more := min(bytes, c.limit()) - r.bytes
	if more <= 0 {
		return nil
	}
	if !c.fit(r, more) {
		return errNoMemory
	}
	c.resize(r, r.bytes+more, r.reserved+more)
	return nil
}

// fit borrows, or else evicts, until there is room for more bytes, and reports
// whether there is. It evicts nothing for room that other streams have only
// reserved, since waiting for that is cheaper than loading again.
func (c *cache) fit(r *resident, more int64) bool {
	for !c.afford(c.bytes + more) {
		soonFree := c.afford(c.bytes + more - (c.reserved - r.reserved))
		if c.afford(c.bytes); soonFree || !c.evictOldest(r) {
			return false
		}
	}
	return true
}

// afford borrows what it takes to have so many bytes in all, if it can.
func (c *cache) afford(bytes int64) bool {
	return c.borrow(max(min(bytes, c.limit())-c.own, 0)) == nil && bytes <= c.limit()
}

// settle notes what a stream holds, and what it still has reserved beside that.
func (c *cache) settle(r *resident, held, reserved int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.resize(r, held+reserved, reserved)
	c.fit(r, 0) // if it does not, the memory is in use all the same
	select {
	case c.freed <- struct{}{}:
	default:
	}
}

func (c *cache) resize(r *resident, bytes, reserved int64) {
	c.bytes, c.reserved = c.bytes+bytes-r.bytes, c.reserved+reserved-r.reserved
	r.bytes, r.reserved = bytes, reserved
}

// checkIn ends a transaction with the state and the durable view. Either may be nil.
func (c *cache) checkIn(r *resident, s *state, durable *view) {
	var bytes int64
	if s != nil {
		bytes = s.bytes()
	}
	c.settle(r, bytes, 0)
	c.mu.Lock()
	defer c.mu.Unlock()
	if r.state, r.view = s, durable; s != nil {
		r.place, r.keepUntil = c.idle.PushBack(r), time.Now().Add(min(time.Until(s.repaidAt), pauseTime))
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

// evictOldest reports whether there was an idle stream to evict for another, or
// for the lender if that is nil.
func (c *cache) evictOldest(other *resident) bool {
	for place := c.idle.Front(); place != nil; place = place.Next() {
		if r := place.Value.(*resident); other == nil || r != other && !r.keepUntil.After(time.Now()) {
			c.evict(r)
			return true
		}
	}
	return false
}

func (c *cache) evict(r *resident) {
	c.idle.Remove(r.place)
	c.bytes -= r.bytes
	r.state, r.view, r.place, r.bytes = nil, nil, nil, 0
	if r.users == 0 {
		delete(c.residents, r.id)
	}
	c.afford(c.bytes)
}
