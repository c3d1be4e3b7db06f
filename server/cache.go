package server

import (
	"context"
	"crypto/sha256"
	"net/http"
	"strings"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// The cache holds at most 32 MiB.
const (
	cacheEntries    = 2048
	cacheEntryBytes = 16 << 10
)

type cacheKey [sha256.Size]byte

func keyOf(in *request) cacheKey {
	hash := sha256.New()
	hash.Write([]byte(in.mediaType))
	hash.Write(in.settings)
	hash.Write(in.body)
	return cacheKey(hash.Sum(nil))
}

func asksAfresh(r *http.Request) bool { return listsToken(r, "Cache-Control", "no-cache") }

// listsToken reports whether a comma-separated header has the given member.
func listsToken(r *http.Request, header, token string) bool {
	for _, list := range r.Header.Values(header) {
		for member := range strings.SplitSeq(list, ",") {
			if strings.EqualFold(strings.TrimSpace(member), token) {
				return true
			}
		}
	}
	return false
}

// A cache keeps converged replies, and computes equal requests in flight once.
type cache struct {
	mu      sync.Mutex
	replies *simplelru.LRU[cacheKey, []byte]
	flights map[cacheKey]*flight
}

// A flight belongs to all who wait for it, and stops when the last one leaves.
type flight struct {
	waiters int
	stop    context.CancelFunc
	done    chan struct{}
	outcome outcome
	err     error
}

func newCache() *cache {
	replies, _ := simplelru.NewLRU[cacheKey, []byte](cacheEntries, nil) // It fails only for a size of 0.
	return &cache{replies: replies, flights: map[cacheKey]*flight{}}
}

func (c *cache) get(ctx context.Context, key cacheKey, run func(context.Context) (outcome, error)) (outcome, error) {
	c.mu.Lock()
	if reply, ok := c.replies.Get(key); ok {
		c.mu.Unlock()
		return outcome{reply, true}, nil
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
		f.outcome, f.err = run(shared)
		c.land(key, f)
	}
	select {
	case <-f.done:
		return f.outcome, f.err
	case <-ctx.Done():
		return outcome{}, ctx.Err()
	}
}

func (c *cache) leave(key cacheKey, f *flight) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if f.waiters--; f.waiters == 0 {
		c.forget(key, f)
	}
}

func (c *cache) land(key cacheKey, f *flight) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if f.outcome.converged && len(f.outcome.reply) <= cacheEntryBytes {
		c.replies.Add(key, f.outcome.reply)
	}
	c.forget(key, f)
	close(f.done)
}

// forget keeps newcomers from joining a flight that has stopped. The key may
// already belong to a later one.
func (c *cache) forget(key cacheKey, f *flight) {
	f.stop()
	if c.flights[key] == f {
		delete(c.flights, key)
	}
}
