package selection

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/table"
)

func TestAWildValueDoesNotHideItsColumn(t *testing.T) {
	random, text := rand.New(rand.NewPCG(1, 0)), "x,amount,y\n"
	for range 400 {
		x, class := random.NormFloat64(), 0
		if random.Float64() < 1/(1+math.Exp(-1.5*x)) {
			class = 1
		}
		text += fmt.Sprintf("%.2f,%.4g,%d\n", x, math.Exp(3*random.NormFloat64()), class)
	}
	clean, wild := rank(t, text, Request{}).Ranking[0], rank(t, text+"900,1,1\n", Request{}).Ranking[0]
	// The row is certain under any positive weight, so it adds no loss.
	if !slices.Equal(wild.Terms, []string{"x"}) || math.Abs(wild.Loss-clean.Loss) > 1e-3 || math.Abs(wild.Regret-clean.Regret) > 2 {
		t.Errorf("the winner is %+v, and without the wild value %+v", wild, clean)
	}
	_, err := Rank(t.Context(), read(text+"1e9,1,1\n", table.Encoding{}), Request{}, compute.Options{})
	if err == nil || !strings.Contains(err.Error(), `column "x" holds 1e+09`) {
		t.Errorf("got %v", err)
	}
}
