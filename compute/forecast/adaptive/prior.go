package adaptive

import (
	"math"

	"github.com/regretd/regretd/compute/internal/vec"
)

const (
	// aligned is the share of the prior that follows the rows' own covariance.
	aligned = 0.4
	// interceptScale is the intercept's prior variance against another weight's.
	interceptScale = 2
	// tiny is a sum of squares of standardised values that only rounding explains.
	tiny = 1e-9
)

// relevances returns the root of the share of each dense slot's variance that
// lies between the classes. The share is raised by about what chance could hide,
// and a little more for a slot that matters only together with others.
func relevances(steps []step, rows *gaussian, classes int) []float64 {
	size := len(rows.Mean)
	masses, sums := make([]float64, classes), vec.Dense(make([]float64, classes*size), classes, size)
	for i := range steps {
		for class := range classes {
			if mass := steps[i].label.Mass(class); mass > 0 {
				masses[class] += mass
				vec.Axpy(sums.Row(class), mass, steps[i].row.dense)
			}
		}
	}
	shares := make([]float64, size)
	for slot, mean := range rows.Mean {
		between := 0.0
		for class, mass := range masses {
			if mass > 0 {
				gap := sums.Row(class)[slot]/mass - mean
				between += mass * gap * gap
			}
		}
		shares[slot] = between/max(rows.Covariance[slot*size+slot], tiny) + 4/float64(len(steps)) + 0.01
	}
	vec.Sqrt(shares, shares)
	return shares
}

// scatter returns the mean of the dense rows and their sums of squares and
// products about it.
func scatter(steps []step) *gaussian {
	rows := new(gaussian)
	rows.grow(len(steps[0].row.dense), 0)
	for i := range steps {
		vec.Add(rows.Mean, rows.Mean, steps[i].row.dense)
	}
	for slot := range rows.Mean {
		rows.Mean[slot] /= float64(len(steps))
	}
	centred := make([]float64, len(rows.Mean))
	for i := range steps {
		vec.Sub(centred, steps[i].row.dense, rows.Mean)
		vec.AddOuter(rows.Covariance, 1, centred)
	}
	return rows
}

// priorPattern returns the dense weights' prior covariance for a prior scale of 1.
//
// It blends the identity with the rows' own covariance, since the directions in
// which features vary together are the likelier to matter, and makes each
// variance grow with the slot's relevance. The intercept is tied to the other
// weights so that they add nothing at the mean row.
func priorPattern(rows *gaussian, relevance []float64) []float64 {
	size := len(rows.Mean)
	var trace, varying float64
	for slot := range size {
		if squares := rows.Covariance[slot*size+slot]; squares > tiny {
			trace += squares
			varying++
		}
	}
	follow, usual := aligned*varying/max(trace, tiny), vec.Sum(relevance[1:])/float64(size-1)
	pattern := make([]float64, size*size)
	for i := 1; i < size; i++ {
		line := pattern[i*size:][:size]
		vec.Scale(line, follow, rows.Covariance[i*size:])
		line[i] += 1 - aligned
		for j := range line {
			line[j] *= math.Sqrt(relevance[i]*relevance[j]) / usual
		}
		atMean := vec.Dot(line, rows.Mean)
		line[0], pattern[i] = -atMean, -atMean
		pattern[0] += atMean * rows.Mean[i]
	}
	pattern[0] += interceptScale
	return pattern
}
