// Package onlinetest holds what the tests of every online.Forecaster share.
package onlinetest

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/online"
)

// Play returns the forecasts for some rounds and the bound on their error. It
// fails the test unless each forecast is a distribution with no zero in it.
func Play(t testing.TB, f online.Forecaster, classes int, exec compute.Executor, rounds []online.Round) (forecasts []float64, bound float64) {
	t.Helper()
	forecasts = make([]float64, len(rounds)*classes)
	bound, err := f.Play(t.Context(), rounds, forecasts, compute.Options{Executor: exec})
	if err != nil || !(bound >= 0 && bound <= 1) {
		t.Fatalf("bound %v, error %v", bound, err)
	}
	for forecast := range slices.Chunk(forecasts, classes) {
		if !(floats.Min(forecast) > 0 && math.Abs(floats.Sum(forecast)-1) < 1e-12) {
			t.Fatalf("forecast %v is not a positive distribution", forecast)
		}
	}
	return forecasts, bound
}

// Restored loads a snapshot of one forecaster into a fresh one, and returns that.
func Restored[F online.Forecaster](t testing.TB, from, fresh F) F {
	t.Helper()
	snapshot, err := from.MarshalBinary()
	if err != nil {
		t.Fatal(err)
	}
	if err := fresh.UnmarshalBinary(snapshot); err != nil {
		t.Fatal(err)
	}
	return fresh
}
