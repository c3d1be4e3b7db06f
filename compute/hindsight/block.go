package hindsight

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/regretd/regretd/compute/internal/twofold"
	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/softmax"
)

// A rowBlock is a run of rows. A cell is one class of one row, and the arrays
// over cells hold class after class, so that each class is a vector.
type rowBlock struct {
	size, classes int
	columns       [][]float64
	// scratch holds the row last asked for.
	scratch []float64
	// penalty, if not zero, makes the block's loss penalty · Σ (logit − its row's mean)².
	penalty float64
	totals  []float64

	masses []float64
	// logits is −Inf for a removed cell.
	logits []float64
	// drift is the change in the logits along the direction being tried.
	drift []float64
	// residuals is the derivative of the loss by each logit.
	residuals []float64
	// roots gives the curvature: each pair of classes k, l adds to the Hessian
	// roots_k · roots_l · (e_k − e_l)(e_k − e_l)ᵀ ⊗ xxᵀ.
	roots []float64
	// stage is 0, or for a removed cell the number from 1 of its escape.
	stage []int32
}

func newRowBlock(columns [][]float64, size, classes int) rowBlock {
	cells := size * classes
	numbers := make([]float64, len(columns)+size+5*cells)
	take := func(count int) (taken []float64) {
		taken, numbers = numbers[:count:count], numbers[count:]
		return taken
	}
	return rowBlock{
		size: size, classes: classes, columns: columns, scratch: take(len(columns)), totals: take(size),
		masses: take(cells), logits: take(cells), drift: take(cells), residuals: take(cells), roots: take(cells),
		stage: make([]int32, cells),
	}
}

// row returns the features of row i. They last until the next call.
func (b *rowBlock) row(i int) []float64 {
	for j, column := range b.columns {
		b.scratch[j] = column[i]
	}
	return b.scratch
}

// project sets cells to the logits of the given weights.
func (b *rowBlock) project(cells, weights []float64) {
	softmax.ColumnLogits(cells, b.columns, weights, b.size)
}

// products sets, for each weight, the dot product of its column with its class's cells.
func (b *rowBlock) products(dst, cells []float64, dot func(column, cells []float64) float64) {
	for p := range dst {
		dst[p] = dot(b.columns[p%len(b.columns)], cells[(1+p/len(b.columns))*b.size:])
	}
}

// largeStep is the size of weight above which rounding in a logit would show in
// the loss.
const largeStep = 1e4

// setDrift sets drift for a step of the weights. A large step may leave two classes of
// a row all but tied, so it is then measured from an observed class, in twice the
// precision.
func (b *rowBlock) setDrift(step []float64, large bool) {
	if !large || b.penalty > 0 {
		b.project(b.drift, step)
		return
	}
	sums := make([]twofold.Number, b.classes)
	for i := range b.size {
		row := b.row(i)
		for class := 1; class < b.classes; class++ {
			var sum twofold.Number
			for j, weight := range step[(class-1)*len(row):][:len(row)] {
				sum = sum.PlusProduct(weight, row[j])
			}
			sums[class] = sum
		}
		anchor := sums[b.anchor(i)/b.size]
		for class, sum := range sums {
			b.drift[class*b.size+i] = (sum.High - anchor.High) + (sum.Low - anchor.Low)
		}
	}
}

// likeliest returns the cell of row i that has the largest value.
func (b *rowBlock) likeliest(values []float64, i int) int {
	top := i
	for cell := i + b.size; cell < len(values); cell += b.size {
		if values[cell] > values[top] {
			top = cell
		}
	}
	return top
}

// leastCurvature keeps a badly forecast class from having a gradient and no
// curvature: it counts as at least this share of its observed frequency.
const leastCurvature = 1e-6

// evaluate sets residuals and roots at the logits. Cells whose
// expected and observed masses are below floor count for nothing.
func (b *rowBlock) evaluate(floor float64) {
	copy(b.roots, b.logits)
	if b.penalty > 0 {
		b.centre(b.roots)
		vec.Scale(b.residuals, 2*b.penalty, b.roots)
		for cell := range b.roots {
			b.roots[cell] = math.Sqrt(2 * b.penalty / float64(b.classes))
		}
		return
	}
	b.normaliseRoots()
	for i, total := range b.totals {
		// The likeliest class takes its residual from the others, as 1 − p would cancel.
		top, others, scale := b.likeliest(b.roots, i), 0.0, 1/math.Sqrt(total)
		for cell := i; cell < len(b.roots); cell += b.size {
			expected, observed := total*b.roots[cell], b.masses[cell]
			if cell != top {
				if expected+observed < floor {
					expected, observed = 0, 0
				}
				b.residuals[cell] = expected - observed
				others += expected - observed
			}
			if least := leastCurvature * observed; expected < least {
				expected = least
			}
			b.roots[cell] = expected * scale
		}
		b.residuals[top] = -others
	}
}

// normaliseRoots turns the logits in roots into probabilities, and spoils residuals.
func (b *rowBlock) normaliseRoots() {
	softmax.Normalise(b.roots, b.residuals[:b.size], b.residuals[b.size:])
}

// centre takes each row's mean from its cells. Of all the weights that give the
// same forecasts, the centred ones have the least norm.
func (b *rowBlock) centre(cells []float64) {
	for i := range b.size {
		sum := 0.0
		for cell := i; cell < len(cells); cell += b.size {
			sum += cells[cell]
		}
		for cell := i; cell < len(cells); cell += b.size {
			cells[cell] -= sum / float64(b.classes)
		}
	}
}

// spread returns the most that drift moves two cells of a row apart, among those
// that count.
func (b *rowBlock) spread() (widest float64) {
	if b.penalty > 0 {
		return 0
	}
	for i := range b.size {
		low, high := math.Inf(1), math.Inf(-1)
		for cell := i; cell < len(b.drift); cell += b.size {
			if b.roots[cell] > 0 {
				low, high = min(low, b.drift[cell]), max(high, b.drift[cell])
			}
		}
		widest = max(widest, high-low)
	}
	return widest
}

// rise returns the most that drift raises a cell that counts against the likeliest of its row.
func (b *rowBlock) rise() (highest float64) {
	for i := 0; i < b.size && b.penalty == 0; i++ {
		top := b.likeliest(b.logits, i)
		for cell := i; cell < len(b.drift); cell += b.size {
			if b.roots[cell] > 0 {
				highest = max(highest, b.drift[cell]-b.drift[top])
			}
		}
	}
	return highest
}

// returnRate returns the reciprocal of the length along drift at which the first
// of the ignored cells has a mass well above floor.
func (b *rowBlock) returnRate(floor float64) (rate float64) {
	for i := 0; i < b.size && b.penalty == 0; i++ {
		top := b.likeliest(b.logits, i)
		for cell := i; cell < len(b.drift); cell += b.size {
			if rise := b.drift[cell] - b.drift[top]; rise > 1 && b.roots[cell] == 0 && b.stage[cell] <= 0 {
				rate = max(rate, rise/(max(b.logits[top]-b.logits[cell]+math.Log(max(floor, 1e-300)/b.totals[i]), 0)+2))
			}
		}
	}
	return rate
}

func (b *rowBlock) loss() (loss float64) {
	if b.penalty > 0 {
		copy(b.residuals, b.logits)
		b.centre(b.residuals)
		norm := floats.Norm(b.residuals, 2)
		return b.penalty * norm * norm
	}
	copy(b.roots, b.logits)
	b.normaliseRoots()
	for i, total := range b.totals {
		top, others := b.likeliest(b.logits, i), 0.0
		for cell := i; cell < len(b.logits); cell += b.size {
			if cell != top {
				others += b.roots[cell]
			}
			if mass := b.masses[cell]; mass > 0 {
				loss += mass * (b.logits[top] - b.logits[cell])
			}
		}
		loss -= total * math.Log1p(-others)
	}
	return loss
}
