package minimax

import (
	"cmp"
	"fmt"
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

// boundRounding is the relative rounding of a bound that is a sum of logarithms.
const boundRounding = 1e-13

// noEstimate is what a method that ran out of time has to show.
var noEstimate = compute.Estimate{Value: math.Inf(-1), Error: math.Inf(1)}

// Rough returns what Regret gives with no time at all: the bracket, a guess
// inside it, and an error that reaches both its ends. The design must pass Check.
func Rough(d *design.Design) Result {
	total := sumBrackets(bracketsOf(d))
	estimate := total.clamp(total.guess)
	return Result{Regret: estimate.Value, Error: estimate.Error, Method: Bounded, Bounds: total.Bounds}
}

// A bracket is proven bounds on a number, with a guess between them.
type bracket struct {
	Bounds
	guess float64
}

func bracketsOf(d *design.Design) []bracket {
	brackets := make([]bracket, len(d.Groups))
	for i := range brackets {
		brackets[i] = regretBracket(&d.Groups[i])
	}
	return brackets
}

func sumBrackets(brackets []bracket) (sum bracket) {
	for _, b := range brackets {
		sum = bracket{Bounds{sum.Lower + b.Lower, sum.Upper + b.Upper}, sum.guess + b.guess}
	}
	return sum
}

// regretBracket bounds the regret of a group. Adding rounds never lowers the
// regret, so one basis of rows bounds it below. Above it lie the saturated model
// and the logarithm of any count of the fits that can be best.
func regretBracket(g *design.Group) bracket {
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
	plain := withGuess(g, Bounds{lower, min(saturated, (1+boundRounding)*min(logStatistics(g), logRegions(g)))})
	if g.Penalty > 0 {
		return penalisedBracket(g, inBasis, plain)
	}
	return plain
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

// logRegions is the logarithm of Σ C(planes, k) over k up to the parameters,
// with a hyperplane of weight space for each round and pair of classes.
//
// Draw each label as the largest of its logits plus Gumbel noise. A sequence's
// best likelihood is at most the chance that some weights give it, so the sum is
// at most the mean number of sequences that can be given: the regions into which
// the hyperplanes cut the weight space.
func logRegions(g *design.Group) float64 {
	planes := float64(g.Rounds()) * float64(g.Classes) * float64(g.Classes-1) / 2
	var term, total float64
	for k := 1.0; k <= min(float64(g.Parameters()), planes); k++ {
		term += math.Log((planes - k + 1) / k)
		total = logspace.Add(total, term)
	}
	return total
}

// withGuess adds a guess to bounds:
//
//	lower bound + share × (classes − 1) × ln C(cells, rank − 1)
//
// The binomial counts the hyperplanes that rows can span. Measured, the share runs from
// under a half for full categorical tables to nine tenths for rows of one round each.
func withGuess(g *design.Group, b Bounds) bracket {
	cells := float64(g.Cells())
	share := 0.45 * (1 + math.Sqrt(cells/float64(g.Rounds())))
	choices := float64(g.Classes-1) * combin.LogGeneralizedBinomial(cells, float64(max(g.Dimension()-1, 1)))
	return bracket{b, b.clamp(b.Lower + share*choices).Value}
}

// clamp moves a value into the bounds. Its error is the distance to the further one.
func (b Bounds) clamp(value float64) compute.Estimate {
	value = min(max(value, b.Lower), b.Upper)
	return compute.Estimate{Value: value, Error: max(value-b.Lower, b.Upper-value)}
}

// clip moves a method's estimate into the bracket, and lets its error reach no
// further than the ends. An estimate that is far outside, or says less than the
// bracket does, gives way to the guess, and the method becomes Bounded.
//
// An exact sum may stray by its rounding alone. Further out, either it or the
// proof is wrong, and that is an internal error.
func (b bracket) clip(e compute.Estimate, method Method) (compute.Estimate, Method, error) {
	if math.IsInf(e.Error, 1) {
		// A sampler with no error to state may still give a lower bound at 95%.
		// It is believed up to near the top.
		if e.Value > b.Lower {
			b.Lower = min(e.Value, (b.Lower+9*b.Upper)/10)
		}
		return b.clamp(b.guess), Bounded, nil
	}
	inside := b.clamp(e.Value)
	outside := math.Abs(inside.Value - e.Value)
	if method == Exact && !(outside <= e.Error+boundRounding*b.Upper) {
		return e, method, fmt.Errorf("the exact sum %v ± %.2g is outside its proven bounds, %v and %v", e.Value, e.Error, b.Lower, b.Upper)
	}
	if method != Exact && (!(outside <= 2*e.Error) || e.Error >= b.Upper-b.Lower && !e.Converged) {
		return b.clamp(b.guess), Bounded, nil
	}
	e.Value, e.Error = inside.Value, min(e.Error, inside.Error)
	return e, method, nil
}
