package sampled

import (
	"context"
	"flag"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/design"
	"github.com/regretd/regretd/compute/minimax/exact"
)

var (
	designsFlag   = flag.Int("designs", 2, "random designs of each kind in the tests of coverage")
	kindFlag      = flag.String("kind", "", "part of the name of the kinds to run in the tests of coverage")
	seedsFlag     = flag.Int("seeds", 3, "seeds for each design in the tests of coverage")
	toleranceFlag = flag.Float64("tolerance", 0.15, "tolerance in the tests of coverage")
)

// fill returns a matrix of the entries that entry gives.
func fill(rows, columns int, entry func(row, column int) float64) [][]float64 {
	matrix := make([][]float64, rows)
	for row := range matrix {
		for column := range columns {
			matrix[row] = append(matrix[row], entry(row, column))
		}
	}
	return matrix
}

// withIntercept returns rows of a 1 and further entries from draw.
func withIntercept(rows, dimension int, draw func() float64) [][]float64 {
	return fill(rows, dimension, func(_, column int) float64 {
		if column == 0 {
			return 1
		}
		return draw()
	})
}

func randomCounts(random *rand.Rand, cells int, most int64) []int64 {
	counts := make([]int64, cells)
	for cell := range counts {
		counts[cell] = 1 + random.Int64N(most)
	}
	return counts
}

func wholeBelow(random *rand.Rand, n int) func() float64 {
	return func() float64 { return float64(random.IntN(n)) }
}

// kinds makes random designs that the exact sum can reach.
var kinds = []struct {
	name string
	make func(*rand.Rand) known
}{
	{"doses", func(r *rand.Rand) known {
		return known{Features: withIntercept(6, 2, wholeBelow(r, 6)), Counts: randomCounts(r, 6, 40), Classes: 2}
	}},
	{"sparse tables", func(r *rand.Rand) known {
		return known{Features: withIntercept(12, 4+r.IntN(3), wholeBelow(r, 2)), Counts: randomCounts(r, 12, 2), Classes: 2}
	}},
	{"uneven counts", func(r *rand.Rand) known {
		return known{Features: withIntercept(4, 2, wholeBelow(r, 5)), Counts: []int64{1, 1 + r.Int64N(3000), 2, 1 + r.Int64N(5)}, Classes: 2}
	}},
	{"uneven counts, three classes", func(r *rand.Rand) known {
		return known{Features: [][]float64{{1, 0}, {1, 1}, {1, 2 + float64(r.IntN(2))}}, Counts: []int64{1 + r.Int64N(2), 20 + r.Int64N(100), 1 + r.Int64N(2)}, Classes: 3}
	}},
	{"saturated, up to 1e18 rounds", func(r *rand.Rand) known {
		k := known{Counts: make([]int64, 2+r.IntN(3)), Classes: 2 + r.IntN(4)}
		for cell := range k.Counts {
			k.Counts[cell] = int64(math.Pow(1e18, math.Pow(r.Float64(), 3)))
			k.Value += exact.Multinomial(k.Counts[cell], k.Classes).Value
		}
		k.Features = withIntercept(len(k.Counts), len(k.Counts), r.NormFloat64)
		return k
	}},
	{"continuous", func(r *rand.Rand) known {
		return known{Features: withIntercept(12+r.IntN(5), 2+r.IntN(5), r.NormFloat64), Classes: 2}
	}},
	{"continuous, three classes", func(r *rand.Rand) known {
		return known{Features: withIntercept(7+r.IntN(3), 2+r.IntN(2), r.NormFloat64), Classes: 3}
	}},
	{"many classes", func(r *rand.Rand) known {
		return known{Features: [][]float64{{1}, {float64(2 + r.IntN(3))}, {-1}}, Counts: randomCounts(r, 3, 2), Classes: 4 + r.IntN(5)}
	}},
	{"mixed scales", func(r *rand.Rand) known {
		scaled := func(row, _ int) float64 { return (1 + r.Float64()) * math.Pow(10, -float64(row*(1+r.IntN(4)))) }
		return known{Features: fill(3, 1, scaled), Counts: randomCounts(r, 3, 6), Classes: 2 + r.IntN(2)}
	}},
	{"near ties", func(r *rand.Rand) known {
		gap := math.Pow(10, -float64(2+r.IntN(7)))
		return known{Features: [][]float64{{1, 0}, {1, gap}, {1, 1}, {1, 2}, {1, 2 + gap}}, Counts: randomCounts(r, 5, 4), Classes: 2}
	}},
}

// solved returns a design that has a value as it is, and otherwise its largest
// group with the exact sum.
func solved(t *testing.T, k known) (*design.Group, float64) {
	t.Helper()
	if k.Value != 0 {
		return k.group(), k.Value
	}
	reduced, err := design.Reduce(t.Context(), k.Features, k.Counts, k.Classes)
	if err != nil {
		t.Fatal(err)
	}
	largest := &reduced.Groups[0]
	for i := range reduced.Groups {
		if reduced.Groups[i].Cells() > largest.Cells() {
			largest = &reduced.Groups[i]
		}
	}
	sum, err := exact.Sum(t.Context(), largest, compute.Options{})
	if err != nil {
		t.Fatalf("%+v: %v", k, err)
	}
	return largest, sum.Value
}

// The oracle is the exact sum. The documentation's figures come from a longer run, by the flags above.
func TestCoverage(t *testing.T) {
	var allCovered, allRuns int
	for stream, kind := range kinds {
		if !strings.Contains(kind.name, *kindFlag) {
			continue
		}
		random := compute.Random(1, uint64(stream))
		var covered, converged, runs int
		var worst, bias float64
		for range *designsFlag {
			k := kind.make(random)
			g, want := solved(t, k)
			for range *seedsFlag {
				ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
				got, err := Regret(ctx, g, *toleranceFlag, compute.Options{Seed: random.Uint64()})
				cancel()
				miss := math.Abs(got.Value-want) / got.Error
				if err != nil || miss > 3 {
					t.Errorf("%+v: got %+v and %v, want %v", k, got, err, want)
				}
				if !got.Converged {
					t.Logf("%s: got %+v, want %v", kind.name, got, want)
				} else if converged++; miss <= 1 {
					covered++
				}
				runs, worst, bias = runs+1, max(worst, miss), bias+(got.Value-want)/got.Error
			}
		}
		t.Logf("%s: %d of %d converged and %d of those cover; in errors, the worst miss is %.2f and the bias %.2f",
			kind.name, converged, runs, covered, worst, bias/float64(runs))
		allCovered, allRuns = allCovered+covered, allRuns+converged
	}
	checkCoverage(t, allCovered, allRuns)
}

// The oracle is deterministic quadrature. The tolerance is fine enough for small tables to be listed.
func TestCoverageOfVolumes(t *testing.T) {
	var covered, runs int
	for stream, c := range load(t, "volume") {
		for seed := range *seedsFlag {
			got, err := Volume(t.Context(), c.group(), *toleranceFlag/15, compute.Options{Seed: compute.Subseed(uint64(seed), uint64(stream))})
			if err != nil {
				t.Fatal(err)
			}
			if runs++; math.Abs(got.Value-c.Value) <= got.Error {
				covered++
			}
		}
	}
	checkCoverage(t, covered, runs)
}

// checkCoverage allows three standard deviations below 95%.
func checkCoverage(t *testing.T, covered, runs int) {
	t.Helper()
	t.Logf("%d of %d intervals cover", covered, runs)
	if n := float64(runs); float64(covered) < 0.95*n-3*math.Sqrt(0.95*0.05*n) {
		t.Error("too few intervals cover")
	}
}
