package middleware

import (
	"container/list"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/regretd/regretd/server/problem"
)

// leastIdle is the time that a connection is sure to get for its request to be read.
const leastIdle = 200 * time.Millisecond

// Connections bounds a server's open connections. At the limit a newcomer takes
// the place of the one that has been idle longest, so idle clients shut nobody out.
type Connections struct {
	net.Listener
	limit int

	mu sync.Mutex
	// open maps each connection to its place in idle, or to nil during a request.
	open map[net.Conn]*list.Element
	// idle holds the connections that wait for a request's headers, oldest first.
	idle list.List // of idler
}

type idler struct {
	conn  net.Conn
	since time.Time
}

// LimitConnections wraps a listener. Its server's ConnState must be Track.
func LimitConnections(listener net.Listener, limit int) *Connections {
	return &Connections{Listener: listener, limit: limit, open: map[net.Conn]*list.Element{}}
}

// Accept returns the next connection, once there is room for it. If none comes
// in a second, every connection is busy, and the newcomer is closed.
func (c *Connections) Accept() (net.Conn, error) {
	const interval, patience = 10 * time.Millisecond, time.Second
	for {
		conn, err := c.Listener.Accept()
		if err != nil {
			return nil, err
		}
		for waited := time.Duration(0); waited < patience; waited += interval {
			if c.add(conn) {
				return conn, nil
			}
			time.Sleep(interval)
		}
		_ = conn.Close()
	}
}

func (c *Connections) add(conn net.Conn) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.open) >= c.limit {
		oldest := c.idle.Front()
		if oldest == nil || time.Since(oldest.Value.(idler).since) < leastIdle {
			return false
		}
		// A request may be on its way, a race that HTTP clients meet with any idle timeout.
		evicted := c.idle.Remove(oldest).(idler).conn
		delete(c.open, evicted)
		_ = evicted.Close()
	}
	c.open[conn] = c.idle.PushBack(idler{conn, time.Now()})
	return true
}

// Track follows a connection's state, as http.Server.ConnState.
func (c *Connections) Track(conn net.Conn, state http.ConnState) {
	c.mu.Lock()
	defer c.mu.Unlock()
	place, known := c.open[conn]
	if !known {
		return
	}
	if place != nil {
		c.idle.Remove(place)
	}
	switch state {
	case http.StateActive:
		c.open[conn] = nil
	case http.StateNew, http.StateIdle:
		c.open[conn] = c.idle.PushBack(idler{conn, time.Now()})
	default:
		delete(c.open, conn)
	}
}

// LimitRequests refuses a request for data or computation when so many are under
// way. Without it, silent NDJSON clients could hold every connection, and the
// probes would get none. It runs once the router has chosen the route.
func LimitRequests(limit int64, contract Contract, problems problem.Reporter) func(http.Handler) http.Handler {
	var open atomic.Int64
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			defer open.Add(-1)
			if open.Add(1) > limit && !contract.Operation(r).public() {
				w.Header().Set("Connection", "close")
				problems.Fail(w, r, problem.Errorf(http.StatusServiceUnavailable, "%d requests are open, which is the limit; try again shortly", limit))
				return
			}
			next.ServeHTTP(w, r)
		})
	}
}
