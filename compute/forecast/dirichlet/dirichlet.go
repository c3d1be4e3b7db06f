// Package dirichlet forecasts by counting outcomes for each distinct row:
//
//	forecast_i = (count_i + concentration) / (Σ count + classes × concentration).
//
// This is the Bayes rule for a symmetric Dirichlet prior on each row's class
// probabilities, and at concentration 1/2 the Krichevsky-Trofimov rule. A soft
// outcome adds its probabilities to the counts. Rows share nothing, so a row
// that has not been learned gets the uniform forecast. When memory is full, a
// seldom seen row is forgotten to make way for a new one.
package dirichlet

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"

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
	snapshotVersion = "dirichlet/2"
	// A new row replaces the least seen of this many.
	evictionChoices = 8
)

// A digest stands for a row. Two of a million rows share one with probability 1e-27.
type digest [16]byte

// A Forecaster is the counting rule. It implements online.Forecaster.
type Forecaster struct {
	classes       int
	concentration float64
	state
	places  map[digest]int // each row's index in Rows
	encoded []byte
}

// state is what a Forecaster has learned.
type state struct {
	Rows []digest
	// Counts holds those of each row in turn.
	Counts []float64
	// Next is where the search for a row to forget begins.
	Next int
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
func (f *Forecaster) Play(ctx context.Context, rounds []online.Round, forecasts []float64, _ compute.Options) (float64, error) {
	for i, round := range rounds {
		if i%roundsPerCheck == 0 && ctx.Err() != nil {
			return 0, ctx.Err()
		}
		row := f.digest(round.Features)
		f.forecast(row, forecasts[i*f.classes:][:f.classes])
		if round.Label.Known() {
			f.learn(row, round)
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
		copy(forecast, f.countsOf(place))
	}
	total := float64(f.classes) * f.concentration
	for _, count := range forecast {
		total += count
	}
	for class, count := range forecast {
		forecast[class] = (count + f.concentration) / total
	}
}

func (f *Forecaster) countsOf(place int) []float64 { return f.Counts[place*f.classes:][:f.classes] }

func (f *Forecaster) learn(row digest, round online.Round) {
	place, seen := f.places[row]
	if !seen {
		place = f.makeRoom()
		f.places[row], f.Rows[place] = place, row
	}
	for class, counts := 0, f.countsOf(place); class < f.classes; class++ {
		counts[class] += round.Weight() * round.Label.Mass(class)
	}
}

// makeRoom returns a place whose counts are 0.
func (f *Forecaster) makeRoom() int {
	if f.Bytes()+f.rowBytes() <= MaxBytes {
		f.Rows, f.Counts = append(f.Rows, digest{}), append(f.Counts, make([]float64, f.classes)...)
		return len(f.Rows) - 1
	}
	least := f.Next
	for range evictionChoices {
		if floats.Sum(f.countsOf(f.Next)) < floats.Sum(f.countsOf(least)) {
			least = f.Next
		}
		f.Next = (f.Next + 1) % len(f.Rows)
	}
	delete(f.places, f.Rows[least])
	clear(f.countsOf(least))
	return least
}

// Weights implements online.Forecaster. The rule has none.
func (f *Forecaster) Weights() []online.Weight { return nil }

// Bytes implements online.Forecaster.
func (f *Forecaster) Bytes() int64 { return int64(len(f.places)) * f.rowBytes() }

func (f *Forecaster) rowBytes() int64 { return 8*int64(f.classes) + rowOverhead }

// MaxBytes implements online.Forecaster.
func (f *Forecaster) MaxBytes(_, rounds int) int64 {
	return min(f.Bytes()+int64(rounds)*f.rowBytes(), MaxBytes)
}

// MarshalBinary implements online.Forecaster.
func (f *Forecaster) MarshalBinary() ([]byte, error) {
	return online.Snapshot(snapshotVersion, f.state)
}

// UnmarshalBinary implements online.Forecaster.
func (f *Forecaster) UnmarshalBinary(data []byte) error {
	var saved state
	if err := online.Restore(snapshotVersion, data, &saved); err != nil {
		return err
	}
	if len(saved.Counts) != len(saved.Rows)*f.classes {
		return errors.New("the dirichlet snapshot is for another number of classes")
	}
	f.state = saved
	f.places = make(map[digest]int, len(saved.Rows))
	for i, row := range saved.Rows {
		f.places[row] = i
	}
	return nil
}
