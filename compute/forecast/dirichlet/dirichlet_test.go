package dirichlet

import (
	"math"
	"slices"
	"testing"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/internal/logspace"
	"github.com/regretd/regretd/compute/online"
	"github.com/regretd/regretd/compute/online/onlinetest"
)

func mustNew(t *testing.T, classes int, concentration float64) *Forecaster {
	t.Helper()
	f, err := New(classes, concentration)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func play(t *testing.T, f *Forecaster, rounds ...online.Round) []float64 {
	t.Helper()
	forecasts, _ := onlinetest.Play(t, f, f.classes, compute.Serial, rounds)
	return forecasts
}

func at(value float64, label online.Label) online.Round {
	return online.Round{Features: []online.Feature{{Value: value}}, Label: label}
}

// The oracle is the Dirichlet-multinomial evidence, a ratio of gamma functions.
func TestLossIsTheEvidence(t *testing.T) {
	const rows = 4
	for seed := range uint64(20) {
		random := compute.Random(seed, 0)
		classes, concentration := 2+random.IntN(4), math.Exp(2*random.NormFloat64())
		f := mustNew(t, classes, concentration)
		counts, loss := make([]float64, rows*classes), 0.0
		for range 200 {
			row, label := random.IntN(rows), online.Label{Class: random.IntN(classes)}
			loss += label.Loss(play(t, f, at(float64(row), label)))
			counts[row*classes+label.Class]++
		}
		want := 0.0
		for row := range slices.Chunk(counts, classes) {
			prior, total := float64(classes)*concentration, 0.0
			for _, count := range row {
				want -= logspace.Gamma(count+concentration) - logspace.Gamma(concentration)
				total += count
			}
			want += logspace.Gamma(total+prior) - logspace.Gamma(prior)
		}
		if math.Abs(loss-want) > 1e-9 {
			t.Errorf("seed %d: loss %v, want %v", seed, loss, want)
		}
	}
}

func TestSoftLabelsSignedZeroAndUnlabelledRows(t *testing.T) {
	got := play(t, mustNew(t, 2, 0.5),
		at(0, online.Label{Soft: []float64{0.25, 0.75}}), at(0, online.Unlabelled),
		at(math.Copysign(0, -1), online.Unlabelled), at(1, online.Unlabelled))
	if want := []float64{0.5, 0.5, 0.375, 0.625, 0.375, 0.625, 0.5, 0.5}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestSnapshot(t *testing.T) {
	var rounds []online.Round
	for i := range 50 {
		rounds = append(rounds, at(float64(i%7), online.Label{Class: i * i % 3}))
	}
	original, restored := mustNew(t, 3, 1), mustNew(t, 3, 1)
	play(t, original, rounds...)
	saved, err := original.MarshalBinary()
	if err != nil {
		t.Fatal(err)
	}
	if err := restored.UnmarshalBinary(saved); err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(play(t, original, rounds...), play(t, restored, rounds...)) {
		t.Error("the restored forecaster differs")
	}
	if mustNew(t, 2, 1).UnmarshalBinary(saved) == nil {
		t.Error("a snapshot of 3 classes restored into 2")
	}
}

func TestLimits(t *testing.T) {
	for _, concentration := range []float64{0, -1, 1e-300, 1e308, math.NaN()} {
		if _, err := New(2, concentration); err == nil {
			t.Errorf("concentration %v was accepted", concentration)
		}
	}
}

func TestWhenFullTheLeastSeenRowIsForgotten(t *testing.T) {
	const classes = MaxBytes/16 - rowOverhead // two rows fit
	f, label := mustNew(t, classes, 1), online.Label{}
	heavy, forecast := at(1, label), make([]float64, classes)
	heavy.Count = 2.5
	first := func(round online.Round) float64 {
		if _, err := f.Play(t.Context(), []online.Round{round}, forecast, compute.Options{Executor: compute.Serial}); err != nil {
			t.Fatal(err)
		}
		return forecast[0]
	}
	for _, round := range []online.Round{heavy, at(2, label), at(3, label)} {
		first(round)
	}
	for value, count := range map[float64]float64{1: 2.5, 2: 0, 3: 1} {
		if got, want := first(at(value, online.Unlabelled)), (count+1)/(count+classes); got != want || f.Bytes() > MaxBytes {
			t.Errorf("row %v has the forecast %v, want %v", value, got, want)
		}
	}
}
