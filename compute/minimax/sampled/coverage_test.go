package sampled

import (
	"cmp"
	"context"
	"flag"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/design"
	"github.com/regretd/regretd/compute/minimax/exact"
)

var (
	designsFlag   = flag.Int("designs", 1, "random designs of each kind in the tests of coverage")
	kindFlag      = flag.String("kind", "", "part of the name of the kinds to run in the tests of coverage")
	seedsFlag     = flag.Int("seeds", 3, "seeds for each design in the tests of coverage")
	largeFlag     = flag.Duration("large", 0, "time for each run in the test of coverage on large designs, which 0 skips")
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
	{"a rare category", func(r *rand.Rand) known {
		features := withIntercept(16, 3, r.NormFloat64)
		for row := range features {
			features[row] = append(features[row], float64(row/14))
		}
		return known{Features: features, Classes: 2}
	}},
	{"a category and a column, three classes", func(r *rand.Rand) known {
		features := withIntercept(9, 2, r.NormFloat64)
		for row := range features {
			features[row] = append(features[row], float64(row%2))
		}
		return known{Features: features, Classes: 3}
	}},
	{"penalised, columns up to thousands", func(r *rand.Rand) known {
		classes, scales := 2+r.IntN(2), []float64{1, math.Pow(1e3, r.Float64()), math.Pow(1e3, r.Float64())}
		raw := func(_, column int) float64 { return scales[column] * (1 + float64(min(column, 1))*r.NormFloat64()) }
		return known{Features: fill(17-3*classes, 3, raw), Classes: classes, Penalty: math.Pow(1e-3, r.Float64())}
	}},
}

// largeKinds makes designs of 30 to 50 parameters from copies of a small one.
var largeKinds = []struct {
	name   string
	copies int
	make   func(*rand.Rand) known
}{
	{"copies, continuous, three classes", 6, func(r *rand.Rand) known {
		return known{Features: withIntercept(8, 3, r.NormFloat64), Classes: 3}
	}},
	{"copies, continuous, six classes", 4, func(r *rand.Rand) known {
		return known{Features: withIntercept(4, 2, r.NormFloat64), Classes: 6}
	}},
	{"copies, sparse", 5, func(r *rand.Rand) known {
		return known{Features: withIntercept(13, 8, wholeBelow(r, 2)), Classes: 2}
	}},
	{"copies, doses", 15, func(r *rand.Rand) known {
		return known{Features: withIntercept(6, 2, wholeBelow(r, 6)), Counts: randomCounts(r, 6, 10), Classes: 2}
	}},
	{"copies, penalised, four classes", 5, func(r *rand.Rand) known {
		return known{Features: withIntercept(6, 2, func() float64 { return 5 + 3*r.NormFloat64() }), Classes: 4, Penalty: 0.1}
	}},
}

// copiesOf returns independent copies of a group as one group, whose regret is the sum of
// theirs. A random rotation of the columns hides that they are independent.
func copiesOf(g *design.Group, copies int, random *rand.Rand) *design.Group {
	cells, size := g.Cells(), copies*g.Dimension()
	gaussian := make([]float64, size*size)
	fillNormal(gaussian, random)
	var qr mat.QR
	var rotation mat.Dense
	qr.Factorize(mat.NewDense(size, size, gaussian))
	qr.QTo(&rotation)
	rows := mat.NewDense(copies*cells, size, nil)
	for i := range copies {
		rows.Slice(i*cells, (i+1)*cells, 0, size).(*mat.Dense).Mul(g.Rows, rotation.Slice(i*g.Dimension(), (i+1)*g.Dimension(), 0, size))
	}
	return &design.Group{Classes: g.Classes, Penalty: g.Penalty, Noise: 1e-11, Rows: rows, Counts: slices.Repeat(g.Counts, copies)}
}

// solved returns a design that has a value as it is, and otherwise its largest
// group with the exact sum.
func solved(t *testing.T, k known) (*design.Group, float64) {
	t.Helper()
	if k.Value != 0 {
		return k.group(), k.Value
	}
	reduced, err := design.Penalised(t.Context(), k.Features, k.Counts, k.Classes, k.Penalty)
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

// coverage runs Regret on random designs whose values are known, and counts the
// intervals that cover. Every run must reach the tolerance, or without one it runs
// for the time of the flag and counts only if it gives an estimate.
func coverage(t *testing.T, name string, stream int, tolerance float64, next func(*rand.Rand) (*design.Group, float64)) (covered, runs int) {
	t.Helper()
	if !strings.Contains(name, *kindFlag) {
		return 0, 0
	}
	random := compute.Random(1, uint64(stream))
	var worst, bias, widest float64
	for range *designsFlag {
		g, want := next(random)
		for range *seedsFlag {
			timeout := time.Minute
			if tolerance == 0 {
				timeout = *largeFlag
			}
			ctx, cancel := context.WithTimeout(t.Context(), timeout)
			got, err := Regret(ctx, g, cmp.Or(tolerance, 0.01), compute.Options{Seed: random.Uint64()})
			cancel()
			if tolerance == 0 && math.IsInf(got.Error, 1) && got.Value <= want {
				t.Logf("%s: only the lower bound %.2f, want %.2f", name, got.Value, want)
				continue
			}
			miss := math.Abs(got.Value-want) / got.Error
			if err != nil || tolerance > 0 && !got.Converged || math.IsInf(got.Error, 1) || miss > 3 {
				t.Errorf("%s: got %+v and %v, want %v", name, got, err, want)
			}
			if miss <= 1 {
				covered++
			}
			widest = max(widest, got.Error)
			runs, worst, bias = runs+1, max(worst, miss), bias+(got.Value-want)/got.Error
		}
	}
	t.Logf("%s: %d of %d cover, with errors up to %.2f; in errors, the worst miss is %.2f and the bias %.2f", name, covered, runs, widest, worst, bias/float64(runs))
	return covered, runs
}

// The oracle is the exact sum. The documentation's figures come from a longer run, by the flags above.
func TestCoverage(t *testing.T) {
	skipIfShort(t)
	var allCovered, allRuns int
	for stream, kind := range kinds {
		covered, runs := coverage(t, kind.name, stream, *toleranceFlag, func(r *rand.Rand) (*design.Group, float64) { return solved(t, kind.make(r)) })
		allCovered, allRuns = allCovered+covered, allRuns+runs
	}
	checkCoverage(t, allCovered, allRuns)
}

func TestCoverageOfLargeDesigns(t *testing.T) {
	if *largeFlag == 0 {
		t.Skip("takes minutes; set -large")
	}
	var allCovered, allRuns int
	for stream, kind := range largeKinds {
		covered, runs := coverage(t, kind.name, stream, 0, func(r *rand.Rand) (*design.Group, float64) {
			g, value := solved(t, kind.make(r))
			return copiesOf(g, kind.copies, r), float64(kind.copies) * value
		})
		allCovered, allRuns = allCovered+covered, allRuns+runs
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
	if n := float64(runs); runs == 0 || float64(covered) < 0.95*n-3*math.Sqrt(0.95*0.05*n) {
		t.Error("too few intervals cover")
	}
}
