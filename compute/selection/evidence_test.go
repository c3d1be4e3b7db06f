package selection

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/table"
)

// gridLength integrates the mixture of an intercept and one slope on a grid.
func gridLength(x []float64, y []int) float64 {
	const step = 0.08
	mean, deviation := stat.PopMeanStdDev(x, nil)
	sum := 0.0
	for slope := -35.0; slope < 35; slope += step {
		prior := 0.0
		for _, scale := range scales {
			prior += distuv.Normal{Sigma: scale}.Prob(slope) / float64(len(scales))
		}
		for intercept := -25.0; intercept < 25; intercept += 5 * step {
			value := prior * distuv.Normal{Sigma: interceptScale}.Prob(intercept)
			for i := range x {
				value /= 1 + math.Exp(float64(1-2*y[i])*(intercept+slope*(x[i]-mean)/deviation))
			}
			sum += value * 5 * step * step
		}
	}
	return -math.Log(sum)
}

func TestErrorsCoverTheIntegral(t *testing.T) {
	x := []float64{1, 2, 3, 5, 8, 13, 21, 34, 40, 41, 55, 89}
	for name, y := range map[string][]int{
		"weak":      {0, 1, 0, 0, 1, 1, 0, 1, 0, 1, 1, 0},
		"strong":    {0, 0, 0, 0, 0, 1, 0, 1, 1, 1, 1, 1},
		"separated": {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1},
	} {
		text := "x,y\n"
		for i := range x {
			text += fmt.Sprint(x[i], ",", y[i], "\n")
		}
		data, want, covered := read(text, table.Encoding{}), gridLength(x, y), 0
		length := func(seed uint64, tolerance float64) Entry {
			result, err := Rank(context.Background(), data, Request{Candidates: [][]string{{"x"}}, Tolerance: tolerance}, compute.Options{Seed: seed})
			if err != nil {
				t.Fatal(err)
			}
			return result.Ranking[0]
		}
		for seed := range uint64(100) {
			if got := length(seed, 0); math.Abs(got.CodeLength-want) <= got.Error && got.Converged {
				covered++
			}
		}
		fine := length(0, 0.01)
		if covered < 90 || fine.Error > 0.01 || math.Abs(fine.CodeLength-want) > 0.015 || fine.Separated != (name == "separated") {
			t.Errorf("%s: %d of 100 errors cover %.4f; got %+v", name, covered, want, fine)
		}
	}
}

// One level of four has no events, so the posterior is as wide as the prior in one
// direction and narrow in the rest. A sampler that misses this is biased and overconfident.
func TestErrorsCoverALevelWithNoEvents(t *testing.T) {
	data := read("site,y,n\na,0,19\na,1,8\nb,0,15\nb,1,31\nc,0,16\nc,1,24\nd,0,33\n", table.Encoding{})
	length := func(seed uint64, tolerance float64) Entry {
		result, err := Rank(context.Background(), data, Request{Candidates: [][]string{{"site"}}, Tolerance: tolerance}, compute.Options{Seed: seed})
		if err != nil {
			t.Fatal(err)
		}
		return result.Ranking[0]
	}
	want, covered := length(100, 0.02), 0
	for seed := range uint64(40) {
		if got := length(seed, 0); got.Converged && math.Abs(got.CodeLength-want.CodeLength) <= got.Error {
			covered++
		}
	}
	if covered < 37 || !want.Converged || !want.Separated {
		t.Errorf("%d of 40 errors cover %+v", covered, want)
	}
}

// The oracle draws a weight for every level and class from the prior, and knows
// nothing of contrasts.
func TestThreeClassesAndLevelsAgainstDrawsFromThePrior(t *testing.T) {
	counts := [3][3]float64{{3, 1, 0}, {0, 2, 2}, {1, 0, 3}}
	text := "site,y,n\n"
	for cell := range 9 {
		text += fmt.Sprintf("s%d,c%d,%g\n", cell/3, cell%3, counts[cell/3][cell%3])
	}
	const draws, narrow = 200_000, 1.5 // the intercepts come from a narrower normal, and are reweighted
	random, sum := rand.New(rand.NewPCG(1, 2)), 0.0
	for i := range draws {
		// Equally common levels, once centred, have a total variance of 2/3.
		deviation := scales[i%len(scales)] / math.Sqrt2 / math.Sqrt(2.0/3)
		var logits [3][3]float64
		intercepts := []float64{narrow * random.NormFloat64(), narrow * random.NormFloat64()}
		squares := intercepts[0]*intercepts[0] + intercepts[1]*intercepts[1]
		variance := interceptScale * interceptScale / 2.0
		value := narrow * narrow / variance * math.Exp(squares/2*(1/(narrow*narrow)-1/variance))
		for class := range 3 {
			sin, cos := math.Sincos(2 * math.Pi * float64(class) / 3)
			effects := []float64{random.NormFloat64(), random.NormFloat64(), random.NormFloat64()}
			for level, effect := range effects {
				logits[level][class] = math.Sqrt(2.0/3)*(sin*intercepts[0]+cos*intercepts[1]) + deviation*(effect-stat.Mean(effects, nil))
			}
		}
		for level := range 3 {
			for class, p := range probabilities(logits[level][:]) {
				value *= math.Pow(p, counts[level][class])
			}
		}
		sum += value / draws
	}
	got := rank(t, text, Request{Candidates: [][]string{{"site"}}, Tolerance: 0.02}).Ranking[0]
	if math.Abs(got.CodeLength+math.Log(sum)) > 0.06 || got.Parameters != 6 || got.SearchCost != 0 {
		t.Errorf("got %+v, want a length of %.3f", got, -math.Log(sum))
	}
}

func TestTheCodeIgnoresUnitsNamesAndCounts(t *testing.T) {
	lines := strings.Split(strings.TrimSpace(study{400, 3, 0, planted}.csv(1)), "\n")
	plain, changed := lines[0]+"\n", lines[0]+",n\n"
	rename := strings.NewReplacer("s0", "z", "c0", "z")
	for _, line := range lines[1:] {
		var x [3]float64
		var rest string
		if _, err := fmt.Sscan(strings.Replace(line, ",", " ", 3), &x[0], &x[1], &x[2], &rest); err != nil {
			t.Fatal(err)
		}
		plain += line + "\n" + line + "\n"
		changed += fmt.Sprintf("%g,%.2f,%g,%s,2\n", 1e6-1e3*x[0], x[1]+50, 1e-150*x[2], rename.Replace(rest))
	}
	a, b := rank(t, plain, Request{}).Ranking[0], rank(t, changed, Request{}).Ranking[0]
	if math.Abs(a.Regret-b.Regret) > a.Error+b.Error+0.02 || a.SearchCost != b.SearchCost || a.Parameters != b.Parameters {
		t.Errorf("got %+v and %+v", a, b)
	}
}

// Standardised features must span what the plain ones do, whatever the terms.
func TestEntriesAgreeWithTheFit(t *testing.T) {
	text := strings.ReplaceAll(study{300, 3, 0, planted}.csv(2), "\n-1.1", "\nNA,0,0,s1,c0\n0,NA,0,s0,c1\n0,NA,1,s0,c0\nNA,1,0,s1,c1\n-1.1")
	for _, encoding := range []table.Encoding{{Missing: table.MissingCategory}, {Missing: table.MissingDrop, NoIntercept: true}} {
		for _, terms := range [][]string{{"x0:site", "x1^2"}, {"x0:x1"}, {"x0:x1:x2"}, {"x2^3"}, {"site:x2^2", "x2:site"}} {
			result, err := Rank(context.Background(), read(text, encoding), Request{Candidates: [][]string{terms}}, compute.Options{})
			if err != nil {
				t.Fatal(err)
			}
			if got, fit := result.Ranking[0], result.Model; got.Parameters != fit.Parameters || !got.Separated && math.Abs(got.Loss-fit.Loss) > 1e-7 || got.Regret <= 0 {
				t.Errorf("%v, %+v: got %+v, but the fit has %d parameters and a loss of %v", terms, encoding.Missing, got, fit.Parameters, fit.Loss)
			}
		}
	}
}

func TestRowSpaceKeepsInnerProducts(t *testing.T) {
	r := built(t, study{20, 50, 3, planted}.csv(1), Request{})
	features := r.columns(r.free)[1:]
	rotated := r.rowSpace(features)
	inner := func(columns [][]float64, i, j int) (sum float64) {
		for _, column := range columns {
			sum += column[i] * column[j]
		}
		return sum
	}
	for pair := range 23 * 20 {
		if got, want := inner(rotated, pair/20, pair%20), inner(features, pair/20, pair%20); math.Abs(got-want) > 1e-4 {
			t.Fatalf("rows %d and %d: got %g, want %g", pair/20, pair%20, got, want)
		}
	}
}
