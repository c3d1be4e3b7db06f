package middleware

import (
	"container/list"
	"net"
	"net/http"
	"sync"
)

// Connections bounds a server's open connections. At the limit a newcomer takes
// the place of the one that has been idle longest, so idle clients shut nobody
// out. Only when every connection has a request under way does it wait.
type Connections struct {
	net.Listener
	limit int

	mu sync.Mutex
	// open maps each connection to its place in idle, or to nil during a request.
	open map[net.Conn]*list.Element
	// idle holds the connections that wait for a request's headers, oldest first.
	idle    list.List
	closed  bool
	changed sync.Cond
}

// LimitConnections wraps a listener. Its server's ConnState must be Track.
func LimitConnections(listener net.Listener, limit int) *Connections {
	c := &Connections{Listener: listener, limit: limit, open: map[net.Conn]*list.Element{}}
	c.changed.L = &c.mu
	return c
}

// Accept returns the next connection, once there is room for it.
func (c *Connections) Accept() (net.Conn, error) {
	conn, err := c.Listener.Accept()
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.open) >= c.limit && !c.closed {
		if oldest := c.idle.Front(); oldest != nil {
			// A request may be on its way, as with any idle timeout. It has not been
			// acted on, and clients send it again on a new connection.
			evicted := c.idle.Remove(oldest).(net.Conn)
			delete(c.open, evicted)
			_ = evicted.Close()
		} else {
			c.changed.Wait()
		}
	}
	c.open[conn] = c.idle.PushBack(conn)
	return conn, nil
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
		c.open[conn] = c.idle.PushBack(conn)
	default:
		delete(c.open, conn)
	}
	c.changed.Signal()
}

// Close stops the listener, and an Accept that waits for room.
func (c *Connections) Close() error {
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	c.changed.Signal()
	return c.Listener.Close()
}
