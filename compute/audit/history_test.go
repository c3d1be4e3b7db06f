package audit

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/table"
)

func mustHistory(ctx context.Context, t *testing.T, read *table.Table, weights []float64, a float64) Result {
	t.Helper()
	result, err := History(ctx, read, weights, Request{A: a, MinimaxTimeout: time.Nanosecond}, compute.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func omits(t *testing.T, r Result, fragment string) {
	t.Helper()
	if !strings.Contains(strings.Join(r.Omitted, "\n"), fragment) {
		t.Errorf("omitted %q, want %q", r.Omitted, fragment)
	}
}

func (f fields) slice(from, to int) fields {
	return fields{"features": f["features"].([][]float64)[from:to], "labels": f["labels"].([]int)[from:to], "forecasts": f["forecasts"].([][]float64)[from:to]}
}

func TestTheCurveIsTheAuditOfEachPrefix(t *testing.T) {
	body, weights := randomFields(1, 30, 2, 3), make([]float64, 30)
	for i := range weights {
		weights[i] = float64(1 + i%3)
	}
	var want []Point
	for _, n := range []int{1, 2, 5, 10, 20, 30} {
		prefix := body.slice(0, n)
		prefix["counts"] = weights[:n]
		r := mustAudit(t, readFields(t, prefix, labelled(3)), Request{A: 0.3, MinimaxTimeout: time.Nanosecond})
		r.Penalised.Guarantee = Guarantee{}
		want = append(want, Point{int64(n), *r.Loss, r.BestLoss, *r.Regret, r.Penalised})
	}
	same(t, mustHistory(t.Context(), t, readFields(t, body, labelled(3)), weights, 0.3).Curve, want)
}

func TestScalingEveryWeightScalesOnlyTheLosses(t *testing.T) {
	read := readFields(t, randomFields(2, 200, 2, 2), labelled(2))
	whole := mustHistory(t.Context(), t, read, slices.Repeat([]float64{3}, 200), 0)
	quarter := mustHistory(t.Context(), t, read, slices.Repeat([]float64{0.75}, 200), 0)
	near(t, "regret", 4**quarter.Regret, *whole.Regret, 1e-8)
	same(t, quarter.Scores, whole.Scores)
	same(t, quarter.Calibration, whole.Calibration)
}

func TestAHistoryLeavesOutWildRounds(t *testing.T) {
	body := randomFields(3, 300, 3, 2)
	features := body["features"].([][]float64)
	features[1][2] = 0
	want := mustHistory(t.Context(), t, readFields(t, body.slice(1, 300), labelled(2)), nil, 0.5)
	features[0][1], features[1][2] = 1e300, 1e-120
	got := mustHistory(t.Context(), t, readFields(t, body, labelled(2)), nil, 0.5)
	omits(t, got, "1 of the rounds")
	omits(t, got, "read as 0")
	same(t, []bool{want.Reduced, got.Reduced}, []bool{false, true})
	same(t, []any{got.Rounds, got.Regret, got.Scores, got.Penalised}, []any{want.Rounds, want.Regret, want.Scores, want.Penalised})
}

func TestAHistoryLeavesOutFeaturesThatAreTooMany(t *testing.T) {
	body, named := randomFields(4, 3000, 1, 2), make([]fields, 3000)
	for i, row := range body["features"].([][]float64) {
		named[i] = fields{"x": row[0]}
	}
	body["features"] = named
	want := mustHistory(t.Context(), t, readFields(t, body, labelled(2)), nil, 0)
	for i, row := range named {
		row["user"] = fmt.Sprint("u", i/2)
	}
	got := mustHistory(t.Context(), t, readFields(t, body, labelled(2)), nil, 0)
	omits(t, got, "from the best weights, user")
	near(t, "best loss", got.BestLoss, want.BestLoss, 1e-8)

	wide := mustHistory(t.Context(), t, readFields(t, randomFields(5, 1, 1100, 2), labelled(2)), nil, 0)
	omits(t, wide, "and 71 more")
}

func TestAHistoryWithNoTimeUsesTheBaseRate(t *testing.T) {
	body := randomFields(6, 100, 2, 2)
	ctx, cancel := context.WithTimeout(t.Context(), 0)
	defer cancel()
	got := mustHistory(ctx, t, readFields(t, body, labelled(2)), nil, 0)
	omits(t, got, "base rate alone: time ran out")
	body["features"] = slices.Repeat([][]float64{{1}}, 100)
	near(t, "regret", *got.Regret, *mustAudit(t, readFields(t, body, labelled(2)), withoutMinimax).Regret, 1e-8)

	ctx, cancel = context.WithCancel(t.Context())
	cancel()
	if _, err := History(ctx, readFields(t, body, labelled(2)), nil, Request{}, compute.Options{}); err == nil {
		t.Error("cancellation gave an answer")
	}
}
