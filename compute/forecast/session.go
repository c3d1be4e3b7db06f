package forecast

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/forecast/bayes"
	"github.com/regretd/regretd/compute/online"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/compute/table/encode"
)

// A Session is a forecaster that takes raw rows. Only Settings and Options may
// be called concurrently with its other methods.
type Session struct {
	settings   Settings
	encoder    *encode.Encoder
	forecaster online.Forecaster
	// accept, if set, foretells the strategy's refusal of a row.
	accept  func(features []online.Feature, learn bool) error
	learned int64
	loss    float64
	broken  bool
}

// New returns a Session that has learned nothing.
func New(settings Settings) (*Session, error) {
	settings, err := settings.Resolve()
	if err != nil {
		return nil, err
	}
	s := &Session{settings: settings}
	if s.encoder, err = encode.NewEncoder(settings.Encoding); err != nil {
		return nil, err
	}
	if s.forecaster, err = NewForecaster(settings); err != nil {
		return nil, err
	}
	if mixture, ok := s.forecaster.(*bayes.Forecaster); ok {
		s.accept = mixture.Check
		s.encoder.Limit(bayes.MaxParameters/(settings.Classes.Count-1),
			fmt.Sprintf("bayes takes %d parameters, features × (classes − 1), so use fewer terms or the adaptive strategy", bayes.MaxParameters))
	}
	return s, nil
}

// NewLasting returns a Session for a stream. It learns every labelled row that it
// accepts, and no odd row makes those after it invalid.
func NewLasting(settings Settings) (*Session, error) {
	if settings.Missing == table.MissingDrop {
		return nil, compute.Inputf("a stream learns every labelled row, so missing cannot be drop: use error or category")
	}
	s, err := New(settings)
	if err == nil {
		s.encoder.Last()
	}
	return s, err
}

// Settings returns the settings with their defaults filled in.
func (s *Session) Settings() Settings { return s.settings }

// Options returns the options for reading the session's next table, by its
// classes and by the kinds of the columns that it has learned.
func (s *Session) Options() table.Options {
	options := s.settings.Options()
	options.Continues, options.KindOf = true, s.encoder.KindOf
	return options
}

// Learned returns the number of rounds learned.
func (s *Session) Learned() int64 { return s.learned }

// Loss returns the Kullback-Leibler loss summed over the rounds learned.
func (s *Session) Loss() float64 { return s.loss }

// Broken reports whether the strategy failed or was cancelled part of the way
// through a round. The session must then be discarded.
func (s *Session) Broken() bool { return s.broken }

// Bytes estimates the memory held.
func (s *Session) Bytes() int64 { return s.encoder.Bytes() + s.forecaster.Bytes() }

// Growth estimates from above the bytes that playing a table will add to Bytes,
// so that they can be counted before they are allocated.
func (s *Session) Growth(t *table.Table) int64 {
	features, bytes := s.encoder.Growth(t)
	return bytes + max(s.forecaster.MaxBytes(features, t.Len())-s.forecaster.Bytes(), 0)
}

// LossError returns a 95% bound on the numerical error of Loss. It is 0 for a
// strategy whose forecasts are in closed form.
func (s *Session) LossError() float64 {
	if sampler, ok := s.forecaster.(interface{ LossError() float64 }); ok {
		return sampler.LossError()
	}
	return 0
}

// snapshotVersion changes whenever the encoding of rows or its state does.
const snapshotVersion = "session/3\n"

// A snapshotHead starts a snapshot. The encoder's and the forecaster's follow it
// as they are, since gob would copy them several times.
type snapshotHead struct {
	Learned      int64
	Loss         float64
	EncoderBytes uint64
}

// MarshalBinary returns a snapshot of what has been learned.
func (s *Session) MarshalBinary() ([]byte, error) {
	if s.broken {
		return nil, errBroken
	}
	encoder, encoderErr := s.encoder.MarshalBinary()
	forecaster, forecasterErr := s.forecaster.MarshalBinary()
	head, err := binary.Append([]byte(snapshotVersion), binary.LittleEndian, snapshotHead{s.learned, s.loss, uint64(len(encoder))})
	if err = cmp.Or(encoderErr, forecasterErr, err); err != nil {
		return nil, err
	}
	return slices.Concat(head, encoder, forecaster), nil
}

// UnmarshalBinary restores a snapshot into a new Session with the same
// settings. One from another version gives online.ErrSnapshotVersion. After an
// error, start again from New.
func (s *Session) UnmarshalBinary(data []byte) error {
	data, current := bytes.CutPrefix(data, []byte(snapshotVersion))
	if !current {
		return online.ErrSnapshotVersion
	}
	var head snapshotHead
	size, err := binary.Decode(data, binary.LittleEndian, &head)
	if data = data[size:]; err != nil || head.EncoderBytes > uint64(len(data)) {
		return errors.New("the session's snapshot is cut short")
	}
	if err := s.forecaster.UnmarshalBinary(data[head.EncoderBytes:]); err != nil {
		return err
	}
	s.learned, s.loss = head.Learned, head.Loss
	return s.encoder.UnmarshalBinary(data[:head.EncoderBytes])
}
