package adaptive

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/regretd/regretd/compute/online"
)

// A mixture weighs experts by Bayes' rule, and each round hands a small share
// back to all of them, so that one that was poor for long can soon lead again
// (Herbster and Warmuth 1998). Its weights sum to 1.
type mixture []float64

// blend writes the weighted mean of the experts' forecasts that start at an index.
func (m mixture) blend(forecast []float64, experts [][]float64, at int) {
	for class := range forecast {
		sum := 0.0
		for i, weight := range m {
			sum += weight * experts[i][at+class]
		}
		forecast[class] = sum
	}
}

// learn reweighs the experts after an outcome.
func (m mixture) learn(label *online.Label, experts [][]float64, at int, share float64) {
	total := 0.0
	for i := range m {
		if label.Soft == nil {
			m[i] *= experts[i][at+label.Class]
		} else {
			m[i] *= math.Exp(-label.Loss(experts[i][at:]))
		}
		total += m[i]
	}
	kept, shared := (1-share)/total, share/float64(len(m))
	for i := range m {
		m[i] = m[i]*kept + shared
	}
}

// leader returns the expert of most weight.
func (m mixture) leader() int { return floats.MaxIdx(m) }
