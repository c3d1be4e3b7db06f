package cubature

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/regretd/regretd/compute/design"
	"github.com/regretd/regretd/compute/internal/vec"
)

// The penalty is a/classes · Σ ‖θ_k − θ_l‖² over the pairs of classes. So it acts
// like one more row for each feature, √(2a/classes) times its unit vector, whose
// loss is half the squares of its logits' differences.

// withPenaltyRows returns the group with those rows after its own. Cutting along
// their planes too keeps each cone inside an orthant, where the penalty grows
// with every coordinate.
func withPenaltyRows(g *design.Group) *design.Group {
	rows := mat.NewDense(g.Cells()+g.Dimension(), g.Dimension(), nil)
	rows.Copy(g.Rows)
	for k := range g.Dimension() {
		rows.Set(g.Cells()+k, k, math.Sqrt(2*g.Penalty/float64(g.Classes)))
	}
	return &design.Group{Classes: g.Classes, Rows: rows, Noise: design.Rounding, Counts: slices.Concat(g.Counts, make([]int64, g.Dimension()))}
}

// addPenalty adds P/T to the information at n nodes of a cone, and multiplies
// their weights by exp(−wᵀPw/2).
func (in *integrator) addPenalty(b *block, c cone, n int) {
	curvature, difference, exponent := b.variance[:n], b.odds[0][:n], b.odds[1][:n]
	vec.Fill(curvature, 1/float64(in.group.Rounds()))
	clear(exponent)
	for row := in.group.Cells(); row < len(c[0].slopes); row++ {
		for l := range in.group.Classes {
			for k := range l {
				var x [MaxParameters]float64
				clear(difference)
				for axis, edge := range c {
					// With more classes, an axis is the gap between two neighbouring ones.
					if in.group.Classes == 2 || k <= axis && axis < l {
						x[axis] = math.Abs(edge.slopes[row])
						vec.Axpy(difference, x[axis], b.nodes[axis][:])
					}
				}
				b.add(curvature, x, len(c))
				vec.MulAdd(exponent, difference, difference)
			}
		}
	}
	vec.Scale(exponent, -0.5, exponent)
	vec.Exp(exponent, exponent)
	vec.Mul(b.weights[0][:n], b.weights[0][:], exponent)
}
