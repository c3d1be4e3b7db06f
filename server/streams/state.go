package streams

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/forecast"
	"github.com/regretd/regretd/compute/online"
	"github.com/regretd/regretd/compute/table"
	tablejson "github.com/regretd/regretd/compute/table/json"
)

// A state is what follows from the first head entries of a stream's log.
type state struct {
	id           int64
	summary      Summary
	defaultLabel online.Label

	head    int64
	session *forecast.Session
	ids     index
	pending pending

	// checkpoint is the head of the latest snapshot, and unsaved has the marks
	// since then. debt estimates the time to replay from there.
	checkpoint    int64
	unsaved       []mark
	debt          time.Duration
	snapshotBytes int
	// rebuilt says that the log was replayed from its start, past a useless snapshot.
	rebuilt bool
}

func newState(ctx context.Context, row streamRow) (*state, error) {
	summary, err := row.summary()
	if err != nil {
		return nil, err
	}
	s := &state{id: row.id, summary: summary, ids: newIndex(0)}
	if s.session, err = forecast.New(summary.Settings.Settings); err != nil {
		return nil, err
	}
	s.defaultLabel, err = summary.Settings.defaultLabel(ctx, s.session.Options())
	return s, err
}

// A view is what can be known of a state without holding its turn.
type view struct {
	head    int64
	summary Summary
	options table.Options
	// deadline is when the next waiting row is due.
	deadline int64
}

func (s *state) view() view {
	v := view{head: s.head, summary: s.summary, options: s.session.Options(), deadline: math.MaxInt64}
	if s.pending.len() > 0 {
		v.deadline = s.pending.waiters[0].due()
	}
	return v
}

func (s *state) classes() int { return s.summary.Settings.Classes.Count }

func (s *state) bytes() int64 {
	return s.session.Bytes() + 8*int64(len(s.ids.slots)+cap(s.unsaved)+4*cap(s.pending.waiters))
}

// apply follows an entry in all but the session and the totals. hash is that of
// its id, if it has one.
func (s *state) apply(e *entry, hash mark) {
	if e.id.Text != "" {
		s.unsaved = append(s.unsaved, hash.at(s.head))
	}
	switch {
	case e.event == waiting:
		s.pending.add(waiter{number: s.head, deadline: e.deadline, mark: hash.at(s.head)})
	case e.event == held:
		s.pending.hold(e.waited, s.head)
	case e.event.follows():
		s.pending.close(e.waited)
	}
	s.head++
	s.debt += entryDebt
}

// remember adds marks to the index. Doing many at once overlaps their cache misses.
func (s *state) remember(marks []mark) {
	s.ids.reserve(len(marks), func(m mark) bool {
		number := m.number(s.head)
		return number >= s.head-IDWindow || s.pending.find(number) != nil
	})
	for _, m := range marks {
		s.ids.add(m)
	}
}

// playStored plays the rows and labels of entries. It tells
// played of each in turn, with its forecast or the reason it was refused, and
// stops if that returns an error.
//
// A row can be refused although it was once forecast, because a column's kind
// is fixed only by its first learned value.
func (s *state) playStored(ctx context.Context, exec compute.Executor, entries []entry,
	played func(i int, forecast []float64, bound float64, refusal error) error,
) error {
	if len(entries) == 0 {
		return nil
	}
	rows, picks := make([][]byte, len(entries)), make([]forecast.Pick, len(entries))
	for i := range entries {
		rows[i], picks[i] = entries[i].row, forecast.Pick{Row: i, Label: entries[i].label}
	}
	var result *forecast.Result
	t, err := tablejson.ReadRows(rows, s.session.Options())
	if err == nil {
		result, err = s.session.PlayRows(ctx, exec, t, picks)
	}
	if err != nil && !s.refused(err) {
		return err
	}
	done := 0
	for ; result != nil && done < result.Len(); done++ {
		if err := played(done, result.Forecast(done), result.Error, nil); err != nil {
			return err
		}
	}
	if err != nil && len(rows) == 1 {
		return played(0, nil, 0, err)
	}
	for i := done; i < len(rows); i++ {
		if err := ctx.Err(); err != nil {
			return err
		}
		err := s.playStored(ctx, exec, entries[i:i+1], func(_ int, forecast []float64, bound float64, refusal error) error {
			return played(i, forecast, bound, refusal)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// refused reports whether an error blames a row and has left the session usable.
func (s *state) refused(err error) bool { return !s.session.Broken() && blamesInput(err) }

func blamesInput(err error) bool {
	return errors.As(err, new(*compute.InputError)) || errors.As(err, new(*compute.SyntaxError)) || errors.As(err, new(*compute.LimitError))
}
