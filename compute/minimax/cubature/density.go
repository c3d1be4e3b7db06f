package cubature

import (
	"math"
	"slices"

	"github.com/regretd/regretd/compute/internal/vec"
)

const (
	// blockNodes is the number of nodes whose state fits the first cache.
	blockNodes = 256
	// emptyPivot stands for 0, which a rotation would divide by.
	emptyPivot = 1e-300
)

type lanes = [blockNodes]float64

// A block is scratch space for a run of nodes.
//
// The information is kept as UᵀDU and never as a matrix. Far along a plane of ties it
// is nearly singular, and a determinant's rounding there, under the square
// root, would cost half the digits.
type block struct {
	// Each node's coordinates and weights, by axis.
	nodes, weights [MaxParameters]lanes
	// The diagonal of D, and the entries of U above its diagonal of ones.
	pivots, upper [MaxParameters]lanes
	variance      lanes
	// With more than two classes: a row's probabilities, and each pair's weight.
	odds  [MaxParameters + 1]lanes
	pairs [MaxParameters * (MaxParameters + 1) / 2]lanes
}

// sum returns the weighted sum of √det I, in the cone's coordinates, over the
// nodes from start to end.
func (in *integrator) sum(b *block, c cone, g *grid, start, end int) float64 {
	n := end - start
	b.load(g, start, n)
	if in.group.Classes == 2 {
		in.addRows(b, c, n)
	} else {
		in.addPairs(b, c[0].slopes[:len(in.shares)], n)
	}
	if in.group.Penalty > 0 {
		in.addPenalty(b, c, n)
	}
	// Each axis's root and weight nearly cancel, so the product cannot overflow.
	product := b.weights[0][:n]
	for k := range c {
		vec.Sqrt(b.pivots[k][:n], b.pivots[k][:])
		if k > 0 {
			vec.Mul(b.pivots[k][:n], b.pivots[k][:], b.weights[k][:])
		}
		vec.Mul(product, product, b.pivots[k][:])
	}
	return vec.Sum(product)
}

// emptyPivots is copied, which is quicker than filling.
var emptyPivots = slices.Repeat([]float64{emptyPivot}, blockNodes)

// load fills in n nodes from start, with no information yet.
func (b *block) load(g *grid, start, n int) {
	for filled := 0; filled < n; {
		line, first := (start+filled)/len(g[0].nodes), (start+filled)%len(g[0].nodes)
		copy(b.weights[0][filled:n], g[0].weights[first:])
		end := filled + copy(b.nodes[0][filled:n], g[0].nodes[first:])
		for k, index := range [...]int{line % len(g[1].nodes), line / len(g[1].nodes)} {
			node, weight := g[k+1].nodes[index], g[k+1].weights[index]
			for i := filled; i < end; i++ {
				b.nodes[k+1][i], b.weights[k+1][i] = node, weight
			}
		}
		filled = end
	}
	for k := range MaxParameters {
		copy(b.pivots[k][:n], emptyPivots)
		clear(b.upper[k][:n])
	}
}

// add puts weight × xxᵀ into the information.
func (b *block) add(weight []float64, x [MaxParameters]float64, parameters int) {
	switch parameters {
	case 1:
		vec.Axpy(b.pivots[0][:len(weight)], x[0]*x[0], weight)
	case 2:
		vec.Rotate2(weight, b.pivots[0][:], b.pivots[1][:], b.upper[0][:], x[0], x[1])
	default:
		vec.Rotate3(weight, b.pivots[0][:], b.pivots[1][:], b.pivots[2][:], b.upper[0][:], b.upper[1][:], b.upper[2][:], x[0], x[1], x[2])
	}
}

// addRows forms the information of two classes.
func (in *integrator) addRows(b *block, c cone, n int) {
	// A row is skipped if its logit is past far at every node. The least node of each
	// slower axis is the block's first, unless the middle axis starts again in the block.
	middle, slowest := b.nodes[1][0], b.nodes[2][0]
	if b.nodes[2][n-1] != slowest {
		middle = 0
	}
	for row, share := range in.shares {
		var x [MaxParameters]float64
		for k, edge := range c {
			x[k] = math.Abs(edge.slopes[row])
		}
		if x[1]*middle+x[2]*slowest > in.cutoffs.far {
			continue
		}
		vec.ConeVariance(b.variance[:n], b.nodes[0][:], b.nodes[1][:], b.nodes[2][:], x[0], x[1], x[2], share)
		b.add(b.variance[:n], x, len(c))
	}
}

// addPairs forms the information of one feature and more classes, from
//
//	diag p − ppᵀ = Σ over k < l of p_k p_l (e_k − e_l)(e_k − e_l)ᵀ.
//
// The coordinates are the gaps between the classes' sorted weights.
func (in *integrator) addPairs(b *block, slopes []float64, n int) {
	classes := in.group.Classes
	for pair := range b.pairs {
		clear(b.pairs[pair][:n])
	}
	for row, slope := range slopes {
		// Walk down from the row's likeliest class: the first, or else the last.
		class, direction := 0, 1
		if slope < 0 {
			class, direction = classes-1, -1
		}
		total := b.variance[:n]
		for i := range total {
			total[i], b.odds[class][i] = 1, 1
		}
		for range classes - 1 {
			next := b.odds[class+direction][:n]
			vec.Scale(next, -math.Abs(slope), b.nodes[min(class, class+direction)][:])
			vec.Exp(next, next)
			vec.Mul(next, next, b.odds[class][:])
			vec.Add(total, total, next)
			class += direction
		}
		vec.Scale(total, 1/(math.Abs(slope)*math.Sqrt(in.shares[row])), total)
		pair := 0
		for l := range classes {
			vec.Div(b.odds[l][:n], b.odds[l][:], total)
			for k := range l {
				vec.MulAdd(b.pairs[pair][:n], b.odds[k][:], b.odds[l][:])
				pair++
			}
		}
	}
	pair := 0
	for l := range classes {
		for k := range l {
			var between [MaxParameters]float64
			for gap := k; gap < l; gap++ {
				between[gap] = 1
			}
			b.add(b.pairs[pair][:n], between, classes-1)
			pair++
		}
	}
}
