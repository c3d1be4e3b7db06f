package forecast

import (
	"cmp"
	"context"
	"errors"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/online"
	"github.com/regretd/regretd/compute/table"
)

// MaxForecasts bounds the rows times the classes of one call.
const MaxForecasts = 1 << 23

// A Result holds the forecasts for some rows. The caller owns its slices.
type Result struct {
	Classes table.Classes
	// Forecasts holds each row's probabilities in turn.
	Forecasts []float64
	// Losses holds each row's loss times its weight, or 0 if it was not learned.
	Losses []float64
	// Error bounds the numerical error of every forecast, at 95%.
	Error float64
	// Dropped counts the rows that were forecast but, having a missing value
	// under table.MissingDrop, could not be learned.
	Dropped int
	// Learned and Loss cover the forecaster's whole life, these rows included.
	// LossError bounds the numerical error of Loss, at 95%.
	Learned         int64
	Loss, LossError float64
}

// Len returns the number of rows.
func (r *Result) Len() int { return len(r.Losses) }

// Forecast returns the probability of each class for row i.
func (r *Result) Forecast(i int) []float64 {
	start, end := i*r.Classes.Count, (i+1)*r.Classes.Count
	return r.Forecasts[start:end:end]
}

// A Pick is a row of a table with the label and weight to play it with.
type Pick struct {
	Row   int
	Label online.Label
	// Count is as in online.Round.
	Count float64
}

// A schedule is the rows to play: all of a table's, or else some picks.
type schedule struct {
	table *table.Table
	picks []Pick
	count int
}

func (s schedule) pick(i int) Pick {
	if s.picks != nil {
		return s.picks[i]
	}
	return Pick{i, s.table.Label(i), s.table.Weight(i)}
}

var errBroken = errors.New("the forecaster failed earlier and cannot be used")

// Check returns the error with which Play would stop at an invalid row, and
// changes nothing. Call it first if an invalid table must teach nothing.
func (s *Session) Check(t *table.Table) error { return s.check(schedule{t, nil, t.Len()}) }

// CheckRows is to PlayRows what Check is to Play.
func (s *Session) CheckRows(t *table.Table, picks []Pick) error {
	return s.check(schedule{t, picks, len(picks)})
}

func (s *Session) check(rows schedule) error {
	if err := s.admit(rows); err != nil {
		return err
	}
	return s.encoder.Check(rows.table, func(yield func(int, bool) bool) {
		for i := range rows.count {
			if pick := rows.pick(i); !yield(pick.Row, pick.Label.Known()) {
				return
			}
		}
	}, s.accept)
}

// admit checks what does not depend on the features.
func (s *Session) admit(rows schedule) error {
	classes := s.settings.Classes.Count
	switch {
	case s.broken:
		return errBroken
	case rows.table.Classes().Count != classes:
		return compute.Inputf("the table has %d classes and the forecaster has %d", rows.table.Classes().Count, classes)
	}
	for _, pick := range rows.picks {
		if soft := pick.Label.Soft; soft == nil && pick.Label.Class >= classes || soft != nil && len(soft) != classes {
			return compute.Inputf("%s: the label does not fit the forecaster's %d classes", rows.table.Place(pick.Row), classes)
		}
	}
	if err := checkTable(rows.table, rows.count); err != nil {
		return err
	}
	return s.encoder.CheckWork(rows.table, rows.count)
}

func checkTable(t *table.Table, rows int) error {
	switch classes := t.Classes().Count; {
	case t.HasForecasts():
		return compute.Syntaxf("a forecaster makes its own forecasts: send others' as columns named in experts, or judge them with /audit")
	case rows*classes > MaxForecasts:
		return compute.Limitf("%d rows of %d classes are more than the limit of %d probabilities: send fewer rows at a time",
			rows, classes, MaxForecasts)
	}
	return nil
}

// Play forecasts each row of a table, and then learns it if it has a label.
//
// At an invalid row it stops, and returns the Result of the rows before it with
// the error. The session can go on from there, unless it is Broken.
func (s *Session) Play(ctx context.Context, t *table.Table, options compute.Options) (*Result, error) {
	return s.play(ctx, options.Exec(), schedule{t, nil, t.Len()})
}

// PlayRows is like Play for chosen rows and labels. The Result follows the picks.
func (s *Session) PlayRows(ctx context.Context, t *table.Table, picks []Pick, options compute.Options) (*Result, error) {
	return s.play(ctx, options.Exec(), schedule{t, picks, len(picks)})
}

// ResultBytes estimates the memory of a table's Result.
func ResultBytes(t *table.Table) int64 {
	return 8 * int64(min(t.Len()*t.Classes().Count, MaxForecasts)+t.Len())
}

func (s *Session) play(ctx context.Context, exec compute.Executor, rows schedule) (*Result, error) {
	result := &Result{Classes: s.settings.Classes, Learned: s.learned, Loss: s.loss, LossError: s.LossError()}
	if err := s.admit(rows); err != nil {
		return result, err
	}
	size := rows.count * result.Classes.Count
	memory := make([]float64, size+rows.count)
	result.Forecasts, result.Losses = memory[:0:size], memory[size:size]
	this, next := blocks.Get().(*block), blocks.Get().(*block)
	defer func() { this.release(); next.release() }()
	// Adaptive refuses no row, so its next block can be encoded while it plays.
	playing := exec
	if s.settings.Strategy == Adaptive && exec.Width() > 1 {
		playing = withSideWork{exec, func() { next.encode(s.encoder, sideShare) }}
	}
	for next.reset(rows, 0); next.start < rows.count; {
		s.encoder.Mark()
		next.encode(s.encoder, 1)
		this, next = next, this
		if next.reset(rows, this.start+len(this.rounds)); this.invalid != nil {
			next.rows.count = next.start
		}
		err := s.playBlock(ctx, playing, this.rounds, result)
		if refusal, refused := errors.AsType[*online.Refusal](err); refused {
			// The encoder has run ahead of the strategy, and must learn only what that did.
			s.encoder.Rewind()
			this.reset(schedule{rows.table, rows.picks, result.Len()}, this.start)
			this.encode(s.encoder, 1)
			err = rows.table.Blame(rows.pick(result.Len()).Row, refusal.Err)
		}
		result.Dropped += this.dropped
		if err = cmp.Or(err, this.invalid); err != nil {
			return result, err
		}
	}
	return result, nil
}

func (s *Session) playBlock(ctx context.Context, exec compute.Executor, rounds []online.Round, result *Result) error {
	if len(rounds) == 0 {
		return nil
	}
	start := len(result.Forecasts)
	end := start + len(rounds)*result.Classes.Count
	// Set beforehand, so that it stays set after a panic.
	s.broken = true
	bound, err := s.forecaster.Play(ctx, rounds, result.Forecasts[start:end:end], compute.Options{Executor: exec})
	if refusal, refused := errors.AsType[*online.Refusal](err); refused {
		rounds, end = rounds[:refusal.Round], start+refusal.Round*result.Classes.Count
	} else if err != nil {
		return err
	}
	s.broken = false
	result.Forecasts, result.Error = result.Forecasts[:end], max(result.Error, bound)
	for _, round := range rounds {
		result.score(round)
	}
	s.learned, s.loss, result.LossError = result.Learned, result.Loss, s.LossError()
	return err
}

// score adds the loss of the next forecast.
func (r *Result) score(round online.Round) {
	loss := 0.0
	if round.Label.Known() {
		loss = round.Weight() * round.Label.Loss(r.Forecast(r.Len()))
		r.Learned++
	}
	r.Losses, r.Loss = append(r.Losses, loss), r.Loss+loss
}
