package cubature

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/combin"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/design"
)

func ExampleVolume() {
	d, _ := design.Reduce(context.Background(), [][]float64{{1}, {2}, {3}}, nil, 2)
	volume, _ := Volume(context.Background(), &d.Groups[0], 1e-9, compute.Options{})
	fmt.Printf("%.8f\n", volume.Value)
	// Output: 1.23166744
}

type reference struct {
	Name      string
	Features  [][]float64
	Counts    []int64
	Classes   int
	LogVolume float64 `json:"log_volume"`
	Error     float64
}

// group returns nil if the rows are not one group.
func (r reference) group(t testing.TB) *design.Group {
	d, err := design.Reduce(context.Background(), r.Features, r.Counts, r.Classes)
	if err != nil {
		t.Fatal(err)
	}
	if len(d.Groups) != 1 {
		return nil
	}
	return &d.Groups[0]
}

func references(t testing.TB) (all []reference) {
	text, err := os.ReadFile("testdata/volumes.json")
	if err == nil {
		err = json.Unmarshal(text, &all)
	}
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func volume(t testing.TB, g *design.Group, tolerance float64) compute.Estimate {
	t.Helper()
	got, err := Volume(context.Background(), g, tolerance, compute.Options{})
	if err != nil || !got.Converged || got.Error > tolerance {
		t.Fatalf("%v: got %+v, %v", mat.Formatted(g.Rows), got, err)
	}
	return got
}

func TestReferences(t *testing.T) {
	for _, r := range references(t) {
		for _, tolerance := range []float64{1e-2, 1e-6, 1e-9} {
			if g := r.group(t); g != nil {
				if got := volume(t, g, tolerance); math.Abs(got.Value-r.LogVolume) > got.Error+r.Error {
					t.Errorf("%s: got %+v, want %v", r.Name, got, r.LogVolume)
				}
			}
		}
	}
}

// awkward returns a design with ties, near ties, mixed scales and uneven counts.
func awkward(random *rand.Rand) reference {
	shape := [][2]int{{1, 2}, {2, 2}, {2, 2}, {3, 2}, {1, 3}, {1, 4}}[random.IntN(6)]
	r := reference{Classes: shape[1]}
	for i := range shape[0] + 1 + random.IntN(3) {
		row := make([]float64, shape[0])
		for k := range row {
			row[k] = float64(random.IntN(7) - 3)
		}
		switch small := math.Pow(10, -float64(random.IntN(7))); random.IntN(6) {
		case 0:
			for k := range row {
				row[k] *= small
			}
		case 1:
			if i > 0 {
				copy(row, r.Features[i-1])
				row[0] += small
			}
		}
		r.Features, r.Counts = append(r.Features, row), append(r.Counts, int64(math.Pow(1e4, random.Float64())))
	}
	return r
}

func TestErrorsAreHonest(t *testing.T) {
	random, worst := rand.New(rand.NewPCG(1, 1)), 0.0
	for range 60 {
		r := awkward(random)
		g := r.group(t)
		if g == nil {
			continue
		}
		finest := []float64{1e-12, 1e-10, 3e-5}[g.Parameters()-1]
		truth := volume(t, g, finest)
		for tolerance := 1e-3; tolerance > 20*finest; tolerance /= 10 {
			got := volume(t, g, tolerance)
			if worst = max(worst, math.Abs(got.Value-truth.Value)/got.Error); worst > 1 {
				t.Fatalf("%+v: got %+v, want %+v", r, got, truth)
			}
		}
		if g.Classes == 2 {
			if lower, upper := cauchyBinet(g); truth.Value < lower-truth.Error || truth.Value > upper+truth.Error {
				t.Errorf("%+v: %v is outside [%v, %v]", r, truth.Value, lower, upper)
			}
		}
	}
	t.Logf("the largest miss was %.2g of the stated error", worst)
}

// cauchyBinet returns the logarithms of π^d √(Σ Π α) and π^d Σ Π √α over the
// bases of rows.
func cauchyBinet(g *design.Group) (lower, upper float64) {
	dimension := g.Dimension()
	for _, basis := range combin.Combinations(g.Cells(), dimension) {
		rows, product := mat.NewDense(dimension, dimension, nil), 1.0
		for k, row := range basis {
			rows.SetRow(k, g.Rows.RawRowView(row))
			product *= float64(g.Counts[row]) / float64(g.Rounds())
		}
		if mat.Cond(rows, 1) < 1e12 {
			lower += product
		}
		if mat.Det(rows) != 0 {
			upper += math.Sqrt(product)
		}
	}
	scale := float64(dimension) * math.Log(math.Pi)
	return scale + math.Log(lower)/2, scale + math.Log(upper)
}

// Rows whose scales are far apart own separate regions, so their masses add.
func TestSeparatedScalesAdd(t *testing.T) {
	for _, r := range []reference{
		{Features: [][]float64{{1}, {1e-45}, {1e-90}}, LogVolume: math.Log(3 * math.Pi / math.Sqrt(3))},
		{Features: [][]float64{{1, 0}, {1e-40, 1e-40}, {0, 1e-80}}, LogVolume: math.Log(math.Pi * math.Pi)},
	} {
		r.Classes = 2
		if got := volume(t, r.group(t), 1e-10); math.Abs(got.Value-r.LogVolume) > got.Error {
			t.Errorf("%v: got %+v, want %v", r.Features, got, r.LogVolume)
		}
	}
}

func BenchmarkVolume(b *testing.B) {
	all := references(b)
	random := rand.New(rand.NewPCG(1, 1))
	for _, shape := range [][3]int{{5000, 1, 2}, {100, 2, 2}, {12, 3, 2}, {100, 1, 4}} {
		r := reference{Name: fmt.Sprint("continuous", shape), Classes: shape[2]}
		for range shape[0] {
			r.Features = append(r.Features, []float64{random.NormFloat64(), 1, random.NormFloat64()}[:shape[1]])
		}
		all = append(all, r)
	}
	for _, r := range all {
		if g := r.group(b); g != nil {
			b.Run(r.Name, func(b *testing.B) {
				for b.Loop() {
					volume(b, g, 1e-6)
				}
				b.ReportMetric(Seconds(g, 1e-6)*1e9, "estimated-ns")
			})
		}
	}
}
