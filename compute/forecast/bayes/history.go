package bayes

import (
	"hash/maphash"
	"slices"

	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/softmax"
)

// A history is the distinct rows learned, which define the log posterior
//
//	⟨Statistic, w⟩ − ψ(w) − ½ wᵀPw + Constant.
//
// The weights w are differences from class 0 in units of the prior's deviation,
// so each feature's have the prior covariance I + 11ᵀ and P = I − 11ᵀ/classes.
type history struct {
	softmax.Model
	Statistic []float64
	// Constant and Thinning are zero until rows have been dropped.
	Constant float64
	Thinning thinning
	// cells finds a row by its hash. It is built when first needed.
	cells map[uint64]int
}

// prior returns P.
func (h *history) prior() softmax.Penalty { return softmax.Ridge(0.5, h.Dimension, h.Classes) }

var rowSeed = maphash.MakeSeed()

func hashRow(row []float64) uint64 {
	var hash maphash.Hash
	hash.SetSeed(rowSeed)
	for _, x := range row {
		maphash.WriteComparable(&hash, x)
	}
	return hash.Sum64()
}

// find returns the cell that holds a row, if one does.
func (h *history) find(row []float64) (int, bool) {
	if h.cells == nil {
		h.cells = make(map[uint64]int, len(h.Counts))
		for cell := range h.Counts {
			h.cells[hashRow(h.Row(cell))] = cell
		}
	}
	cell, found := h.cells[hashRow(row)]
	return cell, found && slices.Equal(h.Row(cell), row)
}

// add learns a round.
func (h *history) add(r round) {
	cell, found := h.find(r.row)
	if !found {
		cell = len(h.Counts)
		h.cells[hashRow(r.row)] = cell
		h.Rows, h.Counts = append(h.Rows, r.row...), append(h.Counts, 0)
	}
	h.Counts[cell] += r.weight
	h.addToStatistic(r)
}

func (h *history) addToStatistic(r round) {
	for class, mass := range r.outcome[1:] {
		vec.Axpy(h.Statistic[class*h.Dimension:][:h.Dimension], r.weight*mass, r.row)
	}
}

// widened returns a copy with one more coordinate, which is 0 in every row.
func (h *history) widened() *history {
	pad := func(vectors []float64, count int) []float64 {
		padded := make([]float64, count*(h.Dimension+1))
		for i := range count {
			copy(padded[i*(h.Dimension+1):], vectors[i*h.Dimension:][:h.Dimension])
		}
		return padded
	}
	wider := *h
	wider.Dimension, wider.cells = h.Dimension+1, nil
	wider.Rows, wider.Counts, wider.Statistic = pad(h.Rows, len(h.Counts)), slices.Clone(h.Counts), pad(h.Statistic, h.Classes-1)
	if h.Thinning.Offsets != nil {
		wider.Thinning.Offsets = pad(h.Thinning.Offsets, replicates*(h.Classes-1))
	}
	return &wider
}

// withRound returns a copy that has also learned a round.
func (h *history) withRound(r round) *history {
	if len(r.row) > h.Dimension {
		h = h.widened()
	}
	longer := &history{Model: h.Model, Statistic: slices.Clone(h.Statistic), Constant: h.Constant}
	longer.Rows, longer.Counts = slices.Concat(h.Rows, r.row), slices.Concat(h.Counts, []float64{r.weight})
	longer.addToStatistic(r)
	return longer
}

func (h *history) bytes() int64 {
	return int64(8*(cap(h.Rows)+cap(h.Counts)+len(h.Thinning.Offsets)) + 12*cap(h.Thinning.Signs) + mapEntryBytes*len(h.Counts))
}
