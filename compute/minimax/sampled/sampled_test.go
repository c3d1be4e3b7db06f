package sampled

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/combin"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/design"
	"github.com/regretd/regretd/compute/internal/logspace"
	"github.com/regretd/regretd/compute/minimax/exact"
)

type method func(context.Context, *design.Group, float64, compute.Options) (compute.Estimate, error)

func skipIfShort(t *testing.T) {
	if t.Helper(); testing.Short() {
		t.Skip("takes a second or more")
	}
}

// groupOf makes one group of the rows as they are, even if they would split.
func groupOf(rows [][]float64, counts []int64, classes int) *design.Group {
	return &design.Group{Classes: classes, Rows: mat.NewDense(len(rows), len(rows[0]), slices.Concat(rows...)), Counts: counts}
}

// A known design has a value from elsewhere: in testdata, from sums in extended
// precision and from deterministic quadrature.
type known struct {
	Name     string
	Features [][]float64
	Counts   []int64
	Classes  int
	Penalty  float64
	Value    float64
}

func (k *known) group() *design.Group { return groupOf(k.Features, k.Counts, k.Classes) }

func load(t testing.TB, name string) (cases []known) {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name + ".json")
	if err == nil {
		err = json.Unmarshal(data, &cases)
	}
	if err != nil {
		t.Fatal(err)
	}
	return cases
}

func TestConvergesToKnownValues(t *testing.T) {
	for name, estimate := range map[string]method{"regret": Regret, "volume": Volume} {
		for _, c := range load(t, name) {
			expect(t, name+" of "+c.Name, estimate, c.group(), 0.04, c.Value)
		}
	}
}

// saturated returns a square design, whose cells are independent, with its
// regret by the multinomial sum and its volume by Dirichlet's integral.
func saturated(counts []int64, classes int) (g *design.Group, regret, volume float64) {
	random, half := compute.Random(2, uint64(len(counts))), float64(classes)/2
	for _, count := range counts {
		regret += exact.Multinomial(count, classes).Value
		volume += (half-0.5)*math.Log(float64(count)) + half*math.Log(math.Pi) - logspace.Gamma(half)
	}
	return groupOf(withIntercept(len(counts), len(counts), random.NormFloat64), counts, classes), regret, volume
}

func expect(t *testing.T, name string, estimate method, g *design.Group, tolerance, want float64) {
	t.Helper()
	got, err := estimate(t.Context(), g, tolerance, compute.Options{})
	if err != nil || !got.Converged || got.Error > tolerance || math.Abs(got.Value-want) > 1.5*got.Error {
		t.Errorf("%s: got %+v and %v, want %v", name, got, err, want)
	}
}

func TestSaturatedDesignsAsOneGroup(t *testing.T) {
	for _, c := range []struct {
		counts  []int64
		classes int
	}{
		{slices.Repeat([]int64{1}, 12), 2},
		{[]int64{1, 1e15, 3, 4e18}, 2},
		{[]int64{1e9, 2, 40}, 3},
		{[]int64{1}, 12},
		{slices.Repeat([]int64{1e6}, 50), 2},
	} {
		g, regret, volume := saturated(c.counts, c.classes)
		expect(t, fmt.Sprint("regret of ", c), Regret, g, 0.15, regret)
		expect(t, fmt.Sprint("volume of ", c), Volume, g, 0.05, volume)
	}
}

// The regret of two rows far apart in scale does not depend on how far, and
// with many rounds it is that of one row and ln 2.
func TestMixedScales(t *testing.T) {
	const tenRoundsEach = 2.1187
	for _, scale := range []float64{1e-9, 1e-20, 1e-90} {
		rows := [][]float64{{1}, {scale}}
		expect(t, fmt.Sprint(scale), Regret, groupOf(rows, []int64{10, 10}, 2), 0.03, tenRoundsEach)
		expect(t, fmt.Sprint(scale), Regret, groupOf(rows, []int64{1e14, 1e14}, 2), 0.03, exact.Multinomial(1e14, 2).Value+math.Ln2)
	}
}

// Ties too close for the Fisher matrix give the value of those that it can resolve.
func TestNearTies(t *testing.T) {
	tied := func(gap float64) *design.Group {
		return groupOf([][]float64{{1, 0}, {1, gap}, {1, 1}, {1, 2}, {1, 2 + gap}}, []int64{2, 3, 1, 4, 2}, 2)
	}
	want, err := exact.Sum(t.Context(), tied(0x1p-20), compute.Options{})
	if err != nil {
		t.Fatal(err)
	}
	expect(t, "a gap of 1e-10", Regret, tied(1e-10), 0.03, want.Value)
}

// The oracle is the trapezoid rule in ln w.
func TestVolumeOfThreeScalesToFourDigits(t *testing.T) {
	expect(t, "volume", Volume, groupOf([][]float64{{1}, {1e-4}, {1e-9}}, []int64{3, 4, 5}, 2), 3e-4, 2.9309173)
}

// Near ties among three classes make hundreds of thin ridges, which every seed must find.
func TestSeedsAgreeOnManyRidges(t *testing.T) {
	skipIfShort(t)
	g, _ := solved(t, known{Features: [][]float64{{1, 4e-6}, {1, 7e-6}, {1, 5e-6}, {1, -14e-6}, {1, 1.99999}, {1, 2.000006}}, Classes: 3})
	first, err := Volume(t.Context(), g, 0.02, compute.Options{Seed: 1})
	if err != nil {
		t.Fatal(err)
	}
	expect(t, "another seed", Volume, g, 0.03, first.Value)
}

// Fits to jittered levels must come back to cells that an earlier step left far out.
func TestJitteredLevels(t *testing.T) {
	skipIfShort(t)
	random := compute.Random(8, 0)
	jittered := func() float64 { return float64(random.IntN(3)) + 1e-4*random.NormFloat64() }
	g, want := solved(t, known{Features: withIntercept(12, 4, jittered), Classes: 2})
	expect(t, "regret", Regret, g, 0.025, want)
}

func TestNearTiesWithThreeClasses(t *testing.T) {
	g, want := solved(t, known{Features: [][]float64{{1, 2 - 2e-9}, {1, 1e-9}, {1, 1 + 5e-10}, {1, 2 + 4e-10}}, Classes: 3})
	expect(t, "regret", Regret, g, 0.1, want)
}

func TestMassBeyondFloatingPointGivesNoEstimate(t *testing.T) {
	g := groupOf([][]float64{{1, 0}, {0, 1}, {1, 1}, {1e-40, 2e-40}}, []int64{5, 5, 5, 5}, 2)
	if got, err := Regret(t.Context(), g, 0.05, compute.Options{}); err != nil || got.Converged || !math.IsInf(got.Error, 1) {
		t.Errorf("got %+v and %v, want an infinite error", got, err)
	}
}

// separable returns the number of separable labellings of rows in general position (Cover 1965).
func separable(rows, dimension int) (count float64) {
	for k := range dimension {
		count += 2 * combin.GeneralizedBinomial(float64(rows-1), float64(k))
	}
	return count
}

// Each separable labelling adds 1. From five dimensions the rest add under a tenth.
func TestContinuousRowsAreNearTheSeparableCount(t *testing.T) {
	const cells, dimension = 200, 8
	g := groupOf(withIntercept(cells, dimension, compute.Random(3, 0).NormFloat64), slices.Repeat([]int64{1}, cells), 2)
	expect(t, "regret", Regret, g, 0.2, math.Log(separable(cells, dimension)))
}

// Two rows with a column of their own can always share a label. If they do not,
// their difference acts as one more row. A random vertex hardly ever holds them by chance.
func TestRareCategoryAmongManyRows(t *testing.T) {
	skipIfShort(t)
	const cells, dimension = 2500, 16
	rows := withIntercept(cells+2, dimension, compute.Random(5, 0).NormFloat64)
	for i := range rows {
		rows[i] = append(rows[i], float64(i/cells))
	}
	want := math.Log(2*separable(cells, dimension) + separable(cells+1, dimension))
	expect(t, "regret", Regret, groupOf(rows, slices.Repeat([]int64{1}, cells+2), 2), 0.5, want)
}

// Rows along the axes make the penalised volume a product. The oracle is the trapezoid rule on each axis.
func TestPenalisedVolumeOfRawColumns(t *testing.T) {
	const a, step = 0.3, 1e-3
	scales, counts := []float64{0.01, 1, 3, 40, 5000, 1e6}, []int64{7, 1, 300, 20, 2, 50}
	want := 0.0
	for i, scale := range scales {
		integral := 0.0
		for u := -30.0; u < 4; u += step {
			w := math.Exp(u)
			information := float64(counts[i]) * math.Pow(scale/2/math.Cosh(scale*w/2), 2)
			integral += 2 * w * step * math.Exp(-a*w*w/2) * math.Sqrt(information+a)
		}
		want += math.Log(integral)
	}
	g := groupOf(fill(len(scales), len(scales), func(row, column int) float64 {
		if row == column {
			return scales[row]
		}
		return 0
	}), counts, 2)
	g.Penalty = a
	expect(t, "volume", Volume, g, 0.05, want)
}

func TestDigitsDependOnTheSeedAlone(t *testing.T) {
	continuous := groupOf(withIntercept(30, 5, compute.Random(4, 0).NormFloat64), slices.Repeat([]int64{1}, 30), 2)
	threeClasses := groupOf(withIntercept(12, 3, compute.Random(4, 0).NormFloat64), slices.Repeat([]int64{1}, 12), 3)
	table := groupOf([][]float64{{1, 0, 0, 0}, {1, 0, 0, 1}, {1, 1, 0, 0}, {1, 1, 0, 1}, {1, 0, 1, 0}, {1, 0, 1, 1}}, []int64{400, 90, 250, 30, 310, 520}, 2)
	for name, c := range map[string]struct {
		estimate  method
		g         *design.Group
		tolerance float64
	}{
		"listed volume": {Volume, table, 0.004},
		"fitted volume": {Volume, continuous, 0.1},
		"labels":        {Regret, table, 0.05},
		"regions":       {byRegions, threeClasses, 0.3},
		"vertices":      {byVertices, continuous, 0.1},
		"a race":        {Regret, continuous, 0.1},
	} {
		run := func(width int, seed uint64) compute.Estimate {
			got, err := c.estimate(t.Context(), c.g, c.tolerance, compute.Options{Executor: compute.Parallel(width), Seed: seed})
			if err != nil {
				t.Fatal(err)
			}
			return got
		}
		if serial, wide, other := run(1, 7), run(5, 7), run(1, 8); serial != wide || serial == other {
			t.Errorf("%s: %+v on one worker, %+v on five and %+v with another seed", name, serial, wide, other)
		}
	}
}

// A countdown is a context whose deadline comes after some looks at it.
type countdown struct {
	context.Context
	looks int
}

func (c *countdown) Err() error {
	if c.looks--; c.looks < 0 {
		return context.DeadlineExceeded
	}
	return nil
}

func TestDeadlineGivesAnHonestEstimate(t *testing.T) {
	g, regret, volume := saturated([]int64{3, 1, 8, 2, 5, 1}, 4)
	for want, estimate := range map[float64]method{regret: Regret, volume: Volume} {
		var got compute.Estimate
		for _, looks := range []int{0, 1, 70, 1000, 5000, 30000} {
			var err error
			var progress []float64
			options := compute.Options{Executor: compute.Serial, Progress: func(done float64) { progress = append(progress, done) }}
			got, err = estimate(&countdown{t.Context(), looks}, g, 1e-9, options)
			if err != nil || got.Converged || got.Value > want+1.5*got.Error || got.Value+1.5*got.Error < want || !slices.IsSorted(progress) {
				t.Errorf("after %d looks: got %+v, %v and progress %v, want %v", looks, got, err, progress, want)
			}
		}
		if got.Error > 1 {
			t.Errorf("got %+v, want a useful error", got)
		}
	}
}

// A deadline may come in any phase of a replicate.
func TestRegionsStopAnywhere(t *testing.T) {
	g, want := solved(t, known{Features: withIntercept(7, 2, compute.Random(6, 0).NormFloat64), Classes: 3})
	for looks := 0; looks < 20000; looks += 1 + looks/3 {
		got, err := byRegions(&countdown{t.Context(), looks}, g, 1e-9, compute.Options{Executor: compute.Serial})
		if err != nil || got.Converged || got.Value > want+1.5*got.Error || got.Value+1.5*got.Error < want || math.IsNaN(got.Value+min(got.Error, 1)) {
			t.Errorf("after %d looks: got %+v and %v, want %v", looks, got, err, want)
		}
	}
}

func TestCancellationAndBadToleranceAreErrors(t *testing.T) {
	g, _, _ := saturated([]int64{3, 4}, 2)
	ctx, cancel := context.WithCancel(t.Context())
	if _, err := Regret(ctx, g, 1e-9, compute.Options{Progress: func(float64) { cancel() }}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want cancellation", err)
	}
	var syntax *compute.SyntaxError
	if _, err := Volume(t.Context(), g, math.NaN(), compute.Options{}); !errors.As(err, &syntax) {
		t.Errorf("got %v, want a syntax error", err)
	}
}

func ExampleRegret() {
	// Four doses with five rounds each. The exact sum is 3.4867.
	doses, err := design.Reduce(context.Background(), [][]float64{{1, 0}, {1, 1}, {1, 2}, {1, 3}}, []int64{5, 5, 5, 5}, 2)
	if err != nil {
		panic(err)
	}
	regret, err := Regret(context.Background(), &doses.Groups[0], 0.01, compute.Options{})
	if err != nil {
		panic(err)
	}
	fmt.Printf("%.1f, converged: %v\n", regret.Value, regret.Converged)
	// Output: 3.5, converged: true
}
