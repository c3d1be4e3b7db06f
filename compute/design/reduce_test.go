package design

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/regretd/regretd/compute"
)

func ExampleReduce() {
	years := [][]float64{{1, 2001}, {1, 2002}, {1, 2003}, {1, 2003}}
	d, _ := Reduce(context.Background(), years, nil, 2)
	fmt.Println(d.Cells, d.Rank, d.Groups[0].Counts, d.Groups[0].Lattice)
	// Output: 3 2 [1 1 2] [[2 1] [1 0] [0 -1]]
}

func mustReduce(t testing.TB, rows [][]float64, classes int) *Design {
	t.Helper()
	d, err := Reduce(context.Background(), rows, nil, classes)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func TestShapes(t *testing.T) {
	const big = 4e15
	for _, c := range []struct {
		name                         string
		rows                         [][]float64
		classes, cells, rank, groups int
		snapped, lattice             bool
	}{
		{"zero rows", [][]float64{{0, 0}}, 2, 0, 0, 0, false, true},
		{"opposites merge", [][]float64{{1, -2}, {-1, 2}}, 2, 1, 1, 1, false, true},
		{"opposites differ with three classes", [][]float64{{1, -2}, {-1, 2}}, 3, 2, 1, 1, false, true},
		{"decimal sum", [][]float64{{.1, .2, .3}, {.2, .1, .3}, {.7, .1, .8}, {.3, .6, .9}}, 2, 4, 2, 1, false, true},
		{"noisy tie", [][]float64{{1, .3}, {1, .30000000000000004}}, 2, 1, 1, 1, true, true},
		{"noisy column", [][]float64{{1, .1, .30000000000000004}, {1, .2, .6000000000000001}, {1, .3, .8999999999999999}}, 2, 3, 2, 1, true, true},
		{"noisy grid", [][]float64{{1, 0}, {1, math.Pi}, {1, 2 * math.Pi}, {1, 7 * math.Pi}}, 2, 4, 2, 1, true, true},
		{"noisy line splits", [][]float64{{1, .1, .30000000000000004}, {1, .2, .6000000000000001}, {1, .3, .8999999999999999}, {1, 5, 1}}, 2, 4, 3, 2, true, true},
		{"twelve digits differ", [][]float64{{1, .3}, {1, .300000000001}}, 2, 2, 2, 2, false, true},
		{"timestamps", [][]float64{{1, big}, {1, big + 1}, {1, big + 3}}, 2, 3, 2, 1, false, true},
		{"milliseconds", [][]float64{{1, 1700000000.001}, {1, 1700000000.002}, {1, 1700000000.004}}, 2, 3, 2, 1, false, true},
		{"determinant one", [][]float64{{big, big + 1}, {big - 1, big}, {2*big - 1, 2*big + 1}}, 2, 3, 2, 1, false, true},
		{"mixed scales", [][]float64{{1}, {1e-30}}, 2, 2, 1, 1, false, false},
		{"tiny row adds rank", [][]float64{{1, 1}, {2, 2}, {1e-40, 2e-40}}, 2, 3, 2, 2, false, true},
		{"extreme columns", [][]float64{{1e300, 1e-300}, {1e300, 2e-300}, {1e300, 3e-300}}, 2, 3, 2, 1, false, true},
		{"irrational", [][]float64{{1}, {math.Sqrt2}, {math.Pi}}, 2, 3, 1, 1, false, false},
		{"hidden groups", [][]float64{{1, 1}, {2, 2}, {1, -1}, {3, -3}}, 2, 4, 2, 2, false, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			d := mustReduce(t, c.rows, c.classes)
			lattice := !slices.ContainsFunc(d.Groups, func(g Group) bool { return g.Lattice == nil })
			if d.Cells != c.cells || d.Rank != c.rank || len(d.Groups) != c.groups || (d.Snapped != nil) != c.snapped || lattice != c.lattice {
				t.Errorf("got %+v", d)
			}
		})
	}
}

func TestRefusals(t *testing.T) {
	var syntax *compute.SyntaxError
	var input *compute.InputError
	var limit *compute.LimitError
	for name, c := range map[string]struct {
		rows   [][]float64
		counts []int64
		want   any
	}{
		"ragged":     {[][]float64{{1, 0}, {1}}, nil, &input},
		"few counts": {[][]float64{{1}, {2}}, []int64{1}, &input},
		"negative":   {[][]float64{{1}}, []int64{-1}, &syntax},
		"not finite": {[][]float64{{math.Inf(1)}}, nil, &syntax},
		"overflow":   {[][]float64{{1}, {2}}, []int64{math.MaxInt64, 1}, &limit},
		"spread":     {[][]float64{{1e300}, {1e-300}}, nil, &limit},
		"many cells": {continuous(MaxCells+1, 2), nil, &limit},
	} {
		if _, err := Reduce(context.Background(), c.rows, c.counts, 2); !errors.As(err, c.want) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

// minors lists the absolute determinants of all square blocks of rows, in
// ascending order. Up to one factor they are invariant under linear maps.
func minors(rows [][]float64) (all []float64) {
	var choose func(from int, chosen []float64)
	choose = func(from int, chosen []float64) {
		if size := len(rows[0]); len(chosen) == size*size {
			all = append(all, math.Round(math.Abs(mat.Det(mat.NewDense(size, size, chosen)))))
			return
		}
		for i := from; i < len(rows); i++ {
			choose(i+1, append(chosen, rows[i]...))
		}
	}
	choose(0, nil)
	slices.Sort(all)
	return all
}

func TestLatticeKeepsMinorsAndIgnoresOrder(t *testing.T) {
	random, checked := rand.New(rand.NewPCG(1, 2)), 0
	for range 500 {
		dimension := 1 + random.IntN(4)
		rows := make([][]float64, dimension+1+random.IntN(3))
		for i := range rows {
			for range dimension {
				rows[i] = append(rows[i], float64(random.IntN(19)-9))
			}
		}
		d := mustReduce(t, rows, 3)
		random.Shuffle(len(rows), reflect.Swapper(rows))
		if again := mustReduce(t, rows, 3); !reflect.DeepEqual(d, again) {
			t.Fatalf("%v depends on its order", rows)
		}
		if len(d.Groups) != 1 || d.Cells != len(rows) || d.Rank != dimension {
			continue
		}
		want, divisor := minors(rows), int64(0)
		for _, minor := range want {
			divisor, _, _ = bezout(divisor, int64(minor))
		}
		lattice := make([][]float64, len(rows))
		for i, row := range d.Groups[0].Lattice {
			for _, x := range row {
				lattice[i] = append(lattice[i], float64(x))
			}
		}
		for i, minor := range minors(lattice) {
			if minor*float64(divisor) != want[i] {
				t.Fatalf("%v has the lattice %v", rows, lattice)
			}
		}
		checked++
	}
	if checked < 300 {
		t.Errorf("only %d designs were checked", checked)
	}
}

func TestLocate(t *testing.T) {
	rows := [][]float64{{0, 0}, {-1, -.30000000000000004}, {1, 2}, {1, .3}, {1, 5}}
	d, places, err := Locate(context.Background(), rows, []int64{1, 2, 3, 4, 5}, 2)
	want := []Place{{Group: -1}, {0, 0, true}, {0, 1, false}, {0, 0, false}, {0, 2, false}}
	if err != nil || !slices.Equal(places, want) || !slices.Equal(d.Groups[0].Counts, []int64{6, 3, 5}) {
		t.Errorf("got %+v, %v, %v", d, places, err)
	}
}

func TestWholeKeepsWhatRowsRound(t *testing.T) {
	rows := [][]float64{{1, 0, 7}, {1, 4e15, 7}, {1, 4e15 + 1, 7}, {1, 9e15, 7}}
	whole, err := mustReduce(t, rows, 2).Groups[0].Whole(context.Background())
	want := "[[9000000000000000 0] [5000000000000000 4000000000000000] [4999999999999999 4000000000000001] [0 9000000000000000]]"
	if fmt.Sprint(whole) != want {
		t.Errorf("got %v, %v", whole, err)
	}
}

func TestIndependentColumns(t *testing.T) {
	rows := continuous(300, 5)
	for i, row := range rows {
		rows[i] = append(row, 0, row[1]/3-row[2]*7, 1.7e15+float64(i), float64(i), row[3]*(1+1e-10*float64(i%2)))
	}
	got, err := IndependentColumns(context.Background(), rows)
	if want := []int{0, 1, 2, 3, 4, 7, 9}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}

func continuous(cells, width int) [][]float64 {
	random := rand.New(rand.NewPCG(3, 4))
	rows := make([][]float64, cells)
	for i := range rows {
		rows[i] = []float64{1}
		for range width - 1 {
			rows[i] = append(rows[i], random.NormFloat64())
		}
	}
	return rows
}

// One more row than MaxEntries alone would allow.
func TestALongTableMayHaveManyColumns(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes a second")
	}
	const width = 64
	if d := mustReduce(t, continuous(MaxEntries/width+1, width), 2); d.Rank != width || len(d.Groups) != 1 {
		t.Errorf("got rank %d in %d groups", d.Rank, len(d.Groups))
	}
}

func BenchmarkReduce(b *testing.B) {
	doses := [][]float64{{1, 0}, {1, 1}, {1, 2}, {1, 3}, {1, 4}}
	oneHot := make([][]float64, 2000)
	for i := range oneHot {
		oneHot[i] = make([]float64, len(oneHot)+1)
		oneHot[i][0], oneHot[i][i+1] = 1, 1
	}
	for name, rows := range map[string][][]float64{
		"doses": doses, "repeated": slices.Repeat(doses, 200_000), "continuous": continuous(5000, 50), "one-hot": oneHot,
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				mustReduce(b, rows, 2)
			}
		})
	}
}

func BenchmarkIndependentColumns(b *testing.B) {
	rows := continuous(100_000, 30)
	for b.Loop() {
		if kept, err := IndependentColumns(context.Background(), rows); len(kept) != 30 {
			b.Fatal(kept, err)
		}
	}
}

func BenchmarkReduceLongTables(b *testing.B) {
	for _, shape := range [][2]int{{10_000, 20}, {MaxCells, 5}, {MaxCells, 20}, {MaxCells / 4, 64}, {MaxCells, 64}} {
		random, rows := compute.Random(1, 0), make([][]float64, shape[0])
		for i := range rows {
			for range shape[1] {
				rows[i] = append(rows[i], math.Round(1e4*random.NormFloat64())/1e3)
			}
		}
		b.Run(fmt.Sprint(shape), func(b *testing.B) {
			for b.Loop() {
				if _, err := Reduce(b.Context(), rows, nil, 2); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
