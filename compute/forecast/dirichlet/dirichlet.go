// Package dirichlet forecasts by counting outcomes for each distinct row:
//
//	forecast_i = (count_i + concentration) / (Σ count + classes × concentration).
//
// This is the Bayes rule for a symmetric Dirichlet prior on each row's class
// probabilities, and at concentration 1/2 the Krichevsky-Trofimov rule. A soft
// outcome adds its probabilities to the counts. Rows share nothing, so a row
// that has not been learned gets the uniform forecast.
package dirichlet

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"math"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/online"
)

const (
	// MaxBytes bounds what Bytes reports. A distinct row takes 8 bytes a class
	// and 64 more, whatever its width: 838,860 rows of two classes fit.
	MaxBytes = 64 << 20

	// MinConcentration and MaxConcentration keep every forecast positive and finite.
	MinConcentration, MaxConcentration = 1e-100, 1e100

	rowOverhead     = 64 // a digest and its place in the map
	roundsPerCheck  = 1024
	snapshotVersion = "dirichlet/1"
)

// A digest stands for a row. Two of a million rows share one with probability 1e-27.
type digest [16]byte

// A Forecaster is the counting rule. It implements online.Forecaster.
type Forecaster struct {
	classes       int
	concentration float64
	places        map[digest]int // where each row's counts start
	counts        []float64
	encoded       []byte
}

// New returns a forecaster that has learned nothing.
func New(classes int, concentration float64) (*Forecaster, error) {
	if err := online.CheckClasses(classes); err != nil {
		return nil, err
	}
	if !(concentration >= MinConcentration && concentration <= MaxConcentration) {
		return nil, compute.Syntaxf("concentration is %g; give one from %g to %g", concentration, MinConcentration, MaxConcentration)
	}
	return &Forecaster{classes: classes, concentration: concentration, places: map[digest]int{}}, nil
}

// Play implements online.Forecaster. The numerical error is always 0.
func (f *Forecaster) Play(ctx context.Context, _ compute.Executor, rounds []online.Round, forecasts []float64) (float64, error) {
	for i, round := range rounds {
		if i%roundsPerCheck == 0 && ctx.Err() != nil {
			return 0, ctx.Err()
		}
		row := f.digest(round.Features)
		f.forecast(row, forecasts[i*f.classes:][:f.classes])
		if round.Label.Known() {
			if err := f.learn(row, round.Label); err != nil {
				return 0, &online.Refusal{Round: i, Err: err}
			}
		}
	}
	return 0, nil
}

func (f *Forecaster) digest(features []online.Feature) digest {
	f.encoded = f.encoded[:0]
	for _, feature := range features {
		f.encoded = binary.LittleEndian.AppendUint32(f.encoded, uint32(feature.Index))
		// Adding 0 turns −0 into 0.
		f.encoded = binary.LittleEndian.AppendUint64(f.encoded, math.Float64bits(feature.Value+0))
	}
	sum := sha256.Sum256(f.encoded)
	return digest(sum[:])
}

func (f *Forecaster) forecast(row digest, forecast []float64) {
	clear(forecast)
	if place, seen := f.places[row]; seen {
		copy(forecast, f.counts[place:])
	}
	total := float64(f.classes) * f.concentration
	for _, count := range forecast {
		total += count
	}
	for class, count := range forecast {
		forecast[class] = (count + f.concentration) / total
	}
}

func (f *Forecaster) learn(row digest, label online.Label) error {
	place, seen := f.places[row]
	if !seen {
		if f.Bytes()+f.rowBytes() > MaxBytes {
			return compute.Limitf("dirichlet keeps at most %d distinct rows of %d classes; use fewer or coarser columns, or the adaptive strategy",
				len(f.places), f.classes)
		}
		place = len(f.counts)
		f.places[row] = place
		f.counts = append(f.counts, make([]float64, f.classes)...)
	}
	for class := range f.classes {
		f.counts[place+class] += label.Mass(class)
	}
	return nil
}

// Weights implements online.Forecaster. The rule has none.
func (f *Forecaster) Weights() []online.Weight { return nil }

// Bytes implements online.Forecaster.
func (f *Forecaster) Bytes() int64 { return int64(len(f.places)) * f.rowBytes() }

func (f *Forecaster) rowBytes() int64 { return 8*int64(f.classes) + rowOverhead }

// snapshot lists the rows in the order in which they were first learned.
type snapshot struct {
	Rows   []digest
	Counts []float64
}

// MarshalBinary implements online.Forecaster.
func (f *Forecaster) MarshalBinary() ([]byte, error) {
	rows := make([]digest, len(f.places))
	for row, place := range f.places {
		rows[place/f.classes] = row
	}
	return online.Snapshot(snapshotVersion, snapshot{rows, f.counts})
}

// UnmarshalBinary implements online.Forecaster.
func (f *Forecaster) UnmarshalBinary(data []byte) error {
	var saved snapshot
	if err := online.Restore(snapshotVersion, data, &saved); err != nil {
		return err
	}
	if len(saved.Counts) != len(saved.Rows)*f.classes {
		return errors.New("the dirichlet snapshot is for another number of classes")
	}
	f.counts = saved.Counts
	f.places = make(map[digest]int, len(saved.Rows))
	for i, row := range saved.Rows {
		f.places[row] = i * f.classes
	}
	return nil
}
