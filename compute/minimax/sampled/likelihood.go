package sampled

import (
	"context"
	"iter"
	"math/rand/v2"

	"github.com/regretd/regretd/compute/internal/linalg"
	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/softmax"
)

// blockEntries is the classes × cells × lanes handled at once, few enough to stay in cache.
const blockEntries = 4096

// A likelihood scores labels, which are a matrix of counts with a row for each
// cell and class and a column for each lane.
//
// It works cell by cell on the deviance, the log likelihood's shortfall from
// the saturated model's, plus any penalty. The form ⟨s, w⟩ − ψ(w) would lose every digit at 1e15
// rounds, or at the weights of 1e15 that mixed scales call for.
type likelihood struct {
	*problem
	// block is the number of cells handled at once.
	block int
	// These have an entry for each class, cell of a block and lane, or for each cell and lane.
	probabilities, residuals, logits, leverages []float64
	sums, scratch                               []float64
	// directions holds the rows of the inverse of the Fisher matrix's root.
	directions []float64
	// pulls holds the gradient of the penalty.
	pulls []float64
}

func newLikelihood(p *problem) *likelihood {
	block := min(max(blockEntries/(p.lanes*p.Classes), 8), len(p.Counts))
	full, single := func() []float64 { return p.lanesOf(block * p.Classes).Data }, func() []float64 { return p.lanesOf(block).Data }
	return &likelihood{p, block, full(), full(), full(), full(), single(), single(), p.lanesOf(p.parameters * p.parameters).Data, p.lanesOf(p.parameters).Data}
}

// A cellBlock is some cells with their probabilities in every lane.
type cellBlock struct {
	softmax.Model
	first, lanes int
}

// at returns one cell and class of an array laid out like the probabilities.
func (b *cellBlock) at(x []float64, cell, class int) []float64 {
	return x[(class*len(b.Counts)+cell)*b.lanes:][:b.lanes]
}

// of returns one class of such an array, for every cell.
func (b *cellBlock) of(x []float64, class int) []float64 {
	n := len(b.Counts) * b.lanes
	return x[class*n:][:n]
}

func (b *cellBlock) labels(all vec.Matrix, cell, class int) []float64 {
	return all.Row((b.first+cell)*b.Classes + class)
}

// blocks fills l.probabilities for each block of cells in turn, until ctx ends.
func (l *likelihood) blocks(ctx context.Context, weights vec.Matrix) iter.Seq[*cellBlock] {
	return func(yield func(*cellBlock) bool) {
		var b cellBlock
		for first := 0; first < len(l.Counts); first += l.block {
			b = cellBlock{l.Cells(first, min(first+l.block, len(l.Counts))), first, weights.Cols}
			n := len(b.Counts) * b.lanes
			b.Logits(l.probabilities, weights.Data[:weights.Rows*weights.Cols])
			softmax.Normalise(l.probabilities[:l.Classes*n], l.sums[:n], l.scratch)
			if !yield(&b) || ctx.Err() != nil {
				return
			}
		}
	}
}

// draw fills labels from the model at the weights.
func (l *likelihood) draw(ctx context.Context, labels, weights vec.Matrix, random *rand.Rand) {
	counts, tails := l.residuals[:l.Classes], l.logits[:l.Classes]
	for b := range l.blocks(ctx, weights) {
		stride := len(b.Counts) * b.lanes
		for cell, rounds := range b.Counts {
			cellLabels := rowsOf(labels, (b.first+cell)*l.Classes, l.Classes)
			for lane := range b.lanes {
				for class := range counts {
					counts[class] = l.probabilities[class*stride+cell*b.lanes+lane]
				}
				multinomial(random, rounds, counts, tails)
				copyColumn(cellLabels, lane, vec.Dense(counts, l.Classes, 1), 0)
			}
		}
	}
}

// deviance sets dst to the deviance at the weights.
func (l *likelihood) deviance(ctx context.Context, dst []float64, labels, weights vec.Matrix) {
	clear(dst)
	l.addPenalty(dst, 1, weights, l.pulls)
	for b := range l.blocks(ctx, weights) {
		l.addDeviance(dst, b, labels)
	}
}

func (l *likelihood) addDeviance(dst []float64, b *cellBlock, labels vec.Matrix) {
	for cell, rounds := range b.Counts {
		for class := range l.Classes {
			vec.AddDeviance(dst, b.labels(labels, cell, class), b.at(l.probabilities, cell, class), rounds)
		}
	}
}

// slope sets the deviance and the log likelihood's gradient. Given the root of
// the Fisher matrix at the weights, it adds the gradient of firthPower · ln J.
func (l *likelihood) slope(ctx context.Context, deviance []float64, gradient, labels, weights vec.Matrix, root *linalg.Cholesky) {
	size := weights.Rows * weights.Cols
	clear(deviance)
	l.addPenalty(deviance, 1, weights, l.pulls)
	vec.Scale(gradient.Data[:size], -1, l.pulls)
	if root != nil {
		l.setDirections(root, weights.Cols)
	}
	for b := range l.blocks(ctx, weights) {
		l.addDeviance(deviance, b, labels)
		l.setResiduals(b, labels)
		if root != nil {
			l.addLeverages(b, firthPower)
		}
		l.addResiduals(gradient, b)
	}
}

// targetSlope sets the gradient of ln J less any penalty, given the root of the Fisher matrix at the weights.
func (l *likelihood) targetSlope(ctx context.Context, gradient, weights vec.Matrix, root *linalg.Cholesky) {
	l.addPenalty(l.sums, 0, weights, l.pulls)
	vec.Scale(gradient.Data[:weights.Rows*weights.Cols], -1, l.pulls)
	l.setDirections(root, weights.Cols)
	for b := range l.blocks(ctx, weights) {
		clear(l.residuals)
		l.addLeverages(b, 1)
		l.addResiduals(gradient, b)
	}
}

func (l *likelihood) setDirections(root *linalg.Cholesky, lanes int) {
	size := l.parameters * lanes
	clear(l.directions[:l.parameters*size])
	for i := range l.parameters {
		direction := vec.Dense(l.directions[i*size:][:size], l.parameters, lanes)
		vec.Fill(direction.Row(i), 1)
		// This is root.Backward without the entries after i, which stay 0.
		for j := i; j >= 0; j-- {
			vec.Div(direction.Row(j), direction.Row(j), root.At(j, j))
			for k := range j {
				vec.LessProduct(direction.Row(k), direction.Row(k), root.At(j, k), direction.Row(j))
			}
		}
	}
}

// addResiduals adds to a gradient the rows of a block times their residuals.
func (l *likelihood) addResiduals(gradient vec.Matrix, b *cellBlock) {
	for class := 1; class < l.Classes; class++ {
		vec.MatTMulAdd(rowsOf(gradient, (class-1)*l.Dimension, l.Dimension),
			vec.Dense(b.Rows, len(b.Counts), l.Dimension), vec.Dense(b.of(l.residuals, class), len(b.Counts), b.lanes))
	}
}

// setResiduals finds labels less expected labels. A class that is nearly
// certain takes the negated sum of the others, which does not cancel.
func (l *likelihood) setResiduals(b *cellBlock, labels vec.Matrix) {
	clear(b.of(l.sums, 0))
	for cell, rounds := range b.Counts {
		for class := range l.Classes {
			vec.MinorResidual(b.at(l.residuals, cell, class), b.at(l.sums, cell, 0), b.labels(labels, cell, class), b.at(l.probabilities, cell, class), rounds)
		}
	}
	for class := 1; class < l.Classes; class++ {
		vec.MajorResidual(b.of(l.residuals, class), l.sums, b.of(l.probabilities, class))
	}
}

// addLeverages adds the residuals of Firth's (1993) imagined rounds. Cell j
// gains h_jk/2 of class k, where h_jk = T_j p_jk vᵀI⁻¹v and v = (e_k − p_j) ⊗ a_j.
func (l *likelihood) addLeverages(b *cellBlock, power float64) {
	means, size := b.of(l.sums, 0), l.parameters*b.lanes
	leverages := l.leverages[:l.Classes*len(means)]
	clear(leverages)
	for i := range l.parameters {
		b.Logits(l.logits, l.directions[i*size:][:size])
		softmax.Dot(means, l.logits[len(means):len(leverages)], l.probabilities[len(means):])
		for class := range l.Classes {
			vec.AddSquaredDifference(b.of(leverages, class), b.of(l.logits, class), means)
		}
	}
	vec.Mul(leverages, leverages, l.probabilities)
	totals := means
	clear(totals)
	for class := range l.Classes {
		vec.Add(totals, totals, b.of(leverages, class))
	}
	for class := 1; class < l.Classes; class++ {
		vec.LessProduct(b.of(leverages, class), b.of(leverages, class), totals, b.of(l.probabilities, class))
		for cell, rounds := range b.Counts {
			vec.Axpy(b.at(l.residuals, cell, class), rounds*power/2, b.at(leverages, cell, class))
		}
	}
}
