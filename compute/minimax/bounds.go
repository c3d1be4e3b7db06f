package minimax

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/combin"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/design"
	"github.com/regretd/regretd/compute/internal/logspace"
	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/minimax/exact"
)

// boundRounding widens a bound that is a sum of logarithms.
const boundRounding = 1e-13

// Rough returns what Regret gives with no time at all: the bracket, a guess
// inside it, and an error that reaches both its ends. The design must pass Check.
func Rough(d *design.Design) Result {
	result := Result{Method: Sampled}
	var guesses float64
	for i := range d.Groups {
		b := bracket(&d.Groups[i])
		result.Bounds = Bounds{result.Bounds.Lower + b.Lower, result.Bounds.Upper + b.Upper}
		guesses += b.guess(&d.Groups[i]).Value
	}
	estimate := result.Bounds.around(guesses)
	result.Regret, result.Error = estimate.Value, estimate.Error
	return result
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
			vec.Orthogonalise(rest, directions, nil)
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
		total = logspace.Add(total, term)
	}
	return total
}

// guess adds to the lower bound a share of the logarithm of the number of ways
// to choose a hyperplane's rows. Measured, the share runs from under a half for
// full categorical tables to nine tenths for rows of one round each.
func (b Bounds) guess(g *design.Group) compute.Estimate {
	cells := float64(g.Cells())
	share := 0.45 * (1 + math.Sqrt(cells/float64(g.Rounds())))
	choices := float64(g.Classes-1) * combin.LogGeneralizedBinomial(cells, float64(max(g.Dimension()-1, 1)))
	return b.around(b.Lower + share*choices)
}

// around returns a value within the bounds, with the error that they prove.
func (b Bounds) around(value float64) compute.Estimate {
	value = min(max(value, b.Lower), b.Upper)
	return compute.Estimate{Value: value, Error: max(value-b.Lower, b.Upper-value)}
}

// clip moves a group's estimate into the bounds, and lets its error reach no
// further than they do. One that is far outside them, or says less than they
// do, gives way to the guess. A sampler with no error to state gives a lower
// bound at 95% instead, which is believed up to near the top.
func (b Bounds) clip(g *design.Group, e compute.Estimate) compute.Estimate {
	guess := b.guess(g).Value
	if math.IsInf(e.Error, 1) && e.Value > b.Lower {
		b.Lower = min(e.Value, (b.Lower+9*b.Upper)/10)
	}
	inside := b.around(e.Value)
	if !(math.Abs(inside.Value-e.Value) <= 2*e.Error) || e.Error >= b.Upper-b.Lower && !e.Converged {
		return b.around(guess)
	}
	e.Value, e.Error = inside.Value, min(e.Error, inside.Error)
	return e
}
