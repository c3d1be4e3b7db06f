package adaptive

import (
	"math"

	"github.com/regretd/regretd/compute/internal/vec"
)

const (
	// The shares of a prior that follow the scatter of the rows or, for the
	// centroid member, the scatter of the classes' means.
	totalShare    = 0.4
	centroidShare = 0.95
	// interceptScale is the intercept's prior variance against another weight's.
	interceptScale = 2
	// leastScatter keeps a scatter that is only rounding from being scaled up.
	leastScatter = 1e-3
	// tiny is a sum of squares of standardised values that only rounding explains.
	tiny = 1e-9
)

// A summary describes the dense rows of the history.
type summary struct {
	mean []float64
	// total and between are the sums of squares and products about the mean, of the
	// rows and of their classes' means.
	total, between []float64
	// relevance is the root of the share of each slot's variance that lies between
	// the classes. The share is raised by about what chance could hide, and a little
	// more for a slot that matters only together with others.
	relevance []float64
}

func summarise(steps []step, classes int) *summary {
	size, rounds := len(steps[0].row.dense), float64(len(steps))
	s := &summary{make([]float64, size), make([]float64, size*size), make([]float64, size*size), make([]float64, size)}
	for i := range steps {
		vec.Add(s.mean, s.mean, steps[i].row.dense)
	}
	for slot := range s.mean {
		s.mean[slot] /= rounds
	}
	centred, masses := make([]float64, size), make([]float64, classes)
	sums := vec.Dense(make([]float64, classes*size), classes, size)
	for i := range steps {
		vec.Sub(centred, steps[i].row.dense, s.mean)
		vec.AddOuter(s.total, 1, centred)
		for class := range classes {
			if mass := steps[i].label.Mass(class); mass > 0 {
				masses[class] += mass
				vec.Axpy(sums.Row(class), mass, centred)
			}
		}
	}
	for class, mass := range masses {
		vec.Scale(centred, 1/math.Sqrt(mass+tiny), sums.Row(class))
		vec.AddOuter(s.between, 1, centred)
	}
	for slot := range size {
		diagonal := slot*size + slot
		s.relevance[slot] = math.Sqrt(s.between[diagonal]/max(s.total[diagonal], tiny) + 4/rounds + 0.01)
	}
	return s
}

// pattern returns the dense weights' prior covariance for a prior scale of 1.
//
// It blends the identity with a scatter, whose main directions are the likelier to
// matter, and makes each variance grow with the slot's relevance. The intercept
// is tied to the other weights so that they add nothing at the mean row.
func (s *summary) pattern(scatter []float64, share float64) []float64 {
	size := len(s.mean)
	var trace, varying float64
	for slot := range size {
		trace += scatter[slot*size+slot]
		if s.total[slot*size+slot] > tiny {
			varying++
		}
	}
	follow, usual := share*varying/(trace+leastScatter), vec.Sum(s.relevance[1:])/float64(size-1)
	pattern := make([]float64, size*size)
	for i := 1; i < size; i++ {
		line := pattern[i*size:][:size]
		vec.Scale(line, follow, scatter[i*size:])
		line[i] += 1 - share
		for j := range line {
			line[j] *= math.Sqrt(s.relevance[i]*s.relevance[j]) / usual
		}
		atMean := vec.Dot(line, s.mean)
		line[0], pattern[i] = -atMean, -atMean
		pattern[0] += atMean * s.mean[i]
	}
	pattern[0] += interceptScale
	return pattern
}
