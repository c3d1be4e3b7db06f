package softmax

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
)

// A square design is saturated, so its supremum is the sum of its cells' negative entropies.
func TestFitReachesTheEntropyOfSaturatedModels(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	const lanes = 40
	for range 60 {
		dimension := 1 + random.IntN(4)
		m := randomModel(random, dimension, dimension, 2+random.IntN(3))
		statistics, want, got := make([]float64, m.Parameters()*lanes), make([]float64, lanes), make([]float64, lanes)
		for lane := range lanes {
			for cell, count := range m.Counts {
				tally := make([]float64, m.Classes)
				for range int(count) {
					tally[random.IntN(m.Classes)]++
				}
				for _, n := range tally {
					want[lane] += n * math.Log(max(n, 1)/count)
				}
				for p := range m.Parameters() {
					statistics[p*lanes+lane] += tally[1+p/dimension] * m.Row(cell)[p%dimension]
				}
			}
		}
		if err := NewFitter(m, 16, 1e-11).Fit(t.Context(), got, normals(random, len(statistics)), statistics); err != nil {
			t.Fatal(err)
		}
		if gap := floats.Distance(got, want, math.Inf(1)); !(gap < 1e-9) {
			t.Fatalf("%+v: a supremum is off by %v", m, gap)
		}
	}
}

func TestFitRecoversTheWeightsBehindAMean(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	const lanes = 9
	for range 20 {
		m := randomModel(random, 200, 1+random.IntN(8), 2+random.IntN(3))
		want, got := normals(random, m.Parameters()*lanes), make([]float64, m.Parameters()*lanes)
		batch := NewBatch(m)
		batch.Evaluate(want, Mean)
		if err := NewFitter(m, lanes, 1e-12).Fit(t.Context(), make([]float64, lanes), got, batch.Mean); err != nil {
			t.Fatal(err)
		}
		if !floats.EqualApprox(got, want, 1e-7) {
			t.Fatalf("weights %v, want %v", got, want)
		}
	}
}

func TestFitStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	err := NewFitter(Model{1, 2, []float64{1}, []float64{4}}, 1, 1e-9).Fit(ctx, []float64{0}, []float64{0}, []float64{1})
	if !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v, want cancellation", err)
	}
}

func ExampleFitter_Fit() {
	// A coin tossed four times. One lane has one head and the other has two.
	coin := Model{Dimension: 1, Classes: 2, Rows: []float64{1}, Counts: []float64{4}}
	values, weights := make([]float64, 2), make([]float64, 2)
	if err := NewFitter(coin, 2, 1e-12).Fit(context.Background(), values, weights, []float64{1, 2}); err != nil {
		panic(err)
	}
	fmt.Printf("log likelihoods %.4f at logits %.4f\n", values, weights)
	// Output: log likelihoods [-2.2493 -2.7726] at logits [-1.0986 0.0000]
}
