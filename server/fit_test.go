package server

import (
	"fmt"
	"math"
	"net/http"
	"testing"

	"github.com/regretd/regretd/api"
	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/audit"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/compute/table/csv"
)

func TestFitAnswersByEachMethod(t *testing.T) {
	s := start(t, Config{})
	const study = "arm,cured,n\nold,no,8\nold,yes,2\nnew,no,3\nnew,yes,7\nnew,,1\n"
	fit := func(query, body string) api.Fit {
		return decoded[api.Fit](s.send(http.MethodPost, "/fit?formula=cured~arm&count=n&reference=arm=old&fitted=true"+query, csvType, body))
	}
	for method, c := range map[string]struct {
		got      api.Fit
		forecast float64
	}{
		"maximum_likelihood": {fit("", study), 0.7},
		"firth":              {fit("", study+"other,yes,4\n"), 7.5 / 11},
		"bayes":              {fit("&a=1e6", study), 0.5},
	} {
		if string(c.got.Method) != method || math.Abs(c.got.Forecasts[0][1]-c.forecast) > 1e-3 || (*c.got.Fitted)[3][1] != c.got.Forecasts[0][1] {
			t.Errorf("%s: got %+v", method, c.got)
		}
	}
	if arm := fit("", study).Weights[1]; arm.Name != "arm=new" || math.Abs((*arm.OddsRatio)[0]-28.0/3) > 1e-8 {
		t.Errorf("got %+v", arm)
	}
}

// The best weights for soft labels are those for the tallies in the same shares.
func TestFitTakesSoftLabels(t *testing.T) {
	s := start(t, Config{})
	got := decoded[api.Fit](s.post("/fit", `{"features": [{"x": 0}, {"x": 1}, {"x": 1}], "labels": [[0.8, 0.2], [0.3, 0.7], null], "counts": [10, 10, 1]}`))
	if got.Loss > 1e-9 || math.Abs(got.Forecasts[0][1]-0.7) > 1e-9 || math.Abs(got.Tests[0].Statistic-2*got.NullLoss) > 1e-7 {
		t.Errorf("got %+v", got)
	}
}

func TestAnAuditWithAPenaltyHasItsMinimaxRegret(t *testing.T) {
	s := start(t, Config{})
	const rows = `"features": [[1, 0], [1, 1], [1, 2]], "a": 0.5`
	got := decoded[api.Audit](s.post("/audit", `{`+rows+`, "labels": [1, 0, 1], "forecasts": [[0.6, 0.4], [0.5, 0.5], [0.3, 0.7]]}`))
	want := decoded[api.Regret](s.post("/regret", `{`+rows+`}`))
	if p := got.Penalised; math.Abs(p.Minimax.Regret-want.Regret) > 1e-9 || p.Minimax.Regret > p.Bounds.Tight || *got.Auc != 0.5 {
		t.Errorf("got %+v, want the regret %v", p, want.Regret)
	}
}

func TestAnAuditOutOfTimeSaysThatItsMinimaxRegretsAreBounds(t *testing.T) {
	text := "x,y\n"
	for i := range 60 {
		text += fmt.Sprintf("%v,%d\n", math.Sqrt(float64(i)), i%3)
	}
	rows, err := csv.Read(t.Context(), []byte(text), table.Options{Label: "y", NeedLabels: true}, compute.Options{})
	if err != nil {
		t.Fatal(err)
	}
	result, err := audit.Audit(t.Context(), rows, auditRequest(api.AuditRequest{A: new(0.5), Timeout: new(1e-9)}), compute.Options{})
	if err != nil {
		t.Fatal(err)
	}
	reply := auditReplyOf(rows, result)
	for _, m := range []*api.Regret{reply.Minimax, reply.Penalised.Minimax} {
		if m == nil || m.Method != "bounds" || m.Converged || m.Regret+m.Error < m.Bounds.Upper-1e-9 || m.Regret-m.Error > m.Bounds.Lower+1e-9 {
			t.Errorf("got %+v", m)
		}
	}
}
