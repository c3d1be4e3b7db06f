package softmax

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/regretd/regretd/compute"
)

// labelled draws labels for a model, and returns them as a Table and as a statistic.
// A large strength separates them.
func labelled(random *rand.Rand, m Model, strength float64) (t Table, statistic []float64) {
	cells := len(m.Counts)
	for j := range m.Dimension {
		t.Columns = append(t.Columns, oneLane(m.Rows, j, m.Dimension))
	}
	t.Masses = slices.Collect(slices.Chunk(make([]float64, cells*m.Classes), cells))
	truth, statistic := normals(random, m.Parameters()), make([]float64, m.Parameters())
	floats.Scale(strength, truth)
	probabilities := Probabilities(t.Columns, truth, cells, m.Classes)
	for cell, count := range m.Counts {
		for range int(count) {
			class := 0
			for left := random.Float64() - probabilities[0][cell]; left > 0 && class+1 < m.Classes; left -= probabilities[class][cell] {
				class++
			}
			if t.Masses[class][cell]++; class > 0 {
				floats.Add(statistic[(class-1)*m.Dimension:][:m.Dimension], m.Row(cell))
			}
		}
	}
	return t, statistic
}

// objective is the penalised log likelihood by its definition, with a‖θ‖² over centred θ.
func objective(m Model, statistic []float64, a, jeffreys float64) func([]float64) float64 {
	return func(weights []float64) float64 {
		logPartition, _, fisher := byDefinition(m, weights)
		value := floats.Dot(statistic, weights) - logPartition
		for j := range m.Dimension {
			theta := append(oneLane(weights, j, m.Dimension), 0)
			floats.AddConst(-floats.Sum(theta)/float64(m.Classes), theta)
			value -= a * floats.Dot(theta, theta)
		}
		if jeffreys != 0 {
			logDet, _ := mat.LogDet(fisher)
			value += jeffreys * logDet / 2
		}
		return value
	}
}

func TestMaximumIsStationaryUnderEveryPenalty(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	var solver Solver
	for trial := range 240 {
		m := randomModel(random, 30+random.IntN(300), 1+random.IntN(5), 2+random.IntN(3))
		a, jeffreys, strength := []float64{0, 0.3, 0}[trial%3], []float64{0, 0, 1}[trial%3], 0.3
		if trial%3 > 0 && trial%2 == 0 {
			strength = 100
		}
		table, statistic := labelled(random, m, strength)
		r := Regression{Table: table, Penalty: Ridge(a, m.Dimension, m.Classes), Start: normals(random, m.Parameters())}
		if r.Jeffreys = jeffreys; trial%5 == 0 {
			r.Held = [][]float64{normals(random, m.Parameters())}
		}
		got, err := solver.Maximise(t.Context(), r, compute.Options{})
		if err != nil || !got.Interior {
			t.Fatalf("trial %d: %+v, %v", trial, got.Result, err)
		}
		f := objective(m, statistic, a, jeffreys)
		gradient := fd.Gradient(nil, f, got.Weights, &fd.Settings{Formula: fd.Central, Step: 1e-4})
		for i, held := range r.Held {
			floats.AddScaled(gradient, -got.Slopes[i], held)
			if moved := floats.Dot(held, got.Weights) - floats.Dot(held, r.Start); math.Abs(moved) > 1e-9 {
				t.Errorf("trial %d: a held combination moved by %g", trial, moved)
			}
		}
		if slope := floats.Norm(gradient, 2); slope > 1e-4 || math.Abs(got.Value-f(got.Weights)) > 1e-8 {
			t.Errorf("trial %d: slope %g, value %v, want %v", trial, slope, got.Value, f(got.Weights))
		}
		if want := objective(m, statistic, 0, 0)(got.Weights); math.Abs(got.LogLikelihood-want) > 1e-8 {
			t.Errorf("trial %d: log likelihood %v, want %v", trial, got.LogLikelihood, want)
		}
	}
}

func TestSolverAndFitterAgree(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	for trial := range 100 {
		m := randomModel(random, 10+random.IntN(40), 1+random.IntN(4), 2+random.IntN(3))
		table, statistic := labelled(random, m, math.Pow(10, float64(trial%4)))
		penalty := Ridge(float64(trial%3), m.Dimension, m.Classes)
		got, _ := new(Solver).Maximise(t.Context(), Regression{Table: table, Penalty: penalty}, compute.Options{})
		fitter, want := NewFitter(m, 1, 0), []float64{0}
		fitter.SetPenalty(penalty)
		if err := fitter.Fit(t.Context(), want, make([]float64, len(statistic)), statistic); err != nil {
			t.Fatal(err)
		}
		if math.Abs(got.Value-want[0]) > 1e-8 || got.Interior && got.Value > -1e-6 {
			t.Errorf("trial %d: %+v, want %v", trial, got.Result, want[0])
		}
	}
}

func TestLongTablesHaveTheSameDigitsOnAnyWidth(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 6))
	m := randomModel(random, 40_001, 7, 3)
	table, _ := labelled(random, m, 0.3)
	weights := normals(random, m.Parameters())
	one, _ := new(Solver).Evaluate(t.Context(), table, weights, Mean|Fisher, compute.Options{Executor: compute.Serial})
	three, _ := new(Solver).Evaluate(t.Context(), table, weights, Mean|Fisher, compute.Options{Executor: compute.Parallel(3)})
	if !slices.Equal(one.Information, three.Information) || !slices.Equal(one.Gradient, three.Gradient) {
		t.Error("the digits differ")
	}
	_, _, fisher := byDefinition(m, weights)
	for i := range weights {
		for j := range i + 1 {
			if got := one.Information[Packed(i, j)]; math.Abs(got-fisher.At(i, j)) > 1e-7 {
				t.Errorf("entry %d, %d is %v, want %v", i, j, got, fisher.At(i, j))
			}
		}
	}
}

func ExampleSolver_Maximise() {
	// No heads in four tosses. Firth's estimate adds half a round to each side.
	coin := Table{Columns: [][]float64{{1}}, Masses: [][]float64{{4}, {0}}}
	fit, err := new(Solver).Maximise(context.Background(), Regression{Table: coin, Penalty: Penalty{Jeffreys: 1}}, compute.Options{})
	if err != nil {
		panic(err)
	}
	fmt.Printf("%.4f\n", Probabilities(coin.Columns, fit.Weights, 1, 2))
	// Output: [[0.9000] [0.1000]]
}

func BenchmarkMaximise(b *testing.B) {
	for _, shape := range [][3]int{{200, 8, 2}, {200_000, 30, 2}, {2000, 10, 5}} {
		b.Run(fmt.Sprint(shape), func(b *testing.B) {
			random := rand.New(rand.NewPCG(7, 7))
			table, _ := labelled(random, randomModel(random, shape[0], shape[1], shape[2]), 0.3)
			var solver Solver
			for b.Loop() {
				if _, err := solver.Maximise(b.Context(), Regression{Table: table}, compute.Options{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
