package server

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"

	"golang.org/x/net/netutil"
)

// Serve answers requests until ctx ends. Those under way then have the grace
// period to finish, after which they get a 503. It closes the server.
func (s *Server) Serve(ctx context.Context, listener net.Listener, grace time.Duration) error {
	// lastWords is for replies to be written and jobs to be put back.
	const lastWords = 3 * time.Second

	lasting := context.WithoutCancel(ctx)
	requests, interrupt := context.WithCancel(lasting)
	defer interrupt()
	web := &http.Server{
		Handler:           s,
		BaseContext:       func(net.Listener) context.Context { return requests },
		ReadHeaderTimeout: headerTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		ErrorLog:          slog.NewLogLogger(s.logger.Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(netutil.LimitListener(listener, maxConnections)) }()

	var err error
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	s.logger.Info("stopping", "grace", grace.String())
	defer time.AfterFunc(grace, interrupt).Stop()
	stopping, cancel := context.WithTimeout(lasting, grace+lastWords)
	defer cancel()
	err = errors.Join(err, s.Close(stopping))
	if web.Shutdown(stopping) != nil {
		s.logger.Warn("closing the connections of clients that did not finish")
		err = errors.Join(err, web.Close())
	}
	return err
}
