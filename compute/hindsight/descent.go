package hindsight

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/internal/linalg"
	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/softmax"
)

const (
	// massFloor is a mass too small to matter. Ignoring such cells lets a step
	// be set by rows whose features are many orders of magnitude smaller.
	massFloor = 1e-18
	// settledMove is the change in the logits that ends the descent. The step
	// that makes it leaves an error of about its square.
	settledMove = 1e-5
	// negligibleGain is the fall in the loss below which a blocked step is given up.
	negligibleGain = 1e-11
	// A step that promises less than flatGain nats and still moves a logit by
	// driftingMove suggests separation.
	flatGain     = 1e-3
	driftingMove = 0.5
	// After jitterSteps, ten times what hard tables take, moves that gain nothing are rounding.
	jitterSteps = 500
)

// A descent carries Newton's method on from where a softmax.Solver stopped without
// a proof. It keeps each logit apart from the weights, so that it can remove the
// separated cells, and it stops when the logits cease to move, not when the loss does.
type descent struct {
	ctx  context.Context
	exec compute.Executor
	// err is the end of ctx, once a step has met it. Later steps do nothing.
	err error

	dimension, classes int
	// tolerance is the relative size below which a difference is taken as a tie.
	tolerance float64
	// blocks hold the rows, and last the penalty's pseudo-rows if there is one.
	blocks  []rowBlock
	penalty float64
	rounds  float64
	weights []float64
	// nested marks a fit made to test another's suspects. Rounding in its rows is
	// in proportion to their largest entry.
	nested bool
	// wide marks a fit in which a column passes wideSpread.
	wide bool
	// extreme lists the coordinates made from a column that passes tyingSpread, and
	// doubtful says that they may have misled the fit.
	extreme  []int
	doubtful bool
	// floor is the mass below which Newton's step ignores a cell.
	floor float64
	// escapes holds, in the order found, the directions that drive cells to
	// probability zero.
	escapes [][]float64
	// null spans the directions that change nothing once those cells are gone.
	null nullBasis
}

// newDescent starts at zero weights, on a table whose rows all have mass.
func newDescent(ctx context.Context, exec compute.Executor, table softmax.Table, tolerance float64) *descent {
	d := &descent{
		ctx: ctx, exec: exec, dimension: len(table.Columns), classes: len(table.Masses), tolerance: tolerance,
		weights: make([]float64, table.Parameters()), floor: massFloor,
		blocks: make([]rowBlock, (table.Len()+linalg.BlockRows-1)/linalg.BlockRows),
	}
	d.each(func(index int, b *rowBlock) {
		start, end := index*linalg.BlockRows, min((index+1)*linalg.BlockRows, table.Len())
		columns := make([][]float64, d.dimension)
		for j, column := range table.Columns {
			columns[j] = column[start:end]
		}
		*b = newRowBlock(columns, end-start, d.classes)
		for class, masses := range table.Masses {
			copy(b.masses[class*b.size:], masses[start:end])
			vec.Add(b.totals, b.totals, masses[start:end])
		}
	})
	d.rounds = vec.Sum(d.measure(func(b *rowBlock) float64 { return vec.Sum(b.totals) }))
	return d
}

// solve descends from start to the infimum, removing separated cells on the way.
//
// If Newton's step moves no two logits of a row apart by as much as 1, the
// probabilities it predicts are positive and match the observed moments, which
// proves that the minimum is finite. So separation is looked for only while that
// fails, or when the Hessian cannot be trusted.
func (d *descent) solve(start []float64) error {
	if len(d.weights) == 0 {
		return d.err
	}
	d.setDrift(start)
	d.advance(start, 1)
	search, cleared := softmax.Search{Tolerance: math.Inf(1), Baseline: math.Inf(-1)}, 0
	for steps := 0; ; steps++ {
		step, decrement, wellConditioned := d.newtonStep()
		spread := d.setDrift(step)
		rise := max(slices.Max(d.measure((*rowBlock).rise)), math.SmallestNonzeroFloat64)
		if d.err != nil {
			return d.err
		}
		settled, length := spread <= settledMove || steps > jitterSteps && decrement <= negligibleGain, 1.0
		if search.Next(&softmax.Iterate{Decrement: decrement, Reach: spread, Rise: rise, Unproven: !settled}) != softmax.Stop {
			length = search.Length
		} else if !settled {
			return compute.Inputf("the best fit cannot be resolved in floating point: some rows or columns differ only in their last digits; round them")
		}
		if room := 1 / slices.Max(d.measure(func(b *rowBlock) float64 { return b.returnRate(d.floor) })); room < length {
			// An ignored cell stands in the way, so it does matter. On wide scales a
			// small decrement does not show otherwise.
			if length, settled = room, true; d.wide || decrement > negligibleGain {
				d.advance(step, length)
				d.floor *= massFloor
				continue
			}
		}
		d.advance(step, length)

		proven := d.penalty > 0 || wellConditioned && spread < driftingMove
		if !proven && (settled || spread >= driftingMove && decrement < flatGain*max(1, d.rounds*1e-6)) {
			// The last look suspects every cell: light rows may have been too faint to move.
			everyCell := settled && !d.nested
			if suspects := d.markSuspects(everyCell); suspects > 0 && (settled || suspects > cleared) {
				if cleared = suspects; d.removeSeparated(everyCell) {
					cleared = 0
					continue
				}
			}
		}
		if settled && d.wide && !wellConditioned {
			d.checkLastStep()
			d.doubtful = d.doubtful || len(d.extreme) > 0
		}
		if settled {
			return d.err
		}
	}
}

// setDrift sets every block's drift for a step, and returns the widest spread.
func (d *descent) setDrift(step []float64) float64 {
	large := floats.Norm(step, math.Inf(1)) > largeStep
	return slices.Max(d.measure(func(b *rowBlock) float64 {
		b.setDrift(step, large)
		return b.spread()
	}))
}

func (d *descent) advance(step []float64, length float64) {
	vec.Axpy(d.weights, length, step)
	d.each(func(_ int, b *rowBlock) { vec.Axpy(b.logits, length, b.drift) })
}

// newtonStep returns Newton's step, the rate at which the loss falls along it,
// and whether the Hessian was well conditioned.
func (d *descent) newtonStep() (step []float64, decrement float64, wellConditioned bool) {
	gradient := d.gather(func(b *rowBlock, sums []float64) {
		b.evaluate(d.floor)
		b.products(sums, b.residuals, vec.Dot)
	})
	basis, wellConditioned := d.curvature(d.null.parameters)
	var gross []float64
	if !wellConditioned {
		gross = d.grossGradient()
	}
	step = make([]float64, len(gradient))
	for j, length := range basis.Lengths {
		vector := basis.Vectors.Row(j)[:j+1]
		slope := vec.Dot(vector, gradient)
		// Where curvature is slight, a slope that is only rounding would make a wild step.
		if length == 0 || !wellConditioned && math.Abs(slope) <= relativeRounding*vec.AbsDot(vector, gross) {
			continue
		}
		vec.Axpy(step[:j+1], -slope/length/length, vector)
		decrement += slope / length * slope / length
	}
	return step, decrement, wellConditioned
}

// addPenalty adds a block whose logits are the weights in the caller's columns.
func (d *descent) addPenalty(penalty float64, transform vec.Matrix) {
	columns := vec.Zeros(transform.Cols, transform.Rows)
	vec.Transpose(columns, transform)
	b := newRowBlock(slices.Collect(slices.Chunk(columns.Data, columns.Cols)), columns.Cols, d.classes)
	b.penalty = penalty
	d.blocks, d.penalty = append(d.blocks, b), penalty
}

// chunkBlocks is the number of blocks in one chunk of a cheap pass.
const chunkBlocks = 16

// each visits every block, in parallel.
func (d *descent) each(visit func(index int, b *rowBlock)) {
	d.run((len(d.blocks)+chunkBlocks-1)/chunkBlocks, func(chunk int) {
		for index := chunk * chunkBlocks; index < min((chunk+1)*chunkBlocks, len(d.blocks)); index++ {
			visit(index, &d.blocks[index])
		}
	})
}

// measure returns a number from each block.
func (d *descent) measure(of func(b *rowBlock) float64) []float64 {
	values := make([]float64, len(d.blocks)+1)
	d.each(func(index int, b *rowBlock) { values[index] = of(b) })
	return values
}

func (d *descent) run(chunks int, chunk func(i int)) {
	switch {
	case d.err != nil:
		return
	case chunks == 1:
		chunk(0)
	default:
		d.err = d.exec.Run(d.ctx, chunks, func(_, i int) { chunk(i) })
	}
	if d.err == nil {
		d.err = d.ctx.Err()
	}
}

func (d *descent) loss() float64 { return vec.Sum(d.measure((*rowBlock).loss)) }
