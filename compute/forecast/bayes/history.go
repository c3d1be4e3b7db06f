package bayes

import (
	"hash/maphash"
	"slices"

	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/softmax"
)

// A history is the distinct rows learned, which define the log posterior
//
//	⟨Statistic, w⟩ − ψ(w) − ½ wᵀPw.
//
// The weights w are differences from class 0 in units of the prior's deviation,
// so each feature's have the prior covariance I + 11ᵀ and P = I − 11ᵀ/classes.
type history struct {
	softmax.Model
	Statistic []float64
	// cells finds a row by its hash. It is built when first needed.
	cells map[uint64]int
}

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

// add learns a share of one round.
func (h *history) add(row, outcome []float64, share float64) {
	cell, found := h.find(row)
	if !found {
		cell = len(h.Counts)
		h.cells[hashRow(row)] = cell
		h.Rows, h.Counts = append(h.Rows, row...), append(h.Counts, 0)
	}
	h.Counts[cell] += share
	for class, mass := range outcome[1:] {
		vec.Axpy(h.Statistic[class*h.Dimension:][:h.Dimension], share*mass, row)
	}
}

// widened returns a copy with one more coordinate, which is 0 in every row.
func (h *history) widened() *history {
	pad := func(values []float64, rows int) []float64 {
		padded := make([]float64, rows*(h.Dimension+1))
		for i := range rows {
			copy(padded[i*(h.Dimension+1):], values[i*h.Dimension:][:h.Dimension])
		}
		return padded
	}
	model := softmax.Model{Dimension: h.Dimension + 1, Classes: h.Classes, Rows: pad(h.Rows, len(h.Counts)), Counts: slices.Clone(h.Counts)}
	return &history{Model: model, Statistic: pad(h.Statistic, h.Classes-1)}
}

// supposing returns a copy in which row has also been learned, with a class as its outcome.
func (h *history) supposing(row []float64, class int) *history {
	if len(row) > h.Dimension {
		h = h.widened()
	}
	supposed := &history{Model: h.Model, Statistic: slices.Clone(h.Statistic)}
	supposed.Rows, supposed.Counts = slices.Concat(h.Rows, row), slices.Concat(h.Counts, []float64{1})
	if class > 0 {
		vec.Axpy(supposed.Statistic[(class-1)*h.Dimension:][:h.Dimension], 1, row)
	}
	return supposed
}

func (h *history) bytes() int64 {
	const mapEntry = 40
	return int64(8*(cap(h.Rows)+cap(h.Counts)) + mapEntry*len(h.Counts))
}

// A density evaluates a history's log posterior at many points. It serves one goroutine.
type density struct {
	*history
	batch      *softmax.Batch
	pull, sums []float64
}

func (h *history) density() *density { return &density{history: h, batch: softmax.NewBatch(h.Model)} }

// evaluate sets the log posterior of each lane, and its gradient. Either may be nil.
func (d *density) evaluate(points, logs, gradient []float64) {
	var steps softmax.Steps
	if logs != nil {
		steps |= softmax.LogPartition
	}
	if gradient != nil {
		steps |= softmax.Mean
	}
	d.batch.Evaluate(points, steps)

	// The prior's pull is Pw.
	lanes, each := len(points)/d.Parameters(), len(points)/(d.Classes-1)
	d.pull, d.sums = append(d.pull[:0], points...), append(d.sums[:0], points[:each]...)
	for at := each; at < len(points); at += each {
		vec.Add(d.sums, d.sums, points[at:])
	}
	for pull := range slices.Chunk(d.pull, each) {
		vec.Axpy(pull, -1/float64(d.Classes), d.sums)
	}

	if logs != nil {
		softmax.Dot(logs, points, d.pull)
		vec.Scale(logs, -0.5, logs)
		vec.MatMulAdd(vec.Dense(logs, 1, lanes), vec.Dense(d.Statistic, 1, d.Parameters()), vec.Dense(points, d.Parameters(), lanes))
		vec.Sub(logs, logs, d.batch.LogPartition)
	}
	if gradient != nil {
		broadcast(gradient, d.Statistic)
		vec.Sub(gradient, gradient, d.batch.Mean)
		vec.Sub(gradient, gradient, d.pull)
	}
}

// broadcast copies a point into every lane of dst.
func broadcast(dst, point []float64) {
	lanes := len(dst) / len(point)
	for i, x := range point {
		vec.Fill(dst[i*lanes:][:lanes], x)
	}
}

// curvature returns minus the Hessian of the log posterior, averaged over the
// lanes of points, and packed. Averaging first takes one matrix product, where a
// softmax.Batch would form the Hessian of each lane.
func (h *history) curvature(points []float64) []float64 {
	const tile = 64
	dimension, size := h.Dimension, h.Parameters()
	lanes, most := len(points)/size, min(tile, len(h.Counts))
	square, scaled := make([]float64, size*size), make([]float64, most*dimension)
	probabilities, sums, scratch := make([]float64, most*lanes*h.Classes), make([]float64, most*lanes), make([]float64, most*lanes)
	for start := 0; start < len(h.Counts); start += tile {
		part := h.Cells(start, min(start+tile, len(h.Counts)))
		cells := len(part.Counts)
		part.Logits(probabilities, points)
		softmax.Normalise(probabilities[:cells*lanes*h.Classes], sums[:cells*lanes], scratch)
		of := func(class, cell int) []float64 { return probabilities[(class*cells+cell)*lanes:][:lanes] }
		for k := 1; k < h.Classes; k++ {
			for l := 1; l <= k; l++ {
				for cell, count := range part.Counts {
					covariance := -vec.Dot(of(k, cell), of(l, cell))
					if l == k {
						covariance += vec.Sum(of(k, cell))
					}
					vec.Scale(scaled[cell*dimension:][:dimension], count*covariance/float64(lanes), part.Row(cell))
				}
				block := vec.Matrix{Data: square[((k-1)*size+l-1)*dimension:], Rows: dimension, Cols: dimension, Stride: size}
				vec.MatTMulAdd(block, vec.Dense(scaled, cells, dimension), vec.Dense(part.Rows, cells, dimension))
			}
		}
	}
	for i := range size {
		square[i*size+i]++
		for j := i % dimension; j <= i; j += dimension {
			square[i*size+j] -= 1 / float64(h.Classes)
		}
	}
	return pack(square, size)
}
