package storetest

import (
	"bytes"
	"io"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/regretd/regretd/server/store"
)

// A Proxy stands on loopback between a store and the test's PostgreSQL.
type Proxy struct {
	// Config reaches the database through the proxy.
	Config store.Config

	loseCommit atomic.Bool
	relays     sync.WaitGroup

	mu    sync.Mutex
	cut   bool
	conns []net.Conn
}

// NewProxy relays to a database, whose URL has a host and port, until the test ends.
func NewProxy(t testing.TB, config store.Config) *Proxy {
	t.Helper()
	address, err := url.Parse(config.URL)
	Must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Must(t, err)
	target := address.Host
	address.Host = listener.Addr().String()
	address.RawQuery += "&sslmode=disable" // LoseCommit reads the traffic
	p := &Proxy{Config: store.Config{URL: address.String()}}
	p.relays.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			p.relays.Go(func() { p.relay(client, target) })
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		p.Cut()
		p.relays.Wait()
	})
	return p
}

// Cut breaks every connection, and every new one until Restore.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cut = true
	for _, conn := range p.conns {
		_ = conn.Close()
	}
	p.conns = nil
}

// Restore lets connections through again.
func (p *Proxy) Restore() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cut = false
}

// LoseCommit lets the next commit succeed, and breaks its connection before the
// client hears so.
func (p *Proxy) LoseCommit() { p.loseCommit.Store(true) }

func (p *Proxy) relay(client net.Conn, target string) {
	defer client.Close()
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	defer server.Close()
	if !p.admit(client, server) {
		return
	}
	p.relays.Go(func() {
		_, _ = io.Copy(server, client)
		_ = server.Close()
	})
	for buffer := make([]byte, 64<<10); ; {
		n, err := server.Read(buffer)
		if err != nil || bytes.Contains(buffer[:n], []byte("COMMIT\x00")) && p.loseCommit.Swap(false) {
			return
		}
		if _, err := client.Write(buffer[:n]); err != nil {
			return
		}
	}
}

func (p *Proxy) admit(conns ...net.Conn) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.conns = append(p.conns, conns...)
	return !p.cut
}
