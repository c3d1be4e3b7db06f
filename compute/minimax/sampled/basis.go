package sampled

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/softmax"
)

const (
	// maxEdges bounds the edges that one basis is chosen from.
	maxEdges = 8192
	// maxAmplification is the most by which a usable basis magnifies the
	// rounding of the weights in its own logits.
	maxAmplification = 1e12
	// maxNoise bounds the share of its terms within which a sum is taken to be 0.
	maxNoise = 1e-5
)

// An edge is the difference of two logits of one cell.
type edge struct {
	cell, hub, class int
	priority         float64
}

// A star is the edges of one cell that a basis holds. They share the first class.
type star struct {
	cell    int
	classes []int
	// dilation multiplies the logits, which otherwise follow Dirichlet(½, …, ½).
	dilation float64
}

func (s *star) key() string { return fmt.Sprint(s.cell, s.classes, s.dilation) }

// A basis is as many independent edges as there are parameters. As a
// distribution it makes its stars independent. By the Cauchy-Binet formula, a
// mixture of all bases has tails as heavy as the Jeffreys density's.
type basis struct {
	stars []star
	// inverse has a row for each edge, in the stars' order: the weights that
	// set that edge to its dilation and the others to 0.
	inverse vec.Matrix
	// logScale is the log of the density's constant factor.
	logScale float64
	// reach is the largest weight that an undilated edge calls for, and
	// amplification the most by which an edge's terms cancel.
	reach, amplification float64
	key                  string
	// guard is set on a basis drawn at random, which is kept whatever the samples say.
	guard bool
}

// candidateCells returns every cell, or the pivots and a random few if there are too many.
func (p *problem) candidateCells(random *rand.Rand) []int {
	cells := random.Perm(len(p.Counts))
	if limit := maxEdges / (p.Classes - 1); len(cells) > limit {
		cells = append(cells[:limit], p.pivots...)
		slices.Sort(cells)
		cells = slices.Compact(cells)
	}
	return cells
}

// randomBasis draws a basis with odds of roughly Π √count, however nearly
// dependent its rows are.
func (p *problem) randomBasis(random *rand.Rand, dilation float64) *basis {
	gumbel := func() float64 { return -math.Log(random.ExpFloat64()) }
	wholeCells := random.IntN(2) == 0
	var edges []edge
	for _, cell := range p.candidateCells(random) {
		hub, noise := 0, gumbel()
		if p.Classes > 2 && !wholeCells {
			hub = random.IntN(p.Classes)
		}
		for class := range p.Classes {
			if class == hub {
				continue
			}
			if !wholeCells {
				noise = gumbel()
			}
			edges = append(edges, edge{cell, hub, class, math.Log(p.Counts[cell])/2 + noise})
		}
	}
	return p.greedyBasis(edges, dilation)
}

// basisAt returns a basis of the edges that hold the most information at the weights.
func (p *problem) basisAt(weights []float64, random *rand.Rand, dilation float64) *basis {
	logits := make([]float64, p.Classes)
	var edges []edge
	for _, cell := range p.candidateCells(random) {
		for class := 1; class < p.Classes; class++ {
			logits[class] = floats.Dot(p.Row(cell), weights[(class-1)*p.Dimension:][:p.Dimension])
		}
		hub, cellPriority := floats.MaxIdx(logits), math.Log(p.Counts[cell])+random.NormFloat64()
		for class, logit := range logits {
			if class != hub {
				edges = append(edges, edge{cell, hub, class, cellPriority + logit - logits[hub]})
			}
		}
	}
	return p.greedyBasis(edges, dilation)
}

// edgeVector sets dst to the coefficients of logit[class] − logit[hub] in the weights.
func (p *problem) edgeVector(dst []float64, cell, hub, class int) {
	clear(dst)
	if class > 0 {
		copy(dst[(class-1)*p.Dimension:], p.Row(cell))
	}
	if hub > 0 {
		vec.Scale(dst[(hub-1)*p.Dimension:][:p.Dimension], -1, p.Row(cell))
	}
}

// greedyBasis takes each edge, by falling priority, that is independent of those
// before it. It returns nil if rounding leaves too few.
func (p *problem) greedyBasis(edges []edge, dilation float64) *basis {
	slices.SortFunc(edges, func(a, b edge) int { return cmp.Compare(b.priority, a.priority) })
	size := p.parameters
	// The first len(taken) duals invert the edges taken, and the rest span their null space.
	duals, taken := make([][]float64, size), make([]edge, 0, size)
	memory := make([]float64, size*(size+2))
	for i := range duals {
		duals[i] = memory[(i+2)*size:][:size]
		duals[i][i] = 1
	}
	vector, products := memory[:size], memory[size:2*size]
	b, noise := &basis{}, p.noise
	for _, e := range edges {
		p.edgeVector(vector, e.cell, e.hub, e.class)
		next, pivot, pivotTerms := len(taken), -1, 0.0
		for i := next; i < size; i++ {
			var terms float64
			if products[i], terms = snappedDot(vector, duals[i], noise); products[i] != 0 && (pivot < 0 || math.Abs(products[i]) > math.Abs(products[pivot])) {
				pivot, pivotTerms = i, terms
			}
		}
		if pivot < 0 {
			continue
		}
		duals[next], duals[pivot], products[next], products[pivot] = duals[pivot], duals[next], products[pivot], products[next]
		// A pivot that came from cancellation magnifies the rounding in all that follows.
		noise = min(noise+p.noise*pivotTerms/math.Abs(products[next]), maxNoise)
		vec.Scale(duals[next], 1/products[next], duals[next])
		for i := range duals {
			if i < next {
				products[i], _ = snappedDot(vector, duals[i], p.noise)
			}
			if i != next && products[i] != 0 {
				subtractSnapped(duals[i], products[i], duals[next], noise)
			}
		}
		b.logScale += math.Log(math.Abs(products[next]))
		if taken = append(taken, e); len(taken) == size {
			p.arrange(b, taken, duals, dilation)
			return b
		}
	}
	return nil
}

// snappedDot returns Σ a · b, or 0 if that is within noise of the terms Σ |a · b|.
func snappedDot(a, b []float64, noise float64) (dot, terms float64) {
	for i, x := range a {
		dot, terms = dot+x*b[i], terms+math.Abs(x*b[i])
	}
	if math.Abs(dot) <= noise*terms {
		return 0, terms
	}
	return dot, terms
}

// arrange groups the edges into stars, and completes the basis.
func (p *problem) arrange(b *basis, edges []edge, duals [][]float64, dilation float64) {
	size := p.parameters
	order, reaches, vector := make([]int, size), make([]float64, size), make([]float64, size)
	for i, dual := range duals {
		order[i] = i
		for j, x := range dual {
			reaches[j] = max(reaches[j], math.Abs(x))
		}
	}
	slices.SortFunc(order, func(i, j int) int { return cmp.Or(edges[i].cell-edges[j].cell, edges[i].class-edges[j].class) })
	b.inverse, b.reach = vec.Dense(make([]float64, size*size), size, size), slices.Max(reaches)
	for row, i := range order {
		e, sign := edges[i], 1.0
		if p.Classes == 2 && e.hub == 1 {
			e.hub, e.class, sign = 0, 1, -1
		}
		if row == 0 || b.stars[len(b.stars)-1].cell != e.cell {
			b.stars = append(b.stars, star{e.cell, []int{e.hub}, dilation})
		}
		last := &b.stars[len(b.stars)-1]
		last.classes = append(last.classes, e.class)
		vec.Scale(b.inverse.Row(row), sign*dilation, duals[i])
		p.edgeVector(vector, e.cell, e.hub, e.class)
		_, terms := snappedDot(vector, reaches, 0)
		b.amplification = max(b.amplification, terms)
	}
	b.logScale -= float64(size) * math.Log(dilation)
	for _, s := range b.stars {
		half := float64(len(s.classes)) / 2
		b.logScale += logGamma(half) - half*math.Log(math.Pi)
		b.key += s.key()
	}
}

func logGamma(x float64) float64 {
	value, _ := math.Lgamma(x)
	return value
}

// starLogDensity sets dst to Σ ln √p over a star's classes. The rows of logits
// after the first hold its edges, and are lost.
func starLogDensity(dst []float64, logits vec.Matrix, logSums, scratch []float64) {
	if logits.Rows == 2 {
		vec.Softplus(logSums, logits.Row(1))
		vec.Scale(dst, 0.5, logits.Row(1))
	} else {
		clear(dst)
		clear(logits.Row(0))
		for class := 1; class < logits.Rows; class++ {
			vec.Axpy(dst, 0.5, logits.Row(class))
		}
		softmax.Normalise(logits.Data[:logits.Rows*logits.Cols], logSums, scratch)
	}
	vec.Axpy(dst, -float64(logits.Rows)/2, logSums)
}
