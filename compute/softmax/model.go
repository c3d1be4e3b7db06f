package softmax

import (
	"gonum.org/v1/gonum/mat"

	"github.com/regretd/regretd/compute/internal/linalg"
	"github.com/regretd/regretd/compute/internal/vec"
)

// Triangle returns the number of entries in a packed matrix of the given size.
func Triangle(size int) int { return linalg.Triangle(size) }

// Packed returns the place of entry (i, j), j ≤ i, in a packed matrix.
func Packed(i, j int) int { return linalg.Packed(i, j) }

// A Model is a set of rows with their rounds. Nothing in this package changes it.
type Model struct {
	Dimension, Classes int
	// Rows holds Dimension features for each cell in turn.
	Rows []float64
	// Counts holds the rounds of each cell.
	Counts []float64
}

// NewModel copies rows and counts into a Model.
func NewModel(rows mat.Matrix, counts []int64, classes int) Model {
	_, dimension := rows.Dims()
	m := Model{dimension, classes, mat.DenseCopyOf(rows).RawMatrix().Data, make([]float64, len(counts))}
	for cell, count := range counts {
		m.Counts[cell] = float64(count)
	}
	return m
}

// Parameters returns dimension × (classes − 1).
func (m *Model) Parameters() int { return m.Dimension * (m.Classes - 1) }

// Row returns the features of a cell.
func (m *Model) Row(cell int) []float64 { return m.Rows[cell*m.Dimension:][:m.Dimension] }

// Cells returns the model of the cells from start up to end. It shares their memory.
func (m *Model) Cells(start, end int) Model {
	return Model{m.Dimension, m.Classes, m.Rows[start*m.Dimension : end*m.Dimension], m.Counts[start:end]}
}

// Logits sets dst[(class*cells+cell)*lanes+lane] for every class, 0 included.
// Normalise turns them into probabilities.
func (m *Model) Logits(dst, weights []float64) {
	cells, lanes := len(m.Counts), len(weights)/m.Parameters()
	clear(dst[:cells*lanes])
	for class := 1; class < m.Classes; class++ {
		m.classLogits(dst[class*cells*lanes:], weights[(class-1)*m.Dimension*lanes:], lanes)
	}
}

func (m *Model) classLogits(dst, weights []float64, lanes int) {
	cells := len(m.Counts)
	vec.MatMul(vec.Dense(dst, cells, lanes), vec.Dense(m.Rows, cells, m.Dimension), vec.Dense(weights, m.Dimension, lanes))
}

// Normalise replaces logits[class*n+i] by probabilities, each to full relative
// accuracy, and sets logSums[i] = ln Σ exp logit. Here n is len(logSums), and
// scratch has at least that length. All but one class may have the logit −Inf.
func Normalise(logits, logSums, scratch []float64) {
	n := len(logSums)
	sums := scratch[:n]
	copy(logSums, logits)
	for at := n; at < len(logits); at += n {
		vec.Max(logSums, logSums, logits[at:])
	}
	clear(sums)
	for at := 0; at < len(logits); at += n {
		vec.ExpShifted(logits[at:at+n], logSums, sums)
	}
	vec.AddLogInvert(logSums, sums)
	for at := 0; at < len(logits); at += n {
		vec.Mul(logits[at:at+n], logits[at:], sums)
	}
}

// Contrast sets dst to (e_k − e_l) ⊗ row without class 0: the coefficients, in
// the weights, of class k's logit less class l's.
func Contrast(dst, row []float64, k, l int) {
	clear(dst)
	if k > 0 {
		copy(dst[(k-1)*len(row):], row)
	}
	if l > 0 {
		vec.Scale(dst[(l-1)*len(row):][:len(row)], -1, row)
	}
}

// Dot sets dst to the inner product of a and b in each of its lanes.
func Dot(dst, a, b []float64) {
	vec.Mul(dst, a, b)
	for at := len(dst); at < len(a); at += len(dst) {
		vec.MulAdd(dst, a[at:], b[at:])
	}
}
