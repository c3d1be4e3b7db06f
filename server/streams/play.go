package streams

import (
	"context"
	"errors"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/forecast"
	"github.com/regretd/regretd/compute/table"
)

// A Status says what became of a row.
type Status uint8

const (
	// Forecast is a row with no id and no label, of which nothing is kept.
	Forecast Status = iota
	// Learned is a row that was learned now.
	Learned
	// Pending is a row that waits for its label, whether or not it is new.
	Pending
	// Duplicate is a row that was learned before, sent with the same label or none.
	Duplicate
	// Conflict is a row that was learned before with another label. It is also a
	// late label for a row that no longer fits the kinds of the stream's columns.
	Conflict
	// Unknown is an id without features that was never seen, or has expired. Its
	// forecast is all zeros, and is not to be shown.
	Unknown
)

func (s Status) String() string {
	return [...]string{"forecast", "learned", "pending", "duplicate", "conflict", "unknown"}[s]
}

// A Result has a forecast, a loss and a status for each row. An id that was
// seen before has its first forecast. Only a Learned row has a loss.
type Result struct {
	forecast.Result
	Statuses []Status
}

// Play forecasts each row of a table read with Options, and learns those that
// have labels. What it returns is durable. An invalid batch teaches nothing;
// after store.ErrUnavailable it has taught everything or nothing.
func (s *Stream) Play(ctx context.Context, run Runner, rows *table.Table) (*Result, error) {
	return s.play(ctx, run, rows, true)
}

// PlayLines is Play for lines that are answered one by one. At an invalid row
// it returns both the error and the durable result of the rows before it. After
// any other error the result is nil.
func (s *Stream) PlayLines(ctx context.Context, run Runner, rows *table.Table) (*Result, error) {
	return s.play(ctx, run, rows, false)
}

func (s *Stream) play(ctx context.Context, run Runner, rows *table.Table, whole bool) (*Result, error) {
	release, err := s.manager.admit(ctx, rows)
	if err != nil {
		return nil, err
	}
	defer release()
	var b *batch
	err = s.do(ctx, run, func(t *turn, c *call) (err error) {
		if b, err = t.newBatch(c.ctx, rows, whole); err != nil {
			return err
		}
		return t.compute(c, b.play)
	})
	switch {
	case err != nil:
		return nil, err
	case whole && b.invalid != nil:
		return nil, b.invalid
	}
	return new(b.result), b.invalid // a copy, which lets the batch go
}

// play returns an error only if it has spoilt the state. One that has not is
// left in b.invalid.
func (b *batch) play(ctx context.Context, exec compute.Executor) error {
	b.decide()
	if b.invalid == nil && b.whole {
		b.invalid = b.session.CheckRows(b.rows, b.picks)
	}
	if b.invalid != nil && b.whole {
		return nil
	}
	known := len(b.unsaved)
	play := b.playFresh
	if b.hasLate {
		play = b.playMixed
	}
	if err := play(ctx, exec); err != nil {
		return err
	}
	if b.invalid != nil && b.whole {
		return b.invalid // the check missed it, and what came before must be undone
	}
	b.answerUpTo(b.end)
	b.remember(b.unsaved[known:])
	b.result.Learned, b.result.Loss = b.summary.Learned, b.summary.Loss
	return nil
}

// playFresh plays rows that are all in the request's table.
func (b *batch) playFresh(ctx context.Context, exec compute.Executor) error {
	if len(b.picks) == 0 {
		return nil
	}
	result, err := b.session.PlayRows(ctx, exec, b.rows, b.picks)
	if err != nil && !b.refused(err) {
		return err
	}
	done := 0
	for ; result != nil && done < result.Len(); done++ {
		b.settle(b.picks[done].Row, result.Forecast(done), result.Error)
	}
	if err != nil {
		b.invalid, b.end = err, b.picks[done].Row
	}
	return nil
}

// playMixed plays new rows and late labels in their order.
func (b *batch) playMixed(ctx context.Context, exec compute.Executor) error {
	var played []int
	var entries []entry
	for i, m := range b.moves[:b.end] {
		if b.statuses[i] == Forecast {
			m.row = b.rows.AppendRow(nil, i)
			if b.bytes += len(m.row); b.bytes > MaxBatchBytes {
				b.end, b.invalid = i, errBatchTooLarge()
				break
			}
		}
		if m.action == fresh || m.action == late {
			played, entries = append(played, i), append(entries, entry{row: m.row, label: b.rows.Label(i)})
		}
	}
	stop := errors.New("a new row is invalid")
	err := b.playStored(ctx, exec, entries, func(k int, given []float64, bound float64, refusal error) error {
		switch i := played[k]; {
		case refusal == nil:
			b.settle(i, given, bound)
		case b.moves[i].action == late:
			b.moves[i].action, b.statuses[i] = repeat, Conflict
		default:
			// Asked about the request's own table, the session names the right line.
			if b.invalid = b.session.CheckRows(b.rows, []forecast.Pick{{Row: i, Label: entries[k].label}}); b.invalid == nil {
				b.invalid = refusal
			}
			b.end = i
			return stop
		}
		return nil
	})
	if errors.Is(err, stop) {
		return nil
	}
	return err
}

// settle answers and records a row that the session has just played.
func (b *batch) settle(i int, given []float64, bound float64) {
	b.answerUpTo(i)
	b.store(i, given, bound)
}

// store answers and records a row. given counts only if the row is fresh.
func (b *batch) store(i int, given []float64, bound float64) {
	m := &b.moves[i]
	e := entry{event: learned, id: b.rows.ID(i), row: m.row, label: b.rows.Label(i), forecast: given, bound: bound}
	switch {
	case m.action == late:
		e.event = labelled
	case m.action == hold:
		e.event = held
	case !e.label.Known():
		e.event, e.deadline = waiting, b.deadline
	}
	if e.event.follows() {
		e.waited, e.forecast, e.bound = b.first(m)
	}
	m.number, m.bound = b.head, e.bound
	loss := 0.0
	if b.statuses[i] != Forecast {
		loss = b.record(&e, m.hash)
	}
	b.answer(e.forecast, e.bound, loss)
}

// answerUpTo answers the rows before end that the session does not play.
func (b *batch) answerUpTo(end int) {
	for i := len(b.result.Losses); i < end; i++ {
		switch m := &b.moves[i]; {
		case m.action == hold:
			b.store(i, nil, 0)
		case b.statuses[i] == Unknown:
			b.answer(make([]float64, b.classes()), 0, 0)
		default:
			if m.earlier >= 0 && b.statuses[m.earlier] == Conflict {
				b.statuses[i] = Conflict
			}
			var given []float64
			m.number, given, m.bound = b.first(m)
			b.answer(given, m.bound, 0)
		}
	}
}

// first returns the latest entry of a row's id, and the forecast it was given.
func (b *batch) first(m *move) (number int64, given []float64, bound float64) {
	if m.earlier >= 0 {
		earlier := &b.moves[m.earlier]
		return earlier.number, b.result.Forecast(int(m.earlier)), earlier.bound
	}
	return m.number, m.stored.forecast, m.stored.bound
}

func (b *batch) answer(given []float64, bound, loss float64) {
	r := &b.result
	r.Forecasts, r.Losses, r.Error = append(r.Forecasts, given...), append(r.Losses, loss), max(r.Error, bound)
	r.Statuses = b.statuses[:len(r.Losses)]
}
