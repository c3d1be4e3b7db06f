package exact

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/regretd/regretd/compute"
)

// playedRegret plays the table's rounds in a random order, with labels drawn by draw.
func (c table) playedRegret(t *testing.T, random *rand.Rand, draw func() int, best supremum) float64 {
	t.Helper()
	var cells, labels []int
	var rows [][]float64
	tally := make([][]float64, len(c.Counts))
	for cell, count := range c.Counts {
		cells, tally[cell] = append(cells, slices.Repeat([]int{cell}, int(count))...), make([]float64, c.Classes)
	}
	random.Shuffle(len(cells), func(i, j int) { cells[i], cells[j] = cells[j], cells[i] })
	for i, cell := range cells {
		rows, labels = append(rows, c.Features[cell]), append(labels, draw())
		tally[cell][labels[i]]++
	}
	forecasts, err := Play(t.Context(), rows, labels, c.Classes, compute.Options{})
	if err != nil {
		t.Fatalf("%v: %v", c, err)
	}
	losses := make([]float64, len(labels))
	for i, label := range labels {
		losses[i] = -math.Log(forecasts[i*c.Classes+label])
	}
	return floats.SumCompensated(losses) + best(c, tally)
}

// byEntropy serves saturated tables.
func byEntropy(c table, tally [][]float64) (value float64) {
	for cell, counts := range tally {
		for _, n := range counts {
			value += n * math.Log(max(n, 1)/float64(c.Counts[cell]))
		}
	}
	return value
}

func TestPlayHasTheMinimaxRegretOnAnyLabels(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	check := func(c table, best supremum) {
		want := c.regret(t, compute.Options{}).Value
		for _, draw := range []func() int{
			func() int { return random.IntN(c.Classes) },
			func() int { return min(int(random.ExpFloat64()/3), c.Classes-1) },
			func() int { return 1 },
		} {
			if got := c.playedRegret(t, random, draw, best); !(math.Abs(got-want) <= Tolerance) {
				t.Errorf("%v: regret %v, want %v", c, got, want)
			}
		}
	}
	for trial := range trials / 2 {
		shape := [][2]int{{1, 2}, {2, 2}, {3, 2}, {1, 3}, {2, 3}}[trial%5]
		entry := []func() float64{func() float64 { return float64(random.IntN(5) - 2) }, random.NormFloat64}[trial%2]
		check(randomTable(random, shape[0], shape[1], 3000, entry), byNewton)
	}
	check(doses(4, 2, 30, 2), byNewton)
	check(column(4, 2, 1, 1e-6, -1e-300), byBisection)
	check(doses(2, 2, 3000, 2), byEntropy)
	check(doses(2, 2, 600, 3), byEntropy)
	check(column(200, 7, 1), byEntropy)
	check(column(12, 1000, 1), byEntropy)
}

func TestPlayAveragesOverUnlabelledRows(t *testing.T) {
	for _, rows := range [][][]float64{{{1, 0}, {1, 2}, {1, 1}, {1, 2}}, {{1}, {1}, {1}, {1}}} {
		play := func(second int) []float64 {
			forecasts, err := Play(t.Context(), rows, []int{2, second, Unlabelled, Unlabelled}, 3, compute.Options{})
			if err != nil {
				t.Fatal(err)
			}
			return forecasts
		}
		got, want := play(Unlabelled), make([]float64, 6)
		for class := range 3 {
			floats.AddScaled(want, got[3+class], play(class)[6:])
		}
		if !floats.EqualApprox(got[6:], want, 1e-10) {
			t.Errorf("%v: got %v, want %v", rows, got[6:], want)
		}
	}
}

func TestPlayRefusesBadOrHopelessInput(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var input *compute.InputError
	for _, labels := range [][]int{{0}, {0, 2}, {-2, 0}} {
		if _, err := Play(ctx, [][]float64{{1}, {2}}, labels, 2, compute.Options{}); !errors.As(err, &input) {
			t.Errorf("labels %v: got %v", labels, err)
		}
	}
	var limit *compute.LimitError
	for _, c := range []table{doses(5, 2, 4000, 2), doses(300, 4, 1, 2), column(100, 1e6, 1), column(1e5, 100, 1)} {
		rows := slices.Repeat(c.Features, int(c.Counts[0]))
		if _, err := Play(ctx, rows, make([]int, len(rows)), c.Classes, compute.Options{}); !errors.As(err, &limit) {
			t.Errorf("%d rows and %d classes: got %v", len(rows), c.Classes, err)
		}
	}
}

func ExamplePlay() {
	// Three tosses of a coin: two heads, and one not yet seen.
	forecasts, err := Play(context.Background(), [][]float64{{1}, {1}, {1}}, []int{1, 1, Unlabelled}, 2, compute.Options{})
	if err != nil {
		panic(err)
	}
	fmt.Printf("%.4f\n", forecasts)
	// Output: [0.5000 0.5000 0.2051 0.7949 0.1290 0.8710]
}
