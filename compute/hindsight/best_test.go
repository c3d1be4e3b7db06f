package hindsight

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/regretd/regretd/compute"
)

func labelledOf(rows, masses [][]float64) Labelled {
	return Labelled{Dimension: len(rows[0]), Classes: len(masses[0]), Rows: slices.Concat(rows...), Masses: slices.Concat(masses...)}
}

func mustBest(t testing.TB, table Labelled, penalty float64) Fit {
	t.Helper()
	fit, err := Best(context.Background(), compute.AllCores(), table, penalty)
	if err != nil {
		t.Fatalf("%v, penalty %g: %v", table, penalty, err)
	}
	return fit
}

// countsEntropy is the loss of a cell that has weights of its own.
func countsEntropy(counts ...float64) (loss float64) {
	total := 0.0
	for _, count := range counts {
		total += count
	}
	for _, count := range counts {
		if count > 0 {
			loss += count * math.Log1p((total-count)/count)
		}
	}
	return loss
}

func TestBestMatchesClosedForms(t *testing.T) {
	type grid = [][]float64
	for _, c := range []struct {
		name         string
		rows, masses grid
		loss         float64
		separated    bool
	}{
		{"a coin", grid{{1}}, grid{{3, 7}}, countsEntropy(3, 7), false},
		{"one side only", grid{{1}}, grid{{0, 7}}, 0, true},
		{"a rare class", grid{{1}}, grid{{1, 1e15}}, countsEntropy(1, 1e15), false},
		{"a tiny soft label", grid{{1}}, grid{{1e-300, 1}}, 0, false},
		{"no columns", grid{{}}, grid{{1, 2, 3}}, 6 * math.Log(3), false},
		{"zero rows", grid{{0, 0}, {0, 0}}, grid{{1, 0}, {2, 0}}, 3 * math.Ln2, false},
		{"no rounds", grid{{1}}, grid{{0, 0}}, 0, false},
		{"partial separation", grid{{1, 0}, {1, 1}}, grid{{1, 1}, {0, 2}}, 2 * math.Ln2, true},
		{"separation beside huge counts", grid{{1, 0}, {1, 1}}, grid{{1e12, 3}, {0, 1}}, countsEntropy(1e12, 3), true},
		{"an absent class", grid{{1}}, grid{{0, 2, 5}}, countsEntropy(2, 5), true},
		{"an absent class that cannot be shunned", grid{{1}, {-1}}, grid{{1, 1, 0}, {1, 1, 0}}, 4 * math.Log(3), false},
		{"1 beside 1e-6, finite", grid{{1}, {1e-6}}, grid{{0, 5}, {2, 3}}, countsEntropy(2, 3), false},
		{"1 beside 1e-80, finite", grid{{1}, {1e-80}}, grid{{0, 5}, {2, 3}}, countsEntropy(2, 3), false},
		{"1 beside 1e-6, separated", grid{{1}, {1e-6}}, grid{{0, 5}, {0, 5}}, 0, true},
		{"1 against 1e-30", grid{{1}, {1e-30}}, grid{{0, 5}, {5, 0}}, 5 * math.Ln2, false},
		{"a gap of 1e-9", grid{{1, 0}, {1, 1e-9}, {1, 1}}, grid{{3, 1}, {1, 3}, {0, 4}}, 2 * countsEntropy(1, 3), false},
		{"a gap of 2^-24 off the axes", grid{{1, 1}, {1, 1 + 0x1p-24}, {1, 2}}, grid{{3, 1}, {1, 3}, {0, 4}}, 2 * countsEntropy(1, 3), false},
		{"a separating gap of 1e-10", grid{{1, 1}, {1, 1 + 1e-10}, {1, 2}, {1, 0}}, grid{{3, 0}, {0, 3}, {0, 4}, {1, 0}}, 0, true},
		{"a client's rounding", grid{{1, 0.3}, {1, 0.30000000000000004}, {1, 1}}, grid{{3, 0}, {0, 3}, {0, 4}}, 6 * math.Ln2, true},
		{"years", grid{{1, 2020}, {1, 2021}, {1, 2022}}, grid{{2, 0}, {1, 4}, {0, 2}}, countsEntropy(1, 4), true},
		{"microsecond timestamps", grid{{1, 1.7e15}, {1, 1.7e15 + 1}}, grid{{2, 3}, {1, 4}}, countsEntropy(2, 3) + countsEntropy(1, 4), false},
		{"huge beside tiny columns", grid{{1e300, 0}, {1e300, 1e-300}}, grid{{2, 3}, {1, 4}}, countsEntropy(2, 3) + countsEntropy(1, 4), false},
		{"a decimal line", grid{{1, 2000.1, 0.1}, {1, 2000.2, 0.2}, {1, 2000.3, 0.3}, {1, 2000.2, 0.7}},
			grid{{1, 0}, {0, 2}, {1, 0}, {0, 1}}, 4 * math.Ln2, true},
	} {
		fit := mustBest(t, labelledOf(c.rows, c.masses), 0)
		if math.Abs(fit.Loss-c.loss) > 1e-8 || fit.Separated != c.separated {
			t.Errorf("%s: loss %.12g, separated %t; want %.12g, %t", c.name, fit.Loss, fit.Separated, c.loss, c.separated)
		}
	}
}

// plainLoss is the objective and its gradient straight from the definition.
func plainLoss(table Labelled, weights []float64, penalty float64) (loss float64, gradient []float64) {
	n, m := table.Dimension, table.Classes
	all, gradient := append(make([]float64, n), weights...), make([]float64, m*n)
	for i := range table.Len() {
		logits, total, sum := make([]float64, m), 0.0, 0.0
		for k := range m {
			for j, x := range table.Row(i) {
				logits[k] += all[k*n+j] * x
			}
			total += table.Masses[i*m+k]
		}
		top := slices.Max(logits)
		for _, logit := range logits {
			sum += math.Exp(logit - top)
		}
		for k, logit := range logits {
			loss -= table.Masses[i*m+k] * (logit - top - math.Log(sum))
			for j, x := range table.Row(i) {
				gradient[k*n+j] += x * (total*math.Exp(logit-top)/sum - table.Masses[i*m+k])
			}
		}
	}
	for j := range n {
		mean := 0.0
		for k := range m {
			mean += all[k*n+j] / float64(m)
		}
		for k := range m {
			loss += penalty * (all[k*n+j] - mean) * (all[k*n+j] - mean)
			gradient[k*n+j] += 2 * penalty * (all[k*n+j] - mean)
		}
	}
	return loss, gradient
}

// checkOptimal checks that the weights reach the loss and that the gradient is
// zero there, which by convexity proves the fit.
func checkOptimal(t *testing.T, table Labelled, fit Fit, penalty, tolerance float64) {
	t.Helper()
	loss, gradient := plainLoss(table, fit.Weights, penalty)
	if steepest := max(slices.Max(gradient), -slices.Min(gradient)); math.Abs(loss-fit.Loss) > tolerance || !(steepest <= 10*tolerance) {
		t.Fatalf("%.60s..., penalty %g: loss %.12g, but at the weights %.12g with gradient %g", fmt.Sprint(table), penalty, fit.Loss, loss, steepest)
	}
}

// smallTable has entries from −2 to 2 and many empty cells.
func smallTable(random *rand.Rand, dimension, classes int) Labelled {
	table := Labelled{Dimension: dimension, Classes: classes}
	intercept := random.IntN(2) == 0
	for range 1 + random.IntN(3*dimension*classes) {
		for j := range dimension {
			if value := float64(random.IntN(5) - 2); j == 0 && intercept {
				table.Rows = append(table.Rows, 1)
			} else {
				table.Rows = append(table.Rows, value)
			}
		}
		masses := make([]float64, classes)
		for range 1 + random.IntN(5)/4 {
			masses[random.IntN(classes)] += math.Pow(10, float64(random.IntN(3)))
		}
		table.Masses = append(table.Masses, masses...)
	}
	return table
}

// separableByEnumeration tries every direction whose entries are minors of the
// rows, among which are the edges of the cone of separating directions. It is for
// two classes, three columns and entries up to 2.
func separableByEnumeration(table Labelled) bool {
	for code := range 17 * 17 * 17 {
		direction := [3]float64{float64(code%17 - 8), float64(code/17%17 - 8), float64(code/289 - 8)}
		helps, hurts := false, false
		for i := 0; i < table.Len() && !hurts; i++ {
			row := table.Row(i)
			logit := row[0]*direction[0] + row[1]*direction[1] + row[2]*direction[2]
			hurts = logit > 0 && table.Masses[2*i] > 0 || logit < 0 && table.Masses[2*i+1] > 0
			helps = helps || logit != 0
		}
		if helps && !hurts {
			return true
		}
	}
	return false
}

func TestBestSeparationMatchesEnumeration(t *testing.T) {
	for seed := range uint64(1500) {
		table := smallTable(compute.Random(seed, 1), 3, 2)
		fit := mustBest(t, table, 0)
		if want := separableByEnumeration(table); fit.Separated != want {
			t.Fatalf("seed %d, %v: separated %t, want %t", seed, table, fit.Separated, want)
		}
		checkOptimal(t, table, fit, 0, 1e-8)
	}
}

// disguised has the same column space: columns are mixed with large whole
// factors, scaled, and joined by a dependent one.
func disguised(random *rand.Rand, table Labelled) Labelled {
	n := table.Dimension
	out := Labelled{Dimension: n + 1, Classes: table.Classes, Masses: table.Masses}
	shifts, scales := make([]float64, n+1), make([]float64, n+1)
	for j := range scales {
		shifts[j] = []float64{0, 3, 2000, 1e9}[random.IntN(4)]
		scales[j] = math.Ldexp(1, random.IntN(3)*20)
	}
	for i := range table.Len() {
		row := table.Row(i)
		out.Rows = append(out.Rows, row[0]*scales[0])
		for j := 1; j < n; j++ {
			out.Rows = append(out.Rows, (row[j]+shifts[j]*row[0])*min(scales[j], 1e15/max(shifts[j], 1)/4))
		}
		out.Rows = append(out.Rows, row[0]-3*row[n-1])
	}
	return out
}

func TestBestIsOptimalAndIgnoresCoordinates(t *testing.T) {
	for seed := range uint64(1500) {
		random := compute.Random(seed, 2)
		table := smallTable(random, 1+random.IntN(4), 2+random.IntN(4))
		fit := mustBest(t, table, 0)
		checkOptimal(t, table, fit, 0, 1e-8)
		other := mustBest(t, disguised(random, table), 0)
		if math.Abs(other.Loss-fit.Loss) > 1e-8 || other.Separated != fit.Separated || !other.Aliased[table.Dimension] {
			t.Fatalf("seed %d, %v: %+v, but disguised %+v", seed, table, fit, other)
		}
		penalty := math.Pow(10, float64(random.IntN(13)-9))
		checkOptimal(t, table, mustBest(t, table, penalty), penalty, 1e-8)
	}
}

// Scaling a row changes the loss, but not which directions separate.
func TestBestSeparationIgnoresRowScales(t *testing.T) {
	for seed := range uint64(1500) {
		random := compute.Random(seed, 3)
		table := smallTable(random, 1+random.IntN(3), 2+random.IntN(2))
		want := mustBest(t, table, 0).Separated
		for i := range table.Len() {
			scale := []float64{1, 1, 1e-3, 1e-6}[random.IntN(4)]
			for j := range table.Row(i) {
				table.Row(i)[j] *= scale
			}
		}
		fit := mustBest(t, table, 0)
		if fit.Separated != want {
			t.Fatalf("seed %d, %v: separated %t, want %t", seed, table, fit.Separated, want)
		}
		checkOptimal(t, table, fit, 0, 1e-5)
	}
}

func TestBestMarksAliasedAndUnboundedWeights(t *testing.T) {
	// An intercept and three levels. Only level c is separated.
	fit := mustBest(t, labelledOf([][]float64{{1, 0, 0, 1}, {1, 1, 0, 0}, {1, 0, 1, 0}}, [][]float64{{2, 6}, {4, 4}, {0, 3}}), 0)
	if !slices.Equal(fit.Aliased, []bool{false, false, false, true}) || !slices.Equal(fit.Unbounded, []bool{false, false, true, false}) {
		t.Errorf("aliased %v, unbounded %v", fit.Aliased, fit.Unbounded)
	}
	if w := fit.Weights; math.Abs(w[0]-math.Log(3)) > 1e-9 || math.Abs(w[1]+math.Log(3)) > 1e-9 || w[2] < 20 || w[3] != 0 {
		t.Errorf("weights %v", w)
	}
}

// gaussianTable draws labels from a softmax whose logits are about strength.
func gaussianTable(seed uint64, rows, dimension, classes int, strength float64) Labelled {
	random := compute.Random(seed, 4)
	table := Labelled{Dimension: dimension, Classes: classes, Rows: make([]float64, rows*dimension), Masses: make([]float64, rows*classes)}
	weights, logits := make([]float64, dimension*classes), make([]float64, classes)
	for i := range weights {
		weights[i] = strength * random.NormFloat64() / math.Sqrt(float64(dimension))
	}
	for i := range rows {
		row := table.Row(i)
		row[0] = 1
		for j := 1; j < dimension; j++ {
			row[j] = random.NormFloat64()
		}
		for k := range logits {
			logits[k] = -math.Log(random.ExpFloat64())
			for j, x := range row {
				logits[k] += weights[k*dimension+j] * x
			}
		}
		table.Masses[i*classes+slices.Index(logits, slices.Max(logits))] = 1
	}
	return table
}

// withSeparatedGroup makes the last column mark a few rows, all of the last class.
func withSeparatedGroup(table Labelled) Labelled {
	for i := range table.Len() {
		table.Row(i)[table.Dimension-1] = 0
		if masses := table.Masses[i*table.Classes:][:table.Classes]; i%50 == 0 && masses[table.Classes-1] == 1 {
			table.Row(i)[table.Dimension-1] = 1
		}
	}
	return table
}

func TestBestOnLargeTablesHasTheSameDigitsOnAnyWidth(t *testing.T) {
	for _, c := range []struct {
		table     Labelled
		separated bool
	}{
		{gaussianTable(1, 20000, 12, 2, 3), false},
		{gaussianTable(2, 6000, 8, 4, 1e9), true},
		{withSeparatedGroup(gaussianTable(3, 9000, 10, 3, 8)), true},
		{gaussianTable(4, 30, 80, 3, 1), true},
	} {
		serial, err := Best(context.Background(), compute.Serial, c.table, 0)
		wide, _ := Best(context.Background(), compute.Parallel(5), c.table, 0)
		if err != nil || serial.Separated != c.separated || !reflect.DeepEqual(serial, wide) {
			t.Fatalf("separated %t, losses %v and %v, error %v", serial.Separated, serial.Loss, wide.Loss, err)
		}
		checkOptimal(t, c.table, serial, 0, 1e-8)
	}
}

func TestBestRefusals(t *testing.T) {
	var limit *compute.LimitError
	for _, table := range []Labelled{
		{Dimension: 1, Classes: 2000, Rows: []float64{1}, Masses: make([]float64, 2000)},
		labelledOf([][]float64{{1e300}, {1e-300}}, [][]float64{{1, 1}, {1, 2}}),
	} {
		if _, err := Best(context.Background(), compute.Serial, table, 0); !errors.As(err, &limit) {
			t.Errorf("got %v, want a limit", err)
		}
	}
	var input *compute.InputError
	if _, err := Best(context.Background(), compute.Serial, labelledOf([][]float64{{math.NaN()}}, [][]float64{{1, 1}}), 0); !errors.As(err, &input) {
		t.Errorf("got %v for a NaN", err)
	}
	// Ending at any point gives the context's error and no panic.
	table := withSeparatedGroup(gaussianTable(5, 600, 4, 3, 8))
	for calls := 0; ; calls++ {
		ctx := &countdown{Context: context.Background(), left: calls}
		if _, err := Best(ctx, compute.Serial, table, 0); ctx.left >= 0 && err == nil {
			break
		} else if !errors.Is(err, context.Canceled) {
			t.Fatalf("cancelled after %d checks: %v", calls, err)
		}
	}
}

type countdown struct {
	context.Context
	left int
}

func (c *countdown) Err() error {
	if c.left--; c.left < 0 {
		return context.Canceled
	}
	return nil
}

func BenchmarkBest(b *testing.B) {
	for _, c := range []struct {
		name  string
		table Labelled
	}{
		{"tiny", labelledOf([][]float64{{1, 0}, {1, 1}, {1, 2}, {1, 3}}, [][]float64{{4, 1}, {3, 2}, {2, 3}, {1, 4}})},
		{"100000x30x2", gaussianTable(1, 100000, 30, 2, 2)},
		{"100000x30x2/separated", gaussianTable(1, 100000, 30, 2, 1e9)},
		{"100000x30x2/partly", withSeparatedGroup(gaussianTable(1, 100000, 30, 2, 2))},
		{"100000x30x5", gaussianTable(1, 100000, 30, 5, 2)},
		{"100000x30x5/partly", withSeparatedGroup(gaussianTable(1, 100000, 30, 5, 2))},
		{"20000x17x26", gaussianTable(1, 20000, 17, 26, 4)},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				mustBest(b, c.table, 0)
			}
		})
	}
}

func ExampleBest() {
	// Two groups: 1 success in 4, and 3 in 3.
	table := Labelled{Dimension: 2, Classes: 2, Rows: []float64{1, 0, 1, 1}, Masses: []float64{3, 1, 0, 3}}
	fit, _ := Best(context.Background(), compute.Serial, table, 0)
	fmt.Printf("loss %.4f, intercept %.4f, separated %t, unbounded %v\n", fit.Loss, fit.Weights[0], fit.Separated, fit.Unbounded)
	// Output: loss 2.2493, intercept -1.0986, separated true, unbounded [false true]
}
