package server

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/regretd/regretd/api"
	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/forecast"
	"github.com/regretd/regretd/compute/table"
	tablejson "github.com/regretd/regretd/compute/table/json"
	"github.com/regretd/regretd/server/duplex"
	"github.com/regretd/regretd/server/pool"
	"github.com/regretd/regretd/server/problem"
	"github.com/regretd/regretd/server/request"
	"github.com/regretd/regretd/server/streams"
	"github.com/regretd/regretd/server/wire"
)

// The lines that have arrived are played in batches. These bound a batch's
// memory, and how long it keeps a worker under the slowest strategy.
const (
	batchNumbers    = 128 << 10
	batchBayesLines = 256
)

// A linePlayer answers one NDJSON request. Lines are played as they arrive, so
// while the client is silent it holds no worker.
type linePlayer struct {
	in       *request.Request
	metrics  metrics
	settings forecast.Settings
	reader   *tablejson.LineReader
	// It plays a session of its own or else a stream.
	session *forecast.Session
	stream  *streams.Stream

	loss float64
	// reply is yet to be sent. For a stream it must wait for durable.
	reply   []byte
	durable func() error
}

func (s *Server) newLinePlayer(ctx context.Context, in *request.Request, stream string) (p *linePlayer, err error) {
	p = &linePlayer{in: in, metrics: s.metrics}
	var reading table.Options
	if stream != "" {
		if p.stream, err = s.openStream(ctx, stream); err != nil {
			return nil, err
		}
		p.settings, p.loss, reading = p.stream.Summary().Settings.Settings, p.stream.Summary().Loss, p.stream.Options()
	} else {
		if p.settings, err = forecasterSettings(in); err != nil {
			return nil, err
		}
		if p.session, err = forecast.New(p.settings); err != nil {
			return nil, err
		}
		p.settings, reading = p.session.Settings(), p.session.Options()
	}
	p.reader, err = tablejson.NewLineReader(reading)
	return p, err
}

// predictLines answers an NDJSON request. Once a line is answered, an error is the last line.
func (s *Server) predictLines(w http.ResponseWriter, r *http.Request, in *request.Request, stream string) (err error) {
	p, err := s.newLinePlayer(r.Context(), in, stream)
	if err != nil {
		return err
	}
	exchange, err := duplex.Open(w, r, s.exchanges)
	if err != nil {
		return err
	}
	in.Task.Begin() // Its client can be made to wait by not reading from it.
	defer func() {
		if value := recover(); value != nil {
			err = compute.Recovered(value)
		}
		err = exchange.Close(r.Context(), err, func(err error) []byte {
			return wire.JSON(api.ForecastLine{Error: new(s.problems.Describe(problem.RequestID(w), err))})
		})
	}()
	err = p.playAll(r.Context(), exchange)
	return cmp.Or(p.send(r.Context(), exchange), err)
}

func (p *linePlayer) playAll(ctx context.Context, exchange *duplex.Exchange) error {
	for {
		lines, err := exchange.Read(ctx)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err = cmp.Or(err, p.countMemory(exchange)); err != nil {
			return err
		}
		for len(lines) > 0 {
			batch := firstLines(lines, p.batchLines())
			lines = lines[len(batch):]
			err := p.play(ctx, exchange, batch)
			// A stream's next lines, if they have come, are read while these are committed.
			if err == nil && (p.stream == nil || len(lines) == 0 && !exchange.Ready()) {
				err = p.send(ctx, exchange)
			}
			if err != nil {
				return err
			}
		}
		if err := p.countMemory(exchange); err != nil {
			return err
		}
	}
}

// send sends the answers that are waiting, once their rounds are durable.
func (p *linePlayer) send(ctx context.Context, exchange *duplex.Exchange) error {
	reply, durable := p.reply, p.durable
	if p.reply, p.durable = reply[:0], nil; durable != nil {
		if err := durable(); err != nil {
			return err
		}
	}
	return exchange.Write(ctx, reply)
}

func (p *linePlayer) countMemory(exchange *duplex.Exchange) error {
	return p.in.Memory.Resize(exchange.Bytes() + int64(2*cap(p.reply))) // The reply is in the spool as well.
}

func (p *linePlayer) batchLines() int {
	if p.settings.Strategy == forecast.Bayes {
		return batchBayesLines
	}
	return max(batchNumbers/p.settings.Classes.Count, 1)
}

func firstLines(text []byte, count int) []byte {
	if bytes.Count(text, []byte("\n")) <= count {
		return text
	}
	end := 0
	for range count {
		end += bytes.IndexByte(text[end:], '\n') + 1
	}
	return text[:end]
}

// play sets p.reply to the answers to some lines, up to the first bad one. It
// sends any earlier answers first.
func (p *linePlayer) play(ctx context.Context, exchange *duplex.Exchange, lines []byte) error {
	task, began := p.in.Task, time.Now()
	played := &batch{strategy: p.settings.Strategy}
	first, locked := roundKinds(len(lines))

	var unreadable, unplayable error
	err := task.Do(ctx, first, func(ctx context.Context, options compute.Options) error {
		played.rows, unreadable = p.reader.Read(lines)
		if p.session != nil {
			if err := task.Memory.Resize(p.session.Bytes() + p.session.Growth(played.rows)); err != nil {
				return err
			}
			var result *forecast.Result
			if result, unplayable = p.session.Play(ctx, played.rows, options); result != nil {
				played.Result.Result = *result
				p.answer(played, began)
			}
			return task.Memory.Resize(p.session.Bytes())
		}
		return nil
	})
	if err == nil && p.stream != nil {
		err = p.send(ctx, exchange)
	}
	if err == nil && p.stream != nil && played.rows.Len() > 0 {
		var result *streams.Result
		if result, p.durable, unplayable = p.stream.PlayLines(ctx, runner(task, locked), played.rows); result != nil {
			played.Result = *result
			// These rounds are being committed, so they are answered even while the service stops.
			err = task.Do(context.WithoutCancel(ctx), pool.Small, func(context.Context, compute.Options) error {
				p.answer(played, began)
				return nil
			})
		}
	}
	if p.stream != nil && unreadable != nil {
		unreadable = p.stream.Explain(unreadable)
	}
	return cmp.Or(err, unplayable, unreadable)
}

func (p *linePlayer) answer(played *batch, began time.Time) {
	p.reply, p.loss = played.appendLines(p.reply, p.loss), played.Loss
	p.metrics.forecast(played, began)
}
