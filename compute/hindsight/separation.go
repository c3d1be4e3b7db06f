package hindsight

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/internal/linalg"
	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/softmax"
)

// A cell is separated if it has no mass and some direction lowers its logit
// against its row's observed classes while it raises no cell's. The descent
// names the suspects. The direction must leave every other cell alone, so it lies
// in their null space, and there the question is a smaller fit of its own.

const (
	// suspectGap is how far an unobserved class's logit must trail to be suspected.
	suspectGap = 4
	// suspectStage is the stage of a cell while it is suspected.
	suspectStage = -1
	// The smaller fit grows each round by at most this many rows and numbers.
	trialRows, trialNumbers = 1 << 13, 1 << 21
)

// A weightChange is a change of weights and a bound on the rounding in each.
type weightChange struct{ weights, doubts []float64 }

// A nullBasis is a null space. Each direction has a largest entry of 1, and is 0 in
// the others' parameters.
type nullBasis struct {
	parameters []int
	directions []weightChange
}

// combine returns the sum of the directions times their factors.
func (n nullBasis) combine(factors []float64) weightChange {
	size := len(n.directions[0].weights)
	sum := weightChange{make([]float64, size), make([]float64, size)}
	for i, direction := range n.directions {
		vec.Axpy(sum.weights, factors[i], direction.weights)
		vec.Axpy(sum.doubts, math.Abs(factors[i]), direction.doubts)
	}
	return sum
}

// generic returns a direction that moves every cell that any direction moves.
func (n nullBasis) generic() weightChange {
	random, factors := compute.Random(0, 0), make([]float64, len(n.directions))
	for i := range factors {
		factors[i] = 1 + random.Float64()
	}
	return n.combine(factors)
}

// anchor returns the observed cell of row i that has the largest logit.
func (b *rowBlock) anchor(i int) int {
	top := -1
	for cell := i; cell < len(b.masses); cell += b.size {
		if b.masses[cell] > 0 && (top < 0 || b.logits[cell] > b.logits[top]) {
			top = cell
		}
	}
	return top
}

// markSuspects marks the unobserved cells that trail, or every one, and counts them.
func (d *descent) markSuspects(everyCell bool) int {
	return int(vec.Sum(d.measure(func(b *rowBlock) (count float64) {
		for i := range b.size {
			lead := b.logits[b.anchor(i)]
			for cell := i; cell < len(b.masses); cell += b.size {
				if b.stage[cell] > 0 {
					continue
				}
				if b.stage[cell] = 0; b.masses[cell] == 0 && (everyCell || b.logits[cell] < lead-suspectGap) {
					b.stage[cell] = suspectStage
					count++
				}
			}
		}
		return count
	})))
}

// nullSpace returns the directions that move only suspected and removed cells.
func (d *descent) nullSpace() (null nullBasis) {
	d.each(func(_ int, b *rowBlock) {
		clear(b.roots)
		for i := range b.size {
			largest := floats.Norm(b.row(i), math.Inf(1))
			for cell := i; cell < len(b.roots) && largest > 0; cell += b.size {
				if b.stage[cell] == 0 {
					b.roots[cell] = min(1/largest, 1e140) // Its square must not overflow.
				}
			}
		}
	})
	basis, _ := d.curvature(nil)
	null.parameters = dependentParameters(basis)
	sensitivity := basis.Sensitivity()
	for _, parameter := range null.parameters {
		null.directions = append(null.directions, d.nullDirection(basis, sensitivity, parameter))
	}
	return null
}

// nullDirection returns the vector of a dependent parameter, which it rescales.
func (d *descent) nullDirection(basis linalg.Basis, sensitivity []float64, parameter int) weightChange {
	direction := weightChange{basis.Vectors.Row(parameter), make([]float64, len(sensitivity))}
	scale := 1 / floats.Norm(direction.weights, math.Inf(1))
	vec.Scale(direction.weights, scale, direction.weights)
	for k, weight := range direction.weights {
		direction.doubts[k] = d.tolerance * (math.Abs(weight) + scale*basis.Gross[parameter]*sensitivity[k])
	}
	return direction
}

// A suspectCell is a suspected cell, and how far a direction lowers it.
type suspectCell struct {
	block, cell int32
	// margin is 0 where rounding could explain it.
	margin float64
}

func (s suspectCell) unmoved() bool { return s.margin <= 0 }

// margins returns every suspect with its margin along a direction.
func (d *descent) margins(direction weightChange) []suspectCell {
	found := make([][]suspectCell, len(d.blocks))
	d.each(func(index int, b *rowBlock) {
		if !slices.Contains(b.stage, suspectStage) {
			return
		}
		b.project(b.drift, direction.weights)
		for i := range b.size {
			anchor := b.anchor(i)
			doubt := func(cell int) float64 {
				if cell < b.size {
					return 0
				}
				return vec.AbsDot(b.row(i), direction.doubts[(cell/b.size-1)*d.dimension:])
			}
			anchorDoubt := doubt(anchor)
			for cell := i; cell < len(b.stage); cell += b.size {
				if b.stage[cell] != suspectStage {
					continue
				}
				margin := b.drift[anchor] - b.drift[cell]
				if math.Abs(margin) <= anchorDoubt+doubt(cell) {
					margin = 0
				}
				found[index] = append(found[index], suspectCell{int32(index), int32(cell), margin})
			}
		}
	})
	return slices.Concat(found...)
}

func (d *descent) stageOf(s suspectCell) *int32 { return &d.blocks[s.block].stage[s.cell] }

// clear ends the suspicion of the chosen suspects, and reports whether there were any.
func (d *descent) clear(suspects []suspectCell, chosen func(i int) bool) (cleared bool) {
	for i, s := range suspects {
		if chosen(i) {
			*d.stageOf(s), cleared = 0, true
		}
	}
	return cleared
}

// removeSeparated removes the suspects that are separated, and reports whether
// there were any.
func (d *descent) removeSeparated(everyCell bool) bool {
	for d.err == nil {
		null := d.nullSpace()
		if len(null.parameters) <= len(d.null.parameters) {
			return false
		}
		generic := d.margins(null.generic())
		d.clear(generic, func(i int) bool { return generic[i].margin == 0 })
		direction, suspects, found := d.findEscape(null, everyCell)
		if !found {
			continue
		}
		if len(suspects) == 0 {
			return false
		}
		d.escapes, d.null = append(d.escapes, direction.weights), null
		for _, s := range suspects {
			*d.stageOf(s) = int32(len(d.escapes))
			d.blocks[s.block].logits[s.cell] = math.Inf(-1)
		}
		for _, unmoving := range null.directions {
			d.checkNull(unmoving)
		}
		return true
	}
	return false
}

// findEscape looks in null for a direction that lowers every suspect. It starts
// from the current weights, and then fits the suspects that the last try served
// worst. If some of those cannot be lowered it clears them, and has not found one.
func (d *descent) findEscape(null nullBasis, everyCell bool) (direction weightChange, suspects []suspectCell, found bool) {
	factors := make([]float64, len(null.parameters))
	for i, parameter := range null.parameters {
		factors[i] = d.weights[parameter] / null.directions[i].weights[parameter]
	}
	var trial []suspectCell
	tried := map[*int32]bool{}
	for d.err == nil {
		direction = null.combine(factors)
		suspects = d.margins(direction)
		// With nothing to leave alone, the weights that made the suspects trail are the proof.
		proven := !everyCell && len(factors) == len(d.weights)
		if proven || !slices.ContainsFunc(suspects, suspectCell.unmoved) {
			return direction, suspects, d.err == nil
		}
		untried := slices.DeleteFunc(slices.Clone(suspects), func(s suspectCell) bool { return tried[d.stageOf(s)] })
		if !slices.ContainsFunc(untried, suspectCell.unmoved) {
			// The smaller fit lowered these by no more than rounding.
			d.clear(suspects, func(i int) bool { return suspects[i].unmoved() })
			break
		}
		slices.SortFunc(untried, func(a, b suspectCell) int { return cmp.Compare(a.margin, b.margin) })
		for _, s := range untried[:min(len(untried), trialRows, trialNumbers/len(factors))] {
			trial, tried[d.stageOf(s)] = append(trial, s), true
		}
		smaller, err := d.fitSuspects(null, trial)
		if err != nil {
			d.err = err
			break
		}
		if d.clear(trial, func(i int) bool { return smaller.blocks[i/linalg.BlockRows].stage[i%linalg.BlockRows] <= 0 }) {
			break
		}
		factors = smaller.finiteWeights()
	}
	return direction, nil, false
}

// fitSuspects returns the fit of two classes that has a row for each suspect, always
// labelled with the second: its margins along the null directions, scaled to 1.
func (d *descent) fitSuspects(null nullBasis, suspects []suspectCell) (*descent, error) {
	size, tolerance := len(null.directions), d.tolerance
	table, row := softmax.NewTable(len(suspects), size, 2), make([]float64, size)
	vec.Fill(table.Masses[1], 1)
	pair, absolute := make([]float64, len(d.weights)), make([]float64, len(d.weights))
	for index, s := range suspects {
		b := &d.blocks[s.block]
		clear(row)
		i := int(s.cell) % b.size
		softmax.Contrast(pair, b.row(i), b.anchor(i)/b.size, int(s.cell)/b.size)
		for k, value := range pair {
			absolute[k] = math.Abs(value)
		}
		largest, doubt := 0.0, 0.0
		for j, direction := range null.directions {
			if margin, own := vec.Dot(pair, direction.weights), vec.Dot(absolute, direction.doubts); math.Abs(margin) > own {
				row[j], largest, doubt = margin, max(largest, math.Abs(margin)), max(doubt, own)
			}
		}
		if largest > 0 {
			for j, margin := range row {
				table.Columns[j][index] = margin / largest
			}
			tolerance = widenTie(tolerance, doubt/tieTolerance/largest)
		}
	}
	smaller := newDescent(d.ctx, d.exec, table, tolerance)
	smaller.nested = true
	return smaller, smaller.solve(make([]float64, size))
}

// escapeSlack is the loss that finite weights leave on the removed cells.
const escapeSlack = 1e-10

// finiteWeights returns the weights, moved far enough along each escape. An
// escape may disturb the cells removed before it, so the last goes first.
func (d *descent) finiteWeights() []float64 {
	weights := slices.Clone(d.weights)
	gap := math.Log(max(d.rounds, 1) * float64(d.classes) / escapeSlack)
	for index, escape := range slices.Backward(d.escapes) {
		vec.Axpy(weights, slices.Max(d.measure(func(b *rowBlock) (length float64) {
			logits := b.residuals
			b.project(logits, weights)
			b.project(b.drift, escape)
			for i := range b.size {
				anchor := b.anchor(i)
				for cell := i; cell < len(b.stage); cell += b.size {
					if margin := b.drift[anchor] - b.drift[cell]; int(b.stage[cell]) == index+1 && margin > 0 {
						length = max(length, (logits[cell]-logits[anchor]+gap)/margin)
					}
				}
			}
			return length
		})), escape)
	}
	return weights
}
