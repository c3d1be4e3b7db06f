package adaptive

import (
	"math"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/internal/vec"
)

const (
	// forgetEvery is the most rounds whose forgetting is done at once.
	forgetEvery = 64
	// An update that would change a variance by less than the share slight is made
	// one time in thinning, that many times over.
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

// grow adds independent weights of mean 0 until there are size, which is padded.
func (g *gaussian) grow(size int, variance float64) {
	old := len(g.Mean)
	if size <= old {
		return
	}
	store := make([]float64, size*(size+1))
	mean, covariance := store[:size:size], store[size:]
	copy(mean, g.Mean)
	for i := range size {
		if i < old {
			copy(covariance[i*size:], g.Covariance[i*old:(i+1)*old])
		} else {
			covariance[i*size+i] = variance
		}
	}
	g.Mean, g.Covariance = mean, covariance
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

// forget moves the covariance a share of the way back to variance·I. A convex
// combination stays positive definite and bounded.
func (g *gaussian) forget(share, variance float64) {
	vec.Scale(g.Covariance, 1-share, g.Covariance)
	for i := range g.Mean {
		g.Covariance[i*len(g.Mean)+i] += share * variance
	}
}
