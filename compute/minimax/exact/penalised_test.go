package exact

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/design"
)

func (c table) penalisedRegret(t *testing.T, a float64) (total compute.Estimate) {
	t.Helper()
	d, err := design.Penalised(t.Context(), c.Features, c.Counts, c.Classes, a)
	if err != nil {
		t.Fatal(err)
	}
	for _, g := range d.Groups {
		part, err := Sum(t.Context(), &g, compute.Options{})
		if err != nil || !part.Converged {
			t.Fatalf("%v with a = %v: got %+v, %v", c, a, part, err)
		}
		total.Value, total.Error = total.Value+part.Value, total.Error+part.Error
	}
	return total
}

func TestPenalisedMatchesBruteForce(t *testing.T) {
	random := rand.New(rand.NewPCG(12, 12))
	entries := []func() float64{
		func() float64 { return float64(random.IntN(2)) },
		func() float64 { return float64(random.IntN(9) - 3) },
		random.NormFloat64,
	}
	for trial := range trials {
		shape := [][2]int{{1, 2}, {2, 2}, {3, 2}, {1, 3}, {2, 3}, {1, 4}, {4, 2}}[trial%7]
		c, a := randomTable(random, shape[0], shape[1], 150, entries[trial%3]), math.Pow(10, 2-6*random.Float64())
		for cell, row := range c.Features {
			if trial%4 == 0 { // An aliased column halves a weight's penalty.
				c.Features[cell] = append(row, row[0])
			}
		}
		want := c.bruteForce(func(c table, tally [][]float64) float64 { return penalisedByNewton(c, tally, a) })
		if got := c.penalisedRegret(t, a); !(math.Abs(got.Value-want) <= got.Error+1e-11) {
			t.Errorf("%v with a = %v: got %+v, want %v", c, a, got, want)
		}
	}
}

func TestAWeakPenaltyLeavesThePlainRegret(t *testing.T) {
	for _, c := range []table{doses(4, 2, 30, 2), column(40, 3, 1, 2), column(1, 2, 1, math.Sqrt2, math.Pi), column(5000, 2, 3)} {
		if got, want := c.penalisedRegret(t, 1e-20), c.regret(t, compute.Options{}); math.Abs(got.Value-want.Value) > got.Error+want.Error {
			t.Errorf("%v: got %+v, want %+v", c, got, want)
		}
	}
}

// Years beside an intercept are nearly parallel, and only their lattice is well conditioned.
func TestPenalisedYears(t *testing.T) {
	c := table{[][]float64{{1, 2020}, {1, 2021}, {1, 2023}}, []int64{3, 2, 3}, 2}
	want := c.bruteForce(func(c table, tally [][]float64) float64 { return penalisedByNewton(c, tally, 1e-4) })
	if got := c.penalisedRegret(t, 1e-4); math.Abs(got.Value-want) > got.Error+1e-10 {
		t.Errorf("got %+v, want %v", got, want)
	}
}

func TestPlayPenalisedHasItsRegretOnAnyLabels(t *testing.T) {
	const a = 0.3
	random := rand.New(rand.NewPCG(13, 13))
	for _, c := range []table{doses(4, 2, 3, 2), doses(3, 2, 2, 3), column(2, 2, 1, -1, math.Pi), column(9, 3, 2), {[][]float64{{1, 0}, {0, 2}, {0, 0}}, []int64{2, 2, 2}, 2}} {
		rows, want := slices.Repeat(c.Features, int(c.Counts[0])), c.penalisedRegret(t, a).Value
		for range 4 {
			labels, tally := make([]int, len(rows)), slices.Collect(slices.Chunk(make([]float64, len(c.Counts)*c.Classes), c.Classes))
			for i := range labels {
				labels[i] = random.IntN(c.Classes)
				tally[i%len(tally)][labels[i]]++
			}
			forecasts, err := PlayPenalised(t.Context(), rows, labels, c.Classes, a, compute.Options{})
			if err != nil {
				t.Fatal(err)
			}
			got := penalisedByNewton(c, tally, a)
			for i, label := range labels {
				got -= math.Log(forecasts[i*c.Classes+label])
			}
			if math.Abs(got-want) > Tolerance {
				t.Errorf("%v on %v: regret %v, want %v", c, labels, got, want)
			}
		}
	}
}
