package twofold

import (
	"fmt"
	"math"
	"math/big"
	"testing"

	"github.com/regretd/regretd/compute"
)

func Example() {
	sum := Of(1e20).Plus(1).Plus(-1e20)
	fmt.Println(sum.Float())
	// Output: 1
}

// The oracle is arithmetic on fractions.
func TestArithmeticKeepsThirtyDigits(t *testing.T) {
	exact := func(x float64) *big.Rat { return new(big.Rat).SetFloat64(x) }
	random := compute.Random(1, 1)
	for range 1000 {
		a, b := big.NewRat(random.Int64(), 1<<62+random.Int64N(1<<62)), big.NewRat(-random.Int64(), 1<<62+random.Int64N(1<<62))
		x, y := random.Float64(), -random.Float64()
		for name, c := range map[string]struct {
			got  Number
			want *big.Rat
		}{
			"Times":       {OfRat(a).Times(OfRat(b)), new(big.Rat).Mul(a, b)},
			"Minus":       {OfRat(a).Minus(OfRat(b)), new(big.Rat).Sub(a, b)},
			"Plus":        {OfRat(a).Plus(y), new(big.Rat).Add(a, exact(y))},
			"PlusProduct": {OfRat(a).PlusProduct(x, y), new(big.Rat).Add(a, new(big.Rat).Mul(exact(x), exact(y)))},
		} {
			miss, _ := c.want.Sub(c.want, exact(c.got.High)).Sub(c.want, exact(c.got.Low)).Float64()
			if math.Abs(miss) > 1e-30 {
				t.Fatalf("%s of %v, %v, %v and %v is off by %g", name, a, b, x, y, miss)
			}
		}
	}
}
