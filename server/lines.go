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
	"github.com/regretd/regretd/server/pool"
	"github.com/regretd/regretd/server/streams"
)

// A turn is the lines that are played at once. These bound its memory, and how
// long it keeps a worker under the slowest strategy.
const (
	turnNumbers    = 128 << 10
	turnBayesLines = 256
)

// A dialogue is one NDJSON request. Lines are played as they arrive, so while
// the client is silent it holds no worker.
type dialogue struct {
	server   *Server
	settings forecast.Settings
	reader   *table.LineReader
	// It plays a session of its own or else a stream.
	session *forecast.Session
	stream  *streams.Stream

	loss  float64
	reply []byte
	wide  bool
}

func (s *Server) newDialogue(ctx context.Context, settings predictSettings) (d *dialogue, err error) {
	d = &dialogue{server: s}
	var options table.Options
	if settings.Stream != "" {
		if d.stream, err = s.streams.Open(ctx, s.runner(pool.Small), settings.Stream); err != nil {
			return nil, err
		}
		d.settings, d.loss, options = d.stream.Summary().Settings.Settings, d.stream.Summary().Loss, d.stream.Options()
	} else {
		if d.session, err = forecast.New(settings.settings()); err != nil {
			return nil, err
		}
		d.settings, options = d.session.Settings(), d.session.Options()
	}
	d.reader, err = table.NewLineReader(options)
	return d, err
}

// predictLines answers an NDJSON request. Once the reply has begun, an error is its last line.
func (s *Server) predictLines(w http.ResponseWriter, r *http.Request, in *request, settings predictSettings) error {
	d, err := s.newDialogue(r.Context(), settings)
	if err != nil {
		return err
	}
	control := http.NewResponseController(w)
	if err := control.EnableFullDuplex(); err != nil {
		return err
	}
	if r.Header.Get("Expect") != "" {
		w.WriteHeader(http.StatusContinue)
	}
	w.Header().Set("Content-Type", ndjsonType)
	// The body may be left unfinished, and then the connection cannot be used again.
	w.Header().Set("Connection", "close")
	w.WriteHeader(http.StatusOK)

	replies, lines := newSpool(w, s.disk), newInbox(r.Body, control)
	defer lines.close()
	defer replies.close()
	if err := d.converse(r.Context(), lines, replies, &in.memory); err != nil {
		replies.put(mustJSON(api.ForecastLine{Error: new(s.problem(requestID(w), err))}))
		lines.discard(r.Context())
	}
	return nil
}

func (d *dialogue) converse(ctx context.Context, lines *inbox, replies *spool, memory *pool.Hold) error {
	var unplayed []byte
	for ended := false; !ended; {
		var err error
		searched := len(unplayed)
		unplayed, err = lines.take(ctx, d.server.draining.Done(), unplayed)
		if ended = errors.Is(err, io.EOF); err != nil && !ended {
			return err
		}
		var whole []byte
		if ended {
			whole = unplayed
		} else if last := bytes.LastIndexByte(unplayed[searched:], '\n'); last >= 0 {
			whole = unplayed[:searched+last+1]
		}
		for rest := whole; len(rest) > 0; {
			turn := firstLines(rest, d.turnLines())
			rest = rest[len(turn):]
			err := d.play(ctx, turn)
			if len(d.reply) > 0 {
				replies.put(d.reply)
			}
			if err == nil {
				err = replies.waitForRoom(ctx)
			}
			if err != nil {
				return err
			}
		}
		if unplayed = unplayed[:copy(unplayed, unplayed[len(whole):])]; len(unplayed) > maxLineBytes {
			return refusef(http.StatusRequestEntityTooLarge, "a line is longer than the limit of %d MiB; end each round with a newline", maxLineBytes>>20)
		}
		// A client that sends in bulk gets a wide inbox, while there is memory to spare.
		if !d.wide && len(whole) > narrowInbox/2 && d.server.bodies.Used() < d.server.config.share(bodyShare)/2 {
			d.wide = true
			lines.widen()
		}
		if err := memory.Resize(d.bytes(unplayed)); err != nil {
			return err
		}
	}
	return nil
}

func (d *dialogue) turnLines() int {
	if d.settings.Strategy == forecast.Bayes {
		return turnBayesLines
	}
	return max(turnNumbers/d.settings.Classes.Count, 1)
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

// bytes estimates the memory held. The inbox and the table are each about as
// large as what is unplayed, and the spool as the reply.
func (d *dialogue) bytes(unplayed []byte) int64 {
	bytes := int64(3*cap(unplayed) + 2*cap(d.reply))
	if d.wide {
		bytes = max(bytes, 8*wideInbox)
	}
	if d.session != nil {
		bytes += d.session.Bytes()
	}
	return bytes
}

// play sets d.reply to the answers to some lines, up to the first bad one.
func (d *dialogue) play(ctx context.Context, lines []byte) error {
	d.reply = d.reply[:0]
	class, began := roundsClass(len(lines))|pool.Committed, time.Now()
	played := &batch{strategy: d.settings.Strategy}

	var unreadable, unplayable error
	err := d.server.pool.Do(ctx, class, func(ctx context.Context, exec compute.Executor) error {
		played.rows, unreadable = d.reader.Read(lines)
		if d.session != nil {
			var result *forecast.Result
			if result, unplayable = d.session.Play(ctx, exec, played.rows); result != nil {
				played.Result.Result = *result
				d.answer(played, began)
			}
		}
		return nil
	})
	if err == nil && d.stream != nil && played.rows.Len() > 0 {
		var result *streams.Result
		if result, unplayable = d.stream.PlayLines(ctx, d.server.runner(class|pool.Resumed), played.rows); result != nil {
			played.Result = *result
			// These rounds are durable, so they are answered even while the service stops.
			err = d.server.pool.Do(context.WithoutCancel(ctx), pool.Small|pool.Committed, func(context.Context, compute.Executor) error {
				d.answer(played, began)
				return nil
			})
		}
	}
	return cmp.Or(err, unplayable, unreadable)
}

func (d *dialogue) answer(played *batch, began time.Time) {
	d.reply, d.loss = played.appendLines(d.reply, d.loss), played.Loss
	d.server.metrics.forecast(played, began)
}
