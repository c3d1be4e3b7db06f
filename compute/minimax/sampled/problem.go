package sampled

import (
	"math"
	"slices"

	"github.com/regretd/regretd/compute/design"
	"github.com/regretd/regretd/compute/internal/linalg"
	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/softmax"
)

const (
	// cancelled is the share of its terms below which a difference is rounding.
	cancelled = 0x1p-43
	// minLanes and maxLanes bound the samples that a worker handles at once.
	minLanes, maxLanes = 16, 128
	// hugeLanes is the number where one sample is more than a slice, to keep deadlines.
	hugeLanes = 4
	// sliceCost is the work in sliceLength. Costs are nominal nanoseconds,
	// worked out from sizes alone so that no choice depends on the clock.
	sliceCost = 1e6
)

// A problem is a group in the coordinates that the samplers use.
type problem struct {
	softmax.Model
	parameters, lanes int
	// precision is the Hessian of the penalty, packed, or nil. penalty is the same in full.
	precision []float64
	penalty   vec.Matrix
	// leverages holds each cell's share of the information at zero weights, times the dimension.
	leverages []float64
	// pivots lists the cells whose rows are the unit vectors.
	pivots []int
	// noise is the share of its terms within which a dependence is exact.
	noise float64
	// cost is that of one Fisher determinant.
	cost float64
	// reach and amplification are the largest among the bases met so far.
	reach, amplification float64
	// fineness is the median among the first bases.
	fineness float64
	// rays is set if much of J may lie on long, thin rays, which only the spanning component finds.
	rays bool
}

func newProblem(g *design.Group) *problem {
	p := &problem{Model: softmax.NewModel(g.Rows, g.Counts, g.Classes), parameters: g.Parameters(), noise: cancelled + g.Noise}
	if g.Penalty > 0 {
		p.rescale(g.Penalty)
	} else {
		p.rebase()
	}
	_, _, p.leverages = orthonormalised(p.Model)
	p.cost = determinantCost(len(p.Counts), p.Dimension, p.Classes)
	for p.lanes = maxLanes; p.lanes > minLanes && float64(p.lanes)*p.cost > sliceCost/2; {
		p.lanes /= 2
	}
	if p.cost > sliceCost {
		p.lanes = hugeLanes
	}
	return p
}

func determinantCost(cells, dimension, classes int) float64 {
	pairs, entries := float64(softmax.Triangle(classes-1)), float64(softmax.Triangle(dimension))
	size := float64(dimension * (classes - 1))
	return float64(cells)*(pairs*(entries/18+0.3)+size/18+1.2*float64(classes)) + size*size*(size/25+0.5) + 20
}

// rescale divides each column by its largest entry, and sets the penalty a‖θ‖² in those units.
func (p *problem) rescale(a float64) {
	extents, precisions := make([]float64, p.Dimension), make([]float64, p.Dimension)
	for i, x := range p.Rows {
		extents[i%p.Dimension] = max(extents[i%p.Dimension], math.Abs(x))
	}
	for i, extent := range extents {
		// A column that the penalty makes negligible keeps a precision that cannot overflow.
		extents[i] = max(extent, 1e-20*math.Sqrt(a))
		precisions[i] = 2 * (a / extents[i]) / extents[i]
	}
	for cell := range p.Counts {
		vec.Div(p.Row(cell), p.Row(cell), extents)
	}
	p.precision = softmax.ColumnRidge(precisions, p.Classes).Precision
	p.penalty = linalg.Unpack(p.precision, p.parameters)
}

// withPenaltyRows returns a problem with one more row for each weight, whose logit
// varies about as the prior lets it, or p if there is no penalty. Where the data's
// information ends, the penalty's goes on, so the volume has ridges for those rows too.
func (p *problem) withPenaltyRows() *problem {
	if p.precision == nil {
		return p
	}
	const width = 0.7 * math.Pi
	wider := *p
	wider.Rows, wider.Counts = slices.Concat(p.Rows, make([]float64, p.Dimension*p.Dimension)), slices.Clone(p.Counts)
	for i := range p.Dimension {
		wider.Counts, wider.pivots = append(wider.Counts, 1), append(wider.pivots, len(wider.Counts))
		wider.Row(len(p.Counts) + i)[i] = width * math.Sqrt(p.penalty.Row(i)[i])
	}
	return &wider
}

// addPenalty adds factor times each lane's penalty to dst, and sets pulls to its gradient.
func (p *problem) addPenalty(dst []float64, factor float64, weights vec.Matrix, pulls []float64) {
	if p.precision == nil {
		return
	}
	gradient := vec.Dense(pulls, weights.Rows, weights.Cols)
	vec.MatMul(gradient, p.penalty, weights)
	for i := range weights.Rows {
		for lane, w := range weights.Row(i) {
			dst[lane] += factor / 2 * w * gradient.Row(i)[lane]
		}
	}
}

// rebase writes the rows in a basis of the most informative ones, so that a
// cell of 1e15 rounds does not round away the information of a cell of one.
func (p *problem) rebase() {
	pivotRow, done := make([]float64, p.Dimension), make([]bool, p.Dimension)
	for range p.Dimension {
		pivot, column := p.largestEntry(done)
		copy(pivotRow, p.Row(pivot))
		for cell := range p.Counts {
			if row := p.Row(cell); row[column] != 0 {
				factor := row[column] / pivotRow[column]
				for i, was := range row {
					if row[i] -= factor * pivotRow[i]; math.Abs(row[i]) <= p.noise*math.Abs(was) {
						row[i] = 0
					}
				}
				row[column] = factor
			}
		}
		done[column] = true
		p.pivots = append(p.pivots, pivot)
	}
}

// largestEntry returns the place of the largest √count × |entry| in the columns not done.
func (p *problem) largestEntry(done []bool) (pivot, column int) {
	largest := 0.0
	for cell, count := range p.Counts {
		weight := math.Sqrt(count)
		for i, x := range p.Row(cell) {
			if size := weight * math.Abs(x); size > largest && !done[i] {
				largest, pivot, column = size, cell, i
			}
		}
	}
	return pivot, column
}

// lanesOf returns an empty matrix with a column for each lane.
func (p *problem) lanesOf(rows int) vec.Matrix {
	return vec.Zeros(rows, p.lanes)
}

// rowsOf views count rows of m, from first.
func rowsOf(m vec.Matrix, first, count int) vec.Matrix {
	return vec.Matrix{Data: m.Data[first*m.Stride:], Rows: count, Cols: m.Cols, Stride: m.Stride}
}

// columnsOf views the columns of m from start up to end.
func columnsOf(m vec.Matrix, start, end int) vec.Matrix {
	return vec.Matrix{Data: m.Data[start:], Rows: m.Rows, Cols: end - start, Stride: m.Stride}
}

// copyColumn copies column from of src to column to of dst.
func copyColumn(dst vec.Matrix, to int, src vec.Matrix, from int) {
	for i := range src.Rows {
		dst.Data[i*dst.Stride+to] = src.Data[i*src.Stride+from]
	}
}

// crowding returns the number of cells for each dimension.
func (p *problem) crowding() float64 { return float64(len(p.Counts)) / float64(p.Dimension) }
