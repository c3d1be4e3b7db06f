package softmax

import "github.com/regretd/regretd/compute/internal/vec"

// Steps selects what Evaluate computes.
type Steps uint8

// The steps, which combine with |. Each fills the Batch field of its name.
const (
	LogPartition Steps = 1 << iota
	Mean
	Fisher
)

// blockEntries is the cells × lanes handled at once, few enough to stay in cache.
const blockEntries = 2048

// A Batch evaluates a model at many weights. Its results last until the next
// Evaluate, and may be overwritten. It serves one goroutine, and takes memory
// only as it is needed.
type Batch struct {
	// LogPartition holds ψ(w) for each lane.
	LogPartition []float64
	// Mean holds ∇ψ, the expected statistic. The log likelihood's gradient is
	// the statistic less this.
	Mean []float64
	// Fisher holds ∇²ψ = Σ_j T_j (diag p_j − p_j p_jᵀ) ⊗ a_j a_jᵀ, packed.
	Fisher []float64

	model Model
	// columns holds the features, a column at a time, and weighted holds them times the counts.
	columns, weighted []float64
	// outer holds T_j a_j a_jᵀ for the cells of outerBlock, an entry at a time.
	outer      []float64
	outerBlock [2]int
	// pairs holds Σ_j T_j p_jk p_jl a_j a_jᵀ for each pair of classes l < k.
	pairs                            []float64
	probabilities, logSums, products []float64
}

// NewBatch returns a Batch for a model, whose rows and counts must not change meanwhile.
func NewBatch(model Model) *Batch { return &Batch{model: model} }

func zeroed(x []float64, n int) []float64 {
	x = vec.Resized(x, n)
	clear(x)
	return x
}

// Evaluate computes the chosen steps in len(weights)/parameters lanes, at least one.
func (b *Batch) Evaluate(weights []float64, steps Steps) {
	m := &b.model
	cells, lanes := len(m.Counts), len(weights)/m.Parameters()
	if steps&LogPartition != 0 {
		b.LogPartition = zeroed(b.LogPartition, lanes)
	}
	if steps&Mean != 0 {
		b.Mean = zeroed(b.Mean, len(weights))
	}
	if steps&Fisher != 0 {
		b.pairs = zeroed(b.pairs, Triangle(m.Classes-1)*Triangle(m.Dimension)*lanes)
	}
	if steps != LogPartition && b.columns == nil {
		b.transpose()
	}
	block := max(blockEntries/lanes, 16)
	for start := 0; start < cells; start += block {
		b.addCells(start, min(start+block, cells), weights, lanes, steps)
	}
	if steps&Fisher != 0 {
		b.Fisher = AssembleFisher(b.Fisher, b.pairs, m.Dimension, m.Classes, lanes)
	}
}

func (b *Batch) transpose() {
	m, cells := &b.model, len(b.model.Counts)
	b.columns, b.weighted = make([]float64, len(m.Rows)), make([]float64, len(m.Rows))
	for cell, count := range m.Counts {
		for i, x := range m.Row(cell) {
			b.columns[i*cells+cell], b.weighted[i*cells+cell] = x, count*x
		}
	}
}

func (b *Batch) addCells(start, end int, weights []float64, lanes int, steps Steps) {
	part := b.model.Cells(start, end)
	cells, dimension := end-start, part.Dimension
	n := cells * lanes
	b.probabilities, b.logSums, b.products = vec.Resized(b.probabilities, part.Classes*n), vec.Resized(b.logSums, n), vec.Resized(b.products, n)
	if part.Classes > 2 {
		part.Logits(b.probabilities, weights)
		Normalise(b.probabilities, b.logSums, b.products)
	} else if part.classLogits(b.logSums, weights, lanes); steps == LogPartition {
		vec.Softplus(b.logSums, b.logSums)
	} else {
		vec.Logistic(b.logSums, b.probabilities[n:], b.products, b.logSums)
	}

	if steps&LogPartition != 0 {
		vec.MatMulAdd(vec.Dense(b.LogPartition, 1, lanes), vec.Dense(part.Counts, 1, cells), vec.Dense(b.logSums, cells, lanes))
	}
	if steps&Mean != 0 {
		weighted := vec.Matrix{Data: b.weighted[start:], Rows: dimension, Cols: cells, Stride: len(b.model.Counts)}
		for class := 1; class < part.Classes; class++ {
			mean := vec.Dense(b.Mean[(class-1)*dimension*lanes:], dimension, lanes)
			vec.MatMulAdd(mean, weighted, vec.Dense(b.probabilities[class*n:], cells, lanes))
		}
	}
	if steps&Fisher != 0 {
		outer := b.outerProducts(start, end)
		for k := 1; k < part.Classes; k++ {
			for l := range k {
				if part.Classes > 2 {
					vec.Mul(b.products, b.probabilities[k*n:], b.probabilities[l*n:])
				}
				pair := vec.Dense(b.pairs[Packed(k-1, l)*outer.Rows*lanes:], outer.Rows, lanes)
				vec.MatMulAdd(pair, outer, vec.Dense(b.products, cells, lanes))
			}
		}
	}
}

func (b *Batch) outerProducts(start, end int) vec.Matrix {
	dimension, cells := b.model.Dimension, len(b.model.Counts)
	b.outer = vec.Resized(b.outer, Triangle(dimension)*(end-start))
	outer := vec.Dense(b.outer, Triangle(dimension), end-start)
	if block := [2]int{start, end}; b.outerBlock != block {
		b.outerBlock = block
		for i := range dimension {
			for j := range i + 1 {
				vec.Mul(outer.Row(Packed(i, j)), b.weighted[i*cells+start:], b.columns[j*cells+start:])
			}
		}
	}
	return outer
}

// AssembleFisher returns the Fisher information, in dst's memory or in that of pairs,
// from Σ_j T_j p_jk p_jl a_j a_jᵀ for each pair of classes l < k.
// It uses diag p − ppᵀ = Σ_{l<k} p_k p_l (e_k − e_l)(e_k − e_l)ᵀ,
// which has no 1 − p to cancel.
func AssembleFisher(dst, pairs []float64, dimension, classes, lanes int) []float64 {
	if classes == 2 {
		return pairs
	}
	dst = zeroed(dst, Triangle(dimension*(classes-1))*lanes)
	entry := func(k, i, l, j int) []float64 {
		return dst[Packed((k-1)*dimension+i, (l-1)*dimension+j)*lanes:][:lanes]
	}
	pair := pairs
	for k := 1; k < classes; k++ {
		for l := range k {
			for i := range dimension {
				for j := range i + 1 {
					vec.Axpy(entry(k, i, k, j), 1, pair)
					if l > 0 {
						vec.Axpy(entry(l, i, l, j), 1, pair)
						vec.Scale(entry(k, i, l, j), -1, pair)
						vec.Scale(entry(k, j, l, i), -1, pair)
					}
					pair = pair[lanes:]
				}
			}
		}
	}
	return dst
}
