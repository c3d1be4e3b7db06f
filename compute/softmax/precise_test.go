package softmax

import (
	"math"
	"math/big"
	"testing"
)

// The large row is separated, and the small one, 1e60 times smaller, then has a weight of its own.
func TestPreciseFitterSeesEveryScale(t *testing.T) {
	large := new(big.Int).Exp(big.NewInt(10), big.NewInt(60), nil)
	fitter := NewPreciseFitter([][]*big.Int{{large}, {big.NewInt(1)}}, []int64{1, 4}, 2)
	for successes, want := range []float64{-4 * math.Ln2, -4 * math.Ln2, -4 * math.Ln2, 3*math.Log(0.75) + math.Log(0.25), 0} {
		got, err := fitter.Supremum(t.Context(), []big.Int{*new(big.Int).Add(large, big.NewInt(int64(successes)))})
		if err != nil || math.Abs(got-want) > 1e-12 {
			t.Errorf("%d successes: got %v, %v; want %v", successes, got, err, want)
		}
	}
}
