package sampled

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/regretd/regretd/compute/internal/linalg"
	"github.com/regretd/regretd/compute/internal/qmc"
	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/softmax"
)

const (
	// maxOuterEntries bounds the spanning component's table of outer products.
	maxOuterEntries = 7 << 20
	// maxSpanningClasses is the most classes at which enough edges join the likeliest ones.
	maxSpanningClasses = 8
	// edgeBlock is the edges × lanes handled at once, few enough to stay in cache.
	edgeBlock = 2048
)

// spanning is the mixture of every basis of edges, which covers every ridge
// that is not due to mixed scales or near ties.
//
// It draws a basis S of edge vectors B with odds det² B_S · Π √count, and gives
// those edges independent logits of density h. With the importance weight
// 1/|det B_S|, the Cauchy-Binet formula sums the result over S to
//
//	det Σ_e √count_e h(⟨b_e, w⟩) b_e b_eᵀ.
type spanning struct {
	*problem
	// edges holds the vectors, and frame holds them times ⁴√count in the
	// coordinates of shape, where its columns are orthonormal.
	edges, frame vec.Matrix
	shape
	// leverages holds the squared length of each row of frame, and roots each ⁴√count.
	leverages, roots []float64
	// outers holds √count · b bᵀ, packed, in a column for each edge of a block.
	outers []vec.Matrix
	// logMass is about the log of the mean importance weight, which is divided out.
	logMass float64
	// listing, if not nil, gives the bases in place of random draws.
	listing *listing
	// cost is that of one density.
	cost float64
}

// outerEntries returns the size of the table of outer products.
func (p *problem) outerEntries() int {
	return len(p.Counts) * softmax.Triangle(p.Classes-1) * softmax.Triangle(p.parameters)
}

func (p *problem) spannable() bool {
	return p.outerEntries() <= maxOuterEntries && p.Classes <= maxSpanningClasses
}

// newSpanning returns nil if there are too many edges.
func newSpanning(p *problem, random *rand.Rand) *spanning {
	edges, size := len(p.Counts)*softmax.Triangle(p.Classes-1), p.parameters
	if !p.spannable() {
		return nil
	}
	model := softmax.Model{Dimension: size, Classes: 2, Rows: make([]float64, edges*size)}
	for cell, count := range p.Counts {
		for class := range p.Classes {
			for hub := range class {
				softmax.Contrast(model.Row(len(model.Counts)), p.Row(cell), class, hub)
				model.Counts = append(model.Counts, math.Sqrt(count))
			}
		}
	}
	s := &spanning{problem: p, edges: vec.Dense(model.Rows, edges, size), roots: make([]float64, edges), cost: determinantCost(edges, size, 2)}
	s.frame, s.shape, s.leverages = orthonormalised(model)
	vec.Sqrt(s.roots, model.Counts)
	for first, block := 0, edgeBlock/p.lanes; first < edges; first += block {
		s.outers = append(s.outers, outerProducts(model.Cells(first, min(first+block, edges))))
	}

	points, logWeights := p.newSequence(), make([]float64, p.lanes)
	points.Restart(random, p.lanes)
	points.Select(0, p.lanes)
	newSpanner(s).draw(logWeights, p.lanesOf(size), profile{1, 0, 1}, points)
	s.logMass = floats.LogSumExp(logWeights) - math.Log(float64(p.lanes))
	return s
}

func outerProducts(model softmax.Model) vec.Matrix {
	cells, entries := len(model.Counts), softmax.Triangle(model.Dimension)
	outer := vec.Zeros(entries, cells)
	for i := range model.Dimension {
		for j := range i + 1 {
			products := outer.Row(softmax.Packed(i, j))
			for cell, count := range model.Counts {
				products[cell] = count * model.Rows[cell*model.Dimension+i] * model.Rows[cell*model.Dimension+j]
			}
		}
	}
	return outer
}

// A spanner draws from a spanning component and evaluates it, for one worker.
type spanner struct {
	*spanning
	// masses holds each edge's squared distance from the span of those drawn,
	// and overlaps its product with the last of axes, which are orthonormal and span them.
	masses, overlaps, axes []float64
	// standard holds the weights in the coordinates of the shape.
	standard, lane vec.Matrix
	sum            vec.Matrix
	root           linalg.Cholesky
	lost           []bool
}

func newSpanner(s *spanning) *spanner {
	return &spanner{
		spanning: s, masses: s.lanesOf(s.edges.Rows).Data, overlaps: s.lanesOf(s.edges.Rows).Data, axes: s.lanesOf(s.parameters * s.parameters).Data,
		standard: s.lanesOf(s.parameters), lane: s.lanesOf(5), sum: s.lanesOf(softmax.Triangle(s.parameters)), lost: make([]bool, s.lanes),
	}
}

// logDensity sets dst to the log of share times the density, or to logZero where rounding hides it.
func (s *spanner) logDensity(dst []float64, weights vec.Matrix, h profile, share float64) {
	clear(s.sum.Data)
	first := 0
	for _, outer := range s.outers {
		logits := vec.Dense(s.overlaps[:outer.Cols*s.lanes], outer.Cols, s.lanes)
		vec.MatMul(logits, rowsOf(s.edges, first, outer.Cols), weights)
		vec.SechCauchy(logits.Data, logits.Data, (1-h.tailShare)/(math.Pi*h.dilation), 0.5/h.dilation, h.tailShare*h.tailWidth/math.Pi, h.tailWidth)
		vec.MatMulAdd(s.sum, outer, logits)
		first += outer.Cols
	}
	s.root.Factor(s.sum.Data, s.parameters)
	s.root.LogDet(dst)
	vec.Affine(dst, 1, dst, math.Log(share)+2*s.logDet-s.logMass)
	findLost(s.lost, &s.root, s.sum.Data, lostPivot)
	for lane, lost := range s.lost {
		if lost {
			dst[lane] = logZero
		}
	}
}

// draw fills dst and its log importance weights, taking one edge at a time in every lane.
func (s *spanner) draw(logWeights []float64, dst vec.Matrix, h profile, points *qmc.Sequence) {
	size, edges, lanes := s.parameters, s.edges.Rows, dst.Cols
	masses, overlaps := vec.Dense(s.masses, edges, lanes), vec.Dense(s.overlaps, edges, lanes)
	standard := vec.Dense(s.standard.Data[:size*lanes], size, lanes)
	lane := columnsOf(s.lane, 0, lanes)
	chosen, roots, logits, products := lane.Row(0), lane.Row(1), lane.Row(2), lane.Row(3)
	clear(standard.Data)
	clear(overlaps.Data[:edges*lanes])
	vec.Affine(logWeights, 0, standard.Data, s.logDet-s.logMass)
	for edge, leverage := range s.leverages {
		vec.Affine(masses.Row(edge), 0, standard.Data, leverage)
	}
	for step := range size {
		points.Uniforms(products)
		vec.Scale(products, float64(size-step)*(1-0x1p-40), products)
		clear(chosen)
		for edge := range edges {
			vec.Sift(masses.Row(edge), products, chosen, overlaps.Row(edge))
		}
		axis := s.axes[step*size*lanes:][:size*lanes]
		for lane, place := range chosen {
			edge := min(int(place), edges-1)
			roots[lane] = s.roots[edge]
			for i, x := range s.frame.Row(edge) {
				axis[i*lanes+lane] = x
			}
		}
		h.draw(logits, products, points)
		vec.Mul(logits, logits, roots)
		softmax.Dot(products, axis, standard.Data)
		vec.Sub(logits, logits, products)

		lengths := s.orthonormalise(axis, step, products)
		vec.Div(logits, logits, lengths)
		for i := range size {
			vec.MulAdd(standard.Row(i), logits, axis[i*lanes:])
		}
		vec.Div(roots, roots, lengths)
		vec.AddLog(logWeights, 1, roots)
		if step+1 < size {
			vec.MatMul(overlaps, s.frame, vec.Dense(axis, size, lanes))
		}
	}
	vec.MatMul(dst, s.colour, standard)
}

// orthonormalise makes axis a unit vector at right angles to the earlier axes.
// It returns its length before scaling, in the memory of products.
func (s *spanner) orthonormalise(axis []float64, earlier int, products []float64) (lengths []float64) {
	lanes := len(products)
	for k := range earlier {
		other := s.axes[k*len(axis):][:len(axis)]
		softmax.Dot(products, axis, other)
		for at := 0; at < len(axis); at += lanes {
			vec.LessProduct(axis[at:at+lanes], axis[at:], products, other[at:])
		}
	}
	softmax.Dot(products, axis, axis)
	vec.PivotRoot(products, products, products, 0)
	inverses := s.lane.Row(4)[:lanes]
	vec.Reciprocal(inverses, products, 0)
	for at := 0; at < len(axis); at += lanes {
		vec.Mul(axis[at:at+lanes], axis[at:], inverses)
	}
	return products
}
