package audit

import (
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/regretd/regretd/compute/hindsight"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/compute/table/encode"
)

// A Point is the audit of the first Rounds rounds, against the best weights for
// those rounds alone.
type Point struct {
	Rounds    int64      `json:"rounds"`
	Loss      float64    `json:"loss"`
	BestLoss  float64    `json:"best_loss"`
	Regret    float64    `json:"regret"`
	Penalised *Penalised `json:"penalised,omitempty"`
}

// A Weight is one feature's best effect on each class's logit against the first
// class, in the feature's own units. Entry 0 is class 1.
type Weight struct {
	Name  string    `json:"name"`
	Value []float64 `json:"value"`
	// Reference marks a category's first level, which the others are measured
	// from, and Aliased any other feature that earlier ones determine. Their
	// Value is zero.
	Reference bool `json:"reference,omitempty"`
	Aliased   bool `json:"aliased,omitempty"`
	// Unbounded, if not nil, marks the entries that separation leaves free to grow.
	// They are then just one choice that comes within 1e-8 of the best loss.
	Unbounded []bool `json:"unbounded,omitempty"`
}

// horizons returns 1, 2, 5, 10, 20, … below rounds, and then rounds.
func horizons(rounds int64) (list []int64) {
	for power := int64(1); ; power *= 10 {
		for _, horizon := range []int64{power, 2 * power, 5 * power} {
			if horizon >= rounds {
				return append(list, rounds)
			}
			list = append(list, horizon)
		}
	}
}

// A history takes in a table's rounds in order.
type history struct {
	table  *table.Table
	matrix *encode.Matrix
	// columns gives each feature's column in seen. First levels come last, so
	// that they are the ones found to be aliased.
	columns []int
	// seen holds the distinct rows so far. Its slices grow into their capacity.
	seen    hindsight.Labelled
	scratch []float64

	rounds, total int64
	// row is the next to take in, and taken the rounds of it that already are.
	row   int
	taken int64
	// loss is the forecasts', and entropy the labels'.
	loss, entropy float64
}

// newHistory takes over the memory of the matrix's Values and Masses.
func newHistory(t *table.Table, matrix *encode.Matrix) *history {
	h := &history{table: t, matrix: matrix, columns: make([]int, len(matrix.Features)), scratch: make([]float64, len(matrix.Features))}
	next := 0
	for _, reference := range []bool{false, true} {
		for j, feature := range matrix.Features {
			if feature.Reference == reference {
				h.columns[j] = next
				next++
			}
		}
	}
	for _, count := range matrix.Counts {
		h.total += count
	}
	matrix.Masses.Zero()
	h.seen = hindsight.Labelled{
		Dimension: len(h.columns), Classes: matrix.Classes,
		Rows: matrix.Values.RawMatrix().Data[:0], Masses: matrix.Masses.RawMatrix().Data[:0],
	}
	return h
}

// advance takes in rounds until there are horizon of them.
func (h *history) advance(horizon int64) {
	for h.rounds < horizon {
		count := min(h.table.Count(h.row)-h.taken, horizon-h.rounds)
		if count == 0 {
			h.row, h.taken = h.row+1, 0
			continue
		}
		h.rounds, h.taken = h.rounds+count, h.taken+count
		label, masses := h.table.Label(h.row), h.masses(int(h.matrix.RowOf[h.row]))
		for class := range masses {
			masses[class] += float64(count) * label.Mass(class)
		}
		h.entropy += float64(count) * stat.Entropy(label.Soft)
		if h.table.HasForecasts() {
			h.loss += float64(count) * label.Loss(h.table.Forecast(h.row))
		}
	}
}

// masses returns those of a distinct row, adding it to seen if it is the next.
func (h *history) masses(distinct int) []float64 {
	seen := &h.seen
	if distinct == seen.Len() {
		seen.Rows, seen.Masses = seen.Rows[:len(seen.Rows)+seen.Dimension], seen.Masses[:len(seen.Masses)+seen.Classes]
		copy(h.scratch, seen.Row(distinct))
		for j, value := range h.scratch {
			seen.Row(distinct)[h.columns[j]] = value
		}
	}
	return seen.Masses[distinct*seen.Classes:][:seen.Classes]
}

// divergence returns a fit's Kullback-Leibler loss.
func (h *history) divergence(fit hindsight.Fit) float64 { return math.Max(fit.Loss-h.entropy, 0) }

// regret returns the forecasts' loss less best, or nil if there are no forecasts.
func (h *history) regret(best float64) *float64 {
	if !h.table.HasForecasts() {
		return nil
	}
	return new(h.loss - best)
}

// nameWeights returns a fit's weights in the order of the features, and how many
// are not aliased.
func (h *history) nameWeights(fit hindsight.Fit) (weights []Weight, parameters int) {
	later := h.seen.Classes - 1
	for j, feature := range h.matrix.Features {
		aliased := fit.Aliased[h.columns[j]]
		weight := Weight{
			Name: feature.Name, Value: make([]float64, later),
			Reference: aliased && feature.Reference, Aliased: aliased && !feature.Reference,
		}
		for class := range later {
			at := class*h.seen.Dimension + h.columns[j]
			weight.Value[class] = fit.Weights[at]
			if fit.Separated && fit.Unbounded[at] {
				if weight.Unbounded == nil {
					weight.Unbounded = make([]bool, later)
				}
				weight.Unbounded[class] = true
			}
		}
		if weights = append(weights, weight); !aliased {
			parameters += later
		}
	}
	return weights, parameters
}
