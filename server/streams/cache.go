package streams

import (
	"container/list"
	"sync"
)

// residentBytes is the memory of a resident beside its state's own estimate.
const residentBytes = 4 << 10

// A resident is a stream in memory.
type resident struct {
	id int64
	// turn is held by the goroutine that may use state, and calls hands that
	// goroutine more work for the same commit.
	turn  chan struct{}
	calls chan *call
	state *state
	// suspects outlives a state that a default label has spoilt.
	suspects suspects

	// These belong to the cache.
	users int
	bytes int64
	idle  *list.Element
	view  *view
}

// A cache evicts the idle streams that were used longest ago. That writes
// nothing, because all they hold is already durable.
type cache struct {
	mu        sync.Mutex
	limit     int64
	bytes     int64
	residents map[int64]*resident
	idle      list.List
}

func newCache(limit int64) *cache { return &cache{limit: limit, residents: map[int64]*resident{}} }

// acquire returns a stream, perhaps with no state yet, and keeps it until release.
func (c *cache) acquire(id int64) *resident {
	c.mu.Lock()
	defer c.mu.Unlock()
	r := c.residents[id]
	switch {
	case r == nil:
		r = &resident{id: id, turn: make(chan struct{}, 1), calls: make(chan *call)}
		c.residents[id] = r
	case r.users == 0:
		c.idle.Remove(r.idle)
	}
	r.users++
	return r
}

func (c *cache) release(r *resident) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if r.users--; r.users > 0 {
		return
	}
	r.idle = c.idle.PushBack(r)
	if r.bytes == 0 {
		c.evict(r)
	}
	// The latest stays whatever its size, or it would load for every request.
	for c.bytes > c.limit && c.idle.Len() > 1 {
		c.evict(c.idle.Front().Value.(*resident))
	}
}

// publish records the size and the durable view, or nil, of a stream whose turn
// the caller holds.
func (c *cache) publish(r *resident, durable *view) {
	var bytes int64
	if r.state != nil {
		bytes = residentBytes + r.state.bytes()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.bytes += bytes - r.bytes
	r.bytes, r.view = bytes, durable
}

// peek returns what was last published of a stream, or nil.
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
	if r := c.residents[id]; r != nil && r.users == 0 {
		c.evict(r)
	}
}

func (c *cache) evict(r *resident) {
	c.idle.Remove(r.idle)
	delete(c.residents, r.id)
	c.bytes -= r.bytes
}
