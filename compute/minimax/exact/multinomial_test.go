package exact

import (
	"fmt"
	"math"
	"math/big"
	"testing"
)

// preciseMultinomial runs the full Bernoulli series and the recurrence in 128 bits.
func preciseMultinomial(rounds int64, classes int) float64 {
	number := func(n int64) *big.Float { return new(big.Float).SetPrec(128).SetInt64(n) }
	previous, current, term := number(1), number(1), number(1)
	for k := int64(0); k < rounds && term.MantExp(nil) > -128; k++ {
		current.Add(current, term.Mul(term, number(rounds-k)).Quo(term, number(rounds)))
	}
	for k := 2; k < classes; k++ {
		previous.Mul(previous, number(rounds)).Quo(previous, number(int64(k-1))).Add(previous, current)
		previous, current = current, previous
	}
	exponent := current.MantExp(current)
	mantissa, _ := current.Float64()
	return math.Log(mantissa) + float64(exponent)*math.Ln2
}

func TestMultinomialIsWithinItsError(t *testing.T) {
	for _, rounds := range []int64{1, 2, 7, 16, 50, 300, 999, 1000, 4321, 1e5, 1e7} {
		for _, classes := range []int{2, 3, 10, 256, 257, 1000, 30000} {
			got, want := Multinomial(rounds, classes), preciseMultinomial(rounds, classes)
			if !(math.Abs(got.Value-want) <= got.Error && got.Error <= 1e-9) {
				t.Errorf("%d rounds, %d classes: got %+v, want %v", rounds, classes, got, want)
			}
		}
	}
}

func TestMultinomialAtTheLargestSizes(t *testing.T) {
	for _, classes := range []float64{2, 300, 1e6} {
		// The leading term, whose remainder is below classes^1.5 / √rounds.
		logGamma, _ := math.Lgamma(classes / 2)
		want := (classes-1)/2*math.Log(0x1p62) + math.Log(math.Pi)/2 - logGamma
		if got := Multinomial(math.MaxInt64, int(classes)).Value; !(math.Abs(got-want) < math.Pow(classes, 1.5)/3e9) {
			t.Errorf("%v classes: got %v, want about %v", classes, got, want)
		}
	}
}

func ExampleMultinomial() {
	fmt.Printf("%.9f\n", Multinomial(1000, 2).Value)
	// Output: 3.696431191
}
