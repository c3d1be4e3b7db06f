package adaptive

import (
	"math"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/internal/vec"
)

// An update that would change a variance by less than the share slight is made one
// time in thinning, that many times over.
const (
	slight   = 1.0 / 128
	thinning = 16
)

// thinned returns the factor for a slight update: 0 or thinning, and 1 on average.
// The choice is scrambled, so that it cannot fall in step with periodic data.
func thinned(round uint64) float64 {
	if compute.Subseed(0, round)%thinning == 0 {
		return thinning
	}
	return 0
}

// A gaussian is a belief about a weight vector.
type gaussian struct {
	Mean []float64
	// Covariance is square, symmetric and stored by rows.
	Covariance []float64
}

// padded rounds a number of weights up to one that the kernels take.
func padded(size int) int {
	return (size + vec.SquareMultiple - 1) / vec.SquareMultiple * vec.SquareMultiple
}

// resize drops the last weights, or adds independent ones of mean 0, until there are
// size, which is padded.
func (g *gaussian) resize(size int, variance float64) {
	old := len(g.Mean)
	if size == old {
		return
	}
	store := make([]float64, size*(size+1))
	mean, covariance := store[:size:size], store[size:]
	copy(mean, g.Mean)
	for i := range size {
		if i < old {
			copy(covariance[i*size:][:size], g.Covariance[i*old:][:old])
		} else {
			covariance[i*size+i] = variance
		}
	}
	g.Mean, g.Covariance = mean, covariance
}

// variance returns the place of one weight's variance.
func (g *gaussian) variance(i int) *float64 { return &g.Covariance[i*len(g.Mean)+i] }

// replace puts an independent weight in the place of another.
func (g *gaussian) replace(i int, mean, variance float64) {
	size := len(g.Mean)
	for j := range size {
		g.Covariance[i*size+j], g.Covariance[j*size+i] = 0, 0
	}
	g.Mean[i], *g.variance(i) = mean, variance
}

// project returns the mean and variance of the weights' product with x, which is
// 0 outside its support, and sets gain to Covariance·x.
func (g *gaussian) project(x []float64, support []uint8, gain []float64) (mean, variance float64) {
	return vec.Project(gain, g.Covariance, g.Mean, x, support)
}

// update adds slope·gain to the mean and takes curvature·gain·gainᵀ from the
// covariance. It overwrites gain.
func (g *gaussian) update(gain []float64, slope, curvature float64) {
	vec.Axpy(g.Mean, slope, gain)
	if curvature == 0 {
		return
	}
	// Splitting the factor evenly keeps the matrix symmetric to the last bit.
	vec.Scale(gain, math.Sqrt(math.Abs(curvature)), gain)
	vec.AddOuter(g.Covariance, math.Copysign(1, -curvature), gain)
}

// changePrior gives the belief had one weight's prior variance been to instead of
// from. That is one more observation of the weight, with a precision of either sign.
func (g *gaussian) changePrior(i int, from, to float64) {
	var buffer [DenseColumns]float64
	size, precision := len(g.Mean), 1/to-1/from
	gain := append(buffer[:0], g.Covariance[i*size:][:size]...)
	// The variance is at most from, except by rounding.
	curvature := precision / max(1+precision*gain[i], gain[i]/to)
	g.update(gain, -curvature*g.Mean[i], curvature)
}
