package minimax

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/design"
	"github.com/regretd/regretd/compute/minimax/exact"
)

// boundRounding widens a bound that is a sum of logarithms.
const boundRounding = 1e-13

// Bracket returns proven bounds on the regret of a design that passes Check. It
// takes little time beside any method.
func Bracket(d *design.Design) Bounds {
	var total Bounds
	for i := range d.Groups {
		b := bracket(&d.Groups[i])
		total.Lower, total.Upper = total.Lower+b.Lower, total.Upper+b.Upper
	}
	return total
}

// bracket bounds the regret of a group. Adding rounds never lowers the regret,
// so one basis of rows bounds it below. Above it lie the saturated model and the
// logarithm of any count of the fits that can be best.
func bracket(g *design.Group) Bounds {
	var lower, saturated float64
	inBasis := heaviestBasis(g)
	known := map[int64]compute.Estimate{}
	for cell, count := range g.Counts {
		alone, found := known[count]
		if !found {
			alone = exact.Multinomial(count, g.Classes)
			known[count] = alone
		}
		if saturated += alone.Value + alone.Error; inBasis[cell] {
			lower += alone.Value - alone.Error
		}
	}
	return Bounds{lower, min(saturated, (1+boundRounding)*min(logStatistics(g), logRegions(g)))}
}

// heaviestBasis marks independent rows, taking those with most rounds first. It
// passes over a row that rounding might have made independent.
func heaviestBasis(g *design.Group) []bool {
	const clearlyIndependent = 1e-6
	order := make([]int, g.Cells())
	for cell := range order {
		order[cell] = cell
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(g.Counts[b], g.Counts[a]) })
	chosen := make([]bool, g.Cells())
	var directions [][]float64
	for _, cell := range order {
		if len(directions) == g.Dimension() {
			break
		}
		rest := slices.Clone(g.Rows.RawRowView(cell))
		floats.Scale(1/floats.Norm(rest, 2), rest)
		for range 2 { // the second pass removes the rounding of the first
			for _, direction := range directions {
				floats.AddScaled(rest, -floats.Dot(rest, direction), direction)
			}
		}
		if length := floats.Norm(rest, 2); length > clearlyIndependent {
			floats.Scale(1/length, rest)
			chosen[cell], directions = true, append(directions, rest)
		}
	}
	return chosen
}

// logStatistics is the logarithm of a box that holds every value of the
// sufficient statistic. Each value adds at most 1 to the Shtarkov sum.
func logStatistics(g *design.Group) float64 {
	if g.Lattice == nil {
		return math.Inf(1)
	}
	total := 0.0
	for k := range g.Dimension() {
		width := 0.0
		for cell, row := range g.Lattice {
			width += float64(g.Counts[cell]) * math.Abs(float64(row[k]))
		}
		total += math.Log1p(width)
	}
	return total * float64(g.Classes-1)
}

// logRegions is the logarithm of Σ C(walls, k) over k up to the parameters, with
// a wall for each round and pair of classes.
//
// Draw each label as the largest of its logits plus Gumbel noise. A sequence's
// best likelihood is at most the chance that some weights give it, so the sum is
// at most the mean number of sequences that can be given: the regions into which
// the walls cut the weight space.
func logRegions(g *design.Group) float64 {
	walls := float64(g.Rounds()) * float64(g.Classes) * float64(g.Classes-1) / 2
	var term, total float64
	for k := 1.0; k <= min(float64(g.Parameters()), walls); k++ {
		term += math.Log((walls - k + 1) / k)
		total = logAdd(total, term)
	}
	return total
}

// middle is the estimate that the bounds alone give.
func (b Bounds) middle() compute.Estimate {
	return compute.Estimate{Value: (b.Lower + b.Upper) / 2, Error: (b.Upper - b.Lower) / 2}
}

// clip moves an estimate into the bounds, and lets its error reach no further
// than they do. One that is far outside them, or says less, gives way to them.
func (b Bounds) clip(e compute.Estimate) compute.Estimate {
	inside := min(max(e.Value, b.Lower), b.Upper)
	if !(math.Abs(inside-e.Value) <= 2*e.Error) || e.Error >= b.Upper-b.Lower && !e.Converged {
		return b.middle()
	}
	e.Value, e.Error = inside, min(e.Error, max(inside-b.Lower, b.Upper-inside))
	return e
}
