package audit

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"gonum.org/v1/gonum/mat"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/hindsight"
	"github.com/regretd/regretd/compute/minimax"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/compute/table/csv"
	"github.com/regretd/regretd/compute/table/encode"
	tablejson "github.com/regretd/regretd/compute/table/json"
)

// fields are the bulk fields of a JSON request.
type fields map[string]any

func readFields(t testing.TB, body fields, options table.Options) *table.Table {
	t.Helper()
	text, err := json.Marshal(body)
	if err != nil {
		t.Fatal(err)
	}
	bulk, _, err := tablejson.Split(text)
	if err != nil {
		t.Fatal(err)
	}
	read, err := tablejson.Read(t.Context(), bulk, options, compute.Options{Executor: compute.Serial})
	if err != nil {
		t.Fatal(err)
	}
	return read
}

func labelled(classes int) table.Options {
	return table.Options{Classes: table.Classes{Count: classes}, NeedLabels: true, SoftLabels: true}
}

func mustAudit(t testing.TB, read *table.Table, request Request) Result {
	t.Helper()
	result, err := Audit(t.Context(), read, request, compute.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// withoutMinimax leaves the minimax regret no time, so it gets only its bracket.
var withoutMinimax = Request{MinimaxTimeout: time.Nanosecond}

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s is %.12g, want %.12g ± %g", what, got, want, tolerance)
	}
}

func same(t *testing.T, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(Guarantee{}, "Design"), cmpopts.EquateApprox(1e-9, 1e-8)); diff != "" {
		t.Error(diff)
	}
}

// The model is saturated, so the weights are differences of log odds.
func TestWeightsAreAgainstTheFirstClassAndLevel(t *testing.T) {
	text := "site,year,copy,outcome,n\n" +
		"south,2020,1010,yes,6\nsouth,2020,1010,no,2\n" +
		"north,2020,1010,yes,1\nnorth,2020,1010,no,4\n" +
		"north,2022,1011,yes,3\nnorth,2022,1011,no,3\n" +
		"west,2020,1010,yes,5\nwest,2020,1010,no,0\n"
	read, err := csv.Read(t.Context(), []byte(text), table.Options{
		Label: "outcome", Count: "n", NeedLabels: true, Encoding: table.Encoding{Terms: []string{"site", "year", "copy"}},
	}, compute.Options{Executor: compute.Serial})
	if err != nil {
		t.Fatal(err)
	}
	result := mustAudit(t, read, Request{})
	weights := map[string]Weight{}
	for _, weight := range result.Weights {
		weights[weight.Name] = weight
	}
	same(t, weights[encode.InterceptName].Value, []float64{-math.Log(4) - 2020*math.Ln2})
	same(t, weights["site=north"], Weight{Name: "site=north", Value: []float64{0}, Reference: true})
	same(t, weights["site=south"], Weight{Name: "site=south", Value: []float64{math.Log(12)}})
	same(t, weights["site=west"].Unbounded, []bool{true})
	// Year and copy determine each other, so the later of them is aliased.
	same(t, weights["year"], Weight{Name: "year", Value: []float64{math.Ln2}})
	same(t, weights["copy"], Weight{Name: "copy", Value: []float64{0}, Aliased: true})
	if !result.Separated || result.Parameters != 4 || result.Rounds != 24 || result.Loss != nil || result.Minimax == nil {
		t.Errorf("got %+v", result)
	}
}

func TestSoftLabelsAreScoredByDivergence(t *testing.T) {
	result := mustAudit(t, readFields(t, fields{
		"features": [][]float64{{1}, {1}}, "labels": [][]float64{{0.9, 0.1}, {0.5, 0.5}}, "forecasts": []float64{0.5, 0.5},
	}, labelled(2)), Request{})
	divergence := func(p, q float64) float64 { return p*math.Log(p/q) + (1-p)*math.Log((1-p)/(1-q)) }
	near(t, "best loss", result.BestLoss, divergence(0.1, 0.3)+divergence(0.5, 0.3), 1e-12)
	near(t, "loss", *result.Loss, divergence(0.1, 0.5), 1e-12)
	if result.Minimax != nil || !strings.Contains(result.MinimaxOmitted, "soft") {
		t.Errorf("minimax %v, omitted because %q", result.Minimax, result.MinimaxOmitted)
	}
}

func TestAZeroOnAnObservedClassNamesItsRow(t *testing.T) {
	read := readFields(t, fields{
		"features": [][]float64{{1}, {1}, {1}}, "labels": []int{0, 1, 0}, "counts": []int{1, 0, 1}, "forecasts": []float64{0, 0, 1},
	}, labelled(2))
	_, err := Audit(t.Context(), read, Request{}, compute.Options{})
	if !errors.As(err, new(*compute.InputError)) || !strings.Contains(err.Error(), "row 3") {
		t.Errorf("got %v", err)
	}
}

func randomFields(seed uint64, rows, dimension, classes int) fields {
	random := compute.Random(seed, 0)
	features, labels, forecasts := make([][]float64, rows), make([]int, rows), make([][]float64, rows)
	for i := range rows {
		for range dimension {
			features[i] = append(features[i], math.Round(4*random.NormFloat64())/2)
		}
		labels[i], forecasts[i] = random.IntN(classes), make([]float64, classes)
		for class := range classes {
			forecasts[i][class] = 0.5 / float64(classes)
		}
		forecasts[i][random.IntN(classes)] += 0.5
	}
	return fields{"features": features, "labels": labels, "forecasts": forecasts}
}

// The oracle is an audit of each prefix, with every round written out as a row.
func TestCalibration(t *testing.T) {
	result := mustAudit(t, readFields(t, fields{
		"features": [][]float64{{1}, {1}, {1}, {1}}, "labels": []int{0, 1, 1, 1}, "counts": []int{3, 1, 1, 1}, "forecasts": []float64{0.21, 0.25, 0.9, 1},
	}, labelled(2)), Request{})
	same(t, result.Calibration, []Bin{{0.22, 0.25, 4}, {0.95, 1, 2}})
}

// The oracle is gonum's determinant of the matrices as the theorem prints them.
func TestBoundsMatchTheirFormulas(t *testing.T) {
	const dimension, classes, a = 4, 3, 0.7
	body := randomFields(2, 3000, dimension, classes)
	scatter := mat.NewSymDense(dimension, nil)
	for _, row := range body["features"].([][]float64) {
		row[3] = row[0] - row[1]
		scatter.SymRankOne(scatter, 1/(4*a), mat.NewVecDense(dimension, row))
	}
	logDet := func(shift float64) float64 {
		var sum mat.Dense
		sum.Add(scatter, mat.NewDiagDense(dimension, []float64{shift, shift, shift, shift}))
		return math.Log(mat.Det(&sum))
	}
	request := withoutMinimax
	request.A = a
	same(t, mustAudit(t, readFields(t, body, labelled(classes)), request).Penalised.Bounds, Bounds{
		Tight: logDet(1), LogDet: logDet(2) + 2*math.Log(5), Trace: 4*math.Log(scatter.Trace()/4+2) + 2*math.Log(5),
	})
}

func TestExtremeScalesGiveFiniteAnswers(t *testing.T) {
	read := readFields(t, fields{"features": [][]float64{{1e300, 0, 0}, {0, 1e-300, 0}}, "labels": []int{0, 1}}, labelled(2))
	for _, a := range []float64{hindsight.MinPenalty, 0.25, hindsight.MaxPenalty} {
		result := mustAudit(t, read, Request{A: a})
		near(t, "tight bound", result.Penalised.Bounds.Tight, 300*math.Ln10-math.Log(4*a)/2, 1e-9)
		near(t, "penalised loss", result.Penalised.BestLoss, math.Ln2, 1e-8)
		if _, err := json.Marshal(result); err != nil {
			t.Error(err)
		}
	}
}

func TestTheMinimaxRegretNeverFailsAnAudit(t *testing.T) {
	long := mustAudit(t, readFields(t, randomFields(3, 2*MaxMinimaxRows, 6, 2), labelled(2)), Request{})
	if long.Minimax != nil || !strings.Contains(long.MinimaxOmitted, "limit") || long.BestLoss <= 0 {
		t.Errorf("minimax %v, omitted because %q", long.Minimax, long.MinimaxOmitted)
	}
	late := mustAudit(t, readFields(t, randomFields(3, 100, 6, 2), labelled(2)), withoutMinimax)
	if late.Minimax == nil || late.Minimax.Method != minimax.Bounded || late.BestLoss <= 0 {
		t.Errorf("minimax %v, omitted because %q", late.Minimax, late.MinimaxOmitted)
	}
}

func BenchmarkAudit(b *testing.B) {
	for _, classes := range []int{2, 5} {
		read := readFields(b, randomFields(1, 100_000, 30, classes), labelled(classes))
		for _, request := range []Request{{}, {A: 0.5}} {
			b.Run(fmt.Sprintf("100000x30/classes=%d/a=%g", classes, request.A), func(b *testing.B) {
				for b.Loop() {
					mustAudit(b, read, request)
				}
			})
		}
	}
}

func ExampleAudit() {
	ctx := context.Background()
	text := "dose,cured,chance\n0,0,0.3\n0,1,0.3\n1,1,0.8\n1,1,0.8\n"
	read, _ := csv.Read(ctx, []byte(text), table.Options{Label: "cured", Forecast: []string{"chance"}, NeedLabels: true}, compute.Options{Executor: compute.Serial})
	result, _ := Audit(ctx, read, Request{}, compute.Options{})
	fmt.Printf("best loss %.4f, separated %t, regret %.4f, minimax %.4f\n", result.BestLoss, result.Separated, *result.Regret, result.Minimax.Regret)
	// Output: best loss 1.3863, separated true, regret 0.6206, minimax 1.8326
}
