package exact

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/design"
)

// trials is the number of random tables in a test.
const trials = 56

// A supremum returns the best log likelihood of tally[cell][class]. The oracles
// here work on the rows as given and share nothing with the package.
type supremum func(c table, tally [][]float64) float64

// bruteForce sums over every way to share each cell's rounds among the classes.
func (c table) bruteForce(best supremum) float64 {
	tally := make([][]float64, len(c.Counts))
	for cell := range tally {
		tally[cell] = make([]float64, c.Classes)
	}
	var share func(cell, class int, rest float64) float64
	share = func(cell, class int, rest float64) (sum float64) {
		if class == c.Classes-1 {
			if tally[cell][class] = rest; cell+1 == len(tally) {
				return math.Exp(best(c, tally))
			}
			return share(cell+1, 0, float64(c.Counts[cell+1]))
		}
		for taken, ways := 0.0, 1.0; taken <= rest; taken, ways = taken+1, ways*(rest-taken)/(taken+1) {
			tally[cell][class] = taken
			sum += ways * share(cell, class+1, rest-taken)
		}
		return sum
	}
	return math.Log(share(0, 0, float64(c.Counts[0])))
}

// byNewton takes many small Newton steps over the weights of all classes. It suits rows of one scale.
func byNewton(c table, tally [][]float64) float64 { return penalisedByNewton(c, tally, 0) }

func penalisedByNewton(c table, tally [][]float64, a float64) (value float64) {
	dimension := len(c.Features[0])
	size := dimension * c.Classes
	weights, logits, gain := make([]float64, size), make([]float64, c.Classes), 1.0
	for range 400 {
		gradient, hessian := mat.NewVecDense(size, nil), mat.NewSymDense(size, nil)
		value = -a * floats.Dot(weights, weights)
		for i, weight := range weights {
			gradient.SetVec(i, -2*a*weight)
			hessian.SetSym(i, i, 2*a)
		}
		for cell, row := range c.Features {
			for class := range logits {
				logits[class] = floats.Dot(row, weights[class*dimension:][:dimension])
			}
			floats.AddConst(-floats.Max(logits), logits)
			floats.AddConst(-floats.LogSumExp(logits), logits)
			value += floats.Dot(tally[cell], logits)
			for k := range logits {
				for l := range k {
					pair := mat.NewVecDense(size, nil)
					for i, x := range row {
						pair.SetVec(k*dimension+i, x)
						pair.SetVec(l*dimension+i, -x)
					}
					gradient.AddScaledVec(gradient, tally[cell][k]*math.Exp(logits[l])-tally[cell][l]*math.Exp(logits[k]), pair)
					hessian.SymRankOne(hessian, float64(c.Counts[cell])*math.Exp(logits[k]+logits[l]), pair)
				}
			}
		}
		if gain < 1e-14 {
			break
		}
		ridge := 1e-15*mat.Trace(hessian) + 1e-20
		for i := range size {
			hessian.SetSym(i, i, hessian.At(i, i)+ridge)
		}
		var step mat.VecDense
		_ = step.SolveVec(hessian, gradient) // It warns of the condition, which is that of the flat directions.
		gain = math.Abs(mat.Dot(&step, gradient))
		floats.AddScaled(weights, 1/(1+math.Sqrt(gain)), step.RawVector().Data)
	}
	return value
}

// byBisection serves one feature and two classes at any scales: it bisects the
// slope over the bits of the weight, in a form that has no cancellation.
func byBisection(c table, tally [][]float64) (value float64) {
	slope := func(weight float64) (sum float64) {
		for cell, row := range c.Features {
			logit := row[0] * weight
			sum += row[0] * (tally[cell][1]/(1+math.Exp(logit)) - tally[cell][0]/(1+math.Exp(-logit)))
		}
		return sum
	}
	sign, low, high := math.Copysign(1, slope(0)), uint64(0), math.Float64bits(1e306)
	for high-low > 1 {
		if middle := low + (high-low)/2; sign*slope(sign*math.Float64frombits(middle)) >= 0 {
			low = middle
		} else {
			high = middle
		}
	}
	for cell, row := range c.Features {
		logit := max(min(row[0]*sign*math.Float64frombits(low), 700), -700)
		value -= tally[cell][0]*math.Log1p(math.Exp(logit)) + tally[cell][1]*math.Log1p(math.Exp(-logit))
	}
	return value
}

// randomTable has at most the given number of tallies.
func randomTable(random *rand.Rand, dimension, classes int, tallies float64, entry func() float64) table {
	for {
		c, ways := table{Classes: classes}, 1.0
		for range dimension + 1 + random.IntN(3) {
			row, count := make([]float64, dimension), 1+random.Int64N(1+random.Int64N(6))
			for i := range row {
				row[i] = entry()
			}
			c.Features, c.Counts, ways = append(c.Features, row), append(c.Counts, count), ways*compositions(float64(count), float64(classes))
		}
		if ways <= tallies {
			return c
		}
	}
}

// methods holds each way to count, and each way to fit.
var methods = map[string]func(pl *planner){
	"lines": func(pl *planner) {
		if pl.model.Classes == 2 && pl.group.Lattice != nil {
			pl.tryLines()
		}
	},
	"partitions": func(pl *planner) {
		if pl.model.Classes > 2 && pl.model.Dimension == 1 && pl.group.Lattice != nil {
			pl.tryPartitions()
		}
	},
	"orbits": (*planner).tryOrbits,
	"orbits, precise boundary": func(pl *planner) {
		pl.tryOrbits()
		pl.scale = func() float64 { return math.Inf(1) }
	},
}

// by returns the regret by a method, or false if that does not suit the table.
func (c table) by(t *testing.T, method string) (total compute.Estimate, ok bool) {
	t.Helper()
	for _, g := range c.groups(t) {
		pl := newProblem(&g).newPlanner()
		if methods[method](pl); !pl.best.feasible() {
			return total, false
		}
		counted, err := pl.best.count(t.Context(), compute.Options{})
		if err != nil {
			t.Fatalf("%v by %s: %v", c, method, err)
		}
		part, err := pl.add(t.Context(), &counted, compute.Options{})
		if err != nil || !part.Converged {
			t.Fatalf("%v by %s: got %+v, %v", c, method, part, err)
		}
		total.Value, total.Error = total.Value+part.Value, total.Error+part.Error
	}
	return total, true
}

func TestEveryMethodMatchesBruteForce(t *testing.T) {
	random, ran := rand.New(rand.NewPCG(1, 1)), map[string]int{}
	entries := []func() float64{
		func() float64 { return float64(random.IntN(2)) },
		func() float64 { return float64(random.IntN(9) - 3) },
		func() float64 { return float64(random.IntN(41)-10) / 10 },
		random.NormFloat64,
	}
	for trial := range trials {
		shape := [][2]int{{1, 2}, {2, 2}, {3, 2}, {1, 3}, {2, 3}, {1, 4}, {1, 5}}[trial%7]
		c := randomTable(random, shape[0], shape[1], 250, entries[trial%4])
		want := c.bruteForce(byNewton)
		for method := range methods {
			if got, ok := c.by(t, method); ok {
				if ran[method]++; !(math.Abs(got.Value-want) <= got.Error+1e-11) {
					t.Errorf("%v by %s: got %+v, want %v", c, method, got, want)
				}
			}
		}
	}
	if len(ran) < len(methods) {
		t.Errorf("only these ran: %v", ran)
	}
}

func TestMixedScalesMatchBisection(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	scales := []float64{1, 1, 1e-2, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8, 1e-10, 1e-12, 1e-16, 1e-40, 1e-150, 1e-300}
	for range trials {
		c := randomTable(random, 1, 2, 200, func() float64 { return float64(1+random.IntN(3)) * scales[random.IntN(len(scales))] })
		if got, want := c.regret(t, compute.Options{}), c.bruteForce(byBisection); !(math.Abs(got.Value-want) <= got.Error+1e-13) {
			t.Errorf("%v: got %+v, want %v", c, got, want)
		}
	}
}

// As a scale shrinks, the regret settles to a limit at about that scale's rate.
func TestMixedScalesApproachTheirLimit(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	for trial := range trials / 4 {
		shape := [][2]int{{2, 2}, {3, 2}, {1, 3}, {2, 3}, {1, 4}}[trial%5]
		c := randomTable(random, shape[0], shape[1], 100, func() float64 { return float64(random.IntN(7) - 2) })
		shrunk, columns := 1+random.IntN(len(c.Features)-1), 1+random.IntN(shape[0])
		at := func(scale float64) float64 {
			scaled := table{nil, c.Counts, c.Classes}
			for cell, row := range c.Features {
				if row = append([]float64(nil), row...); cell < shrunk {
					for i := range columns {
						row[i] *= scale
					}
				}
				scaled.Features = append(scaled.Features, row)
			}
			return scaled.regret(t, compute.Options{}).Value
		}
		least := 1e-11 // Reduce would snap a smaller part of a row.
		if columns == shape[0] {
			least = 1e-100
		}
		limit := at(least)
		for _, scale := range []float64{1e-4, 1e-7, 1e-10} {
			if got := at(scale); !(math.Abs(got-limit) < 500*scale) {
				t.Errorf("%v with %d rows and %d columns shrunk: %v at %v and %v in the limit", c, shrunk, columns, got, scale, limit)
			}
		}
	}
}

// Here counts pass the range of float64, lines have gaps, and windows drop terms.
func TestMethodsAgreeOnLongSums(t *testing.T) {
	for _, c := range []table{
		column(1100, 2, 2, 3),
		{[][]float64{{1}, {40}, {7}}, []int64{2000, 30, 2}, 2},
		{[][]float64{{300}, {2}, {301}}, []int64{20, 1500, 11}, 2},
		{[][]float64{{1, 0}, {1, 3}, {1, 1}, {1, 7}}, []int64{1200, 3, 9, 5}, 2},
		{[][]float64{{1}, {-3}}, []int64{700, 1}, 3},
		column(12, 4, 2, -1),
	} {
		want, _ := c.by(t, "orbits")
		got, ok := c.by(t, map[bool]string{true: "lines", false: "partitions"}[c.Classes == 2])
		if !ok || !(math.Abs(got.Value-want.Value) <= got.Error+want.Error) {
			t.Errorf("%v: got %+v, and %+v by enumeration", c, got, want)
		}
	}
}

// handMade keeps a table of whole numbers as one group, which Reduce would merge and split.
func (c table) handMade() *design.Group {
	g := &design.Group{Classes: c.Classes, Counts: c.Counts, Rows: mat.NewDense(len(c.Counts), len(c.Features[0]), slices.Concat(c.Features...))}
	for i := range c.Features {
		g.Lattice = append(g.Lattice, nil)
		for _, x := range c.Features[i] {
			g.Lattice[i] = append(g.Lattice[i], int64(x))
		}
	}
	return g
}

// Copies of independent rows have a product of multinomial sums, at any size.
func TestLargeSumsAreWithinTheirError(t *testing.T) {
	for _, c := range []struct {
		table
		copies int
	}{
		{column(MaxRounds/2, 2, 1), 2},
		{column(10000, 2, 1), 30},
		{column(400, 3, 1), 2},
		{table{[][]float64{{1, 2}, {2, 3}}, []int64{2000, 20}, 2}, 3},
	} {
		want := 0.0
		for _, count := range c.Counts {
			want += Multinomial(count*int64(c.copies), c.Classes).Value
		}
		copies := table{slices.Repeat(c.Features, c.copies), slices.Repeat(c.Counts, c.copies), c.Classes}
		got, err := Sum(t.Context(), copies.handMade(), compute.Options{})
		t.Logf("%v: off by %.1e, error %.1e", c, got.Value-want, got.Error)
		if err != nil || !got.Converged || !(math.Abs(got.Value-want) <= got.Error) {
			t.Errorf("%v: got %+v and %v, want %v", c, got, err, want)
		}
	}
}

// Nearly dependent rows are where float64 may stop short of a supremum.
func TestNearDependenceMatchesMultiplePrecision(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 6))
	for trial := range trials {
		shape, fine := [][2]int{{2, 2}, {3, 2}, {1, 3}, {2, 3}, {1, 4}}[trial%5], math.Pow10(1+random.IntN(8))
		c := randomTable(random, shape[0], shape[1], 200, func() float64 { return fine*float64(random.IntN(3)) + float64(random.IntN(4)) })
		want, _ := c.by(t, "orbits, precise boundary")
		if got := c.regret(t, compute.Options{}); !(math.Abs(got.Value-want.Value) <= got.Error+want.Error) {
			t.Errorf("%v: got %+v, want %+v", c, got, want)
		}
	}
}

// A near tie keeps several classes on the hinge at once.
func TestNearTiesSettle(t *testing.T) {
	c := table{[][]float64{{-0.9999998879828351, 2, 0}, {-1, -1, 2}, {1, 1, 2}, {2, 0, 1}, {0, -1, 0}, {-1, 2, 0}}, []int64{2, 1, 2, 1, 1, 1}, 2}
	got := c.regret(t, compute.Options{})
	c.Features[0][0] = -0.9999 // The regret is continuous until the rows meet.
	if want := c.regret(t, compute.Options{}); !(math.Abs(got.Value-want.Value) < 0.01) {
		t.Errorf("got %+v, want about %+v", got, want)
	}
	random := rand.New(rand.NewPCG(9, 9))
	for trial := range trials {
		c := randomTable(random, 2+trial%2, 2+trial%5/4, 300, func() float64 { return float64(random.IntN(4) - 1) })
		c.Features[0][0] += math.Pow(10, -4-6*random.Float64())
		want, _ := c.by(t, "orbits, precise boundary")
		if got := c.regret(t, compute.Options{}); !(math.Abs(got.Value-want.Value) <= got.Error+want.Error) {
			t.Errorf("%v: got %+v, want %+v", c, got, want)
		}
	}
}
