package vec

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// bothForms runs a test on the form that this CPU uses and on the portable one.
func bothForms(t *testing.T, test func(*testing.T)) {
	t.Helper()
	defer func(was bool) { useAVX2 = was }(useAVX2)
	t.Run("native", test)
	useAVX2 = false
	t.Run("portable", test)
}

func draws(random *rand.Rand, n int) []float64 {
	x := make([]float64, n)
	for i := range x {
		x[i] = random.NormFloat64()
	}
	return x
}

func withinUlps(got, want, ulps float64) bool {
	return got == want || math.IsNaN(got) && math.IsNaN(want) || math.Abs(got-want) <= ulps*0x1p-52*math.Abs(want)
}

func TestFunctionsMatchTheStandardLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	inf, nan := math.Inf(1), math.NaN()
	wide, positive := []float64{0, -800, 800, inf, -inf, nan}, []float64{0, 1, -1, -2, inf, nan, math.MaxFloat64}
	for range 20000 {
		wide = append(wide, 1400*random.Float64()-700, random.NormFloat64())
		positive = append(positive, math.Exp(1400*random.Float64()-700), 1+random.NormFloat64()/1000, 4*random.Float64()-1)
	}
	bothForms(t, func(t *testing.T) {
		for _, c := range []struct {
			name   string
			kernel func(dst, x []float64)
			oracle func(float64) float64
			x      []float64
		}{
			{"Exp", Exp, math.Exp, wide},
			{"Log", Log, math.Log, positive},
			{"Sqrt", Sqrt, math.Sqrt, positive},
		} {
			got := make([]float64, len(c.x))
			c.kernel(got, c.x)
			for i, x := range c.x {
				if !withinUlps(got[i], c.oracle(x), 2) {
					t.Fatalf("%s(%v) = %v, want %v", c.name, x, got[i], c.oracle(x))
				}
			}
		}
	})
}

func TestArithmeticAtEveryLength(t *testing.T) {
	bothForms(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(2, 2))
		for n := range 40 {
			a, b, start := draws(random, n), draws(random, n), draws(random, n+1)
			for name, c := range map[string]struct {
				kernel func(dst []float64)
				oracle func(dst, a, b float64) float64
			}{
				"Add":    {func(dst []float64) { Add(dst, a, b) }, func(_, a, b float64) float64 { return a + b }},
				"Sub":    {func(dst []float64) { Sub(dst, a, b) }, func(_, a, b float64) float64 { return a - b }},
				"Mul":    {func(dst []float64) { Mul(dst, a, b) }, func(_, a, b float64) float64 { return a * b }},
				"Div":    {func(dst []float64) { Div(dst, a, b) }, func(_, a, b float64) float64 { return a / b }},
				"Max":    {func(dst []float64) { Max(dst, a, b) }, func(_, a, b float64) float64 { return max(a, b) }},
				"MulAdd": {func(dst []float64) { MulAdd(dst, a, b) }, func(dst, a, b float64) float64 { return dst + a*b }},
				"Scale":  {func(dst []float64) { Scale(dst, 3, a) }, func(_, a, _ float64) float64 { return 3 * a }},
				"Axpy":   {func(dst []float64) { Axpy(dst, 3, a) }, func(dst, a, _ float64) float64 { return dst + 3*a }},
			} {
				got, want := slices.Clone(start), slices.Clone(start)
				c.kernel(got[:n])
				for i := range n {
					want[i] = c.oracle(start[i], a[i], b[i])
				}
				if !floats.EqualApprox(got, want, 1e-14) {
					t.Fatalf("%s on %d elements: got %v, want %v", name, n, got, want)
				}
			}
			if math.Abs(Dot(a, b)-floats.Dot(a, b)) > 1e-13 || math.Abs(Sum(a)-floats.Sum(a)) > 1e-13 {
				t.Fatalf("Dot or Sum is wrong on %d elements", n)
			}
		}
	})
}

func TestProductsMatchGonum(t *testing.T) {
	bothForms(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(3, 3))
		padded := func(rows, cols int) (Matrix, *mat.Dense) {
			data := draws(random, rows*(cols+1))
			return Matrix{data, rows, cols, cols + 1}, mat.NewDense(rows, cols+1, data)
		}
		for trial := range 400 {
			rows, terms, cols := 1+random.IntN(10), 1+random.IntN(6), 1+random.IntN(70)
			transposed, add := trial%2 == 1, trial/2%2 == 1
			a, wholeA := padded(rows, terms)
			left := wholeA.Slice(0, rows, 0, terms)
			if transposed {
				a, wholeA = padded(terms, rows)
				left = wholeA.Slice(0, terms, 0, rows).T()
			}
			b, wholeB := padded(terms, cols)
			c, wholeC := padded(rows, cols)

			want := mat.DenseCopyOf(wholeC)
			var result mat.Dense
			result.Mul(left, wholeB.Slice(0, terms, 0, cols))
			if add {
				result.Add(&result, wholeC.Slice(0, rows, 0, cols))
			}
			want.Copy(&result)
			[]func(c, a, b Matrix){MatMul, MatTMul, MatMulAdd, MatTMulAdd}[trial%4](c, a, b)
			if !mat.EqualApprox(wholeC, want, 1e-13) {
				t.Fatalf("%d×%d×%d, transposed %v, add %v: wrong product", rows, terms, cols, transposed, add)
			}
		}
	})
}

func BenchmarkExp(b *testing.B) {
	x, dst := draws(rand.New(rand.NewPCG(1, 1)), 1024), make([]float64, 1024)
	for b.Loop() {
		Exp(dst, x)
	}
}

func BenchmarkMatMul(b *testing.B) {
	const n = 64
	x, dst := Dense(draws(rand.New(rand.NewPCG(1, 1)), n*n), n, n), Dense(make([]float64, n*n), n, n)
	for b.Loop() {
		MatMul(dst, x, x)
	}
}
