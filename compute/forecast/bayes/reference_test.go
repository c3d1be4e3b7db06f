package bayes

import (
	"encoding/json"
	"math"
	"os"
	"slices"
	"testing"

	"github.com/regretd/regretd/compute/online"
)

// The reference forecasts were computed outside this project, each by the method that it names.
func TestReferenceForecasts(t *testing.T) {
	text, err := os.ReadFile("testdata/reference.json")
	if err != nil {
		t.Fatal(err)
	}
	var cases []struct {
		Name                    string
		A, Error, Loss          float64
		Rows, Labels, Forecasts [][]float64
	}
	if err := json.Unmarshal(text, &cases); err != nil {
		t.Fatal(err)
	}
	for _, c := range cases {
		rounds := make([]online.Round, len(c.Rows))
		for i, row := range c.Rows {
			rounds[i] = labelled(0, row...)
			rounds[i].Label.Soft = c.Labels[i]
		}
		f := mustNew(t, len(c.Labels[0]), c.A, 0.01, 0)
		got, bound := play(t, f, rounds)
		gap, lossGap := largestGap(got, slices.Concat(c.Forecasts...)), math.Abs(loss(rounds, got)-c.Loss)
		t.Logf("%s: error %.2g, off by %.2g, loss error %.2g, off by %.2g", c.Name, bound, gap, f.LossError(), lossGap)
		if bound > 0.01 || gap > bound+c.Error || lossGap > min(1.5*f.LossError()+c.Error, 0.15) {
			t.Errorf("%s is not accurate enough", c.Name)
		}
	}
}
