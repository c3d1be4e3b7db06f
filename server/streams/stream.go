package streams

import (
	"context"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/forecast"
	"github.com/regretd/regretd/compute/table"
)

// A Stream is one request's handle on a stream. It needs no closing, and is not
// safe for concurrent use. If the stream is deleted, its methods return
// ErrNotFound even once the name is used again.
type Stream struct {
	manager *Manager
	id      int64
	view
}

// Open finds a stream, and loads it if it is not in memory.
func (m *Manager) Open(ctx context.Context, run Runner, name string) (*Stream, error) {
	row, err := m.find(ctx, name)
	if err != nil {
		return nil, err
	}
	s := &Stream{manager: m, id: row.id}
	if v := m.cache.peek(row.id); v != nil && v.head >= row.head && v.deadline > m.now().UnixMilli() {
		s.view = *v
	} else if err := s.do(ctx, run, func(*turn, *call) error { return nil }); err != nil {
		return nil, err
	}
	return s, nil
}

func (m *Manager) find(ctx context.Context, name string) (streamRow, error) {
	if checkName(name) != nil {
		return streamRow{}, ErrNotFound
	}
	return readStream(ctx, m.store, `name = $1`, name)
}

// do makes a call, and notes how the stream stood after it.
func (s *Stream) do(ctx context.Context, run Runner, use func(*turn, *call) error) error {
	var after view
	err := s.manager.do(ctx, s.id, run, func(t *turn, c *call) error {
		if err := use(t, c); err != nil {
			return err
		}
		after = t.view()
		return nil
	})
	if err == nil {
		s.view = after
	}
	return err
}

// Summary describes the stream as this handle last saw it.
func (s *Stream) Summary() Summary { return s.summary }

// Options say how to read a table for Play. Add the roles of a CSV's columns.
func (s *Stream) Options() table.Options {
	options := s.options
	// A reader of lines outlives many calls, and the session may be replaced.
	options.KindOf = func(column string) table.Kind { return s.options.KindOf(column) }
	return options
}

// A Description is a stream as it stands.
type Description struct {
	Summary
	// Weights is nil for a strategy that has none.
	Weights []forecast.Weight
}

// Describe returns a stream's settings, totals and weights.
func (m *Manager) Describe(ctx context.Context, run Runner, name string) (Description, error) {
	row, err := m.find(ctx, name)
	if err != nil {
		return Description{}, err
	}
	s := &Stream{manager: m, id: row.id}
	var weights []forecast.Weight
	err = s.do(ctx, run, func(t *turn, c *call) error {
		return c.run(c.ctx, func(context.Context, compute.Executor) error {
			weights = t.session.Weights()
			return nil
		})
	})
	return Description{s.summary, weights}, err
}
