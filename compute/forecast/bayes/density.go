package bayes

import (
	"slices"

	"github.com/regretd/regretd/compute/internal/linalg"
	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/softmax"
)

const (
	// tileEntries is the rows × points handled at once, few enough to stay in cache.
	tileEntries = 2048
	// maxFactors numbers of at most MaxClasses each have a finite product.
	maxFactors = 128
)

// evaluate sets the log posterior at each lane of points, and its gradient.
// Either may be nil.
//
// Nearly all the time goes here, and a sampler needs only ten digits. So unlike
// a softmax.Batch it uses a shorter exponential and takes one logarithm for many
// rows, which is about three times as quick.
func (h *history) evaluate(scratch *arena, points, logs, gradient []float64) {
	defer scratch.release(scratch.used)
	size, lanes := h.Parameters(), len(points)/h.Parameters()
	partition, mean := h.logPartition(scratch, points, logs != nil, gradient != nil)

	// The prior's pull is Pw.
	pull, sums := scratch.take(len(points)), scratch.take(h.Dimension*lanes)
	clear(sums)
	for class := range slices.Chunk(points, len(sums)) {
		vec.Add(sums, sums, class)
	}
	copy(pull, points)
	for class := range slices.Chunk(pull, len(sums)) {
		vec.Axpy(class, -1/float64(h.Classes), sums)
	}

	if logs != nil {
		softmax.Dot(logs, points, pull)
		vec.Scale(logs, -0.5, logs)
		vec.MatMulAdd(vec.Dense(logs, 1, lanes), vec.Dense(h.Statistic, 1, size), vec.Dense(points, size, lanes))
		vec.Sub(logs, logs, partition)
	}
	if gradient != nil {
		broadcast(gradient, h.Statistic)
		vec.Sub(gradient, gradient, mean)
		vec.Sub(gradient, gradient, pull)
	}
}

// logPartition returns, as far as they are wanted, ψ less the history's Constant and the gradient of ψ.
func (h *history) logPartition(scratch *arena, points []float64, wantValue, wantGradient bool) (value, gradient []float64) {
	lanes := len(points) / h.Parameters()
	tile, block := tileEntries/lanes, h.Dimension*lanes
	value, product := scratch.take(lanes), scratch.take(lanes)
	vec.Fill(value, -h.Constant)
	vec.Fill(product, 1)
	if wantGradient {
		gradient = scratch.take(len(points))
		clear(gradient)
	} else {
		tile /= 2 // With no second matrix product, smaller tiles are quicker.
	}
	logits, tops, sums := scratch.take(h.Classes*tile*lanes), scratch.take(tile*lanes), scratch.take(tile*lanes)
	for start := 0; start < len(h.Counts); start += tile {
		part := h.Cells(start, min(start+tile, len(h.Counts)))
		cells, n := len(part.Counts), len(part.Counts)*lanes
		rows := vec.Dense(part.Rows, cells, h.Dimension)
		if wantGradient {
			part.Logits(logits, points)
			exponentiate(logits[:h.Classes*n], tops[:n], sums[:n])
		} else {
			add := vec.LogSumStart
			for weights := range slices.Chunk(points, block) {
				vec.MatMul(vec.Dense(logits, cells, lanes), rows, vec.Dense(weights, h.Dimension, lanes))
				add(tops[:n], sums, logits)
				add = vec.LogSumAdd
			}
		}
		if wantValue {
			vec.MatMulAdd(vec.Dense(value, 1, lanes), vec.Dense(part.Counts, 1, cells), vec.Dense(tops, cells, lanes))
			addLogs(value, product, sums, part.Counts, start)
		}
		if wantGradient {
			for cell, count := range part.Counts {
				vec.Fill(tops[cell*lanes:][:lanes], count)
			}
			vec.Div(sums[:n], tops, sums)
			for class := 1; class < h.Classes; class++ {
				expected := vec.Dense(logits[class*n:][:n], cells, lanes)
				vec.Mul(expected.Data, expected.Data, sums)
				vec.MatTMulAdd(vec.Dense(gradient[(class-1)*block:], h.Dimension, lanes), rows, expected)
			}
		}
	}
	vec.AddLog(value, 1, product)
	return value, gradient
}

// addLogs adds count × ln sum for each row, from row first on, to value + ln product.
func addLogs(value, product, sums, counts []float64, first int) {
	for cell, count := range counts {
		if sum := sums[cell*len(value):]; count == 1 {
			vec.Mul(product, product, sum)
		} else {
			vec.AddLog(value, count, sum)
		}
		if (first+cell+1)%maxFactors == 0 {
			vec.AddLog(value, 1, product)
			vec.Fill(product, 1)
		}
	}
}

// exponentiate replaces logits[class*n+i] by exp(logit − tops[i]), where tops[i] is
// the largest of them, and sets sums[i] to their sum. Here n is len(tops).
func exponentiate(logits, tops, sums []float64) {
	n := len(tops)
	vec.Max(tops, logits, logits[n:])
	for class := range slices.Chunk(logits[2*n:], n) {
		vec.Max(tops, tops, class)
	}
	clear(sums)
	for class := range slices.Chunk(logits, n) {
		vec.QuickExpShifted(class, tops, sums)
	}
}

// broadcast copies a point into every lane of dst.
func broadcast(dst, point []float64) {
	lanes := len(dst) / len(point)
	for i, x := range point {
		vec.Fill(dst[i*lanes:][:lanes], x)
	}
}

// curvature returns the Cholesky factor of minus the Hessian of the log
// posterior, averaged over the lanes of points. Averaging first takes one matrix
// product, where a softmax.Batch would form the Hessian of each lane.
func (h *history) curvature(points []float64) linalg.Root {
	const tile = 64
	dimension, size := h.Dimension, h.Parameters()
	square, scaled := vec.Zeros(size, size), make([]float64, tile*dimension)
	lanes := len(points) / size
	var buffer []float64
	for start := 0; start < len(h.Counts); start += tile {
		part := h.Cells(start, min(start+tile, len(h.Counts)))
		cells := len(part.Counts)
		buffer = probabilities(buffer, part, points)
		of := func(class, cell int) []float64 { return buffer[(class*cells+cell)*lanes:][:lanes] }
		for k := 1; k < h.Classes; k++ {
			for l := 1; l <= k; l++ {
				for cell, count := range part.Counts {
					covariance := -vec.Dot(of(k, cell), of(l, cell))
					if l == k {
						covariance += vec.Sum(of(k, cell))
					}
					vec.Scale(scaled[cell*dimension:][:dimension], count*covariance/float64(lanes), part.Row(cell))
				}
				block := vec.Matrix{Data: square.Data[((k-1)*size+l-1)*dimension:], Rows: dimension, Cols: dimension, Stride: size}
				vec.MatTMulAdd(block, vec.Dense(scaled, cells, dimension), vec.Dense(part.Rows, cells, dimension))
			}
		}
	}
	packed := h.prior().Precision
	for i := range size {
		row := packed[linalg.Packed(i, 0):][:i+1]
		vec.Add(row, row, square.Row(i))
	}
	return newRoot(packed, size)
}

// probabilities returns those of every class, row and lane of points, in the
// layout of [softmax.Model.Logits] and in dst's memory.
func probabilities(dst []float64, m softmax.Model, points []float64) []float64 {
	n := len(m.Counts) * len(points) / m.Parameters()
	dst = vec.Resized(dst, (m.Classes+2)*n)
	m.Logits(dst, points)
	softmax.Normalise(dst[:m.Classes*n], dst[m.Classes*n:][:n], dst[(m.Classes+1)*n:])
	return dst[:m.Classes*n]
}

// newRoot factors a packed matrix, after raising its diagonal by enough to outweigh rounding.
func newRoot(packed []float64, size int) linalg.Root {
	const lift = 1 + 1e-13
	for i := range size {
		packed[linalg.Packed(i, i)] *= lift
	}
	return linalg.NewRoot(packed, size)
}
