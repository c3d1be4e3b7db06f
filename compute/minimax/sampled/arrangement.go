package sampled

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/softmax"
)

// An arrangement is the rounds whose noise cuts the weight space into regions. Its
// cells are in a random order, and its columns are uncorrelated with a mean square of 1.
type arrangement struct {
	parameters, Dimension, Classes int
	Counts                         []float64
	// columns has a row for each feature, and lengths holds the norm of each cell's features.
	columns vec.Matrix
	lengths []float64
	// ends holds the running total of the counts, and rounds the last of them.
	ends    []int64
	rounds  int64
	penalty softmax.Penalty
	// rarities is about 1 for most cells, and large for those of a rare category. See grow.
	rarities []float64
}

func newArrangement(p *problem) *arrangement {
	cells, rounds := len(p.Counts), vec.Sum(p.Counts)
	frame, coordinates, _ := orthonormalised(p.Model)
	a := &arrangement{parameters: p.parameters, Dimension: p.Dimension, Classes: p.Classes, columns: vec.Zeros(p.Dimension, cells), rarities: slices.Repeat([]float64{1}, cells)}
	for place, cell := range compute.Random(0, 0).Perm(cells) {
		row, count := frame.Row(cell), p.Counts[cell]
		vec.Scale(row, math.Sqrt(rounds/count), row)
		copyColumn(a.columns, place, vec.Dense(row, len(row), 1), 0)
		a.rounds += int64(count)
		a.Counts, a.lengths, a.ends = append(a.Counts, count), append(a.lengths, floats.Norm(row, 2)), append(a.ends, a.rounds)
	}
	if p.precision != nil {
		// Column i of this matrix holds the problem's weights for a unit of weight i here.
		change, pulled := vec.Zeros(p.parameters, p.parameters), vec.Zeros(p.parameters, p.parameters)
		for i := range p.parameters {
			vec.Scale(change.Row(i)[i-i%p.Dimension:][:p.Dimension], math.Sqrt(rounds), coordinates.colour.Row(i%p.Dimension))
		}
		precision := vec.Zeros(p.parameters, p.parameters)
		vec.MatMul(pulled, p.penalty, change)
		vec.MatTMul(precision, change, pulled)
		for i := range p.parameters {
			a.penalty.Precision = append(a.penalty.Precision, precision.Row(i)[:i+1]...)
		}
	}
	return a
}

func (a *arrangement) poolSize() int { return int(min(a.rounds, int64(4*a.parameters+8))) }

// cellOf returns the cell of a round.
func (a *arrangement) cellOf(round int64) int {
	if int(a.rounds) == len(a.ends) {
		return int(round)
	}
	cell, _ := slices.BinarySearch(a.ends, round+1)
	return cell
}

// setLogits sets dst to the logits of each class in turn, on the columns of features.
func (a *arrangement) setLogits(dst, weights []float64, features vec.Matrix) {
	clear(dst[:features.Cols])
	vec.MatMul(vec.Dense(dst[features.Cols:], a.Classes-1, features.Cols), vec.Dense(weights, a.Classes-1, a.Dimension), features)
}

// screenCost returns that of the probabilities of some cells.
func (a *arrangement) screenCost(cells int) float64 {
	return float64(cells) * (0.1*float64(a.parameters) + 3*float64(a.Classes))
}

// A regionWorker holds the memory to run one replicate at a time.
type regionWorker struct {
	*arrangement
	chain *chain
	// kept and extended are the vertices that grow has chosen so far: of any size, and of the next.
	kept, extended vertex
	// objective is a random linear function of the weights, and winners holds the label of each tied round of the pool.
	objective []float64
	winners   []int
	// logits, bestLogits and labels have an entry for each class and cell, and the rest for each cell.
	logits, bestLogits, labels []float64
	odds, untied, margins      []float64
	// active lists the cells that a fit takes, and table holds their columns.
	active []int
	table  []float64
	solver softmax.Solver
}

func newRegionWorker(a *arrangement) *regionWorker {
	cells := len(a.Counts)
	full, single := vec.Zeros(3, a.Classes*cells), vec.Zeros(3, cells)
	return &regionWorker{
		arrangement: a, chain: newChain(a), logits: full.Row(0), bestLogits: full.Row(1), labels: full.Row(2),
		odds: single.Row(0), untied: single.Row(1), margins: single.Row(2), objective: make([]float64, a.parameters), winners: make([]int, a.poolSize()),
	}
}
