package cubature

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/regretd/regretd/compute/design"
)

const (
	// The step of the first rule, and the factor from each to the next. The
	// ratio is irrational, so that no two rules share their errors.
	firstStep, stepRatio = 1.0, math.Sqrt2 / 2
	// gentlest is the smallest slope that an axis is extended for.
	gentlest = 1e-130
)

// The cutoffs of an integral say where its tails may be dropped.
type cutoffs struct {
	// near is the distance from a face, in the steepest row's logit.
	near float64
	// far is the logit beyond which a row no longer matters.
	far float64
}

// newCutoffs returns cutoffs that lose at most the share lost of the volume.
//
// By Cauchy-Binet the integrand is the 2-norm of one term for each basis of
// rows. A term has under 2 exp(−far/2) of its mass beyond far in each of its
// logits, and the terms' masses add up to at most √bases × V.
func newCutoffs(g *design.Group, lost float64) cutoffs {
	parameters := float64(g.Parameters())
	logBases := parameters * math.Log(float64(g.Cells()*g.Classes*(g.Classes-1)/2))
	return cutoffs{near: lost / 8, far: logBases + 2*math.Log(4*parameters/lost)}
}

// A rule integrates over (0, ∞) by the trapezoid rule in u, where
//
//	t = exp(u − exp(−u))
//
// (Takahasi and Mori 1974). Its nodes grow as they are needed.
type rule struct {
	step, far      float64
	first          int
	nodes, weights []float64
}

func newRule(level int, c cutoffs) *rule {
	r := &rule{step: firstStep * math.Pow(stepRatio, float64(level)), far: c.far}
	for node, _ := r.at(r.first); node > c.near; node, _ = r.at(r.first) {
		r.first--
	}
	return r
}

func (r *rule) at(index int) (node, weight float64) {
	u := float64(index) * r.step
	squeeze := math.Exp(-u)
	node = math.Exp(u - squeeze)
	return node, r.step * node * (1 + squeeze)
}

// An axis is a rule cut off at some distance.
type axis struct{ nodes, weights []float64 }

// flat stands for the axes that a cone of fewer than three does not have.
var flat = axis{[]float64{0}, []float64{1}}

func (r *rule) axis(reach float64) axis {
	for count := 0; ; count++ {
		if count == len(r.nodes) {
			node, weight := r.at(r.first + count)
			r.nodes, r.weights = append(r.nodes, node), append(r.weights, weight)
		}
		if r.nodes[count] > reach {
			return axis{r.nodes[:count+1], r.weights[:count+1]}
		}
	}
}

// A grid is a product of axes. The first varies fastest.
type grid [MaxParameters]axis

// grid returns the nodes of a cone. An axis ends when every row whose logit
// changes along it is past far: each basis of rows has one, so the determinant
// has died away. Slopes after those of the cells belong to a penalty, and then
// the axis ends when that passes far.
func (r *rule) grid(c cone, cells int) grid {
	g := grid{flat, flat, flat}
	for k, edge := range c {
		reach := r.far / max(edge.gentlest, gentlest)
		if penalty := edge.slopes[cells:]; len(penalty) > 0 {
			reach = math.Sqrt(2*r.far) / max(floats.Norm(penalty, 2), gentlest)
		}
		g[k] = r.axis(reach)
	}
	return g
}

func (g *grid) nodes() int { return len(g[0].nodes) * len(g[1].nodes) * len(g[2].nodes) }
