package selection

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// The shop copies the region, and the north never buys.
const sales = `region,shop,day,y,n
north,a,mon,no,30
north,a,tue,no,25
south,b,mon,no,10
south,b,mon,yes,20
south,b,tue,no,12
south,b,tue,yes,21
`

// bernoulli returns the loss of the best coin, and the regret by its definition.
func bernoulli(ones, rounds float64) (loss, regret float64) {
	best := func(k float64) float64 { return math.Pow(k/rounds, k) * math.Pow(1-k/rounds, rounds-k) }
	sum, ways := 0.0, 1.0
	for k := 0.0; k <= rounds; k++ {
		sum, ways = sum+ways*best(k), ways*(rounds-k)/(k+1)
	}
	return -math.Log(best(ones)), math.Log(sum)
}

func TestSeparationAndAliases(t *testing.T) {
	result := rank(t, sales, Request{Code: NML, Candidates: [][]string{nil, {"region"}, {"shop", "region"}}})
	_, north := bernoulli(0, 55)
	loss, south := bernoulli(41, 63)
	for _, got := range result.Ranking[:2] {
		if !got.Separated || !got.Converged || got.Parameters != 2 || math.Abs(got.CodeLength-loss-north-south) > 1e-7 ||
			math.Abs(got.AIC-2*loss-4) > 1e-7 || math.Abs(got.BIC-2*loss-2*math.Log(118)) > 1e-7 {
			t.Errorf("got %+v", got)
		}
	}
	if last := result.Ranking[2]; result.Resolved || last.Terms == nil || last.Parameters != 1 || last.Delta < 10 {
		t.Errorf("got %+v", result)
	}
}

// survey has two-level columns. The label follows c0, and c1 and c2 together.
func survey(rows, columns int) string {
	random := rand.New(rand.NewPCG(1, 2))
	var text strings.Builder
	for column := range columns {
		fmt.Fprintf(&text, "c%d,", column)
	}
	text.WriteString("y\n")
	for range rows {
		levels := make([]int, columns)
		for column := range levels {
			levels[column] = random.IntN(2)
			text.WriteString([]string{"x,", "y,"}[levels[column]])
		}
		logit := float64(2*levels[0] + 3*(levels[1]^levels[2]) - 2)
		fmt.Fprintln(&text, random.Float64() < 1/(1+math.Exp(-logit)))
	}
	return text.String()
}

func TestNMLSearchFindsAnInteractionWithoutMainEffects(t *testing.T) {
	for columns, strategy := range map[int]string{3: "exhaustive", 8: "stepwise"} {
		result := rank(t, survey(1000, columns), Request{Code: NML, Tolerance: 0.2})
		if got := result.Ranking[0].Terms; !slices.Equal(got, []string{"c0", "c1", "c2", "c1:c2"}) || len(result.Ranking) > MaxFound {
			t.Errorf("%d columns: got %v", columns, got)
		}
		if s := result.Search; s.Strategy != strategy || !s.Complete || columns == 3 && s.Considered != 18 {
			t.Errorf("%d columns: got %+v", columns, s)
		}
	}
}

func TestABoundCanRuleOutASkippedCandidate(t *testing.T) {
	var all []string
	for column := range 80 {
		all = append(all, fmt.Sprint("c", column))
	}
	for resolved, rival := range map[bool][]string{true: {"c0", "c1:c2"}, false: {}} {
		result := rank(t, survey(1000, 80), Request{Code: NML, Candidates: [][]string{append(all, "c1:c2"), rival}, Tolerance: 0.5})
		if len(result.Ranking) != 1 || len(result.Skipped) != 1 || !strings.Contains(result.Skipped[0].Reason, "parameters") {
			t.Fatalf("got %+v", result)
		}
		if result.Resolved != resolved {
			t.Errorf("against %v, resolved is %v", rival, result.Resolved)
		}
	}
}

func TestNMLRanksLabelsOfOneClass(t *testing.T) {
	result := rank(t, "x,y\n1,1\n2,1\n", Request{Code: NML})
	if len(result.Ranking) != 2 || result.Model != nil || len(result.Remarks) != 1 {
		t.Errorf("got %+v", result)
	}
}
