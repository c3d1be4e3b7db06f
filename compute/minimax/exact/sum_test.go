package exact

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"testing"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/design"
)

type table struct {
	Features [][]float64
	Counts   []int64
	Classes  int
}

func (c table) groups(t testing.TB) []design.Group {
	t.Helper()
	d, err := design.Reduce(t.Context(), c.Features, c.Counts, c.Classes)
	if err != nil {
		t.Fatal(err)
	}
	return d.Groups
}

func (c table) regret(t testing.TB, options compute.Options) (total compute.Estimate) {
	t.Helper()
	for _, g := range c.groups(t) {
		part, err := Sum(t.Context(), &g, options)
		if err != nil || !part.Converged {
			t.Fatalf("%v: got %+v, %v", c, part, err)
		}
		total.Value, total.Error = total.Value+part.Value, total.Error+part.Error
	}
	return total
}

// doses returns an intercept and powers of 0, 1, 2, …
func doses(levels, dimension int, count int64, classes int) table {
	c := table{Counts: slices.Repeat([]int64{count}, levels), Classes: classes}
	for level := range levels {
		row := make([]float64, dimension)
		for k := range row {
			row[k] = math.Pow(float64(level), float64(k))
		}
		c.Features = append(c.Features, row)
	}
	return c
}

// column returns one feature with the same rounds at each value.
func column(count int64, classes int, values ...float64) table {
	return table{slices.Collect(slices.Chunk(values, 1)), slices.Repeat([]int64{count}, len(values)), classes}
}

// The values come from exact integer counts and Newton's method in 80 or 128
// bits, and from Table 1 of Silander, Leppä-aho, Jääsaari and Roos 2018.
func TestSumMatchesReferenceValues(t *testing.T) {
	text, err := os.ReadFile("testdata/reference.json")
	if err != nil {
		t.Fatal(err)
	}
	var cases []struct {
		table
		Name          string
		Regret, Error float64
	}
	if err := json.Unmarshal(text, &cases); err != nil {
		t.Fatal(err)
	}
	for _, c := range cases {
		got := c.regret(t, compute.Options{})
		t.Logf("%s: off by %.1e, error %.1e", c.Name, got.Value-c.Regret, got.Error)
		if !(math.Abs(got.Value-c.Regret) <= got.Error+c.Error) {
			t.Errorf("%s: got %+v, want %v", c.Name, got, c.Regret)
		}
	}
}

func TestSumHasTheSameDigitsOnAnyExecutor(t *testing.T) {
	for _, c := range []table{doses(5, 2, 100, 2), column(300, 3, 1, 2), column(50, 2, 1, math.Sqrt2, math.Pi), doses(3, 2, 14, 3)} {
		serial := c.regret(t, compute.Options{Executor: compute.Serial})
		if wide := c.regret(t, compute.Options{Executor: compute.Parallel(5)}); wide != serial {
			t.Errorf("%v: %+v on five workers and %+v on one", c, wide, serial)
		}
	}
}

func TestSumRefusesWhatCannotFinish(t *testing.T) {
	for _, c := range []table{doses(3, 2, 1e9, 2), doses(3, 2, 1, 1000), doses(5, 3, 1e5, 2), doses(3000, 4, 1, 2), doses(500, 2, 100, 30), doses(50, 2, 400, 2)} {
		g := &c.groups(t)[0]
		var limit *compute.LimitError
		if _, err := Sum(t.Context(), g, compute.Options{}); !errors.As(err, &limit) || Cost(g).feasible() {
			t.Errorf("%d cells, %d rounds: got %v at a cost of %+v", g.Cells(), g.Rounds(), err, Cost(g))
		}
	}
}

func TestSumReportsProgressAndStopsWhenCancelled(t *testing.T) {
	for _, c := range []table{doses(5, 2, 400, 2), column(900, 3, 1, 2), doses(3, 2, 30, 3)} {
		ctx, cancel := context.WithCancel(t.Context())
		last := 0.0
		_, err := Sum(ctx, &c.groups(t)[0], compute.Options{Progress: func(done float64) {
			if done < last {
				t.Errorf("progress fell from %v to %v", last, done)
			}
			if last = done; done > 0.01 {
				cancel()
			}
		}})
		if cancel(); !errors.Is(err, context.Canceled) {
			t.Errorf("%v: got %v, want cancellation", c, err)
		}
	}
}

func ExampleSum() {
	// Four doses with five rounds each.
	ctx := context.Background()
	d, err := design.Reduce(ctx, [][]float64{{1, 0}, {1, 1}, {1, 2}, {1, 3}}, []int64{5, 5, 5, 5}, 2)
	if err != nil {
		panic(err)
	}
	regret, err := Sum(ctx, &d.Groups[0], compute.Options{})
	if err != nil {
		panic(err)
	}
	fmt.Printf("%.9f\n", regret.Value)
	// Output: 3.486664641
}
