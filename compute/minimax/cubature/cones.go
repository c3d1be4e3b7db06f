package cubature

import (
	"context"
	"math"
	"math/big"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/regretd/regretd/compute/design"
)

// A ray is a direction in weight space, known by how each row's logit changes
// along it.
type ray struct {
	// slopes are scaled so that the steepest is ±1. Zeros are exact.
	slopes []float64
	// gentlest is the least size of a slope that is not zero.
	gentlest float64
}

func newRay(slopes []float64) *ray {
	r, steepest := &ray{slopes, 1}, math.SmallestNonzeroFloat64
	for _, slope := range slopes {
		steepest = max(steepest, math.Abs(slope))
	}
	for row, slope := range slopes {
		if slopes[row] /= steepest; slope != 0 {
			r.gentlest = min(r.gentlest, math.Abs(slopes[row]))
		}
	}
	return r
}

// A cone is spanned by a ray for each parameter, and crossed by no plane on which
// classes tie. Only the sizes of the slopes matter with two classes.
type cone []*ray

// cut returns cones whose images under the permutations of the classes tile the
// weight space.
func cut(ctx context.Context, g *design.Group) ([]cone, error) {
	if g.Penalty > 0 {
		g = withPenaltyRows(g)
	}
	if g.Dimension() == 1 {
		return []cone{slices.Repeat(cone{newRay(mat.Col(nil, 0, g.Rows))}, g.Parameters())}, nil
	}
	whole, err := g.WholeAsGiven(ctx)
	if err != nil {
		return nil, err
	}
	a := &arrangement{group: g, whole: whole, rays: map[[2]int]*ray{}, minors: make([]big.Int, g.Cells())}
	regions := a.orthants()
	for row := range g.Cells() {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		for i := range len(regions) {
			if above, below, crossed := a.split(regions[i], row); crossed {
				regions[i] = above
				regions = append(regions, below)
			}
		}
	}
	var cones []cone
	for _, c := range regions {
		if len(c.corners) == 2 {
			cones = append(cones, cone{c.corners[0].ray, c.corners[1].ray})
		}
		for i := 2; i < len(c.corners); i++ {
			cones = append(cones, cone{c.corners[0].ray, c.corners[i-1].ray, c.corners[i].ray})
		}
	}
	return cones, nil
}

// An arrangement is the hyperplane arrangement of two classes in two or three
// dimensions. Each row has a plane: the weights at which its logit is zero.
type arrangement struct {
	group *design.Group
	whole [][]*big.Int
	// basis holds independent rows, whose planes bound the first regions.
	basis  []int
	rays   map[[2]int]*ray
	minors []big.Int
}

// noPlane stands for the second plane, which a ray in two dimensions does not need.
const noPlane = -1

// A region is one of the convex cones between the planes: a sector in two
// dimensions, and the cone over a polygon in three.
type region struct {
	corners []corner
	// sides holds the sign of each basis row's logit inside.
	sides [MaxParameters]float64
}

// A corner is sign × ray. The side from it to the next lies on a plane.
type corner struct {
	*ray
	sign  float64
	plane int
}

// orthants returns half of the regions that the basis makes. The others are
// their opposites.
func (a *arrangement) orthants() []region {
	dimension := a.group.Dimension()
	for k := range dimension {
		for row := range a.group.Cells() {
			entries := a.group.Rows.RawRowView(row)
			if entries[k] != 0 && !slices.ContainsFunc(entries[:k], nonZero) && !slices.ContainsFunc(entries[k+1:], nonZero) {
				a.basis = append(a.basis, row)
				break
			}
		}
	}
	regions := make([]region, 1<<(dimension-1))
	for i := range regions {
		c := &regions[i]
		for k := range dimension {
			c.sides[k] = float64(1 - 2*(i>>k&1))
		}
		for k := range dimension {
			plane := noPlane
			if dimension == 3 {
				plane = a.basis[(k+2)%3]
			}
			c.corners = append(c.corners, a.corner(c, a.basis[(k+1)%dimension], plane))
		}
	}
	return regions
}

func nonZero(x float64) bool { return x != 0 }

// corner returns where row's plane meets another, within the orthant of c.
func (a *arrangement) corner(c *region, row, plane int) corner {
	key := [2]int{max(row, plane), min(row, plane)}
	if a.rays[key] == nil {
		a.rays[key] = a.meet(key[0], key[1])
	}
	inside := 0.0
	for k, b := range a.basis {
		inside += c.sides[k] * a.rays[key].slopes[b]
	}
	return corner{a.rays[key], math.Copysign(1, inside), plane}
}

// split cuts a region along row's plane, if that crosses it.
func (a *arrangement) split(c region, row int) (above, below region, crossed bool) {
	logit := func(i int) float64 {
		at := c.corners[i%len(c.corners)]
		return at.sign * at.slopes[row]
	}
	lowest, highest := 0.0, 0.0
	for i := range c.corners {
		lowest, highest = min(lowest, logit(i)), max(highest, logit(i))
	}
	if lowest == 0 || highest == 0 {
		return c, c, false
	}
	if a.group.Dimension() == 2 {
		middle := a.corner(&c, row, noPlane)
		return region{[]corner{c.corners[0], middle}, c.sides}, region{[]corner{middle, c.corners[1]}, c.sides}, true
	}
	half := func(side float64) region {
		h := region{sides: c.sides}
		for i, from := range c.corners {
			here, next := side*logit(i), side*logit(i+1)
			if here == 0 && next < 0 {
				from.plane = row
			}
			if here >= 0 {
				h.corners = append(h.corners, from)
			}
			if here > 0 && next < 0 || here < 0 && next > 0 {
				crossing := a.corner(&c, row, from.plane)
				if here > 0 {
					crossing.plane = row
				}
				h.corners = append(h.corners, crossing)
			}
		}
		return h
	}
	return half(1), half(-1), true
}

// meet returns the ray on two planes. Its slopes are minors of the rows, found
// in whole numbers so that near ties keep all their digits.
func (a *arrangement) meet(first, second int) *ray {
	var product big.Int
	normal := make([]big.Int, a.group.Dimension())
	if p := a.whole[first]; second == noPlane {
		normal[0].Neg(p[1])
		normal[1].Set(p[0])
	} else {
		for k, q := 0, a.whole[second]; k < 3; k++ {
			normal[k].Mul(p[(k+1)%3], q[(k+2)%3])
			normal[k].Sub(&normal[k], product.Mul(p[(k+2)%3], q[(k+1)%3]))
		}
	}
	longest := 0
	for row, entries := range a.whole {
		minor := a.minors[row].SetInt64(0)
		if a.onlyNoise(first, second, row) {
			continue
		}
		for k, x := range entries {
			minor.Add(minor, product.Mul(x, &normal[k]))
		}
		longest = max(longest, minor.BitLen())
	}
	slopes := make([]float64, len(a.whole))
	for row := range slopes {
		dropped := max(a.minors[row].BitLen()-62, 0)
		slopes[row] = math.Ldexp(float64(product.Rsh(&a.minors[row], uint(dropped)).Int64()), dropped-longest)
	}
	return newRay(slopes)
}

// onlyNoise reports whether a minor's terms cancel to within the rounding that
// the client left in the rows.
func (a *arrangement) onlyNoise(first, second, third int) bool {
	if a.group.Noise <= design.Rounding {
		return false
	}
	p, r := a.group.Rows.RawRowView(first), a.group.Rows.RawRowView(third)
	var minor, terms float64
	if second == noPlane {
		minor, terms = p[0]*r[1]-p[1]*r[0], math.Abs(p[0]*r[1])+math.Abs(p[1]*r[0])
	} else {
		for k, q := 0, a.group.Rows.RawRowView(second); k < 3; k++ {
			plus, minus := r[k]*p[(k+1)%3]*q[(k+2)%3], r[k]*p[(k+2)%3]*q[(k+1)%3]
			minor, terms = minor+plus-minus, terms+math.Abs(plus)+math.Abs(minus)
		}
	}
	return math.Abs(minor) < a.group.Noise*terms
}
