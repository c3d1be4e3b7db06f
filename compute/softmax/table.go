package softmax

import (
	"context"
	"math"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/internal/vec"
)

const (
	// blockRows is how many rows are handled at once, few enough to stay in cache.
	blockRows = 256
	// partWork is about how many multiplications make a chunk of their own.
	partWork = 1 << 22
	// partNumbers bounds the memory spent on the chunks' partial sums.
	partNumbers = 1 << 21
)

// A Table is labelled rows, held a column at a time, so that a model with some of
// the columns shares their memory. Nothing in this package changes it.
type Table struct {
	// Columns holds each feature of every row.
	Columns [][]float64
	// Masses holds, for each class, its rounds on every row. They may be fractions.
	Masses [][]float64
}

// NewTable returns a table of zeros.
func NewTable(rows, dimension, classes int) Table {
	columns := make([][]float64, dimension+classes)
	for j := range columns {
		columns[j] = make([]float64, rows)
	}
	return Table{Columns: columns[:dimension:dimension], Masses: columns[dimension:]}
}

// Len returns the number of rows.
func (t Table) Len() int { return len(t.Masses[0]) }

// Parameters returns columns × (classes − 1).
func (t Table) Parameters() int { return len(t.Columns) * (len(t.Masses) - 1) }

// An Evaluation is the log likelihood of a Table at some weights.
type Evaluation struct {
	LogLikelihood float64
	// Gradient is its gradient, if the step Mean was chosen.
	Gradient []float64
	// Information is the packed Fisher information, if the step Fisher was.
	Information []float64

	// size is the largest logit, in absolute value.
	size float64
	// pull is a Penalty's scratch.
	pull []float64
}

// Probabilities returns, for each class, its probability on every row.
func Probabilities(columns [][]float64, weights []float64, rows, classes int) [][]float64 {
	numbers, probabilities := make([]float64, (classes+2)*rows), make([][]float64, classes)
	ColumnLogits(numbers[:classes*rows], columns, weights, rows)
	Normalise(numbers[:classes*rows], numbers[classes*rows:][:rows], numbers[(classes+1)*rows:])
	for class := range probabilities {
		probabilities[class] = numbers[class*rows:][:rows:rows]
	}
	return probabilities
}

// ColumnLogits sets dst to the logits of the rows for each class in turn, the first included.
func ColumnLogits(dst []float64, columns [][]float64, weights []float64, rows int) {
	clear(dst)
	for class := 1; class*len(columns) <= len(weights) && len(columns) > 0; class++ {
		logits, w, x := dst[class*rows:][:rows], weights[(class-1)*len(columns):], columns
		for ; len(x) >= 4; w, x = w[4:], x[4:] {
			if [4]float64(w) != [4]float64{} {
				vec.AxpyFour(logits, w[0], x[0], w[1], x[1], w[2], x[2], w[3], x[3])
			}
		}
		for j, column := range x {
			vec.Axpy(logits, w[j], column)
		}
	}
}

// A block is one worker's view of some adjacent rows of a Table, and its scratch.
// Arrays over classes and rows hold class after class.
type block struct {
	rows, classes             int
	columns, masses, weighted [][]float64
	// rounds holds each row's total mass.
	rounds, logSums, scratch []float64
	logits, probabilities    []float64
	// imagined holds the rounds that Jeffreys' penalty adds.
	imagined []float64
	memory   []float64
}

// view points the block at the rows from start up to end.
func (b *block) view(t Table, start, end int) {
	b.rows, b.classes = end-start, len(t.Masses)
	b.memory = vec.Resized(b.memory, (3+3*b.classes+len(t.Columns))*b.rows)
	free := b.memory
	take := func(vectors int) (taken []float64) {
		taken, free = free[:vectors*b.rows], free[vectors*b.rows:]
		return taken
	}
	b.rounds, b.logSums, b.scratch = take(1), take(1), take(1)
	b.logits, b.probabilities, b.imagined = take(b.classes), take(b.classes), take(b.classes)
	b.columns, b.masses, b.weighted = b.columns[:0], b.masses[:0], b.weighted[:0]
	for _, column := range t.Columns {
		b.columns, b.weighted = append(b.columns, column[start:end]), append(b.weighted, take(1))
	}
	clear(b.rounds)
	for _, masses := range t.Masses {
		b.masses = append(b.masses, masses[start:end])
		vec.Add(b.rounds, b.rounds, masses[start:end])
	}
}

// of returns one class's part of an array over classes and rows.
func (b *block) of(array []float64, class int) []float64 { return array[class*b.rows:][:b.rows] }

// setLogits sets the logits of some weights.
func (b *block) setLogits(weights []float64) { ColumnLogits(b.logits, b.columns, weights, b.rows) }

// largestLogit returns the largest of the logits in absolute value.
func (b *block) largestLogit() (largest float64) {
	for _, logit := range b.logits[b.rows:] {
		if size := math.Abs(logit); size > largest {
			largest = size
		}
	}
	return largest
}

// logLikelihood also sets the probabilities, from the logits.
func (b *block) logLikelihood() float64 {
	copy(b.probabilities, b.logits)
	if b.classes == 2 {
		vec.TailOdds(b.scratch, b.of(b.logits, 1))
		vec.TwoClasses(b.logSums, b.of(b.probabilities, 0), b.of(b.probabilities, 1), b.of(b.logits, 1), b.scratch)
	} else {
		Normalise(b.probabilities, b.logSums, b.scratch)
	}
	value := -vec.Dot(b.rounds, b.logSums)
	for class := 1; class < b.classes; class++ {
		value += vec.Dot(b.masses[class], b.of(b.logits, class))
	}
	return value
}

// addGradient adds Σ (mass − expected mass) ⊗ row.
func (b *block) addGradient(gradient []float64) {
	for class := 1; class < b.classes; class++ {
		vec.LessProduct(b.scratch, b.masses[class], b.rounds, b.of(b.probabilities, class))
		for j, column := range b.columns {
			gradient[(class-1)*len(b.columns)+j] += vec.Dot(b.scratch, column)
		}
	}
}

// addPairs adds to the sums that AssembleFisher takes.
func (b *block) addPairs(pairs []float64) {
	for k := 1; k < b.classes && len(b.columns) > 0; k++ {
		for l := range k {
			vec.Mul(b.scratch, b.of(b.probabilities, k), b.of(b.probabilities, l))
			vec.Mul(b.scratch, b.scratch, b.rounds)
			for j, column := range b.columns {
				vec.Mul(b.weighted[j], column, b.scratch)
			}
			vec.AddGram(pairs[Packed(k-1, l)*Triangle(len(b.columns)):], b.weighted, b.columns)
		}
	}
}

// A summer adds up numbers over the rows of a Table, on all cores. The parts that
// it cuts the rows into do not depend on the cores, so neither do its digits.
type summer struct {
	blocks []block
	parts  []float64
}

// sum has visit add each block's share to a vector of the given size, at the
// cost of work multiplications a row. Entry 0 is a maximum instead of a sum. The
// result lasts until the next call.
func (s *summer) sum(ctx context.Context, exec compute.Executor, t Table, size, work int, visit func(b *block, sums []float64)) ([]float64, error) {
	rows := t.Len()
	blocks := (rows + blockRows - 1) / blockRows
	parts := max(1, min(blocks, rows*work/partWork, partNumbers/size))
	s.parts = zeroed(s.parts, parts*size)
	for len(s.blocks) < exec.Width() {
		s.blocks = append(s.blocks, block{})
	}
	run := func(worker, part int) {
		for index := blocks * part / parts; index < blocks*(part+1)/parts && ctx.Err() == nil; index++ {
			s.blocks[worker].view(t, index*blockRows, min((index+1)*blockRows, rows))
			visit(&s.blocks[worker], s.parts[part*size:][:size])
		}
	}
	if parts == 1 {
		run(0, 0)
	} else if err := exec.Run(ctx, parts, run); err != nil {
		return nil, err
	}
	sums := s.parts[:size]
	for at := size; at < len(s.parts); at += size {
		sums[0] = max(sums[0], s.parts[at])
		vec.Add(sums[1:], sums[1:], s.parts[at+1:])
	}
	return sums, ctx.Err()
}

// evaluate sets e, reusing its memory. If adjust is not nil, it may change each
// block's masses before the derivatives are taken.
func (s *summer) evaluate(ctx context.Context, exec compute.Executor, e *Evaluation, t Table, weights []float64, steps Steps, adjust func(b *block)) error {
	dimension, classes, size := len(t.Columns), len(t.Masses), len(weights)
	pairs := 0
	if steps&Fisher != 0 {
		pairs = Triangle(classes-1) * Triangle(dimension)
	}
	// An exponential costs about 40 multiplications, and one from memory about 8.
	sums, err := s.sum(ctx, exec, t, 2+size+pairs, 40*classes+8*size+pairs, func(b *block, sums []float64) {
		b.setLogits(weights)
		sums[0], sums[1] = max(sums[0], b.largestLogit()), sums[1]+b.logLikelihood()
		if adjust != nil {
			adjust(b)
		}
		if steps&Mean != 0 {
			b.addGradient(sums[2:])
		}
		if steps&Fisher != 0 {
			b.addPairs(sums[2+size:])
		}
	})
	if err != nil {
		return err
	}
	e.size, e.LogLikelihood = sums[0], sums[1]
	if steps&Mean != 0 {
		e.Gradient = append(e.Gradient[:0], sums[2:2+size]...)
	}
	if steps&Fisher != 0 {
		information := AssembleFisher(e.Information, sums[2+size:], dimension, classes, 1)
		e.Information = append(e.Information[:0], information...)
	}
	return nil
}
