package minimax

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/combin"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/design"
)

func reduce(t testing.TB, rows [][]float64, counts []int64, classes int) *design.Design {
	t.Helper()
	d, err := design.Reduce(context.Background(), rows, counts, classes)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func regret(t testing.TB, d *design.Design, request Request) Result {
	t.Helper()
	result, err := Regret(context.Background(), d, request, compute.Options{})
	if err != nil || !result.Converged {
		t.Fatalf("%+v: got %+v, %v", request, result, err)
	}
	return result
}

// The regrets are sums over the sufficient statistic in extended precision.
func TestCorrectedRemovesMostOfTheFormulasError(t *testing.T) {
	doses := [][]float64{{1, 0}, {1, 1}, {1, 2}}
	for _, c := range []struct {
		rows    [][]float64
		counts  []int64
		classes int
		want    float64
	}{
		{[][]float64{{1}}, []int64{1000}, 2, 3.69643119099009},
		{[][]float64{{1}, {2}, {3}}, []int64{100, 100, 100}, 2, 3.1921914789897636},
		{doses, []int64{200, 200, 200}, 2, 6.511229469747538},
		{doses, []int64{1900, 60, 40}, 2, 6.691774573694873},
		{[][]float64{{1, 0, 0}, {1, 0, 1}, {1, 1, 0}, {1, 1, 1}}, []int64{40, 40, 40, 40}, 2, 7.309877392342582},
		{[][]float64{{1}, {2}}, []int64{60, 60}, 3, 4.99722641910858},
	} {
		got := regret(t, reduce(t, c.rows, c.counts, c.classes), Request{Method: Asymptotic})
		gain := math.Abs((got.Regret - c.want) / (*got.Corrected - c.want))
		if t.Logf("%v %v: %.0f times closer", c.rows, c.counts, gain); gain < 10 {
			t.Errorf("got %v and %v, want %v", got.Regret, *got.Corrected, c.want)
		}
	}
}

// The references are 25-digit quadrature and the Dirichlet integral.
func TestLogVolumeSpansGroupsAndZeroRows(t *testing.T) {
	for _, c := range []struct {
		rows    [][]float64
		counts  []int64
		classes int
		want    float64
	}{
		{[][]float64{{-2}, {0}, {1}, {3}}, []int64{3, 4, 5, 6}, 2, 1.1144632527978755},
		{[][]float64{{1, 1, 1}, {1, 2, 4}, {1, 5, 25}}, []int64{1000, 20000, 3}, 3, -6.43377537152151},
		{[][]float64{{0}}, []int64{7}, 2, 0},
	} {
		got := regret(t, reduce(t, c.rows, c.counts, c.classes), Request{Method: Asymptotic, Tolerance: 1e-10})
		if math.Abs(*got.LogVolume-c.want) > got.Error+1e-13 {
			t.Errorf("%v: got %v ± %v, want %v", c.rows, *got.LogVolume, got.Error, c.want)
		}
	}
}

// Opposite signs split the classes, and crowded facets need volumes of their own.
func TestCorrectedAgainstTheExactSum(t *testing.T) {
	for _, p := range []problem{
		{[][]float64{{1}}, []int64{2000}, 5},
		{[][]float64{{1}, {-2}}, []int64{200, 300}, 3},
		{[][]float64{{1}, {-1}}, []int64{70, 70}, 4},
		{[][]float64{{1, 0}, {2, 0}, {1, 1}, {0, 1}}, []int64{150, 150, 150, 150}, 2},
		{[][]float64{{1, 0, 0}, {1, 1, 0}, {1, -1, 0}, {1, 0, 1}, {1, 0, -1}}, []int64{60, 60, 60, 60, 60}, 2},
	} {
		want, got := p.regret(t, Request{Method: Exact}).Regret, p.regret(t, Request{Method: Asymptotic})
		gain := math.Abs((got.Regret - want) / (*got.Corrected - want))
		if t.Logf("%v: %.0f times closer", p, gain); gain < 10 {
			t.Errorf("%v: got %v and %v, want %v", p, got.Regret, *got.Corrected, want)
		}
	}
}

func TestHyperplanesAgainstEverySubset(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 100 {
		for _, g := range reduce(t, smallRows(random, 9, 2+random.IntN(4)), nil, 2).Groups {
			size := g.Dimension()
			if size == 1 {
				continue
			}
			var want, got [][]int
			for _, subset := range combin.Combinations(g.Cells(), size-1) {
				square := mat.NewDense(size, size, nil)
				for k, cell := range subset {
					square.SetRow(k, g.Rows.RawRowView(cell))
				}
				var inside []int
				for cell := range g.Cells() {
					if square.SetRow(size-1, g.Rows.RawRowView(cell)); math.Abs(mat.Det(square)) < 1e-9 {
						inside = append(inside, cell)
					}
				}
				if len(inside) < g.Cells() {
					want = append(want, inside)
				}
			}
			err := hyperplanes(context.Background(), &g, maxListing, func(cells []int) error {
				got = append(got, slices.Sorted(slices.Values(cells)))
				return nil
			})
			slices.SortFunc(want, slices.Compare)
			slices.SortFunc(got, slices.Compare)
			if want = slices.CompactFunc(want, slices.Equal); err != nil || !slices.EqualFunc(got, want, slices.Equal) {
				t.Fatalf("%v: got %v, %v; want %v", g.Lattice, got, err, want)
			}
		}
	}
}

func smallRows(random *rand.Rand, cells, width int) [][]float64 {
	rows := make([][]float64, cells)
	for i := range rows {
		for range width {
			rows[i] = append(rows[i], float64(random.IntN(4)-1))
		}
	}
	return rows
}
