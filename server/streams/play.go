package streams

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/forecast"
	"github.com/regretd/regretd/compute/online"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/server/store"
)

// A Status says what became of a row.
type Status uint8

// Replies are stored with these numbers, so a new one goes last.
const (
	// Forecast is a row with no id and no label, of which nothing is kept.
	Forecast Status = iota
	// Learned is a row that was learned now.
	Learned
	// Pending is a row that waits for its label, whether or not it is new.
	Pending
	// Duplicate is a row that was learned before, sent with the same label or none.
	Duplicate
	// Conflict is a label for an id that was given another first, which stands.
	Conflict
	// Unknown is a label whose row has expired, or that there is no room to hold.
	Unknown
	// Held is a label that waits for its row.
	Held
)

func (s Status) String() string {
	return [...]string{"forecast", "learned", "pending", "duplicate", "conflict", "unknown", "held"}[s]
}

// A Result has a forecast, a loss and a status for each row. An id that was
// seen before has its first forecast. Only a row that was learned now has a loss.
type Result struct {
	forecast.Result
	Statuses []Status
}

// HasForecast is false for a label without a row, whose forecast is all zeros.
func (r *Result) HasForecast(i int) bool {
	return slices.ContainsFunc(r.Forecast(i), func(p float64) bool { return p != 0 })
}

var errChanged = fmt.Errorf("the stream's classes or columns were changed during this request, so send what was not answered in a new one; %w", store.ErrBusy)

// Play forecasts each row of a table read with Options, and learns those that
// have labels. What it returns is durable. An invalid batch teaches nothing;
// after store.ErrUnavailable it has taught everything or nothing.
func (s *Stream) Play(ctx context.Context, run Runner, rows *table.Table) (*Result, error) {
	return s.PlayOnce(ctx, run, rows, Retry{})
}

// PlayOnce is Play for a request that may be sent again. If its key was used in
// the last KeyLife, it teaches nothing and returns the first result.
func (s *Stream) PlayOnce(ctx context.Context, run Runner, rows *table.Table, retry Retry) (*Result, error) {
	return s.play(ctx, run, rows, retry, nil)
}

// overlapRows is the size from which a batch of lines gains more by being committed
// in the background than by sharing its commit.
const overlapRows = 256

// PlayLines is Play for lines that are answered one by one. At an invalid row it
// returns both the error and the result of the rows before it. After any other
// error the result is nil.
//
// The result must not be shown, nor the stream used again, until durable has
// returned nil. Meanwhile the caller may print it, and read more rows.
func (s *Stream) PlayLines(ctx context.Context, run Runner, rows *table.Table) (result *Result, durable func() error, err error) {
	if rows.Len() < overlapRows {
		result, err = s.play(ctx, run, rows, Retry{}, func(*transaction, *Result, error) {})
		return result, func() error { return nil }, err
	}
	played, ended, handle := make(chan struct{}), make(chan struct{}), *s
	var failure error
	go func() {
		defer close(ended)
		committed, fault := handle.play(ctx, run, rows, Retry{}, func(t *transaction, r *Result, fault error) {
			// With no call after it, this one is never made again, so rows is free.
			result, err, t.closed = r, fault, true
			close(played)
		})
		if committed == nil {
			failure = fault
		}
	}()
	select {
	case <-played:
	case <-ended:
	}
	if result == nil {
		return nil, nil, failure
	}
	return result, func() error {
		<-ended
		s.view = handle.view
		return failure
	}, err
}

// play plays all the rows or none, unless there is a partly to tell how far it got.
func (s *Stream) play(ctx context.Context, run Runner, rows *table.Table, retry Retry, partly func(*transaction, *Result, error)) (result *Result, err error) {
	whole := partly == nil
	release, err := s.manager.waitForRoom(ctx, rows)
	if err != nil {
		return nil, err
	}
	defer release()
	var fault error
	err = s.do(ctx, run, func(t *transaction, c *call) (err error) {
		if result, err = t.findReply(c.ctx, retry); result != nil || err != nil {
			return err
		}
		if t.row.revision != s.opened.row.revision && !t.summary.Settings.Equal(s.opened.summary.Settings.Settings) {
			return errChanged
		}
		if err := t.admit(rows); err != nil {
			return err
		}
		b, err := t.plan(c.ctx, rows, whole)
		if err == nil {
			err = t.compute(c, b.play)
		}
		if err != nil {
			return err
		}
		if whole && b.fault != nil {
			return b.fault
		}
		result, fault = new(b.result), b.fault // a copy, which lets the batch go
		if t.saveReply(retry, result); !whole {
			partly(t, result, fault)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return result, fault
}

// admit reserves the memory for a batch, or refuses one that could never have it.
func (t *transaction) admit(rows *table.Table) error {
	if growth := t.session.Growth(rows); growth > t.manager.cache.limit() {
		return compute.Limitf("the forecaster could need %d MiB more for these rows; send fewer rows or columns, or raise --memory", growth>>20)
	}
	// A snapshot that is still due had no memory at the last commit, so now it is waited for.
	if t.snapshotDue() {
		t.serving.memory = max(t.serving.memory, t.bytes()+snapshotMemory(t.bytes()))
		if err := t.reserve(t.serving.memory); err != nil {
			return err
		}
	}
	return t.reserveToPlay(rows)
}

// play returns an error only if it leaves the state invalid. One that does not is
// left in b.fault.
func (b *batch) play(ctx context.Context, exec compute.Executor) error {
	mixed := len(b.unblocked) > 0 || slices.ContainsFunc(b.steps, func(s step) bool { return s.action == playLate })
	b.writeRows(mixed)
	picks := make([]forecast.Pick, 0, b.end)
	for i := range b.end {
		if b.steps[i].action == playNew {
			picks = append(picks, b.pick(i))
		}
	}
	if b.fault == nil && b.whole {
		b.fault = b.session.CheckRows(b.table, picks)
	}
	if b.fault != nil && b.whole {
		return nil
	}
	b.result.Result = forecast.Result{
		Classes: b.summary.Settings.Classes, Forecasts: make([]float64, 0, b.end*b.classes()), Losses: make([]float64, 0, b.end),
	}
	var err error
	if mixed {
		err = b.playMixed(ctx, exec)
	} else {
		err = b.playNew(ctx, exec, picks)
	}
	if err != nil {
		return err
	}
	if b.fault != nil && b.whole {
		return b.fault // the check missed it, and what came before must be undone
	}
	b.answerUpTo(b.end)
	b.result.Learned, b.result.Loss, b.result.LossError = b.summary.Learned, b.summary.Loss, b.session.LossError()
	return nil
}

// pick returns a new row as the session is to play it.
func (b *batch) pick(i int) forecast.Pick {
	s := &b.steps[i]
	if b.joinsQueue(s) {
		return forecast.Pick{Row: i, Label: online.Unlabelled}
	}
	return forecast.Pick{Row: i, Label: s.after.label, Count: b.count(i)}
}

// count returns the weight that row i's id first came with.
func (b *batch) count(i int) float64 {
	switch s := &b.steps[i]; {
	case s.action == playNew:
		return b.table.Weight(i)
	case s.earlier >= 0:
		return b.table.Weight(int(s.earlier))
	default:
		return s.stored.count
	}
}

// playNew plays rows that are all in the request's table. It does so in parts,
// so that the database can store each while the next is played.
func (b *batch) playNew(ctx context.Context, exec compute.Executor, picks []forecast.Pick) error {
	for part := range slices.Chunk(picks, max(len(picks)/max(b.size/partBytes, 1), 1)) {
		result, err := b.session.PlayRows(ctx, b.table, part, compute.Options{Executor: exec})
		if err != nil && !b.refused(err) {
			return err
		}
		done := 0
		for ; result != nil && done < result.Len(); done++ {
			b.answerUpTo(part[done].Row)
			b.recordNew(part[done].Row, result.Forecast(done), result.Error)
		}
		if err != nil {
			b.end, b.fault = part[done].Row, err
			break
		}
		b.stage(ctx)
	}
	return nil
}

// playMixed plays new rows, late labels and unblocked rounds in their order.
func (b *batch) playMixed(ctx context.Context, exec compute.Executor) error {
	// Each of the entries is for a row of the batch, or else an unblocked round.
	type source struct {
		row       int
		unblocked *unblocked
	}
	var sources []source
	var entries []entry
	rest := b.unblocked
	for i := range b.end {
		if s := &b.steps[i]; s.action == playNew || s.action == playLate {
			pick := b.pick(i)
			sources, entries = append(sources, source{row: i}), append(entries, entry{row: s.row, label: pick.Label, count: pick.Count})
		}
		for ; len(rest) > 0 && rest[0].after == i; rest = rest[1:] {
			u := &rest[0]
			if u.labelRow >= 0 {
				u.entry = entry{row: b.steps[u.labelRow].row, label: b.steps[u.labelRow].after.label, count: b.count(u.labelRow)}
			}
			sources, entries = append(sources, source{i, u}), append(entries, u.entry)
		}
	}
	stop := errors.New("a new row is invalid")
	err := b.playStored(ctx, exec, entries, func(k int, o outcome) error {
		switch i, u := sources[k].row, sources[k].unblocked; {
		case u != nil:
			b.answerUpTo(i + 1)
			if u.labelRow >= 0 {
				u.entry = b.labelEntry(u.labelRow, b.result.Forecast(u.labelRow))
			}
			u.entry.event = dequeued
			b.record(&u.entry, b.hash(u.entry.id))
		case b.steps[i].action == playLate:
			// Its row was accepted, so its label counts even if it can no longer teach.
			b.answerUpTo(i + 1)
		case o.refusal == nil:
			b.answerUpTo(i)
			b.recordNew(i, o.forecast, o.bound)
		default:
			// Asked about the request's own table, the session names the right line.
			if b.end, b.fault = i, b.session.CheckRows(b.table, []forecast.Pick{b.pick(i)}); b.fault == nil {
				b.fault = o.refusal
			}
			return stop
		}
		return nil
	})
	if errors.Is(err, stop) {
		return nil
	}
	return err
}

// recordNew answers and records a new row that the session has just forecast.
func (b *batch) recordNew(i int, given []float64, bound float64) {
	s := &b.steps[i]
	if s.claims {
		if s.earlier >= 0 {
			s.number = b.steps[s.earlier].number
		}
		b.record(&entry{event: released, waited: s.number}, 0)
	}
	s.number, s.bound = b.head, b.give(given, bound)
	e := entry{event: learned, id: b.table.ID(i), row: s.row, count: b.count(i), label: s.after.label, forecast: given, bound: s.bound}
	loss := 0.0
	if b.joinsQueue(s) {
		e.event, e.deadline, e.label = waiting, b.rowDeadline, online.Unlabelled
	}
	if b.statuses[i] != Forecast {
		loss = b.record(&e, s.hash)
	}
	if e.event == waiting && s.claims {
		loss = b.record(new(b.labelEntry(i, given)), s.hash)
	}
	b.answer(given, s.bound, loss)
}

// labelEntry returns the entry in which row i labels the waiting entry of its step.
func (b *batch) labelEntry(i int, given []float64) entry {
	s := &b.steps[i]
	e := entry{event: queued, waited: s.number, id: b.table.ID(i), row: s.row, count: b.count(i), label: s.after.label, forecast: given, bound: s.bound}
	if s.action == playLate {
		e.event = labelled
	}
	return e
}

// answerUpTo answers and records the rows before end that need no new forecast.
func (b *batch) answerUpTo(end int) {
	for i := b.result.Len(); i < end; i++ {
		s := &b.steps[i]
		var given []float64
		if s.earlier >= 0 {
			earlier := &b.steps[s.earlier]
			given, s.number, s.bound = b.result.Forecast(int(s.earlier)), earlier.number, earlier.bound
		} else if s.stored != nil && s.stored.event != expired {
			given, s.bound = s.stored.forecast, s.stored.bound
		}
		loss := 0.0
		switch s.action {
		case holdEarly:
			s.number = b.head
			b.record(&entry{event: held, deadline: b.labelDeadline, id: b.table.ID(i), label: s.after.label}, s.hash)
		case playLate, queueLate:
			given = b.baseRate.extend(given, s.after.label)
			loss = b.record(new(b.labelEntry(i, given)), s.hash)
		}
		b.answer(padded(given, b.classes()), s.bound, loss)
	}
}

func (b *batch) answer(given []float64, bound, loss float64) {
	r := &b.result
	r.Forecasts, r.Losses, r.Error = append(r.Forecasts, given...), append(r.Losses, loss), max(r.Error, bound)
	r.Statuses = b.statuses[:len(r.Losses)]
}
