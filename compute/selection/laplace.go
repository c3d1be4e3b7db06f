package selection

import (
	"context"
	"math"
	"slices"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/internal/linalg"
	"github.com/regretd/regretd/compute/internal/logspace"
	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/softmax"
)

// scales holds the prior's standard deviations, which are equally likely. Each
// is that of the difference between two classes' weights on a feature.
var scales = []float64{0.1, 0.2, 0.4, 0.8, 1.6, 3.2, 6.4}

const (
	// firstScale is the index of the scale to try first.
	firstScale = 2
	// interceptScale is the intercept's standard deviation at every scale.
	interceptScale = 10
	// fitTolerance is the nats to which a mode is found.
	fitTolerance = 0.01
	// A scale is left out once its evidence is this many nats below the best one's.
	scaleWindow = 10
	// A scale gets a fit of its own if it is within refitWindow nats of the best,
	// and its mode is a squared distance of refitDistance standard errors from the last fit.
	refitWindow, refitDistance = 4, 1
)

// A quadratic is the second-order expansion of a log likelihood,
//
//	constant + linear·w − wᵀ information w / 2.
type quadratic struct {
	constant            float64
	linear, information []float64
}

// newQuadratic expands a log likelihood about the weights at which it was evaluated.
func newQuadratic(at softmax.Evaluation, weights []float64) quadratic {
	linear := linalg.MulPacked(nil, at.Information, weights)
	constant := at.LogLikelihood - vec.Dot(at.Gradient, weights) - vec.Dot(linear, weights)/2
	vec.Add(linear, linear, at.Gradient)
	return quadratic{constant, linear, at.Information}
}

// restrict sets dst to the quadratic in some of the parameters, in ascending
// order, with the others at zero.
func (q *quadratic) restrict(dst *quadratic, parameters []int) {
	dst.constant, dst.linear, dst.information = q.constant, dst.linear[:0], dst.information[:0]
	for at, i := range parameters {
		row := q.information[linalg.Packed(i, 0):]
		dst.linear = append(dst.linear, q.linear[i])
		for _, j := range parameters[:at+1] {
			dst.information = append(dst.information, row[j])
		}
	}
}

// A component is the Gaussian approximation to a model's posterior at one scale.
type component struct {
	scale int
	// logEvidence is ln ∫ likelihood · prior at that scale, and peak is the
	// highest value of the log likelihood less the prior's penalty.
	logEvidence, peak float64
	mode              []float64
	// information is the likelihood's, near the mode.
	information []float64
}

// A posterior is a model's components at the scales that matter, the best first.
type posterior []component

// shares returns each component's posterior probability, and the log evidence of the whole.
func (p posterior) shares() (shares []float64, logEvidence float64) {
	for _, c := range p {
		shares = append(shares, c.logEvidence)
	}
	logMean := logspace.Shares(shares)
	return shares, logMean + math.Log(float64(len(p))/float64(len(scales)))
}

// A worker is one goroutine's scratch for fitting models of a space.
type worker struct {
	*space
	solver     softmax.Solver
	cholesky   linalg.Cholesky
	restricted quadratic
	hessian    []float64
	sorted     []rowValue
}

// prior returns the penalty on so many weights at a scale, and the log
// determinant of its precision.
func (s *space) prior(size, scale int) (penalty softmax.Penalty, logDet float64) {
	classes := float64(s.classes())
	precisions := make([]float64, size/(s.classes()-1))
	vec.Fill(precisions, 2/(scales[scale]*scales[scale]))
	vec.Fill(precisions[:len(s.intercept)], 2.0/(interceptScale*interceptScale))
	for _, precision := range precisions {
		logDet += (classes-1)*math.Log(precision) - math.Log(classes)
	}
	return softmax.ColumnRidge(precisions, s.classes()), logDet
}

// integrate returns the posterior of a quadratic log likelihood at one scale,
// for which Laplace's approximation is exact.
func (w *worker) integrate(q *quadratic, scale int) component {
	c := component{scale, q.constant, q.constant, slices.Clone(q.linear), q.information}
	if len(c.mode) == 0 {
		return c
	}
	prior, priorLogDet := w.prior(len(c.mode), scale)
	w.hessian = vec.Resized(w.hessian, len(q.information))
	vec.Add(w.hessian, q.information, prior.Precision)
	w.cholesky.Factor(w.hessian, len(c.mode))
	w.cholesky.Solve(c.mode)
	var logDet [1]float64
	w.cholesky.LogDet(logDet[:])
	c.peak += vec.Dot(c.mode, q.linear) / 2
	c.logEvidence = c.peak + (priorLogDet-logDet[0])/2
	return c
}

// expandAtMode finds the mode at a scale, and expands the log likelihood about it.
func (w *worker) expandAtMode(ctx context.Context, t softmax.Table, start component, options compute.Options) (quadratic, error) {
	prior, _ := w.prior(t.Parameters(), start.scale)
	top, err := w.solver.Maximise(ctx, softmax.Regression{Table: t, Penalty: prior, Start: start.mode, Tolerance: fitTolerance}, options)
	if err != nil {
		return quadratic{}, err
	}
	// At the mode the likelihood's gradient balances the prior's.
	gradient := linalg.MulPacked(nil, prior.Precision, top.Weights)
	return newQuadratic(softmax.Evaluation{LogLikelihood: top.LogLikelihood, Gradient: gradient, Information: top.Information}, top.Weights), nil
}

// laplace approximates a model's posterior. It fits at the scale of start, from
// its mode, and then walks up and down the scales. One expansion serves for as
// long as the mode stays near it, which on a long table is all the way.
func (w *worker) laplace(ctx context.Context, m model, start component, options compute.Options) (posterior, error) {
	t := w.labelled(m)
	first, err := w.expandAtMode(ctx, t, start, options)
	if err != nil {
		return nil, err
	}
	p := posterior{w.integrate(&first, start.scale)}
	best := p[0].logEvidence
	for _, step := range []int{1, -1} {
		q, centre := first, p[0].mode
		for scale := start.scale + step; scale >= 0 && scale < len(scales); scale += step {
			c := w.integrate(&q, scale)
			if c.logEvidence > best-refitWindow && squaredDistance(c.mode, centre, q.information) > refitDistance {
				if q, err = w.expandAtMode(ctx, t, c, options); err != nil {
					return nil, err
				}
				c = w.integrate(&q, scale)
				centre = c.mode
			}
			if p, best = append(p, c), max(best, c.logEvidence); c.logEvidence < best-scaleWindow {
				break
			}
		}
	}
	top := slices.IndexFunc(p, func(c component) bool { return c.logEvidence == best })
	p[0], p[top] = p[top], p[0]
	return p, nil
}

// squaredDistance returns (a − b)ᵀ information (a − b).
func squaredDistance(a, b, information []float64) float64 {
	difference := make([]float64, len(a))
	vec.Sub(difference, a, b)
	return vec.Dot(difference, linalg.MulPacked(nil, information, difference))
}
