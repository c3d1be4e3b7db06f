package sampled

import (
	"context"
	"encoding/json"
	"math"
	"os"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/design"
)

type method func(context.Context, *design.Group, float64, compute.Options) (compute.Estimate, error)

// groupOf makes one group of the rows as they are, even if they would split.
func groupOf(rows [][]float64, counts []int64, classes int) *design.Group {
	return &design.Group{Classes: classes, Rows: mat.NewDense(len(rows), len(rows[0]), slices.Concat(rows...)), Counts: counts}
}

// A known design has a value from elsewhere: in testdata, from sums in extended
// precision and from deterministic quadrature.
type known struct {
	Name     string
	Features [][]float64
	Counts   []int64
	Classes  int
	Value    float64
}

func (k *known) group() *design.Group { return groupOf(k.Features, k.Counts, k.Classes) }

func load(t testing.TB, name string) (cases []known) {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name + ".json")
	if err == nil {
		err = json.Unmarshal(data, &cases)
	}
	if err != nil {
		t.Fatal(err)
	}
	return cases
}

func TestConvergesToKnownValues(t *testing.T) {
	for name, estimate := range map[string]method{"regret": Regret, "volume": Volume} {
		for _, c := range load(t, name) {
			got, err := estimate(t.Context(), c.group(), 0.05, compute.Options{})
			if err != nil || !got.Converged || got.Error > 0.05 || math.Abs(got.Value-c.Value) > 2*got.Error {
				t.Errorf("%s of %s: got %+v and %v, want %v", name, c.Name, got, err, c.Value)
			}
		}
	}
}
