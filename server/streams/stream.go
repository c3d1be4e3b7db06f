package streams

import (
	"context"
	"errors"
	"fmt"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/forecast"
	"github.com/regretd/regretd/compute/table"
)

// A Stream is one request's handle on a stream. It needs no closing, and is not
// safe for concurrent use. If the stream is deleted, its methods return
// ErrNotFound even once the name is used again.
type Stream struct {
	manager *Manager
	// view is the stream as the handle last saw it, and opened as it first did.
	view
	opened view
}

// Open finds a stream, and loads it if it is not in memory.
func (m *Manager) Open(ctx context.Context, run Runner, name string) (*Stream, error) {
	row, err := m.find(ctx, name)
	if err != nil {
		return nil, err
	}
	s := &Stream{manager: m, view: view{row: row}}
	if v := m.cache.peek(row.id); v != nil && v.covers(row) && v.deadline > m.now().UnixMilli() {
		s.view = *v
	} else if err := s.refresh(ctx, run); err != nil {
		return nil, err
	}
	s.opened = s.view
	return s, nil
}

// covers reports whether a view is as new as a row of the streams table.
func (v *view) covers(row streamRow) bool {
	return v.head >= row.head && v.first >= row.first && v.row.revision == row.revision && v.row.name == row.name
}

func (m *Manager) find(ctx context.Context, name string) (streamRow, error) {
	if checkName(name) != nil {
		return streamRow{}, ErrNotFound
	}
	return readStream(ctx, m.store, `name = $1`, name)
}

// do makes a call, and notes how the stream stood after it.
func (s *Stream) do(ctx context.Context, run Runner, use func(*transaction, *call) error) error {
	var after view
	err := s.manager.do(ctx, s.row.id, run, func(t *transaction, c *call) error {
		if err := use(t, c); err != nil {
			return err
		}
		after = t.currentView()
		return nil
	})
	if err == nil {
		s.view = after
	}
	return err
}

func (s *Stream) refresh(ctx context.Context, run Runner) error {
	return s.do(ctx, run, func(*transaction, *call) error { return nil })
}

// Summary describes the stream as this handle last saw it.
func (s *Stream) Summary() Summary { return s.summary }

// Options say how to read a table for Play. Add the roles of a CSV's columns.
func (s *Stream) Options() table.Options {
	options := s.opened.options
	// A reader of lines outlives many calls, and the session may be replaced.
	options.KindOf = func(column string) table.Kind { return s.options.KindOf(column) }
	return options
}

// Explain adds a stream's remedy to an error from reading rows with Options.
func (s *Stream) Explain(err error) error {
	if errors.Is(err, table.ErrUnknownClass) {
		return fmt.Errorf("%w; PATCH /streams/{name} adds classes to a stream", err)
	}
	return err
}

// A Description is what a stream's Summary leaves out.
type Description struct {
	Recent Recent
	// Weights is a page of WeightCount in all, strongest first.
	Weights     []forecast.Weight
	WeightCount int
}

// Describe returns the recent loss and up to limit weights, after offset stronger ones.
func (s *Stream) Describe(ctx context.Context, run Runner, offset, limit int) (d Description, err error) {
	err = s.do(ctx, run, func(t *transaction, c *call) error {
		// Listing every weight, to rank them, takes about as much memory as a snapshot.
		if err := t.reserve(t.bytes() + snapshotMemory(t.session.Bytes())); err != nil {
			return err
		}
		return c.run(c.ctx, func(context.Context, compute.Executor) error {
			d.Recent = t.baseRate.recent()
			d.Weights, d.WeightCount = t.session.Strongest(offset, limit)
			return nil
		})
	})
	return d, err
}
