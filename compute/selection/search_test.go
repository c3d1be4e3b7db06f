package selection

import (
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/table"
)

func TestSearchFindsPlantedTerms(t *testing.T) {
	for _, columns := range []int{3, 40, 400} {
		text, truth := study{2500, columns, 200, planted}.draw(1)
		result := rank(t, text, Request{})
		best := result.Ranking[0]
		if !slices.Equal(best.Terms, plantedTerms) || !result.Search.Complete || !result.Resolved || len(result.Model.Tests) != 6 {
			t.Errorf("%d columns: got %v, %+v", columns, best.Terms, result.Search)
		}
		if len(result.Inclusion) < columns+3 || result.Inclusion[5].Probability < 0.99 || result.Inclusion[6].Probability > 0.5 {
			t.Errorf("%d columns: got %v", columns, result.Inclusion[:7])
		}
		if loss := divergence(truth, result.Forecasts); loss > 0.008 || math.Abs(best.CodeLength-best.Loss-best.Regret-best.SearchCost) > 1e-9 {
			t.Errorf("%d columns: the forecasts lose %g; got %+v", columns, loss, best)
		}
	}
}

func TestNoiseGivesFewTerms(t *testing.T) {
	terms := 0
	for seed := range uint64(20) {
		noise := study{60, 10, 0, func([]float64, int) []float64 { return []float64{-0.5} }}
		terms += len(rank(t, noise.csv(seed), Request{}).Ranking[0].Terms)
	}
	if terms > 4 {
		t.Errorf("20 tables of noise gave %d terms", terms)
	}
}

func TestMoreColumnsThanRowsAndManyClasses(t *testing.T) {
	wide := study{80, 600, 100, func(x []float64, _ int) []float64 { return []float64{3*x[7] - 3*x[9]} }}
	many := study{2000, 6, 100, func(x []float64, _ int) []float64 {
		return []float64{x[1], -x[1], x[4], -x[4], x[1] + x[4], 1, -1}
	}}
	for want, s := range map[string]study{"[x7 x9]": wide, "[x1 x4]": many} {
		text, truth := s.draw(1)
		result := rank(t, text, Request{})
		if got, loss := fmt.Sprint(result.Ranking[0].Terms), divergence(truth, result.Forecasts); got != want || !result.Search.Complete || loss > 0.08 {
			t.Errorf("got %s, with forecasts that lose %g; want %s", got, loss, want)
		}
	}
}

// Neither of two columns that nearly agree says anything alone.
func TestSearchFindsADifferenceOfColumns(t *testing.T) {
	text := "a,b,c,d,e,f,g,site,y\n"
	for line := range strings.Lines(study{500, 7, 0, func(x []float64, _ int) []float64 { return []float64{1.5 * x[1]} }}.csv(1)) {
		var a, b float64
		if fields := strings.SplitN(line, ",", 3); fields[0] != "x0" {
			if _, err := fmt.Sscan(fields[0]+" "+fields[1], &a, &b); err != nil {
				t.Fatal(err)
			}
			text += fmt.Sprint(a, ",", a+b/12, ",", fields[2])
		}
	}
	if got := rank(t, text, Request{}).Ranking[0].Terms; !slices.Equal(got, []string{"a", "b"}) {
		t.Error(got)
	}
}

func TestSearchCostsMakeACode(t *testing.T) {
	text := study{50, 2, 0, func([]float64, int) []float64 { return []float64{0} }}.csv(1)
	for _, request := range []Request{{}, {MainEffects: true}, {Keep: []string{"x0:site"}}, {Keep: []string{"x1^3"}}} {
		r := built(t, text, request)
		sum := 0.0
		for _, m := range r.every() {
			sum += math.Exp(-r.searchCost(m))
			for _, term := range m {
				if !term.kept && r.searchCost(m.without(term)) >= r.searchCost(m) {
					t.Errorf("%s is free in %v", term, m.names())
				}
			}
		}
		if math.Abs(sum-1) > 1e-12 {
			t.Errorf("%+v: the models' probabilities sum to %v", request, sum)
		}
	}
}

// Weak effects spread the posterior over many models, which is the hard case.
func TestStepwiseAgreesWithEnumeration(t *testing.T) {
	weak := study{150, 8, 0, func(x []float64, _ int) []float64 { return []float64{0.6*x[0] + 0.4*x[1] + 0.3*x[2] + 0.3*x[3]} }}
	worst := 0.0
	for seed := range uint64(6) {
		request := Request{MainEffects: true}
		r := built(t, weak.csv(seed), request)
		all := []*node{{start: component{scale: firstScale}}}
		for _, term := range r.free {
			for _, v := range all {
				all = append(all, &node{model: v.model.with(term), start: v.start})
			}
		}
		all, _ = r.fitAll(context.Background(), all)
		for _, v := range all {
			v.length += r.searchCost(v.model)
		}
		result := rank(t, weak.csv(seed), request)
		if best := slices.MinFunc(all, byLength); result.Search.Strategy != "stepwise" || result.Ranking[0].CodeLength > best.length+0.1 {
			t.Errorf("seed %d: got %+v, but %v has %v", seed, result.Ranking[0], best.names(), best.length)
		}
		for _, want := range r.inclusion(all) {
			got := result.Inclusion[slices.IndexFunc(result.Inclusion, func(i Inclusion) bool { return i.Term == want.Term })]
			worst = max(worst, math.Abs(got.Probability-want.Probability))
		}
	}
	if worst > 0.08 {
		t.Errorf("an inclusion probability is off by %.3f", worst)
	}
}

func TestKeepAndMainEffects(t *testing.T) {
	text := survey(1000, 4)
	for _, code := range []Code{Mixture, NML} {
		result := rank(t, text, Request{Code: code, Keep: []string{"C3"}, MainEffects: true, Tolerance: 5})
		for _, entry := range result.Ranking {
			if !slices.Contains(entry.Terms, "c3") || strings.ContainsAny(fmt.Sprint(entry.Terms), ":^") {
				t.Errorf("%s: got %v", code, entry.Terms)
			}
		}
		if got := result.Ranking[0].Terms; !slices.Equal(got, []string{"c0", "c3"}) {
			t.Errorf("%s: got %v", code, got)
		}
	}
}

func TestDigitsDoNotDependOnTheExecutor(t *testing.T) {
	data := read(study{5000, 12, 10, planted}.csv(1), table.Encoding{})
	for _, request := range []Request{{}, {Code: NML, Candidates: [][]string{{"site"}, {}}}} {
		one, err := Rank(context.Background(), data, request, serial)
		many, _ := Rank(context.Background(), data, request, compute.Options{Executor: compute.Parallel(5)})
		if err != nil || !reflect.DeepEqual(one, many) {
			t.Errorf("got %+v, %v and %+v", one.Ranking[0], err, many.Ranking[0])
		}
	}
}

func TestASkippedModelLeavesTheSearchInDoubt(t *testing.T) {
	var text strings.Builder
	text.WriteString("shop,x,y\n")
	for i := range 4400 {
		fmt.Fprintf(&text, "s%d,%d,%d\n", i%1100, i%7, i%2)
	}
	for _, code := range []Code{Mixture, NML} {
		result := rank(t, text.String(), Request{Code: code, Tolerance: 1})
		if result.Resolved || result.Search.Complete || len(result.Skipped) == 0 || !strings.Contains(result.Skipped[0].Reason, "shop") {
			t.Errorf("%s: got %v, %+v, %+v", code, result.Resolved, result.Search, result.Skipped)
		}
	}
}

func TestRefusals(t *testing.T) {
	const text = "x,site,y\n1,a,0\n2,b,1\n0,a,1\n"
	for want, c := range map[string]struct {
		text    string
		request Request
	}{
		"candidate: there is no column": {text, Request{Candidates: [][]string{{"absent"}}}},
		`keep: "x*site" is not a term`:  {text, Request{Keep: []string{"x*site"}}},
		"one or the other":              {text, Request{Candidates: [][]string{{"x"}}, Keep: []string{"x"}}},
		"line 4":                        {text, Request{Keep: []string{"log(x)"}}},
		`the level "c"`:                 {text + "1,c,\n", Request{}},
		"same class":                    {"x,y\n1,1\n2,1\n", Request{}},
	} {
		_, err := Rank(context.Background(), read(c.text, table.Encoding{}), c.request, compute.Options{})
		if _, ok := errors.AsType[*compute.InputError](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	ctx, cancel := context.WithDeadline(context.Background(), time.Now())
	defer cancel()
	for _, request := range []Request{{}, {Code: NML}, {Candidates: [][]string{{"x"}}}} {
		_, err := Rank(ctx, read(text, table.Encoding{}), request, compute.Options{})
		if _, ok := errors.AsType[*compute.LimitError](err); !ok {
			t.Errorf("no time gave %v", err)
		}
	}
}

func BenchmarkSearch(b *testing.B) {
	dense := func(x []float64, _ int) (logits []float64) {
		logits = planted(x, 0)
		for j, value := range x {
			logits[0] += value / float64(5+j)
		}
		return logits
	}
	for _, s := range []study{{500, 10, 0, planted}, {20_000, 29, 0, dense}, {200_000, 29, 0, dense}, {200, 2000, 0, planted}} {
		b.Run(fmt.Sprintf("%dx%d", s.rows, s.columns+1), func(b *testing.B) {
			data := read(s.csv(1), table.Encoding{})
			for b.Loop() {
				if _, err := Rank(context.Background(), data, Request{}, compute.Options{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
