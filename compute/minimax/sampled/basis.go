package sampled

import (
	"cmp"
	"container/heap"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/regretd/regretd/compute/internal/linalg"
	"github.com/regretd/regretd/compute/internal/logspace"
	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/softmax"
)

const (
	// maxEdges bounds the edges that one basis is chosen from.
	maxEdges = 8192
	// maxAmplification is the most by which a usable basis magnifies the
	// rounding of the weights in its own logits.
	maxAmplification = 1e12
	// slopeNoise is how much noisier than the rows a logit along one of its rays may be.
	slopeNoise = 1e3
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

func (s *star) key() string {
	key := binary.AppendUvarint(nil, uint64(s.dilation))
	for _, x := range append([]int{s.cell, len(s.classes)}, s.classes...) {
		key = binary.AppendUvarint(key, uint64(x))
	}
	return string(key)
}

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
	// defensive is set on a basis drawn at random, which is kept whatever the samples say.
	defensive bool
}

func (b *basis) usable() bool { return b != nil && b.amplification < maxAmplification }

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
// dependent its rows are. It takes all the edges of some cells, or any edges.
func (p *problem) randomBasis(random *rand.Rand, dilation float64, wholeCells bool) *basis {
	gumbel := func() float64 { return -math.Log(random.ExpFloat64()) }
	cells := p.candidateCells(random)
	edges := make([]edge, 0, len(cells)*(p.Classes-1))
	for _, cell := range cells {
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
	cells := p.candidateCells(random)
	edges := make([]edge, 0, len(cells)*(p.Classes-1))
	for _, cell := range cells {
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

// farNeighbour returns the basis of greatest reach that differs from b in the
// cell of one edge, if that reach is beyond far, and otherwise b. It finds a
// near tie from a basis that holds either of its rows.
func (p *problem) farNeighbour(b *basis, far float64, random *rand.Rand) *basis {
	var edges []edge
	for _, s := range b.stars {
		for _, class := range s.classes[1:] {
			edges = append(edges, edge{cell: s.cell, hub: s.classes[0], class: class})
		}
	}
	const mostTried = 8
	place, newCell, direction := -1, 0, make([]float64, p.Dimension)
	for _, i := range random.Perm(len(edges))[:min(len(edges), mostTried)] {
		dual := b.inverse.Row(i)
		clear(direction)
		for k, class := range [2]int{edges[i].class, edges[i].hub} {
			if class > 0 {
				vec.Axpy(direction, float64(1-2*k), dual[(class-1)*p.Dimension:])
			}
		}
		length := floats.Norm(dual, math.Inf(1))
		for cell := range p.Counts {
			if slope, _ := linalg.SnappedDot(p.Row(cell), direction, slopeNoise*p.noise); slope != 0 && length > far*math.Abs(slope) {
				place, newCell, far = i, cell, length/math.Abs(slope)
			}
		}
	}
	// A cell's edges must share their hub.
	if place < 0 || slices.ContainsFunc(edges, func(e edge) bool { return e.cell == newCell && e.hub != edges[place].hub }) {
		return b
	}
	edges[place].cell, edges[place].priority = newCell, -1
	return cmp.Or(p.greedyBasis(edges, b.stars[0].dilation), b)
}

// greedyBasis takes each edge, by falling priority, that is independent of those
// before it. It returns nil if rounding leaves too few.
func (p *problem) greedyBasis(edges queue, dilation float64) *basis {
	elimination, vector := linalg.NewElimination(p.parameters, p.noise), make([]float64, p.parameters)
	var taken []edge
	for heap.Init(&edges); len(edges) > 0; heap.Pop(&edges) {
		e := edges[0]
		if softmax.Contrast(vector, p.Row(e.cell), e.class, e.hub); !elimination.Add(vector) {
			continue
		}
		if taken = append(taken, e); len(taken) == p.parameters {
			return p.arrange(taken, elimination, dilation)
		}
	}
	return nil
}

// A queue is a heap of edges with the highest priority first.
type queue []edge

func (q *queue) Len() int           { return len(*q) }
func (q *queue) Less(i, j int) bool { return (*q)[i].priority > (*q)[j].priority }
func (q *queue) Swap(i, j int)      { (*q)[i], (*q)[j] = (*q)[j], (*q)[i] }
func (q *queue) Push(e any)         { *q = append(*q, e.(edge)) }
func (q *queue) Pop() any           { *q = (*q)[:len(*q)-1]; return nil }

// arrange groups the edges that an elimination took into stars.
func (p *problem) arrange(edges []edge, elimination *linalg.Elimination, dilation float64) *basis {
	size, duals, b := p.parameters, elimination.Duals, &basis{logScale: elimination.LogDet}
	order, reaches, vector := make([]int, size), make([]float64, size), make([]float64, size)
	for i := range size {
		order[i] = i
		for j, x := range duals.Row(i) {
			reaches[j] = max(reaches[j], math.Abs(x))
		}
	}
	slices.SortFunc(order, func(i, j int) int { return cmp.Or(edges[i].cell-edges[j].cell, edges[i].class-edges[j].class) })
	b.inverse, b.reach = vec.Zeros(size, size), slices.Max(reaches)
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
		vec.Scale(b.inverse.Row(row), sign*dilation, duals.Row(i))
		softmax.Contrast(vector, p.Row(e.cell), e.class, e.hub)
		_, terms := linalg.SnappedDot(vector, reaches, 0)
		b.amplification = max(b.amplification, terms)
	}
	b.logScale -= float64(size) * math.Log(dilation)
	for _, s := range b.stars {
		half := float64(len(s.classes)) / 2
		b.logScale += logspace.Gamma(half) - half*math.Log(math.Pi)
		b.key += s.key()
	}
	return b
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
