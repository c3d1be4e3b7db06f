package exact

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/regretd/regretd/compute/internal/vec"
)

const (
	// maxZonotopes limits the prefixes whose statistics are estimated afresh.
	maxZonotopes = 20
	// zonotopeSamples is the number of bases tried for each, and zonotopeWork limits their operations.
	zonotopeSamples, zonotopeWork = 12, 200_000
	// maxEnumerated is past the cells that can be enumerated.
	maxEnumerated = 64
	// maxCount is a number of statistics that nothing can visit.
	maxCount = 1e200
)

// A size estimates how many values the sufficient statistic of some cells can take.
type size struct {
	// orbits counts those that differ by more than a symmetry, and unmerged
	// does so as if no two sets of counts gave the same statistic.
	orbits, unmerged float64
	// boundary is the share of them with no finite best weights.
	// Only the size of all the cells has it.
	boundary float64
}

// sizes returns the size of each prefix of some cells.
func (p *problem) sizes(order []int) []size {
	classes := p.model.Classes
	// merged[k] and unmerged[k] count the statistics that k classes give.
	merged, unmerged := make([]float64, classes+1), make([]float64, classes+1)
	vec.Fill(merged, 1)
	vec.Fill(unmerged, 1)
	orbits := func(counts []float64) (sum float64) {
		if !p.symmetric() {
			return counts[classes]
		}
		// Statistics that use fewer classes have fewer distinct images.
		for k, orders := 1, 1.0; k <= classes; k++ {
			orders *= float64(k)
			sum += counts[k] / orders
		}
		return min(sum, counts[classes])
	}

	estimates := min(max(maxZonotopes*zonotopeWork/(len(p.model.Rows)*p.model.Dimension), 1), maxZonotopes)
	sizes, stride := append(make([]size, 0, len(order)+1), size{1, 1, 0}), divideUp(len(order), estimates)
	var z zonotope
	for i, cell := range order {
		// The next estimate bounds the prefixes before it.
		if end := min(i+stride, len(order)); i%stride == 0 && (p.group.Lattice != nil || end == len(order) && len(order) < maxEnumerated) {
			z = p.zonotope(order[:end])
		}
		ways, simplex := 1.0, 1.0
		for k := 2; k <= classes; k++ {
			ways *= float64(p.left[cell]+int64(k-1)) / float64(k-1)
			merged[k], unmerged[k] = min(merged[k]*ways, maxCount), min(unmerged[k]*ways, maxCount)
			if p.group.Lattice != nil { // Each direction has about the compositions of its width.
				simplex *= (math.Pow(z.points, 1/z.rank) + float64(k-2)) / float64(k-1)
				merged[k] = min(merged[k], math.Pow(simplex, z.rank))
			}
		}
		sizes = append(sizes, size{orbits: orbits(merged), unmerged: orbits(unmerged)})
	}
	// On a facet one class is separated from the others.
	sizes[len(order)].boundary = -math.Expm1(-float64(classes) * z.facets * merged[classes-1] / merged[classes])
	return sizes
}

// A zonotope is the polytope that the two-class statistics of some cells fill: the
// sum of the segments from 0 to rounds × row.
type zonotope struct {
	// points estimates the lattice points, and facets those on half of the boundary.
	points, facets, rank float64
}

// zonotope estimates Ehrhart's count of the lattice points,
//
//	Σ_S Π_{j∈S} T_j · (|det S| for a basis, and about 1 for a smaller set)
//
// over independent sets S of rows. It draws each row in proportion to its
// rounds times its distance from those before, by a fixed low-discrepancy sequence.
func (p *problem) zonotope(cells []int) (z zonotope) {
	dimension := p.model.Dimension
	samples := int(min(max(zonotopeWork/float64(len(cells)*dimension*dimension), 1), zonotopeSamples))
	memory := make([]float64, (len(cells)+1)*(dimension+1))
	residuals, lengths, unit := memory[:len(cells)*dimension], memory[len(cells)*dimension:][:len(cells)], memory[len(memory)-dimension:]
	for sample := range samples {
		for i, cell := range cells {
			copy(residuals[i*dimension:], p.model.Row(cell))
		}
		volume, sets, points, facets, scale := 1.0, 1.0, 0.0, 1.0, 0.0
		for rank := 0; ; rank++ {
			total := 0.0
			for i := range cells {
				lengths[i] = floats.Norm(residuals[i*dimension:][:dimension], 2)
				scale = max(scale, lengths[i])
			}
			for i, cell := range cells {
				if lengths[i] < 1e-12*scale {
					lengths[i] = 0
				}
				total += float64(p.left[cell]) * lengths[i]
			}
			if total == 0 || rank == dimension {
				if z.rank = float64(rank); rank < dimension {
					volume = sets
				}
				break
			}
			points, facets = points+sets, sets
			_, draw := math.Modf((float64(sample) + 0.5) / float64(samples) * float64(1+6*rank))
			chosen := 0
			for i, rest := 0, draw*total; i < len(cells) && rest >= 0; i++ {
				if lengths[i] > 0 {
					chosen, rest = i, rest-float64(p.left[cells[i]])*lengths[i]
				}
			}
			volume, sets = volume*total/float64(rank+1), sets*total/float64(rank+1)/lengths[chosen]
			floats.ScaleTo(unit, 1/lengths[chosen], residuals[chosen*dimension:][:dimension])
			for i := range cells {
				residual := residuals[i*dimension:][:dimension]
				floats.AddScaled(residual, -floats.Dot(residual, unit), unit)
			}
		}
		z.points, z.facets = z.points+min(points+volume, maxCount)/float64(samples), z.facets+min(facets, maxCount)/float64(samples)
	}
	return z
}
