package selection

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

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/compute/table/csv"
)

// The shop copies the region, and the north never buys.
const sales = `region,shop,day,bought,visits
north,a,mon,no,30
north,a,tue,no,25
south,b,mon,no,10
south,b,mon,yes,20
south,b,tue,no,12
south,b,tue,yes,21
`

func read(text, count string) *table.Table {
	t, err := csv.Read(context.Background(), []byte(text), table.Options{Label: "bought", Count: count, NeedLabels: true}, compute.Options{Executor: compute.Serial})
	if err != nil {
		panic(err)
	}
	return t
}

func ExampleRank() {
	request := Request{Candidates: [][]string{{}, {"region"}, {"region:day"}}}
	result, _ := Rank(context.Background(), read(sales, "visits"), request, compute.Options{})
	for _, entry := range result.Ranking {
		fmt.Printf("%v %.2f\n", entry.Terms, entry.CodeLength)
	}
	// Output:
	// [region] 45.42
	// [region:day] 48.77
	// [] 78.87
}

func rank(t *testing.T, data *table.Table, request Request) Result {
	t.Helper()
	result, err := Rank(context.Background(), data, request, compute.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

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
	result := rank(t, read(sales, "visits"), Request{Candidates: [][]string{nil, {"region"}, {"shop", "region"}}})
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
func survey(rows, columns int) *table.Table {
	random := rand.New(rand.NewPCG(1, 2))
	var text strings.Builder
	for column := range columns {
		fmt.Fprintf(&text, "c%d,", column)
	}
	text.WriteString("bought\n")
	for range rows {
		levels := make([]int, columns)
		for column := range levels {
			levels[column] = random.IntN(2)
			text.WriteString([]string{"x,", "y,"}[levels[column]])
		}
		logit := float64(2*levels[0] + 3*(levels[1]^levels[2]) - 2)
		fmt.Fprintln(&text, random.Float64() < 1/(1+math.Exp(-logit)))
	}
	return read(text.String(), "")
}

func TestSearchFindsAnInteractionWithoutMainEffects(t *testing.T) {
	for columns, strategy := range map[int]string{3: "exhaustive", 8: "stepwise"} {
		result := rank(t, survey(1000, columns), Request{Tolerance: 0.2})
		if got := result.Ranking[0].Terms; !slices.Equal(got, []string{"c0", "c1", "c2", "c1:c2"}) || len(result.Ranking) > MaxFound {
			t.Errorf("%d columns: got %v", columns, got)
		}
		if s := result.Search; s.Strategy != strategy || !s.Complete || columns == 3 && s.Considered != 18 {
			t.Errorf("%d columns: got %+v", columns, s)
		}
	}
}

func TestDigitsDoNotDependOnTheExecutor(t *testing.T) {
	data, request := survey(1000, 4), Request{Candidates: [][]string{{"c0", "c1", "c2"}, {"c0", "c1:c2"}}, Tolerance: 0.1}
	serial, err := Rank(context.Background(), data, request, compute.Options{Executor: compute.Serial})
	if parallel := rank(t, data, request); err != nil || !serial.Resolved || !reflect.DeepEqual(serial, parallel) {
		t.Errorf("got %+v, %v and %+v", serial, err, parallel)
	}
}

func TestLimitsAndErrors(t *testing.T) {
	data := survey(400, 80)
	result := rank(t, data, Request{Candidates: [][]string{data.Features(), {"c0"}}})
	if len(result.Ranking) != 1 || len(result.Skipped) != 1 || !strings.Contains(result.Skipped[0].Reason, "parameters") {
		t.Errorf("got %+v", result)
	}
	var input *compute.InputError
	if _, err := Rank(context.Background(), data, Request{Candidates: [][]string{{"absent"}}}, compute.Options{}); !errors.As(err, &input) {
		t.Errorf("an unknown column gave %v", err)
	}
	ctx, cancel := context.WithDeadline(context.Background(), time.Now())
	defer cancel()
	var limit *compute.LimitError
	if _, err := Rank(ctx, data, Request{}, compute.Options{}); !errors.As(err, &limit) {
		t.Errorf("no time gave %v", err)
	}
}
