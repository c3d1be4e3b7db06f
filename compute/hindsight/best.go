package hindsight

import (
	"context"
	"math"
	"slices"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/internal/linalg"
	"github.com/regretd/regretd/compute/internal/vec"
)

// The limits of [Best]. Without a penalty, design.MaxSpread also bounds the ratio
// of a column's largest entry to its smallest that is not zero.
const (
	// MaxParameters bounds dimension × (classes − 1).
	MaxParameters = 1024
	// MaxSize bounds rows × (dimension + 2 × classes).
	MaxSize = 12_000_000
)

// Labelled is a table of rows and what was observed on them.
type Labelled struct {
	Dimension, Classes int
	// Rows holds Dimension finite numbers for each row. Rows may repeat, and
	// columns may depend on one another.
	Rows []float64
	// Masses holds Classes numbers for each row: how many of its rounds went to
	// each class. Soft labels give fractions.
	Masses []float64
}

// Len returns the number of rows.
func (l Labelled) Len() int { return len(l.Masses) / l.Classes }

// Row returns the features of row i.
func (l Labelled) Row(i int) []float64 { return l.Rows[i*l.Dimension:][:l.Dimension] }

// A Fit is the best that fixed weights can do on a table.
type Fit struct {
	// Loss is the infimum of −Σ mass · ln probability plus the penalty, to within
	// 1e-8 and the rounding of the sum. Less the entropy of any soft labels, it is
	// the Kullback-Leibler loss.
	Loss float64
	// Separated says that no finite weights reach Loss.
	Separated bool
	// Weights holds Dimension numbers for each class after the first, against the
	// first. If Separated, they are one choice that comes within 1e-8 of Loss.
	Weights []float64
	// Unbounded marks the Weights that can grow without limit as the loss tends
	// to Loss. It is nil unless Separated.
	Unbounded []bool
	// Aliased marks the columns that depend on earlier ones. Their weights are
	// zero. With a penalty none is marked.
	Aliased []bool
}

// CheckSize returns a *compute.LimitError if [Best] would refuse a table of
// this shape, so that a caller need not build it first.
func CheckSize(rows, dimension, classes int) error {
	if parameters := max(dimension, 1) * (classes - 1); parameters > MaxParameters {
		return compute.Limitf("%d columns and %d classes make %d weights and the limit for a fit is %d: use fewer terms, levels or classes",
			dimension, classes, parameters, MaxParameters)
	}
	if width := dimension + 2*classes; rows > MaxSize/width {
		return compute.Limitf("there are %d rows to fit and the limit with %d columns and %d classes is %d: use fewer rows or terms",
			rows, dimension, classes, MaxSize/width)
	}
	return nil
}

// Best returns the best fit in hindsight,
//
//	inf over θ of  −Σ_rows Σ_k mass_k ln softmax(θx)_k + penalty · ‖θ‖²,
//
// where θ has a vector of weights for every class, the first included.
//
// It is Newton's method, stopped when the logits cease to move and not when the
// loss does. Classes that separation drives to probability zero are identified
// by a direction that proves it, and removed; what remains has a finite
// minimum. A tie that holds to 13 digits counts as exact.
//
// The digits do not depend on exec. The end of ctx is an error.
func Best(ctx context.Context, exec compute.Executor, table Labelled, penalty float64) (Fit, error) {
	if err := table.check(penalty); err != nil {
		return Fit{}, err
	}
	if table.Len() <= linalg.BlockRows && table.Dimension*table.Classes <= smallParameters {
		exec = compute.Serial
	} else {
		release, err := exec.Reserve(ctx, table.fitBytes())
		if err != nil {
			return Fit{}, err
		}
		defer release()
	}
	columns, err := newCoordinateMap(ctx, exec, table, penalty)
	if err != nil {
		return Fit{}, err
	}
	h := newHindsight(ctx, exec, table, columns.transform.Cols, columns.tolerance, columns.encode)
	if h.wide = columns.wide; penalty > 0 {
		h.addPenalty(penalty, columns.transform)
	}
	if err := h.solve(); err != nil {
		return Fit{}, err
	}
	fit := Fit{Loss: h.loss(), Separated: len(h.escapes) > 0, Aliased: columns.aliased}
	fit.Weights = columns.decode(h.finiteWeights(), table.Classes)
	if fit.Separated {
		fit.Unbounded = columns.touchedBy(h.null, table.Classes)
	}
	if h.err == nil && !(allFinite(fit.Weights) && allFinite([]float64{fit.Loss})) {
		h.err = compute.Limitf("the best weights are past the range of floating point: rescale the columns to nearer 1")
	}
	return fit, h.err
}

// smallParameters is the size up to which one block of rows is not worth a
// second core or a reservation.
const smallParameters = 64

func (l Labelled) check(penalty float64) error {
	switch {
	case l.Classes < 2 || l.Dimension < 0 || len(l.Masses)%l.Classes != 0 || len(l.Rows) != l.Len()*l.Dimension:
		return compute.Inputf("%d features and %d masses do not make rows of %d columns and %d classes",
			len(l.Rows), len(l.Masses), l.Dimension, l.Classes)
	case !(penalty >= 0) || math.IsInf(penalty, 1):
		return compute.Syntaxf("the penalty is %g: give a finite number, 0 or more", penalty)
	case !allFinite(l.Rows) || !allFinite(l.Masses) || slices.ContainsFunc(l.Masses, func(mass float64) bool { return mass < 0 }):
		return compute.Inputf("features must be finite, and masses finite and not negative")
	}
	return CheckSize(l.Len(), l.Dimension, l.Classes)
}

func allFinite(values []float64) bool {
	return !slices.ContainsFunc(values, func(value float64) bool { return value-value != 0 })
}

// fitBytes estimates the memory of a fit: its blocks, its square matrices and
// the search for a separating direction.
func (l Labelled) fitBytes() int64 {
	parameters := l.Dimension * (l.Classes - 1)
	return 8 * int64(l.Len()*(2*l.Dimension+9*l.Classes)+12*parameters*parameters+min(l.Len()*parameters*l.Classes, 4*partNumbers))
}

// A hindsight is one fit in progress. Its parameters are the weights of each
// class after the first, class by class.
type hindsight struct {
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
	// floor is the mass below which Newton's step ignores a class of a row.
	floor float64
	// escapes holds, in the order found, the directions that drive classes to
	// probability zero.
	escapes [][]float64
	// null spans the directions that change nothing once those classes are gone.
	null nullBasis
}

// newHindsight starts a fit at zero weights, on the rows of table that have
// mass as encode rewrites them.
func newHindsight(ctx context.Context, exec compute.Executor, table Labelled, dimension int, tolerance float64, encode func(dst, row []float64)) *hindsight {
	h := &hindsight{
		ctx: ctx, exec: exec, dimension: dimension, classes: table.Classes, tolerance: tolerance,
		weights: make([]float64, dimension*(table.Classes-1)), floor: massFloor, rounds: vec.Sum(table.Masses),
	}
	used := table.observedRows()
	h.blocks = make([]rowBlock, (len(used)+linalg.BlockRows-1)/linalg.BlockRows)
	h.each(func(index int, b *rowBlock) {
		rows := used[index*linalg.BlockRows : min((index+1)*linalg.BlockRows, len(used))]
		*b = newRowBlock(len(rows), dimension, h.classes)
		for i, row := range rows {
			encode(b.rows.Row(i), table.Row(row))
			for class, mass := range table.Masses[row*h.classes:][:h.classes] {
				b.masses[class*b.size+i] = mass
				b.totals[i] += mass
			}
		}
		vec.Transpose(b.columns, b.rows)
	})
	return h
}

// observedRows lists the rows that have any mass.
func (l Labelled) observedRows() []int {
	rows := make([]int, 0, l.Len())
	for i := range l.Len() {
		if slices.Max(l.Masses[i*l.Classes:][:l.Classes]) > 0 {
			rows = append(rows, i)
		}
	}
	return rows
}

// addPenalty adds a block whose logits are the weights in the caller's columns.
func (h *hindsight) addPenalty(penalty float64, transform vec.Matrix) {
	b := newRowBlock(transform.Rows, h.dimension, h.classes)
	b.penalty = penalty
	copy(b.rows.Data, transform.Data)
	vec.Transpose(b.columns, b.rows)
	h.blocks, h.penalty = append(h.blocks, b), penalty
}

// chunkBlocks is the number of blocks in one chunk of a cheap pass.
const chunkBlocks = 16

// each visits every block, in parallel.
func (h *hindsight) each(visit func(index int, b *rowBlock)) {
	h.run((len(h.blocks)+chunkBlocks-1)/chunkBlocks, func(chunk int) {
		for index := chunk * chunkBlocks; index < min((chunk+1)*chunkBlocks, len(h.blocks)); index++ {
			visit(index, &h.blocks[index])
		}
	})
}

// measure returns a number from each block.
func (h *hindsight) measure(of func(b *rowBlock) float64) []float64 {
	values := make([]float64, len(h.blocks)+1)
	h.each(func(index int, b *rowBlock) { values[index] = of(b) })
	return values
}

func (h *hindsight) run(chunks int, chunk func(i int)) {
	switch {
	case h.err != nil:
		return
	case chunks == 1:
		chunk(0)
	default:
		h.err = h.exec.Run(h.ctx, chunks, func(_, i int) { chunk(i) })
	}
	if h.err == nil {
		h.err = h.ctx.Err()
	}
}

func (h *hindsight) loss() float64 { return vec.Sum(h.measure((*rowBlock).loss)) }
