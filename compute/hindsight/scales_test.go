package hindsight

import (
	"context"
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/regretd/regretd/compute"
)

// The losses that are not closed forms come from Newton's method in multiple precision.
func TestBestOnWideScalesIsRightOrRefused(t *testing.T) {
	type grid = [][]float64
	for _, c := range []struct {
		name         string
		rows, masses grid
		loss         float64
		mayRefuse    bool
	}{
		{"tiny rows that would undo the large", grid{{-1}, {-2e-12}, {2e-12}}, grid{{0, 11}, {100, 0}, {100, 0}}, 200 * math.Ln2, false},
		{"a near tie of three classes", grid{{1, 1e-10}, {1, -2}, {1, 2e-10}, {1, 0}}, grid{{0, 0, 1}, {0, 0, 10}, {0, 10, 0}, {0, 10, 0}}, 4.02032572111, false},
		{"an outlier", grid{{1, 2}, {1, 1}, {1, 1e14}, {1, -2}}, grid{{0, 1, 0}, {0, 0, 10}, {10, 0, 0}, {0, 0, 100}}, 0, true},
		{"an outlier of two classes", grid{{1, 1e20}, {1, 1}, {1, 2}, {1, 0}, {1, -1}},
			grid{{0, 1, 1}, {0, 0, 10}, {0, 1, 0}, {0, 100, 0}, {100, 10, 0}}, 69.4032178111, true},
	} {
		fit, err := Best(context.Background(), compute.Serial, labelledOf(c.rows, c.masses), 0)
		if _, refused := errors.AsType[*compute.LimitError](err); refused && c.mayRefuse {
			continue
		}
		if err != nil || math.Abs(fit.Loss-c.loss) > 1e-8 {
			t.Errorf("%s: got %.12g, %v; want %.12g", c.name, fit.Loss, err, c.loss)
		}
	}
}

func TestBestTakesStrayValuesThatDoNotMatter(t *testing.T) {
	for seed := range uint64(40) {
		table := withSeparatedGroup(gaussianTable(seed, 150, 4, 2+int(seed%3), 8))
		table.Row(3)[1] = 0
		want := mustBest(t, table, 0)
		table.Row(3)[1] = 1e-17
		if got := mustBest(t, table, 0); math.Abs(got.Loss-want.Loss) > 1e-8 {
			t.Errorf("seed %d: 1e-17 for 0 moved the loss from %v to %v", seed, want.Loss, got.Loss)
		}
	}
}

// Tables with many weights start with damped steps, which must not change where they end.
func TestBestWithManyWeightsNearSeparation(t *testing.T) {
	for _, rows := range []int{100, 160, 220, 400} {
		table := gaussianTable(uint64(rows), rows, 15, 12, 4)
		checkOptimal(t, table, mustBest(t, table, 0), 0, 1e-8)
		checkOptimal(t, table, mustBest(t, table, 1e-4), 1e-4, 1e-8)
	}
}

// Past a point, the size of an outlier no longer changes the penalised loss.
func TestPenalisedBestWithOutliersIsRightOrRefused(t *testing.T) {
	for seed := range uint64(200) {
		with := func(outlier float64) Labelled {
			random := compute.Random(seed, 5)
			table := smallTable(random, 3, 3)
			for i := range table.Len() {
				if random.IntN(6) == 0 {
					table.Row(i)[1] = outlier
				}
			}
			return table
		}
		got, err := Best(context.Background(), compute.Serial, with(1e20), 0.5)
		if _, refused := errors.AsType[*compute.LimitError](err); refused {
			continue
		}
		if want := mustBest(t, with(1e8), 0.5); err != nil || math.Abs(got.Loss-want.Loss) > 1e-3 {
			t.Errorf("seed %d: got %v, %v; want %v", seed, got.Loss, err, want.Loss)
		}
	}
}

func TestAnIgnoredCellDoesNotEndTheDescent(t *testing.T) {
	with := func(outlier float64) Fit {
		return mustBest(t, labelledOf([][]float64{{1, 1, 0}, {1, outlier, 0}, {1, -1, outlier}}, [][]float64{{100, 0}, {10, 0}, {0, 1}}), 0.5)
	}
	if got, want := with(1e20), with(1e6); math.Abs(got.Loss-want.Loss) > 1e-8 {
		t.Errorf("got %v, want %v", got.Loss, want.Loss)
	}
}

func TestBestWithOutliersMatchesMultiplePrecision(t *testing.T) {
	trials, refused := 2100, 0
	if testing.Short() {
		trials = 300
	}
	for seed := range uint64(trials) {
		random := compute.Random(seed, 6)
		table := smallTable(random, 2+random.IntN(2), 2+random.IntN(2))
		outlier := math.Ldexp(1, []int{14, 22, 30, 40, 50, 66}[seed%6])
		for i, x := range table.Rows {
			if i%table.Dimension == 1 && random.IntN(4) == 0 {
				table.Rows[i] = (x + 3) * outlier
			}
		}
		got, err := Best(t.Context(), compute.Serial, table, 0)
		if _, limit := errors.AsType[*compute.LimitError](err); limit {
			refused++
		} else if want, _ := preciseLoss(t.Context(), table, make([]bool, table.Dimension)); err != nil || math.Abs(got.Loss-want) > 1e-7 {
			t.Errorf("seed %d, %v: got %v, %v; want %v", seed, table, got.Loss, err, want)
		}
	}
	if refused > trials/20 {
		t.Errorf("%d of %d tables were refused", refused, trials)
	}
}

// Rows that share an outlier agree to 13 digits, and rows that differ by a tiny value do too.
func TestALargeTableWithFalseTiesIsRightOrRefused(t *testing.T) {
	type grid = [][]float64
	const copies = 2000
	for _, small := range []Labelled{
		labelledOf(grid{{-2, 0x1p67, 0}, {2, -2, -2}, {-1, 1, -1}, {0, 1, 2}, {1, 0x1p66, 2}}, grid{{0, 1}, {1, 0}, {9, 1}, {0, 1}, {1, 0}}),
		labelledOf(grid{{1, -2, 1}, {1, -1, 2}, {1, 0x1p-50, -1}, {1, 0, -2}, {1, 0x3p-50, -1}, {1, -2, 0}}, grid{{1, 0}, {1, 0}, {0, 1}, {0, 1}, {1, 0}, {9, 1}}),
		labelledOf(grid{{1, 0x1p40, 0}, {1, -1, 2}, {1, -2, 0}, {1, 0x1p41, -2}, {1, -1, -1}, {1, 0, -2}},
			grid{{100, 0, 0}, {0, 0, 10}, {0, 0, 10}, {100, 0, 10}, {0, 0, 10}, {0, 0, 200}}),
	} {
		want, _ := preciseLoss(t.Context(), small, make([]bool, small.Dimension))
		large := Labelled{small.Dimension, small.Classes, slices.Repeat(small.Rows, copies), slices.Repeat(small.Masses, copies)}
		got, err := Best(t.Context(), compute.Serial, large, 0)
		if _, refused := errors.AsType[*compute.LimitError](err); !refused && math.Abs(got.Loss/copies-want) > 1e-7 {
			t.Errorf("%v: got %v, %v; want %v", small, got.Loss/copies, err, want)
		}
	}
}

// The powers of a column that passes near 0 span many orders of magnitude.
func TestALargeSeparatedTableMayHoldPowers(t *testing.T) {
	for _, table := range []Labelled{
		withSeparatedGroup(gaussianTable(1, 3000, 5, 2, 2)), withSeparatedGroup(gaussianTable(2, 3000, 5, 3, 2)), gaussianTable(3, 3000, 5, 2, 1e9),
	} {
		for i := range table.Len() {
			table.Row(i)[2] = math.Pow(table.Row(i)[2], 5)
		}
		checkOptimal(t, table, mustBest(t, table, 0), 0, 1e-7)
	}
}
