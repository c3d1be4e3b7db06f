package minimax

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/design"
)

func ExampleRegret_penalised() {
	ctx := context.Background()
	doses, _ := design.Penalised(ctx, [][]float64{{1, 0}, {1, 1}, {1, 2}, {1, 3}}, []int64{5, 5, 5, 5}, 2, 0.5)
	result, _ := Regret(ctx, doses, Request{}, compute.Options{})
	fmt.Printf("%.9f, between %.2f and %.2f\n", result.Regret, result.Bounds.Lower, result.Bounds.Upper)
	// Output: 1.907705362, between 0.86 and 2.57
}

func (p problem) penalised(t *testing.T, a float64) *design.Design {
	t.Helper()
	d, err := design.Penalised(t.Context(), p.rows, p.counts, p.classes, a)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

// An exact sum outside its bracket is an error, so each regret here tests the bounds too.
func TestAPenaltyLowersTheRegret(t *testing.T) {
	random, exactly := rand.New(rand.NewPCG(13, 14)), Request{Method: Exact}
	for range 150 {
		p := smallProblem(random)
		above := p.regret(t, exactly).Regret
		for a := 1e-6 * (1 + random.Float64()); a < 1e12; a *= 30 {
			got := regret(t, p.penalised(t, a), exactly)
			if got.Regret > above+1e-9 || got.Regret < 0 {
				t.Fatalf("%v: a = %v raised %v to %+v", p, a, above, got)
			}
			above = got.Regret
		}
	}
}

func TestPenalisedFormulaAndBoundsFollowManyRounds(t *testing.T) {
	for _, p := range []problem{
		{[][]float64{{1}, {2}}, []int64{20000, 20000}, 2},
		{[][]float64{{1, 1, 0}, {1, 0, 1}}, []int64{400, 900}, 2},
		{[][]float64{{1}}, []int64{600}, 3},
	} {
		d := p.penalised(t, 1)
		want, got := regret(t, d, Request{Method: Exact}), regret(t, d, Request{Method: Asymptotic})
		if math.Abs(got.Regret-want.Regret) > 0.01 || got.Corrected != nil || want.Bounds.Upper-want.Bounds.Lower > float64(d.Parameters())*1.5 {
			t.Errorf("%v: formula %+v, exact %+v", p, got, want)
		}
	}
}
