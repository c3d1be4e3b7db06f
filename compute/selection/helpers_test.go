package selection

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/compute/table/csv"
)

// read reads a CSV whose label is y, and whose count, if it has one, is n.
func read(text string, encoding table.Encoding) *table.Table {
	options := table.Options{Label: "y", Encoding: encoding}
	if header, _, _ := strings.Cut(text, "\n"); strings.HasSuffix(header, ",n") {
		options.Count = "n"
	}
	options, _ = Request{}.Reading(options)
	t, err := csv.Read(context.Background(), []byte(text), options, compute.Options{})
	if err != nil {
		panic(err)
	}
	return t
}

func rank(t testing.TB, text string, request Request) Result {
	t.Helper()
	result, err := Rank(context.Background(), read(text, table.Encoding{}), request, compute.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// built returns a ranker under the mixture code, with its main effects built.
func built(t *testing.T, text string, request Request) *ranker {
	t.Helper()
	request.Code = Mixture
	r, err := newRanker(read(text, table.Encoding{}), request, compute.Options{})
	if err == nil {
		err = r.buildMains()
	}
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// A study draws a table with standard normal columns x0, x1, … and a category site.
type study struct {
	rows, columns, unlabelled int
	// logits gives those of the classes after the first.
	logits func(x []float64, site int) []float64
}

// draw returns the CSV, and the true probabilities of its rows without a label.
func (s study) draw(seed uint64) (string, [][]float64) {
	random := rand.New(rand.NewPCG(seed, 1))
	var text strings.Builder
	var truth [][]float64
	for j := range s.columns {
		fmt.Fprintf(&text, "x%d,", j)
	}
	text.WriteString("site,y\n")
	x := make([]float64, s.columns)
	for i := range s.rows + s.unlabelled {
		for j := range x {
			x[j] = math.Round(1e4*random.NormFloat64()) / 1e4
			fmt.Fprint(&text, x[j], ",")
		}
		site := random.IntN(3)
		p := probabilities(append([]float64{0}, s.logits(x, site)...))
		class := 0
		for u := random.Float64() - p[0]; u > 0; u -= p[class] {
			class++
		}
		if fmt.Fprintf(&text, "s%d,", site); i < s.rows {
			fmt.Fprintf(&text, "c%d", class)
		} else {
			truth = append(truth, p)
		}
		text.WriteString("\n")
	}
	return text.String(), truth
}

func (s study) csv(seed uint64) string {
	text, _ := s.draw(seed)
	return text
}

func probabilities(logits []float64) []float64 {
	sum := 0.0
	for k, logit := range logits {
		logits[k] = math.Exp(logit)
		sum += logits[k]
	}
	for k := range logits {
		logits[k] /= sum
	}
	return logits
}

// planted has a square and an interaction whose columns do little alone.
func planted(x []float64, site int) []float64 {
	return []float64{0.8*x[0] - 0.5*x[1]*x[1] + 0.7*x[2]*float64(site-1)}
}

var plantedTerms = []string{"site", "x0", "x1", "x2", "site:x2", "x1^2"}

// divergence returns the mean Kullback-Leibler divergence of forecasts from the truth.
func divergence(truth, forecasts [][]float64) (mean float64) {
	for i, row := range truth {
		for k, p := range row {
			mean += p * math.Log(p/forecasts[i][k]) / float64(len(truth))
		}
	}
	return mean
}
