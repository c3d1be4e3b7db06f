package sampled

import (
	"math"

	"github.com/regretd/regretd/compute/internal/qmc"
	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/softmax"
)

// A mixture is the proposal for the weights. Its first components are a ladder
// of Student-t distributions of rising scales, which cover the
// bulk when many cells are informative. The rest are bases, which cover the ridges.
type mixture struct {
	parameters, degrees int
	rungs               []shape
	// spanning, if not nil, is a component that stands for every basis.
	spanning *spanning
	profile  profile
	bases    []*basis
	// ladderOnly is set if it is to gain no bases.
	ladderOnly bool
	// shares holds the probability of each component: the ladder, spanning, then the bases.
	shares []float64

	// stars lists the bases' distinct stars with their edges over their
	// dilation, and members holds each basis's places in that list.
	stars   []vec.Matrix
	members [][]int
}

// firstBasis returns the place of the first basis among the components.
func (m *mixture) firstBasis() int {
	if m.spanning != nil {
		return len(m.rungs) + 1
	}
	return len(m.rungs)
}

// with returns a copy of the mixture that has other bases and shares.
func (m mixture) with(p *problem, bases []*basis, shares []float64) *mixture {
	m.bases, m.shares, m.stars, m.members = bases, shares, nil, make([][]int, len(bases))
	places := map[string]int{}
	for i, b := range bases {
		for _, star := range b.stars {
			key := star.key()
			if _, known := places[key]; !known {
				edges := vec.Zeros(len(star.classes)-1, p.parameters)
				for row, class := range star.classes[1:] {
					softmax.Contrast(edges.Row(row), p.Row(star.cell), class, star.classes[0])
				}
				vec.Scale(edges.Data, 1/star.dilation, edges.Data)
				places[key], m.stars = len(m.stars), append(m.stars, edges)
			}
			m.members[i] = append(m.members[i], places[key])
		}
	}
	return &m
}

// cost returns that of one density.
func (m *mixture) cost() float64 {
	size := float64(m.parameters)
	cost := size*size/20 + 8*size + (4+size*size/20)*float64(len(m.rungs))
	if m.spanning != nil {
		cost += m.spanning.cost
		if m.spanning.listing == nil {
			cost += 2.5 * m.spanning.cost
		}
	}
	for _, edges := range m.stars {
		cost += float64(edges.Rows) * (size/10 + 2.5)
	}
	for _, members := range m.members {
		cost += 0.2*float64(len(members)) + 2
	}
	return cost
}

// A proposer draws from a mixture and evaluates it, for one worker.
type proposer struct {
	*mixture
	points  *qmc.Sequence
	spanner *spanner
	// spanned is the range of lanes last drawn from the spanning component.
	spanned [2]int
	// terms holds each component's share of the density last evaluated.
	terms, starTerms vec.Matrix
	standard, logits vec.Matrix
	logSums, scratch []float64
}

func newProposer(p *problem) *proposer {
	memory := p.lanesOf(2)
	return &proposer{
		points: p.newSequence(), standard: p.lanesOf(p.parameters), logits: p.lanesOf(p.Classes),
		logSums: memory.Row(0), scratch: memory.Row(1),
	}
}

func (q *proposer) use(p *problem, m *mixture) {
	if m.spanning != nil && q.spanner == nil {
		q.spanner = newSpanner(m.spanning)
	}
	if q.mixture != m {
		if m.spanning != nil {
			q.spanner.spanning = m.spanning
		}
		q.mixture, q.terms, q.starTerms = m, p.lanesOf(len(m.shares)), p.lanesOf(len(m.stars))
	}
}

// draw fills the lanes of weights from the points that begin at first. Each
// component gets a run of the sequence in proportion to its share. The draws
// follow the mixture's density once they are given the weights in logWeights.
func (q *proposer) draw(logWeights []float64, weights vec.Matrix, first int) {
	clear(logWeights)
	q.spanned = [2]int{}
	start, last, total := first, first+weights.Cols, 0.0
	for component, share := range q.shares {
		total += share
		end := min(q.points.Below(total), last)
		if component == len(q.shares)-1 {
			end = last
		}
		if end <= start {
			continue
		}
		q.points.Select(start, end)
		switch dst := columnsOf(weights, start-first, end-first); {
		case component < len(q.rungs):
			q.drawStudent(dst, q.rungs[component])
		case component < q.firstBasis() && q.spanning.listing != nil:
			q.spanning.listing.draw(dst, columnsOf(q.standard, 0, dst.Cols), q.profile, q.points, start, total-share, share)
		case component < q.firstBasis():
			q.spanned = [2]int{start - first, end - first}
			q.spanner.draw(logWeights[start-first:end-first], dst, q.profile, q.points)
		default:
			q.drawBasis(dst, q.bases[component-q.firstBasis()])
		}
		start = end
	}
}

func (q *proposer) drawStudent(dst vec.Matrix, rung shape) {
	standard, divisors := columnsOf(q.standard, 0, dst.Cols), q.scratch[:dst.Cols]
	q.points.ChiSquares(divisors, q.degrees)
	vec.Scale(divisors, 1/(float64(q.degrees)), divisors)
	vec.Sqrt(divisors, divisors)
	q.points.Normals(standard, false)
	for i := range standard.Rows {
		vec.Div(standard.Row(i), standard.Row(i), divisors)
	}
	vec.MatMul(dst, rung.colour, standard)
}

// drawBasis uses that squared normals are in Dirichlet(½, …, ½) proportions.
func (q *proposer) drawBasis(dst vec.Matrix, b *basis) {
	edges, row := columnsOf(q.standard, 0, dst.Cols), 0
	for _, star := range b.stars {
		normals := columnsOf(rowsOf(q.logits, 0, len(star.classes)), 0, dst.Cols)
		q.points.Normals(normals, true)
		for class := 1; class < normals.Rows; class++ {
			edge := edges.Row(row)
			vec.Div(edge, normals.Row(class), normals.Row(0))
			vec.Mul(edge, edge, edge)
			vec.Log(edge, edge)
			row++
		}
	}
	vec.MatTMul(dst, b.inverse, edges)
}

// logDensity sets dst to the mixture's log density at the weights.
func (q *proposer) logDensity(dst []float64, weights vec.Matrix) {
	if len(q.shares) == 1 && q.spanning != nil {
		q.spanner.logDensity(dst, weights, q.profile, 1)
		vec.Affine(q.terms.Data, 0, dst, 1)
		return
	}
	for i, rung := range q.rungs {
		term := q.terms.Row(i)
		vec.MatMul(q.standard, rung.whiten, weights)
		softmax.Dot(term, q.standard.Data, q.standard.Data)
		studentLogDensity(term, term, weights.Rows, float64(q.degrees))
		vec.Affine(term, 1, term, math.Log(q.shares[i])-rung.logDet)
	}
	if q.spanning != nil {
		q.spanner.logDensity(q.terms.Row(len(q.rungs)), weights, q.profile, q.shares[len(q.rungs)])
	}
	for i, edges := range q.stars {
		vec.MatMul(rowsOf(q.logits, 1, edges.Rows), edges, weights)
		starLogDensity(q.starTerms.Row(i), rowsOf(q.logits, 0, edges.Rows+1), q.logSums, q.scratch)
	}
	for i, members := range q.members {
		component := q.firstBasis() + i
		term := q.terms.Row(component)
		vec.Affine(term, 1, q.starTerms.Row(members[0]), math.Log(q.shares[component])+q.bases[i].logScale)
		for _, star := range members[1:] {
			vec.Add(term, term, q.starTerms.Row(star))
		}
	}
	softmax.Normalise(q.terms.Data, dst, q.scratch)
}

// newSequence returns quasi-random points with coordinates enough for any component.
func (p *problem) newSequence() *qmc.Sequence {
	return qmc.NewSequence(3*p.parameters+p.ladderDegrees(), p.lanes)
}
