package server

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/regretd/regretd/server/middleware"
)

// Serve answers requests until ctx ends. Those under way then have the grace
// period to finish, after which they get a 503. It closes the server.
func (s *Server) Serve(ctx context.Context, listener net.Listener, grace time.Duration) error {
	// windDown is for replies to be written and jobs to be put back.
	const windDown = 3 * time.Second

	lasting := context.WithoutCancel(ctx)
	requests, interrupt := context.WithCancel(lasting)
	defer interrupt()
	connections := middleware.LimitConnections(listener, maxConnections)
	web := &http.Server{
		Handler:           s,
		BaseContext:       func(net.Listener) context.Context { return requests },
		ConnState:         connections.Track,
		ReadHeaderTimeout: headerTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		ErrorLog:          slog.NewLogLogger(s.problems.Logger.Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(connections) }()

	var err error
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	s.problems.Logger.Info("stopping", "grace", grace.String())
	defer time.AfterFunc(grace, interrupt).Stop()
	stopping, cancel := context.WithTimeout(lasting, grace+windDown)
	defer cancel()
	err = errors.Join(err, s.Close(stopping))
	if web.Shutdown(stopping) != nil {
		s.problems.Logger.Warn("closing the connections of clients that did not finish")
		err = errors.Join(err, web.Close())
	}
	return err
}
