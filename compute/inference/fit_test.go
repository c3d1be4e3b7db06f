package inference

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/compute/table/csv"
)

func read(t testing.TB, text, formula string) *table.Table {
	t.Helper()
	options := table.Options{NeedLabels: true, KeepUnlabelled: true}
	if header, _, _ := strings.Cut(text, "\n"); strings.Contains(header, ",n") {
		options.Count = "n"
	}
	options, err := options.WithFormula(formula)
	if err != nil {
		t.Fatal(err)
	}
	rows, err := csv.Read(t.Context(), []byte(text), options, compute.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return rows
}

func mustFit(t testing.TB, text, formula string, request Request) Model {
	t.Helper()
	model, err := Fit(t.Context(), read(t, text, formula), request, compute.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return model
}

func same(t *testing.T, got, want any, tolerance float64) {
	t.Helper()
	if difference := cmp.Diff(want, got, cmpopts.EquateApprox(tolerance, tolerance)); difference != "" {
		t.Error(difference)
	}
}

func testdata(t *testing.T, name string) string {
	text, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

type summary struct{ Losses, Values, StandardErrors, PValues, Lowers, Uppers, Statistics []float64 }

func summaryOf(m Model) summary {
	s := summary{Losses: []float64{m.Loss, m.NullLoss}}
	for _, w := range m.Weights {
		if !w.Reference && !w.Aliased {
			s.Values, s.StandardErrors, s.PValues = append(s.Values, w.Value...), append(s.StandardErrors, w.StandardError...), append(s.PValues, w.PValue...)
			s.Lowers, s.Uppers = append(s.Lowers, w.Lower...), append(s.Uppers, w.Upper...)
		}
	}
	for _, test := range m.Tests {
		s.Statistics = append(s.Statistics, test.Statistic)
	}
	return s
}

const trialFormula = "y ~ year + site * dose"

func TestFitMatchesRInAnyOrderOfRows(t *testing.T) {
	var want summary
	if err := json.Unmarshal([]byte(testdata(t, "reference.json")), &want); err != nil {
		t.Fatal(err)
	}
	lines := strings.Split(strings.TrimSpace(testdata(t, "trial.csv")), "\n")
	for range 2 {
		same(t, summaryOf(mustFit(t, strings.Join(lines, "\n"), trialFormula, Request{})), want, 2e-6)
		slices.Reverse(lines[1:])
	}
}

func TestAModelTooLargeToRefitGetsWaldsAnswers(t *testing.T) {
	m := mustFit(t, testdata(t, "trial.csv"), trialFormula, Request{Timeout: time.Nanosecond})
	year, test := m.Weights[1], m.Tests[0]
	same(t, []any{m.Intervals, test.Method, test.PValue, year.Upper[0]}, []any{Wald, Wald, year.PValue[0], year.Value[0] + normalLimit*year.StandardError[0]}, 1e-9)
}

// In a saturated model Firth's estimate adds half a round of each class to each row,
// and Jeffreys' penalty is exactly their log likelihood.
func TestFirthAddsHalfARoundToASaturatedModel(t *testing.T) {
	counts := map[string][]int{"p": {4, 0, 2}, "q": {0, 0, 7}, "r": {1, 3, 5}}
	given, doubled := "g,y,n\nq,,1\n", "g,y,n\nq,,1\n"
	for level, row := range counts {
		for class, count := range row {
			given += fmt.Sprintf("%s,%d,%d\n", level, class, count)
			doubled += fmt.Sprintf("%s,%d,%d\n", level, class, 2*count+1)
		}
	}
	got, want := mustFit(t, given, "y ~ g", Request{}), mustFit(t, doubled, "y ~ g", Request{})
	same(t, []any{got.Method, got.Separated, summaryOf(got).Values, got.Forecasts}, []any{Firth, true, summaryOf(want).Values, want.Forecasts}, 1e-6)
	same(t, got.Tests[0].Statistic, want.Tests[0].Statistic/2, 1e-6)

	coin := mustFit(t, "g,y,n\np,0,9\nq,1,3\n", "y ~ g", Request{}).Weights[0]
	penalised := func(logit float64) float64 { return 0.5*logit - 10*math.Log1p(math.Exp(logit)) }
	for _, limit := range []float64{coin.Lower[0], coin.Upper[0]} {
		same(t, 2*(penalised(coin.Value[0])-penalised(limit)), normalLimit*normalLimit, 1e-5)
	}
}

func TestAliasedColumnsStandInForEachOther(t *testing.T) {
	const text = "g,x,twice,y,n\na,1,2,0,5\na,2,4,1,4\nb,1,2,1,2\nb,3,6,0,3\na,3,6,0,1\nb,2,4,1,6\n"
	m := mustFit(t, text, "y ~ g + x + twice", Request{})
	same(t, []any{m.Parameters, m.Weights[4].Aliased, m.Tests[1].Parameters, m.Tests[2].PValue}, []any{3, true, 0, 1.0}, 0)
	same(t, m.Tests[0], mustFit(t, text, "y ~ g + x", Request{}).Tests[0], 1e-7)

	_, err := Fit(t.Context(), read(t, text+"a,1,2,,1\na,1,5,,1\n", "y ~ ."), Request{}, compute.Options{})
	if _, ok := errors.AsType[*compute.InputError](err); !ok || !strings.Contains(err.Error(), "line 9 cannot be forecast") {
		t.Errorf("got %v", err)
	}
}

func TestUnitsChangeOnlyTheWeights(t *testing.T) {
	with := func(unit, offset float64) Model {
		text := "x,y\n"
		for i, label := range "0010101101111" {
			text += fmt.Sprintf("%v,%c\n", offset+unit*float64(i), label)
		}
		return mustFit(t, text, "y ~ x", Request{Fitted: true})
	}
	want := with(1, 0)
	for _, c := range [][2]float64{{1e-200, 0}, {1e200, 0}, {1, 1.7e12}} {
		got := with(c[0], c[1])
		same(t, []any{got.Tests, got.Fitted, got.Weights[1].Upper[0] * c[0]}, []any{want.Tests, want.Fitted, want.Weights[1].Upper[0]}, 1e-6)
	}
}

// Small tables are often separated, or nearly so.
func TestEverySmallTableGetsProfileIntervals(t *testing.T) {
	for seed := range uint64(300) {
		random, text := compute.Random(seed, 0), "g,x,z,y\nl0,0,0,0\nl1,1,0,1\n"
		classes, strength := 2+random.IntN(2), 5*random.Float64()
		for range 3 + random.IntN(40) {
			x := random.NormFloat64()
			class := min(max(int(1+strength*x+random.NormFloat64()), 0), classes-1)
			text += fmt.Sprintf("l%d,%.3f,%.3f,%d\n", random.IntN(3), x, math.Exp(2*random.NormFloat64()), class)
		}
		m := mustFit(t, text, "y ~ g + x + z", Request{})
		s := summaryOf(m)
		for i, value := range s.Values {
			if m.Intervals != Profile || !(s.Lowers[i] < value && value < s.Uppers[i]) {
				t.Fatalf("seed %d: %s intervals %v to %v around %v", seed, m.Intervals, s.Lowers[i], s.Uppers[i], value)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	wide := "g,y\n"
	for i := range 3000 {
		wide += fmt.Sprintf("l%d,%d\n", i%1100, i%2)
	}
	for fragment, text := range map[string]string{
		"same class": "g,y\na,0\nb,0\n", "limit for a fit": wide, "line 4": "g,y\na,0\nb,1\nc,\n",
	} {
		if _, err := Fit(t.Context(), read(t, text, "y ~ g"), Request{}, compute.Options{}); err == nil || !strings.Contains(err.Error(), fragment) {
			t.Errorf("got %v, want %q", err, fragment)
		}
	}
}

func ExampleFit() {
	ctx := context.Background()
	text := "dose,cured,n\n0,0,8\n0,1,2\n1,0,3\n1,1,7\n2,,1\n"
	rows, _ := csv.Read(ctx, []byte(text), table.Options{Label: "cured", Count: "n", NeedLabels: true, KeepUnlabelled: true}, compute.Options{})
	model, _ := Fit(ctx, rows, Request{}, compute.Options{})
	dose := model.Weights[1]
	fmt.Printf("odds ratio %.2f (%.2f to %.2f), p = %.3f\n", dose.OddsRatio[0], math.Exp(dose.Lower[0]), math.Exp(dose.Upper[0]), model.Tests[0].PValue)
	fmt.Printf("at dose 2: %.3f\n", model.Forecasts[0])
	// Output:
	// odds ratio 9.33 (1.37 to 94.19), p = 0.021
	// at dose 2: [0.044 0.956]
}

func BenchmarkFit(b *testing.B) {
	for _, rows := range []int{1000, 1_000_000} {
		random, text := compute.Random(1, 0), []byte("a,b,c,d,e,f,g,h,i,j,y\n")
		for range rows {
			sum := 0.0
			for range 10 {
				x := random.NormFloat64()
				text, sum = fmt.Appendf(text, "%.2f,", x), sum+x
			}
			text = fmt.Appendf(text, "%t\n", random.Float64() < 1/(1+math.Exp(-sum/3)))
		}
		table := read(b, string(text), "y ~ .")
		b.Run(fmt.Sprint(rows), func(b *testing.B) {
			for b.Loop() {
				if m, err := Fit(b.Context(), table, Request{}, compute.Options{}); err != nil || m.Intervals != Profile {
					b.Fatal(m.Intervals, err)
				}
			}
		})
	}
}

// With so few rows the classes are separated, so every limit is a search among Firth's maxima.
func BenchmarkFirth(b *testing.B) {
	random, text := compute.Random(1, 0), []byte("a,b,c,d,e,f,g,h,y\n")
	for i := range 50 {
		for j := range 8 {
			text = fmt.Appendf(text, "%.2f,", random.NormFloat64()+float64((i+j)%4))
		}
		text = fmt.Appendf(text, "%d\n", i%4)
	}
	table := read(b, string(text), "y ~ .")
	for b.Loop() {
		if m, err := Fit(b.Context(), table, Request{}, compute.Options{}); err != nil || m.Method != Firth || m.Intervals != Profile {
			b.Fatal(m.Method, m.Intervals, err)
		}
	}
}
