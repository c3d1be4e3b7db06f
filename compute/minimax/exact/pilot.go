package exact

import (
	"context"
	"math"
	"slices"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/softmax"
)

// A pilot run, which estimates the cost of a sum, fits at most maxPilotPoints statistics, in about pilotSeconds at most.
const (
	maxPilotPoints = 1024
	pilotSeconds   = 3e-3
)

// refitShare estimates the share of the statistics that need multiple
// precision. No formula foretells it, so it fits a fixed sample of them.
func (p *problem) refitShare(all size) float64 {
	if p.scale() <= smallScale {
		return 0
	}
	points := int(max(min(all.orbits/4, maxPilotPoints, pilotSeconds/(10*p.passSeconds())), 4))
	b, random := newBatch(p), compute.Random(0, 0)
	b.reset()
	m := &p.model
	statistic, cuts := make([]float64, m.Parameters()), make([]int64, m.Classes)
	for range points {
		clear(statistic)
		logWays := 0.0
		for cell, left := range p.left {
			// Distinct cuts among rounds + classes − 1 places make every composition equally likely.
			places := left + int64(m.Classes) - 1
			for cuts = append(cuts[:0], places); len(cuts) < m.Classes; {
				if cut := random.Int64N(places); !slices.Contains(cuts, cut) {
					cuts = append(cuts, cut)
				}
			}
			sortSums(cuts)
			for class := 1; class < m.Classes; class++ {
				taken := cuts[class] - cuts[class-1] - 1
				vec.Axpy(statistic[(class-1)*m.Dimension:][:m.Dimension], float64(taken), m.Row(cell))
				left -= taken
				logWays += logSplits(float64(taken), float64(left))
			}
		}
		b.line(0, 0, 1, statistic, statistic)[0] = logWays
	}
	clear(statistic)
	_, _ = b.fit(context.Background(), statistic) // Only the end of its context can fail it.
	if len(b.refits) > 0 {
		return float64(len(b.refits)) / float64(points)
	}
	if p.scale() > maxScale { // The sample may have missed the boundary.
		return min(all.boundary, 0.5/float64(points))
	}
	return 0
}

// preciseSeconds is the time of one fit in multiple precision.
func (p *problem) preciseSeconds() float64 {
	const steps = 20
	parameters := float64(p.model.Parameters())
	least, most := math.Inf(1), 0.0
	for _, x := range p.model.Rows {
		if x != 0 {
			least, most = min(least, math.Abs(x)), max(most, math.Abs(x))
		}
	}
	columnBits := math.Log2(most) - math.Log2(least)
	if p.group.Lattice == nil {
		columnBits += 20 * float64(p.model.Dimension) // For the digits of the features.
	}
	bits := softmax.PreciseBits(p.model.Dimension*int(columnBits), p.model.Dimension, p.model.Classes)
	return 1e-9 * (nanosBigOperation + nanosBigWord*float64(bits)/64) * steps * parameters * (float64(len(p.left))*(6+parameters) + parameters*parameters/3)
}
