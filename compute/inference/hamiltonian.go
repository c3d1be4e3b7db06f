package inference

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/softmax"
)

const (
	// acceptanceGoal is the share of trajectories that the step size is tuned to have accepted.
	acceptanceGoal = 0.8
	// maxSteps limits the steps of one trajectory.
	maxSteps = 256
)

// A posterior is the target of the sampling, in whitened coordinates z: the weights
// are the mode plus L⁻ᵀz, so Laplace's approximation is the standard normal.
type posterior struct{ quadratic }

// A point is a value of z, with the log density there.
type point struct {
	z          []float64
	logDensity float64
	// residual is the gradient of the log density less that of the standard normal.
	residual []float64
}

// weightsAt returns the weights at z.
func (p *posterior) weightsAt(z []float64) []float64 {
	weights := slices.Clone(z)
	p.cholesky.Backward(weights)
	vec.Add(weights, weights, p.weights)
	return weights
}

// A chain is one run of split Hamiltonian Monte Carlo (Shahbaba, Lan, Johnson and Neal
// 2014). The motion under the standard normal is a rotation, which is done exactly,
// so a nearly normal posterior gives an independent draw for each gradient.
type chain struct {
	*posterior
	random *rand.Rand
	solver softmax.Solver
	at     point
	// stepSize is tuned ever more gently as the trajectories go by. So is spread, the
	// posterior's mean square in one coordinate, which sets their length.
	stepSize, spread float64
	trajectories     int
	// draws holds where each trajectory since the warm-up ended.
	draws []point
}

func (c *chain) evaluate(ctx context.Context, z []float64, options compute.Options) (point, error) {
	weights := c.weightsAt(z)
	at, err := c.solver.Evaluate(ctx, c.Table, weights, softmax.Mean, options)
	if err != nil {
		return point{}, err
	}
	c.AddTo(&at, weights)
	c.cholesky.Forward(at.Gradient)
	vec.Add(at.Gradient, at.Gradient, z)
	return point{z, at.LogLikelihood, at.Gradient}, nil
}

// advance follows one trajectory, accepts or rejects its end, and returns the steps taken.
func (c *chain) advance(ctx context.Context, options compute.Options) (steps int, err error) {
	momentum := make([]float64, len(c.weights))
	for i := range momentum {
		momentum[i] = c.random.NormFloat64()
	}
	energy := func(at point) float64 { return vec.Dot(momentum, momentum)/2 - at.logDensity }
	// A quarter turn takes a normal draw to an independent one. Jitter avoids resonance.
	duration := math.Pi / 2 * math.Sqrt(max(c.spread, 1)) * (0.6 + 0.8*c.random.Float64())
	steps = int(min(math.Ceil(duration/c.stepSize), maxSteps))
	step := min(duration/float64(steps), c.stepSize)
	sin, cos := math.Sincos(step)
	end, before := c.at, energy(c.at)
	for range steps {
		vec.Axpy(momentum, step/2, end.residual)
		z := make([]float64, len(momentum))
		for i, from := range end.z {
			z[i], momentum[i] = cos*from+sin*momentum[i], cos*momentum[i]-sin*from
		}
		if end, err = c.evaluate(ctx, z, options); err != nil {
			return 0, err
		}
		vec.Axpy(momentum, step/2, end.residual)
	}
	acceptance := 0.0
	if gain := before - energy(end); !math.IsNaN(gain) {
		acceptance = math.Exp(min(gain, 0))
	}
	if c.random.Float64() < acceptance {
		c.at = end
	}
	c.trajectories++
	rate := min(4/math.Pow(float64(c.trajectories), 0.8), 1)
	c.stepSize = min(c.stepSize*math.Exp(2*rate*(acceptance-acceptanceGoal)), math.Pi)
	c.spread += rate / 4 * (vec.Dot(c.at.z, c.at.z)/float64(len(momentum)) - c.spread)
	c.draws = append(c.draws, c.at)
	return steps, nil
}

// sample runs each chain until it has the given number of draws.
func sample(ctx context.Context, all []chain, draws int, gradientOperations float64, options compute.Options) (err error) {
	for err == nil && slices.ContainsFunc(all, func(c chain) bool { return len(c.draws) < draws }) {
		// Each chain runs for about a chunk's time, then gives up its core.
		cost := max(gradientOperations, chunkOperations)
		err = runJobs(ctx, len(all), cost, options, func(i int, _ *softmax.Solver, options compute.Options) error {
			for spent := 0.0; spent < cost && len(all[i].draws) < draws; {
				steps, err := all[i].advance(ctx, options)
				if err != nil {
					return err
				}
				spent += float64(steps) * gradientOperations
			}
			return nil
		})
	}
	return err
}
