// Package online defines the game that every forecasting strategy plays: see a
// row, give a probability for each class, then perhaps learn the outcome.
package online

import (
	"cmp"
	"context"
	"encoding"
	"math"

	"github.com/regretd/regretd/compute"
)

// CheckClasses returns a *compute.InputError if there are too few classes to forecast.
func CheckClasses(classes int) error {
	if classes < 2 {
		return compute.Inputf("a forecast needs at least 2 classes, not %d", classes)
	}
	return nil
}

// Kind says what a feature's value, and its absence from a row, mean.
type Kind uint8

const (
	// Numeric is a measurement in the user's units. Absent, it is missing.
	Numeric Kind = iota
	// Indicator is 1 for a category's level. Absent, it is 0.
	Indicator
	// Intercept is the 1 that is added to every named row.
	Intercept
	// Member is 1 for one of the tags or words that a column holds in a row.
	// Absent, it is 0.
	Member
	// Expert is another model's probability of the second class. Absent, it is
	// missing.
	Expert
)

// A Feature is one entry of a sparse row.
//
// Indices count up from 0 in the order in which features are first learned,
// and an index keeps its Column and Kind until it comes Fresh. An index that no
// learned round has held is a new feature; in an unlabelled round it is only
// lent, and may mean something else in the next round.
type Feature struct {
	Index int32
	// Column groups features that may share a prior: the levels of a category,
	// the entries of a vector, or the features of an interaction.
	Column uint16
	Kind   Kind
	// Fresh marks a feature with no history. If its index was another feature's,
	// that one has been evicted, and a labelled round forgets what it had learned.
	Fresh bool
	Value float64
}

// A Label is an outcome: a class, or a probability for each class.
type Label struct {
	// Class is an index from 0, or negative for no label. Soft overrides it.
	Class int
	Soft  []float64
}

// Unlabelled marks a round that is forecast and not learned.
var Unlabelled = Label{Class: -1}

// Known reports whether there is an outcome.
func (l Label) Known() bool { return l.Class >= 0 || l.Soft != nil }

// Mass returns the probability that the outcome gives to a class.
func (l Label) Mass(class int) float64 {
	switch {
	case l.Soft != nil:
		return l.Soft[class]
	case class == l.Class:
		return 1
	}
	return 0
}

// Loss returns the Kullback-Leibler loss of a forecast against a known label,
//
//	Σ y_i ln(y_i / forecast_i),
//
// which for a hard label is the log loss.
func (l Label) Loss(forecast []float64) float64 {
	if l.Soft == nil {
		return -math.Log(forecast[l.Class])
	}
	loss := 0.0
	for class, mass := range l.Soft {
		if mass > 0 {
			loss += mass * (math.Log(mass) - math.Log(forecast[class]))
		}
	}
	return loss
}

// A Round is a row, in ascending order of index, and its label.
type Round struct {
	Features []Feature
	Label    Label
	// Count is how many times the round's loss counts. Zero means once.
	Count float64
}

// Weight returns how many times the round's loss counts.
func (r Round) Weight() float64 { return cmp.Or(r.Count, 1) }

// A Weight is the belief about one feature's effect on each class's logit
// against the first class, in the feature's own units. Entry 0 is class 1.
type Weight struct {
	Index     int32
	Mean      []float64
	Deviation []float64
}

// A Refusal is the error of a Forecaster that stopped before a round past one of
// its limits. The earlier rounds were played, and it can go on from there.
type Refusal struct {
	// Round is the index of the refused round.
	Round int
	Err   error
}

func (r *Refusal) Error() string { return r.Err.Error() }
func (r *Refusal) Unwrap() error { return r.Err }

// A Forecaster is a strategy with what it has learned. It is not safe for
// concurrent use.
//
// Its forecasts depend, bit for bit, only on its settings and the rounds
// learned so far: not on how rounds are split between calls, on unlabelled
// rounds, on the Executor or on having been marshalled and restored.
type Forecaster interface {
	// Play forecasts each round and then learns it if it has a label. It writes
	// a probability for each class and round to forecasts, all positive, and
	// keeps no reference to its arguments. It returns a 95% bound on their
	// largest numerical error, which is 0 for a rule in closed form. After an
	// error other than a *Refusal the forecaster must not be used.
	Play(ctx context.Context, rounds []Round, forecasts []float64, options compute.Options) (float64, error)

	// Weights describes the features learned, or is nil if there are no weights.
	Weights() []Weight

	// Bytes estimates the memory held.
	Bytes() int64

	// MaxBytes bounds the memory that it will hold or use while it plays some more
	// rounds, by the end of which it has so many features.
	MaxBytes(features, rounds int) int64

	// A snapshot restores into a new forecaster with the same settings. One from
	// another version of the algorithm gives ErrSnapshotVersion.
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
}
