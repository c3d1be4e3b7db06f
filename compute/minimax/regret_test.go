package minimax

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/design"
)

func ExampleRegret() {
	ctx := context.Background()
	doses, _ := design.Reduce(ctx, [][]float64{{1, 0}, {1, 1}, {1, 2}, {1, 3}}, []int64{5, 5, 5, 5}, 2)
	result, _ := Regret(ctx, doses, Request{}, compute.Options{})
	fmt.Printf("%.9f by the %s sum, above %.2f\n", result.Regret, result.Method, result.Bounds.Lower)
	// Output: 3.486664641 by the exact sum, above 2.51
}

// A problem is a feature set small enough for an exact sum.
type problem struct {
	rows    [][]float64
	counts  []int64
	classes int
}

func smallProblem(random *rand.Rand) problem {
	p := problem{classes: 2 + random.IntN(4)/3}
	p.rows = smallRows(random, 2+random.IntN(4), 1+random.IntN(5-p.classes))
	for range p.rows {
		p.counts = append(p.counts, random.Int64N(5))
	}
	if random.IntN(3) == 0 {
		p.rows[0][0] = random.NormFloat64() // off any lattice
	}
	return p
}

func (p problem) regret(t testing.TB, request Request) Result {
	t.Helper()
	return regret(t, reduce(t, p.rows, p.counts, p.classes), request)
}

// mapped multiplies the rows, in floating point, by a random matrix with a
// redundant column.
func (p problem) mapped(random *rand.Rand) problem {
	width := len(p.rows[0])
	factor := mat.NewDense(width+1, width, nil)
	factor.Apply(func(int, int, float64) float64 { return random.NormFloat64() }, factor)
	p.rows = slices.Clone(p.rows)
	for i, row := range p.rows {
		var image mat.VecDense
		image.MulVec(factor, mat.NewVecDense(width, row))
		p.rows[i] = image.RawVector().Data
	}
	return p
}

func TestExactRegretsProperties(t *testing.T) {
	random, exactly := rand.New(rand.NewPCG(7, 8)), Request{Method: Exact}
	for range 300 {
		p := smallProblem(random)
		want := p.regret(t, exactly)
		if got := p.mapped(random).regret(t, exactly); math.Abs(got.Regret-want.Regret) > 1e-9 {
			t.Errorf("%v: a linear map moved %v to %v", p, want.Regret, got.Regret)
		}
		slices.Reverse(p.rows)
		slices.Reverse(p.counts)
		if got := p.regret(t, exactly); got != want {
			t.Errorf("%v: the order of the rows moved %v to %v", p, want, got)
		}
		p.counts[0]++
		if got := p.regret(t, exactly); got.Regret < want.Regret-1e-9 {
			t.Errorf("%v: a round lowered %v to %v", p, want.Regret, got.Regret)
		}
	}
}

// A near tie takes the sum to multiple precision, which must not then read the
// rounding of a map as a difference between the other rows.
func TestRoundedDependencesBesideANearTie(t *testing.T) {
	random, exactly := rand.New(rand.NewPCG(11, 12)), Request{Method: Exact}
	for _, p := range []problem{
		{[][]float64{{-3.9e-9, -1, 2}, {0, -1, -1}, {-1, 0, -1}, {0, 1, 0}, {2, -1, 0}, {-1, 0, 0}}, []int64{1, 1, 2, 2, 2, 2}, 2},
		{[][]float64{{2.0000000942, 1, 2}, {2, -1, 1}, {2, 0, 2}, {-1, 2, 0}, {1, 2, -1}, {0, 2, 1}}, []int64{2, 1, 1, 2, 1, 1}, 2},
		{[][]float64{{0.9999999218, 1, 0}, {2, 1, -1}, {-1, 0, 0}, {0, -1, 1}, {1, 1, 0}, {2, 1, -1}}, []int64{2, 1, 2, 2, 2, 1}, 2},
	} {
		want := p.regret(t, exactly)
		for range 10 {
			if got := p.mapped(random).regret(t, exactly); math.Abs(got.Regret-want.Regret) > 1e-8 {
				t.Errorf("%v: a linear map moved %v to %v", p, want.Regret, got.Regret)
			}
		}
	}
}

// A row far smaller than the others moves only once they are saturated, and how
// much smaller then ceases to matter.
func TestExtremeScalesNeedTheExactSum(t *testing.T) {
	for _, rows := range []func(small float64) [][]float64{
		func(small float64) [][]float64 { return [][]float64{{1}, {small}, {2}} },
		func(small float64) [][]float64 { return [][]float64{{1, 0}, {1, small}, {1, 1}} },
	} {
		mild, extreme := problem{rows(1e-20), []int64{3, 4, 5}, 2}, problem{rows(1e-300), []int64{3, 4, 5}, 2}
		if got, want := extreme.regret(t, Request{}), mild.regret(t, Request{}); math.Abs(got.Regret-want.Regret) > 1e-9 {
			t.Errorf("%v: got %+v, want %+v", extreme, got, want)
		}
		var limit *compute.LimitError
		if err := Check(reduce(t, extreme.rows, extreme.counts, 2), Request{Method: Asymptotic}); !errors.As(err, &limit) {
			t.Errorf("%v: the volume gave %v", extreme, err)
		}
	}
}

func TestMethodsAgree(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 10))
	for range 25 {
		p := smallProblem(random)
		want, got := p.regret(t, Request{Method: Exact}), p.regret(t, Request{Method: Sampled, Tolerance: 0.05})
		if got.Method != Sampled || got.Error > 0.05 || math.Abs(got.Regret-want.Regret) > 2*got.Error+1e-9 {
			t.Errorf("%v: sampled %+v, exact %+v", p, got, want)
		}
		for i := range p.counts {
			p.counts[i] *= 1e9
		}
		want, got = p.regret(t, Request{Method: Asymptotic, Tolerance: 0.01}), p.regret(t, Request{Tolerance: 0.05})
		if math.Abs(got.Regret-want.Regret) > 2*(got.Error+want.Error)+1e-3 {
			t.Errorf("%v: auto %+v, asymptotic %+v", p, got, want)
		}
	}
}

// twoGroups has a small group beside one that is too large for an exact sum.
func twoGroups(t testing.TB) *design.Design {
	rows := [][]float64{{1, 0, 0, 0, 0}, {2, 0, 0, 0, 0}}
	counts := []int64{3, 4}
	for cell := range 8 {
		rows = append(rows, []float64{0, 1, float64(cell & 1), float64(cell >> 1 & 1), float64(cell >> 2)})
		counts = append(counts, 5000)
	}
	return reduce(t, rows, counts, 2)
}

func TestDigitsDoNotDependOnTheExecutor(t *testing.T) {
	d := twoGroups(t)
	for _, request := range []Request{{Tolerance: 0.05}, {Method: Asymptotic}} {
		last := 0.0
		serial, err := Regret(context.Background(), d, request, compute.Options{Executor: compute.Serial, Progress: func(done float64) { last = done }})
		wide, _ := Regret(context.Background(), d, request, compute.Options{Executor: compute.Parallel(5)})
		if err != nil || !serial.Converged || serial.Method == Exact || last != 1 || !reflect.DeepEqual(serial, wide) {
			t.Errorf("%+v: got %+v, %v and %+v", request, serial, err, wide)
		}
	}
}

func TestAnHonestEstimateAtTheDeadline(t *testing.T) {
	d := twoGroups(t)
	late, cancel := context.WithDeadline(context.Background(), time.Now())
	defer cancel()
	want := regret(t, d, Request{Tolerance: 0.05})
	for _, request := range []Request{{Tolerance: 0.05}, {Method: Asymptotic}} {
		got, err := Regret(late, d, request, compute.Options{})
		if err != nil || got.Converged || got.Method != Bounded || !(math.Abs(got.Regret-want.Regret) <= got.Error) || got.Error > 20 {
			t.Errorf("%+v: got %+v, %v; want %+v", request, got, err, want)
		}
	}
	stopped, stop := context.WithCancel(context.Background())
	stop()
	if _, err := Regret(stopped, d, Request{}, compute.Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelling gave %v", err)
	}
}

func TestClip(t *testing.T) {
	b, inf := bracket{Bounds{2, 10}, 5}, math.Inf(1)
	for _, c := range []struct {
		name            string
		estimate, want  compute.Estimate
		method, becomes Method
	}{
		{"no estimate", noEstimate, compute.Estimate{Value: 5, Error: 5}, Exact, Bounded},
		{"a lower bound", compute.Estimate{Value: 7, Error: inf}, compute.Estimate{Value: 7, Error: 3}, Sampled, Bounded},
		{"just outside", compute.Estimate{Value: 10.5, Error: 1}, compute.Estimate{Value: 10, Error: 1}, Sampled, Sampled},
		{"far outside", compute.Estimate{Value: 20, Error: 1, Converged: true}, compute.Estimate{Value: 5, Error: 5}, Sampled, Bounded},
		{"wider than the bracket", compute.Estimate{Value: 3, Error: 9}, compute.Estimate{Value: 5, Error: 5}, Sampled, Bounded},
		{"rounding", compute.Estimate{Value: 10 + 1e-11, Error: 1e-10}, compute.Estimate{Value: 10, Error: 1e-10}, Exact, Exact},
	} {
		if got, method, err := b.clip(c.estimate, c.method); got != c.want || method != c.becomes || err != nil {
			t.Errorf("%s: got %+v by %s, %v", c.name, got, method, err)
		}
	}
	for _, wrong := range []float64{2 - 1e-8, 10 + 1e-8, math.NaN()} {
		if _, _, err := b.clip(compute.Estimate{Value: wrong, Error: 1e-10, Converged: true}, Exact); err == nil {
			t.Errorf("the exact sum %v was accepted", wrong)
		}
	}
}

func TestCheckRefusesAtOnce(t *testing.T) {
	var limit *compute.LimitError
	if err := Check(twoGroups(t), Request{Method: Exact}); !errors.As(err, &limit) || !strings.Contains(err.Error(), "sampled") {
		t.Errorf("a hopeless sum gave %v", err)
	}
	if err := Check(reduce(t, [][]float64{{1}, {2}}, []int64{1000, 1000}, 1000), Request{}); !errors.As(err, &limit) {
		t.Errorf("999 parameters gave %v", err)
	}
	var syntax *compute.SyntaxError
	for _, request := range []Request{{Method: "guess"}, {Tolerance: -1}, {Tolerance: math.NaN()}, {Timeout: -1}} {
		if err := Check(twoGroups(t), request); !errors.As(err, &syntax) {
			t.Errorf("%+v gave %v", request, err)
		}
	}
}
