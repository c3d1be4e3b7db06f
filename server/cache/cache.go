// Package cache keeps replies, and computes equal requests in flight once.
package cache

import (
	"context"
	"crypto/sha256"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// The cache holds at most 32 MiB.
const (
	maxEntries    = 2048
	maxEntryBytes = 16 << 10
)

// A Key identifies a request.
type Key [sha256.Size]byte

// KeyOf returns the key of a request's parts.
func KeyOf(parts ...[]byte) Key {
	hash := sha256.New()
	for _, part := range parts {
		hash.Write(part)
	}
	return Key(hash.Sum(nil))
}

// A Reply is a body, and whether it is final: more time would not improve it.
type Reply struct {
	Body  []byte
	Final bool
}

// A Cache keeps final replies. It is safe for concurrent use.
type Cache struct {
	mu      sync.Mutex
	replies *simplelru.LRU[Key, []byte]
	flights map[Key]*flight
}

// A flight is a computation under way. It belongs to all who wait for it, and stops when the last one leaves.
type flight struct {
	waiters int
	stop    context.CancelFunc
	done    chan struct{}
	reply   Reply
	err     error
}

// New returns an empty cache.
func New() *Cache {
	replies, _ := simplelru.NewLRU[Key, []byte](maxEntries, nil) // It fails only for a size of 0.
	return &Cache{replies: replies, flights: map[Key]*flight{}}
}

// Get returns the kept reply, or waits for run or an equal one under way.
func (c *Cache) Get(ctx context.Context, key Key, run func(context.Context) (Reply, error)) (Reply, error) {
	c.mu.Lock()
	if reply, ok := c.replies.Get(key); ok {
		c.mu.Unlock()
		return Reply{reply, true}, nil
	}
	f, joined := c.flights[key]
	var shared context.Context
	if !joined {
		f = &flight{done: make(chan struct{})}
		shared, f.stop = context.WithCancel(context.WithoutCancel(ctx))
		c.flights[key] = f
	}
	f.waiters++
	c.mu.Unlock()
	defer context.AfterFunc(ctx, func() { c.leave(key, f) })()

	// The first to ask computes for all, even after its own client has left.
	if !joined {
		f.reply, f.err = run(shared)
		c.finish(key, f)
	}
	select {
	case <-f.done:
		return f.reply, f.err
	case <-ctx.Done():
		return Reply{}, ctx.Err()
	}
}

func (c *Cache) leave(key Key, f *flight) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if f.waiters--; f.waiters == 0 {
		c.forget(key, f)
	}
}

func (c *Cache) finish(key Key, f *flight) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if f.reply.Final && len(f.reply.Body) <= maxEntryBytes {
		c.replies.Add(key, f.reply.Body)
	}
	c.forget(key, f)
	close(f.done)
}

// forget keeps newcomers from joining a flight that has stopped. The key may
// already belong to a later one.
func (c *Cache) forget(key Key, f *flight) {
	f.stop()
	if c.flights[key] == f {
		delete(c.flights, key)
	}
}
